// What a run found over one stretch of time. Plain values: every key is already a name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "hist/histogram.hpp"
#include "hist/scale.hpp"
#include "hist/worst.hpp"

namespace khist {

/// Key values that stand for no task, name or number.
inline constexpr std::string_view overflow_key = "[overflow]";
inline constexpr std::string_view other_key = "[other]";
inline constexpr std::string_view irq_key = "[irq]";
inline constexpr std::string_view outside_key = "[outside]";
inline constexpr std::string_view unreadable_key = "[unreadable]";
inline constexpr std::string_view nobody_key = "[none]";
inline constexpr std::string_view no_stack_key = "[no stack]";
/// Frames that stand for no function.
inline constexpr std::string_view truncated_frame = "[truncated]"; ///< The callers are not known.
inline constexpr std::string_view anonymous_frame = "[anonymous]"; ///< Generated code.
inline constexpr std::string_view unknown_frame = "[unknown]";
inline constexpr std::string_view signal_frame = "[signal]";

struct KeyColumn {
    enum class Kind {
        text,
        number, ///< Decimal digits, or one of the bracketed values above.
        stack,  ///< Frames from the outermost to the innermost, joined by ';'.
    };
    std::string name;
    Kind kind = Kind::text;
    bool operator==(const KeyColumn&) const = default;
};

/// What was measured. Only reports of equal subjects can be merged.
struct Subject {
    std::string source; ///< SOURCE, WHAT or START, as typed.
    std::string value;  ///< VALUE as typed; "latency" for durations; empty for profile:HZ.
    bool durations = false;
    Unit unit = Unit::none;
    std::string filter;
    Scale scale;
    std::vector<KeyColumn> keys;
    /// The rest of the request, by long option name: "end", "match", "keep", "end-filter", "pid",
    /// "tid", "comm", "cgroup", "cpu", "command". Only what was given.
    std::map<std::string, std::string> details;
    bool has_worst = false;
    std::vector<KeyColumn> shown; ///< With each of the worst events.

    /// Whether a report shows what is held at its end, and not what happened during it: the ages
    /// for --pending, and the sizes for leaks. A later one then takes the place of an earlier one.
    [[nodiscard]] bool is_snapshot() const { return details.contains("pending"); }
    [[nodiscard]] bool is_of_blocks() const { return is_snapshot() && !durations; }

    /// False for profile:HZ, whose samples all count as 0.
    [[nodiscard]] bool has_values() const { return !value.empty(); }
    [[nodiscard]] std::optional<size_t> column(std::string_view name) const {
        for (size_t index = 0; index < keys.size(); ++index)
            if (keys[index].name == name)
                return index;
        return std::nullopt;
    }
    bool operator==(const Subject&) const = default;
};

/// One value for each KeyColumn, each already passed through printable().
using Key = std::vector<std::string>;

struct Series {
    Key key;
    Histogram histogram;
};

struct Losses {
    std::optional<uint64_t> missed = 0; ///< Skipped by the kernel; nothing if it keeps no count.
    uint64_t unmatched = 0;             ///< Ends with no start, and starts replaced.
    uint64_t dropped = 0;               ///< Starts that found no room.
    /// Events whose value, filter or match could not be read; nothing if the request reads nothing
    /// that can fail.
    std::optional<uint64_t> unreadable;
    void merge(const Losses& other);
};

/// Durations that had started and not ended when the report was made.
struct Pending {
    uint64_t count = 0;
    Nanoseconds oldest{0};
    Key key; ///< The oldest one's, where its start has all of it. It is not saved.
};

/// What a collector counted over one stretch of its clock.
struct Tally {
    Nanoseconds start{0}; ///< Since the Unix epoch; in a recording, on the recording's clock.
    Nanoseconds length{0};
    Losses lost;
    std::optional<Pending> pending;
    /// In no particular order; no key twice. Without keys there is always exactly one.
    std::vector<Series> series;
    uint64_t under_way = 0; ///< Ends of what began before the run did. They are no loss.
    Worst worst;
};

/// Whether the key is the one that stands for all keys that found no room.
bool is_overflow(const Key& key);
/// Whether the key is the one that stands for all keys past --top.
bool is_other(const Key& key);
/// How many events count under overflow_key or other_key, in any column: the host may have been
/// added to such a key.
uint64_t events_under(const Tally& tally, std::string_view value);
/// All the tally's events together.
Histogram combined(const Tally& tally);

/// The reports of one run with the sequence numbers `first` to `last`.
struct Coverage {
    std::string run_id;
    uint64_t first = 0, last = 0;
    bool operator==(const Coverage&) const = default;
};

struct Stretch {
    Nanoseconds start{0}, length{0};
};

/// What a host last said was pending, and when.
struct LastPending {
    Nanoseconds time{0};
    Pending pending;
};

struct Report {
    Subject subject;
    std::string host;
    std::string backend;     ///< "bpf", "perf" or "replay".
    std::string attach;      ///< The hook; empty where there is none.
    std::string run_id;      ///< The same in every report of one run.
    uint64_t sequence = 0;   ///< Counts the reports of a run, from 0.
    bool cumulative = false; ///< It covers the run from its start, earlier reports included.
    Tally tally;

    // What a sum from `khist report` needs, to add up with others as its parts would.
    std::vector<Coverage> merged;   ///< The reports whose events are in this one.
    std::vector<Stretch> stretches; ///< The time that they cover, if that has gaps.
    std::map<std::string, LastPending> pending_by_host;
};

} // namespace khist
