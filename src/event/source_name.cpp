#include "event/source_name.hpp"

#include <algorithm>
#include <array>

#include "sys/text.hpp"

namespace khist {
namespace {

using Kind = SourceName::Kind;

// clang-format off
constexpr std::array<SourceKind, 8> all_kinds{{
    {Kind::tracepoint, "tracepoint t", "", "GROUP:EVENT", "a field or an argument of a tracepoint"},
    {Kind::syscall, "syscall", "", "syscall:NAME", "an argument, ret or errno", true},
    {Kind::kfunc, "kfunc kprobe fentry", "kretprobe kretfunc fexit", "kfunc:NAME", "an argument or ret", true, true},
    {Kind::uprobe, "uprobe", "uretprobe", "uprobe:FILE:SYMBOL", "an argument or ret", true},
    {Kind::slice, "slice", "", "slice:NAME", "none: it is a marker in a recording", true},
    {Kind::usdt, "usdt", "", "usdt:FILE:PROVIDER:NAME", "argN", false, true},
    {Kind::profile, "profile", "", "profile:HZ", "a member of curtask", false, true},
    {Kind::counter, "counter software hardware", "", "counter:NAME[:PERIOD]", "the same", false, true},
}};
// clang-format on

SourceKind row_of(Kind kind) {
    const auto* row =
        std::find_if(all_kinds.begin(), all_kinds.end(),
                     [&](const SourceKind& candidate) { return candidate.kind == kind; });
    return row != all_kinds.end() ? *row : SourceKind{kind};
}

} // namespace

bool SourceName::names_calls() const {
    return row_of(kind).names_calls;
}

bool SourceName::needs_kernel() const {
    return row_of(kind).needs_kernel;
}

std::span<const SourceKind> source_kinds() {
    return all_kinds;
}

SourceName parse_source(const std::string& text) {
    const size_t colon = text.find(':');
    if (colon == std::string::npos)
        return {Kind::word, text, text};
    const std::string prefix = text.substr(0, colon);
    std::string target = text.substr(colon + 1);
    for (const SourceKind& row : all_kinds) {
        const bool at_exit = is_one_of(prefix, row.exit_prefixes);
        if (!at_exit && !is_one_of(prefix, row.prefixes))
            continue;
        if (row.kind == Kind::tracepoint && target.find(':') != std::string::npos)
            return {row.kind, target, target};
        if (row.kind == Kind::tracepoint)
            break;
        if (row.kind == Kind::profile && target.starts_with("hz:"))
            target.erase(0, target.find(':') + 1);
        return {row.kind, split(row.prefixes, " ").front() + ':' + target, target, at_exit};
    }
    return {Kind::tracepoint, text, text};
}

} // namespace khist
