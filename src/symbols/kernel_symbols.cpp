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
        add(first_words(line));
    }
    sort();
}

void KernelSymbols::add(const FirstWords& words) {
    const auto& [digits, kind, name, module] = words;
    uint64_t address = 0;
    std::from_chars(digits.begin(), digits.end(), address, 16);
    // Every address reads as 0 to a user who may not see them. Nothing runs in the padding before a
    // function, whose symbols are half of all.
    if (address == 0 || name.empty() || name.starts_with("__pfx_"))
        return;
    // Data has no name here, but marks where the function before it ends.
    const bool is_code = kind == "t" || kind == "T" || kind == "w" || kind == "W";
    symbols_.push_back({address, static_cast<uint32_t>(names_.size()),
                        static_cast<uint32_t>(is_code ? name.size() : 0)});
    names_.append(name, 0, symbols_.back().length);
}

/// The kernel's own symbols come in order, and only those of its modules do not.
void KernelSymbols::sort() {
    const auto by_address = [](const Symbol& a, const Symbol& b) { return a.address < b.address; };
    const auto rest = std::is_sorted_until(symbols_.begin(), symbols_.end(), by_address);
    std::stable_sort(rest, symbols_.end(), by_address);
    std::inplace_merge(symbols_.begin(), rest, symbols_.end(), by_address);
}

std::string KernelSymbols::name(uint64_t address) const {
    constexpr uint64_t longest_function = 1 << 20;
    const auto after =
        std::partition_point(symbols_.begin(), symbols_.end(),
                             [&](const Symbol& symbol) { return symbol.address <= address; });
    // Of several names for an address, the last is used: a function's, before a marker's.
    const auto rank = [](std::string_view name) {
        return std::tuple(!name.empty(), !name.ends_with("text"), !name.ends_with("_start"));
    };
    std::string_view best;
    for (auto at = after; at != symbols_.begin() && at[-1].address == after[-1].address; --at)
        if (const auto name = std::string_view(names_).substr(at[-1].begin, at[-1].length);
            rank(name) > rank(best))
            best = name;
    if (best.empty() || address - after[-1].address >= longest_function)
        return fmt::format("{:#x}", address);
    return std::string(best);
}

std::string KernelNames::name_stack(std::span<const uint64_t> addresses) const {
    std::vector<std::string> frames;
    for (size_t i = 0; i < addresses.size() && addresses[i] != 0; ++i) {
        // A return address lies past its call, which may be its function's last instruction.
        std::string frame = name(addresses[i] - (i == 0 ? 0 : 1));
        // The BPF program itself has no name unless the kernel exports those.
        const bool unnamed = frame.starts_with("0x");
        if (!frames.empty() || !(is_tracing_frame(frame) || (unnamed && has_names())))
            frames.push_back(unnamed ? fmt::format("{:#x}", addresses[i]) : std::move(frame));
    }
    std::reverse(frames.begin(), frames.end());
    return join(frames, ";");
}

} // namespace khist
