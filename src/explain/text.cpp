// An explanation, for people.
#include <fmt/format.h>

#include "explain/timeline.hpp"

namespace khist::explain {
namespace {

constexpr size_t most_lines = 8;

std::string describe(const Occupant& occupant) {
    if (occupant.kind != "task")
        return occupant.name.empty() ? occupant.kind : occupant.kind + " " + occupant.name;
    constexpr int64_t first_normal = 100;
    const int64_t priority = occupant.priority.value_or(first_normal);
    return fmt::format("{} (tid {}{})", occupant.name, occupant.tid,
                       priority < 0 ? ", deadline"
                       : priority < first_normal
                           ? fmt::format(", real-time priority {}", first_normal - 1 - priority)
                           : "");
}

/// The longest few, one to a line, and the sum of the rest.
template <typename Item, typename Describe>
std::string list_longest(const std::vector<Item>& items, Describe describe_item) {
    std::string text;
    Item rest;
    for (size_t i = 0; i < items.size(); ++i) {
        if (i < most_lines) {
            text += fmt::format("  {:>10} {:>6}  {}\n", readable(items[i].total), items[i].count,
                                describe_item(items[i]));
        } else {
            rest.total += items[i].total;
            rest.count += items[i].count;
        }
    }
    if (items.size() > most_lines)
        text += fmt::format("  {:>10} {:>6}  {} others\n", readable(rest.total), rest.count,
                            items.size() - most_lines);
    return text;
}

std::string stage_details(const StageAccount& account) {
    if (account.occupants.empty() && account.locks.empty())
        return {};
    std::string text =
        fmt::format("\n{}, {}:\n", name_of(account.stage).name, readable(account.length));
    const auto header = [](std::string_view what) {
        return fmt::format("  {:>10} {:>6}  {}\n", "time", "count", what);
    };
    if (!account.occupants.empty())
        text += header("who had the CPU") +
                list_longest(account.occupants, [](const Occupant& occupant) {
                    return fmt::format("CPU {}: {}", occupant.cpu, describe(occupant));
                });
    if (!account.locks.empty())
        text += header("locks") + list_longest(account.locks, [](const LockUse& use) {
                    return use.held ? fmt::format("held by {} through {}", use.caller, use.function)
                                    : fmt::format("wait for {} ({})", use.caller, use.function);
                });
    return text;
}

std::string stage_table(const Explanation& explanation, const StageAccount& largest) {
    Nanoseconds total{0};
    for (const StageAccount& account : explanation.stages)
        total += account.length;
    std::string text = "\n";
    for (const StageAccount& account : explanation.stages) {
        const double share = 100.0 * static_cast<double>(account.length.count()) /
                             static_cast<double>(std::max<int64_t>(total.count(), 1));
        text += fmt::format("{} {:<8} {:>10} {:>5.1f}%  {}\n", &account == &largest ? '*' : ' ',
                            name_of(account.stage).name, readable(account.length), share,
                            name_of(account.stage).meaning);
    }
    text += fmt::format("\nThe largest stage is {}", name_of(largest.stage).name);
    // A device works on whatever the CPU does meanwhile.
    if (!largest.occupants.empty() && largest.stage != Stage::device)
        text += fmt::format("; {} of it went to {}", readable(largest.occupants.front().total),
                            describe(largest.occupants.front()));
    return text + ".\n";
}

} // namespace

std::string to_text(const Explanation& explanation) {
    const Marker& marker = explanation.marker;
    std::string text = fmt::format(
        "Outlier: {}, {}on CPU {} at {:.6f} s\n",
        marker.source.empty() ? marker.reading : marker.reading + " in " + marker.source,
        explanation.comm.empty() ? ""
                                 : fmt::format("for {} (tid {}) ", explanation.comm, marker.tid),
        marker.cpu, std::chrono::duration<double>(marker.time).count());
    if (const StageAccount* largest = explanation.largest())
        text += stage_table(explanation, *largest);
    for (const std::string& note : explanation.notes)
        text += note + "\n";
    for (const std::string& missing : explanation.missing)
        text += "Missing: " + missing + "\n";
    for (const StageAccount& account : explanation.stages)
        text += stage_details(account);
    return text;
}

} // namespace khist::explain
