// The ways to attach a program.
#pragma once

#include <string>

#include "event/event.hpp"

namespace khist {

enum class Hook {
    fentry,       ///< A function's own call to a trampoline.
    kprobe_multi, ///< The same call, through ftrace. One program serves many functions.
    kprobe,
    raw,          ///< A tracepoint's arguments.
    classic,      ///< A tracepoint's record.
    raw_syscalls, ///< The record of the tracepoint that all syscalls share.
    /// A tracepoint's arguments, from a kprobe_multi on the function that calls the tracepoint's
    /// probes. Unlike the raw hook it cannot be preempted. The kernel uses that function only for
    /// two probes or more, so two raw programs go with it.
    iterator,
    uprobe,
    usdt,
    timer,
};

std::string hook_name(Hook hook);
/// Whether programs on the hook get arguments whose types the verifier knows.
inline bool is_typed(Hook hook) {
    return hook == Hook::fentry || hook == Hook::raw;
}
/// Whether they get the processor's registers.
inline bool gets_registers(Hook hook) {
    return !is_typed(hook) && hook != Hook::classic && hook != Hook::raw_syscalls;
}
inline bool is_on_function(Hook hook) {
    return hook == Hook::fentry || hook == Hook::kprobe_multi || hook == Hook::kprobe;
}
/// Whether the kernel counts the events that it skips on this hook.
bool counts_misses(Hook hook);

/// What a program is attached to.
struct Target {
    Hook hook = Hook::raw;
    uint64_t id = 0; ///< A typed hook's type id; a classic hook's tracepoint.
    std::string name;
    bool is_return = false;
    std::vector<Site> sites; ///< Kernel functions, or places in `file`.
    Sampling sampling;
    std::string file;
    int pid = -1; ///< The only process that needs a user probe.
};

} // namespace khist
