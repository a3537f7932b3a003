// Prometheus's protobuf exposition format, which alone has native histograms.
#pragma once

#include "render/prometheus.hpp"

namespace khist {

/// Whether the fine buckets hold every event, as a native histogram needs.
bool has_all_fine_counts(const Tally& tally);

/// What prometheus_page() has, as MetricFamily messages with their lengths before them. Each
/// histogram has its classic buckets, and native ones too where it has all its fine counts.
std::string protobuf_page(std::span<const Metric> metrics);

} // namespace khist
