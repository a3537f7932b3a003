// One pass over the events that explain an outlier.
#pragma once

#include <unordered_map>

#include "recording/recording.hpp"
#include "symbols/stacks.hpp"

namespace khist::explain {

enum class Happening {
    print,
    function,
    task_switch,
    waking,
    woken,
    migration,
    rename,
    timer_set,
    timer_entry,
    coarse_timer_entry, ///< Of a timer in jiffies, whose due time cannot be translated.
    irq_entry,
    vector_entry, ///< An interrupt that the event's name describes.
    softirq_entry,
    timer_exit,
    interrupt_exit,
    wait_begin,
    wait_end,
    request_issue,
    request_complete,
    call_entry, ///< Only of system calls whose exits were recorded too.
    call_exit,
};

inline constexpr std::string_view call_entry_prefix = "syscalls:sys_enter_";

class Trace {
public:
    /// Without an instance, it reads only the markers, from all of them.
    Trace(const std::string& path, std::optional<uint32_t> instance);
    /// Begins another pass.
    void rewind();

    /// Moves to the next event. False at the end, or if that event comes after `until`.
    bool next(Nanoseconds until = Nanoseconds::max());
    [[nodiscard]] Happening happening() const { return happenings_[record().event->id]; }
    [[nodiscard]] const Record& record() const { return recording_->record(); }
    [[nodiscard]] Recording& recording() const { return *recording_; }
    /// Whether events are missing just before this one.
    [[nodiscard]] bool after_gap() const { return after_gap_; }
    /// From when on nothing has been missing, so far. Before the first event: never.
    [[nodiscard]] Nanoseconds complete_since() const { return complete_since_; }
    /// Whether a wakeup has been seen to have an event at its end, besides that at its beginning.
    [[nodiscard]] bool has_woken_events() const { return has_woken_events_; }

    // Fields of the current event.
    [[nodiscard]] uint64_t number(std::string_view field) const {
        return recording_->integer(field);
    }
    [[nodiscard]] uint32_t id(std::string_view field) const {
        return static_cast<uint32_t>(number(field));
    }
    [[nodiscard]] std::string text(std::string_view field) const;
    /// The kernel function that the field points into.
    std::string symbol(std::string_view field);
    /// The name of the running task.
    [[nodiscard]] std::string comm() const;

private:
    [[nodiscard]] std::vector<std::pair<std::string, Happening>> wanted_events();

    std::string path_;
    std::unique_ptr<Recording> recording_;
    std::optional<uint32_t> instance_;
    std::vector<Happening> happenings_; ///< By the event's id.
    std::optional<KernelSymbols> symbols_;
    /// From the scheduler's events, since the kernel remembers only so many tasks' names.
    std::unordered_map<uint32_t, std::string> comms_;
    /// The name that the kernel remembers may be from before an exec.
    std::unordered_map<uint32_t, std::string> new_comms_;
    std::optional<std::vector<std::string>> recorded_names_;
    bool after_gap_ = false, has_woken_events_ = false;
    Nanoseconds complete_since_ = Nanoseconds::max();
};

/// Whether a sched_switch leaves its task runnable. Every kernel marks preemption above bit 7.
inline bool stays_runnable(const Trace& trace) {
    return (trace.number("prev_state") & 0xff) == 0;
}

} // namespace khist::explain
