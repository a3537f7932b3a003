#include "collect/bpf/hook.hpp"

#include <array>

#include "sys/machine.hpp"

namespace khist {

std::string hook_name(Hook hook) {
    constexpr std::array names{"fentry",       "kprobe_multi", "kprobe", "raw",  "classic",
                               "raw_syscalls", "iterator",     "uprobe", "usdt", "timer"};
    return names.at(static_cast<size_t>(hook));
}

// A kernel that does not count them gives 0, so here only its version tells.
bool counts_misses(Hook hook) {
    switch (hook) {
    case Hook::fentry:
    case Hook::uprobe:
    case Hook::usdt:
        return true;
    case Hook::raw:
        return kernel_is_at_least(6, 1);
    case Hook::timer:
        return false;
    default:
        return kernel_is_at_least(6, 7);
    }
}

} // namespace khist
