// SOURCE, WHAT, START or END, taken apart.
#pragma once

#include <span>
#include <string>

namespace khist {

struct SourceName {
    /// A preset is a word, and has no colon.
    enum class Kind { tracepoint, word, syscall, kfunc, uprobe, usdt, slice, profile, counter };

    Kind kind = Kind::tracepoint;
    std::string text;     ///< In khist's own spelling.
    std::string target;   ///< What follows the prefix. For a tracepoint or a word, all of it.
    bool at_exit = false; ///< It was written as other tools write a return probe.

    /// Whether it has an entry and an exit.
    [[nodiscard]] bool names_calls() const;
    [[nodiscard]] bool needs_kernel() const;
};

struct SourceKind {
    SourceName::Kind kind;
    /// Separated by spaces. The first is khist's own, and the rest are other tools'.
    std::string_view prefixes;
    std::string_view exit_prefixes;
    std::string_view form, values; ///< For the help.
    bool names_calls = false;
    bool needs_kernel = false; ///< No recording has it.
};

std::span<const SourceKind> source_kinds();
SourceName parse_source(const std::string& text);

} // namespace khist
