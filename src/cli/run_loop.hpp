// Counting from start to end, with reports on the way.
#pragma once

#include "cli/settings.hpp"
#include "collect/collector.hpp"
#include "hist/totals.hpp"
#include "sys/child.hpp"

namespace khist {

/// Of a new run, with an empty tally.
Report first_report(const Subject& subject, const Collector& collector, const std::string& host);

class RunLoop {
public:
    /// `child` may be null.
    RunLoop(const Settings& settings, const Subject& subject, Collector& collector, Output& output,
            Signals& signals, Child* child);

    /// Starts the collector and the command, and writes every report but the last. It returns when
    /// the time is up, the events or the command end, a signal says so, or a value is too large.
    void count(std::optional<Nanoseconds> length);
    void write_last_report();
    /// All that was counted. Only with --fail-if.
    [[nodiscard]] Tally whole() const { return totals_.tally(); }
    [[nodiscard]] bool counted_nothing() const { return counted_nothing_; }

private:
    void write_report(bool last);
    /// False if the run is over.
    bool handle_signals(class Progress& progress);

    const Settings& settings_;
    Collector& collector_;
    Output& output_;
    Signals& signals_;
    Child* child_;
    Report report_;
    Totals totals_;
    Nanoseconds reported_{0};
    bool counted_nothing_ = true;
};

} // namespace khist
