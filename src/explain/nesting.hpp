// The interrupts and timer callbacks that each CPU is in.
#pragma once

#include <map>
#include <utility>

#include "explain/trace.hpp"

namespace khist::explain {

struct Handler {
    std::string kind, name; ///< As in Occupant.
    Nanoseconds entered{0};
    uint64_t serial = 0; ///< Tells one entry from the next.
    /// For a high-resolution timer whose start was recorded: how long after its due time it fired,
    /// and how much of that its owner had allowed.
    std::optional<Nanoseconds> late;
    Nanoseconds slack{0};
    bool precise = false; ///< It is a high-resolution timer.
};

class Nesting {
public:
    /// Takes in the current event.
    void follow(Trace& trace);
    /// The innermost; null in a task's own code.
    [[nodiscard]] const Handler* handler(uint32_t cpu) const;

private:
    struct Cpu {
        std::vector<Handler> handlers;
        Nanoseconds timer_now{0};    ///< The timers' clock, as the last timer interrupt read it.
        Nanoseconds timer_offset{0}; ///< From that clock to the trace's.
    };
    struct Deadline {
        Nanoseconds earliest, latest;
    };

    void enter(Cpu& cpu, const Trace& trace, std::string kind, std::string name);
    void set_timer(const Trace& trace);
    void fire_timer(Cpu& cpu, Trace& trace);

    std::map<uint32_t, Cpu> cpus_;
    std::map<uint64_t, Deadline> timers_;
    uint64_t entries_ = 0;
};

} // namespace khist::explain
