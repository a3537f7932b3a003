// Prometheus's text exposition format.
#pragma once

#include <span>

#include "hist/report.hpp"

namespace khist {

struct Metric {
    std::string name; ///< From prometheus_name().
    const Subject* subject = nullptr;
    const Tally* tally = nullptr; ///< Everything since counting began.
};

/// A valid metric name: "khist_", `name` with all but letters and digits turned into "_", and the
/// base unit ("_bytes", "_seconds"). It does not repeat a prefix or unit that `name` has.
std::string prometheus_name(std::string_view name, const Subject& subject);

/// Of the key columns.
std::vector<std::string> prometheus_labels(const Subject& subject);

/// A classic bucket: it holds the rows up to and including `row`.
struct BucketBound {
    size_t row;
    std::string highest; ///< In the base unit. For the last bucket, "+Inf".
};
std::vector<BucketBound> prometheus_bounds(const Subject& subject);

/// A counter or a gauge about khist itself.
struct OwnFamily {
    struct Sample {
        std::vector<std::pair<std::string_view, std::string>> labels;
        std::string value;
    };
    std::string_view name, help;
    bool is_counter = false;
    std::vector<Sample> samples; ///< It may have none.
};
/// Those that prometheus_page() ends with.
std::vector<OwnFamily> own_families(std::span<const Metric> metrics);

/// Every key of each histogram, then khist_lost_events_total, khist_pending_operations and
/// khist_pending_oldest_seconds with the label `histogram`, and khist_build_info. The names must
/// differ.
std::string prometheus_page(std::span<const Metric> metrics);

} // namespace khist
