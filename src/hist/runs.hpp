// Taking reports of one run or many, cumulative or not, so that each event counts once.
#pragma once

#include <set>

#include "hist/spans.hpp"
#include "hist/totals.hpp"

namespace khist {

/// The sum of reports. A cumulative report takes the place of its run's earlier one.
class RunTotals {
public:
    RunTotals(size_t columns, size_t max_keys);

    void add(const Report& report);
    /// It starts with the earliest report and its length is the time that any of them covers.
    /// Pending is the sum of what each host last reported.
    [[nodiscard]] Tally tally() const;
    // As a Report has them.
    [[nodiscard]] std::vector<Stretch> stretches() const;
    [[nodiscard]] const std::map<std::string, LastPending>& pending_by_host() const {
        return pending_;
    }

private:
    void cover(Stretch stretch);
    void note_pending(const std::string& host, const LastPending& said);

    SeriesTable intervals_;
    Tally uncounted_;  ///< The events of the intervals that are in no histogram.
    Value events_ = 0; ///< In intervals_ and lost_.
    Spans covered_;
    std::map<std::string, Tally> cumulative_; ///< By run.
    std::map<std::string, LastPending> pending_;
    std::optional<Nanoseconds> start_;
};

/// Where a number of reports came from.
class Origins {
public:
    void add(const Report& report);
    /// An otherwise empty report whose host, backend and attach list all those seen, with commas.
    [[nodiscard]] Report report() const;

private:
    std::set<std::string> hosts_, backends_, hooks_;
};

/// Turns cumulative reports into what each adds to the one before it.
class Increments {
public:
    /// The result holds until the next call, or while `report` does.
    const Tally& of(const Report& report);

private:
    std::map<std::string, Tally> previous_; ///< By run.
    Tally added_;
};

} // namespace khist
