// The results of all topics over one stretch of time, and what stands out among them.
#pragma once

#include "hist/report.hpp"
#include "overview/topics.hpp"
#include "render/renderer.hpp"

namespace khist {

struct Finding {
    std::string text;
    Key culprit;
    std::string command;
};

struct Reading {
    const Topic* topic = nullptr;
    std::string command; ///< That gives the same by itself.
    std::string lack;    ///< Why this machine cannot give it. Otherwise there is a report.
    Report report;
    std::optional<Finding> finding;

    /// The key with the greatest total of time or bytes, or else the most events. Null if none has
    /// any.
    [[nodiscard]] const Series* leader() const;
    /// "nginx (45%)".
    [[nodiscard]] std::string describe_leader() const;
};

struct Overview {
    std::string host;
    Nanoseconds start{0}, length{0};
    std::vector<Reading> readings;

    /// Sets the finding of each reading that stands out.
    void judge();
    /// Whether its probes rested for a good part of the time.
    [[nodiscard]] bool has_rested(const Reading& reading) const {
        return reading.topic->is_per_packet && reading.lack.empty() &&
               reading.report.tally.length < length * 9 / 10;
    }
};

struct OverviewLine {
    std::string text;
    std::optional<size_t> reading; ///< The one whose figures these are.
    bool stands_out = false;
};

/// At most 50 lines of 100 columns.
std::vector<OverviewLine> overview_lines(const Overview& overview);
/// A small picture of the distribution, on one axis for all times and one for all sizes.
std::string picture_of(const Report& report);

std::string overview_text(const Overview& overview);
std::string overview_json(const Overview& overview);
std::string overview_page(const Overview& overview);

} // namespace khist
