// The ways to attach a program, and which of them to try for a plan.
#pragma once

#include "plan/plan.hpp"

namespace khist {

enum class Hook { fentry, raw, classic, kprobe, uprobe, usdt, timer };

std::string hook_name(Hook hook);
/// Whether programs on the hook get arguments whose types the verifier knows.
inline bool is_typed(Hook hook) {
    return hook == Hook::fentry || hook == Hook::raw;
}
bool has_kprobes();
/// Whether the kernel counts the events that it skips on this hook.
bool counts_misses(Hook hook);

/// The hook for an event's probe, where `chosen` is the one for the plan's tracepoints and kernel
/// functions. Other events have only one hook.
Hook hook_for(const Event& event, Hook chosen);

struct HookChoice {
    Hook hook;
    std::string objection; ///< Why it is not even tried; empty if it is.
};

/// Cheapest first. With --attach, that hook alone.
std::vector<HookChoice> hook_choices(const Plan& plan);

} // namespace khist
