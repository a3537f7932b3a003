// The worst events, for people and as JSON.
#pragma once

#include "render/words.hpp"

namespace khist {

/// The list as a table of text: when, how much, who, the key, and what --show adds.
struct WorstTable {
    enum class Clock { local, universal };

    WorstTable(const Subject& subject, const Worst& worst, Clock clock = Clock::local);

    std::vector<KeyColumn> columns;
    std::vector<std::vector<std::string>> lines;
    static constexpr size_t value_column = 1;
};

/// For a terminal. The frames of an event's stacks follow its line.
void write_worst(Buffer& out, const Subject& subject, const Worst& worst);
/// The members "show", "worst_depth" and "worst", each after a comma, if the report has a list.
void write_json_worst(Buffer& out, const Report& report);

} // namespace khist
