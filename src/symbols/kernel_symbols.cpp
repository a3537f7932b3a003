#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "symbols/stacks.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

bool is_tracing_frame(std::string_view name) {
    constexpr std::array prefixes = {
        "bpf_prog_",    "bpf_trace_run",  "bpf_trampoline",  "bpf_get_stack",    "__bpf_get_stack",
        "__bpf_trace_", "trace_call_bpf", "perf_trace_",     "perf_call_bpf",    "perf_syscall_",
        "__traceiter_", "kprobe_",        "kretprobe_",      "ftrace_",          "arch_rethook_",
        "rethook_",     "fprobe_",        "function_graph_", "return_to_handler"};
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](const char* prefix) { return name.starts_with(prefix); });
}

} // namespace

KernelSymbols::KernelSymbols(std::string_view kallsyms) {
    while (!kallsyms.empty()) {
        const std::string_view line = kallsyms.substr(0, kallsyms.find('\n'));
        kallsyms.remove_prefix(std::min(line.size() + 1, kallsyms.size()));
        uint64_t address = 0;
        const char* end = std::from_chars(line.data(), line.data() + line.size(), address, 16).ptr;
        const std::string_view rest = line.substr(static_cast<size_t>(end - line.data()));
        // Every address reads as 0 to a user who may not see them.
        if (address == 0 || rest.size() < 4)
            continue;
        // Data has no name here, but marks where the function before it ends.
        const bool code = std::string_view("tTwW").find(rest[1]) != std::string_view::npos;
        const std::string_view name = rest.substr(3, rest.find_first_of(" \t", 3) - 3);
        symbols_.emplace_back(address, code ? name : "");
    }
    // Of several names for an address, the last is used: a function's, before a marker's.
    const auto rank = [](const auto& symbol) {
        return std::tuple(symbol.first, !symbol.second.empty(), !symbol.second.ends_with("text"),
                          !symbol.second.ends_with("_start"));
    };
    std::stable_sort(symbols_.begin(), symbols_.end(), [&](const auto& a, const auto& b) {
        return a.first != b.first ? a.first < b.first : rank(a) < rank(b);
    });
}

std::string KernelSymbols::name(uint64_t address) const {
    constexpr uint64_t longest_function = 1 << 20;
    const auto after =
        std::partition_point(symbols_.begin(), symbols_.end(),
                             [&](const auto& symbol) { return symbol.first <= address; });
    if (after == symbols_.begin() || after[-1].second.empty() ||
        address - after[-1].first >= longest_function)
        return fmt::format("{:#x}", address);
    return after[-1].second;
}

std::string KernelSymbols::name_stack(std::span<const uint64_t> addresses) const {
    std::vector<std::string> frames;
    for (size_t i = 0; i < addresses.size() && addresses[i] != 0; ++i) {
        // A return address lies past its call, which may be its function's last instruction.
        std::string frame = name(addresses[i] - (i == 0 ? 0 : 1));
        // The BPF program itself has no name unless the kernel exports those.
        const bool unnamed = frame.starts_with("0x");
        if (!frames.empty() || !(is_tracing_frame(frame) || (unnamed && !symbols_.empty())))
            frames.push_back(unnamed ? fmt::format("{:#x}", addresses[i]) : std::move(frame));
    }
    std::reverse(frames.begin(), frames.end());
    return join(frames, ";");
}

} // namespace khist
