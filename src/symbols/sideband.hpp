// The kernel's news of processes and their mappings, from perf's sideband records.
#pragma once

#include <memory>

#include "hist/value.hpp"
#include "symbols/proc_maps.hpp"
#include "sys/file.hpp"

namespace khist {

struct ProcessNews {
    enum class Kind { fork, exec, map, exit, lost };

    Kind kind = Kind::lost;
    Nanoseconds time{0};
    uint32_t pid = 0;
    uint32_t parent = 0; ///< Of a fork.
    CodeMapping mapping;
};

class Sideband {
public:
    Sideband();

    [[nodiscard]] std::vector<int> descriptors() const;
    /// What has happened since the last call, in order.
    std::vector<ProcessNews> read();

private:
    struct Ring {
        Descriptor event;
        std::shared_ptr<void> memory;
    };

    void drain(const Ring& ring);

    size_t page_;
    std::vector<Ring> rings_;
    std::vector<ProcessNews> waiting_;
};

} // namespace khist
