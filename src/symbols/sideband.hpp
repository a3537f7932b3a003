// The kernel's news of processes and their mappings, from perf's sideband records.
#pragma once

#include <linux/perf_event.h>

#include <memory>

#include "elf/proc_maps.hpp"
#include "hist/value.hpp"
#include "sys/file.hpp"

namespace khist {

struct ProcessNews {
    enum class Kind { fork, exec, map, exit, new_thread, thread_exit, lost };

    Kind kind = Kind::lost;
    Nanoseconds time{0};
    uint32_t pid = 0;
    uint32_t parent = 0; ///< Of a fork.
    CodeMapping mapping;
    uint32_t tid = 0;
};

class Sideband {
public:
    enum class Wake { at_once, when_filling };

    /// Of an event that writes the news.
    static perf_event_attr attributes(Wake wake);
    /// The news of every process, on the CPUs that are online.
    static Sideband of_machine(Wake wake);
    /// Gives each event a ring.
    explicit Sideband(std::vector<Descriptor> events);

    /// The events, in order. They become readable as their Wake says.
    [[nodiscard]] std::vector<int> descriptors() const;
    /// What has happened since the last call, in order.
    std::vector<ProcessNews> read();

private:
    struct Ring {
        Descriptor event;
        std::shared_ptr<void> memory;
    };

    void drain(const Ring& ring, Nanoseconds now);

    std::vector<Ring> rings_;
    std::vector<ProcessNews> waiting_;
};

} // namespace khist
