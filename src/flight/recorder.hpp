// The flight recorder: recent events, kept in a tracefs instance of khist's own.
#pragma once

#include <memory>

#include "collect/collector.hpp"
#include "plan/plan.hpp"

namespace khist {

class FlightRecorder {
public:
    virtual ~FlightRecorder() = default;

    /// Marks the outlier and stops recording. It is quick: call it at once.
    virtual void freeze(const Outlier& outlier) = 0;
    /// Writes the trace.dat, and returns the explanation of the outlier as text.
    virtual std::string save() = 0;
};

/// Begins to record. Refuses a `path` that exists or cannot be written, and `more_events` (globs)
/// that match nothing.
std::unique_ptr<FlightRecorder> start_flight_recorder(const Plan& plan, const std::string& path,
                                                      const std::vector<std::string>& more_events);

/// Removes the tracefs instances that killed runs left behind.
void remove_dead_instances();

} // namespace khist
