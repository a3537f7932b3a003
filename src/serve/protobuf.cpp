#include "serve/protobuf.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <protozero/pbf_builder.hpp>

#include "bpf/fine.h"
#include "render/words.hpp"

namespace khist {
namespace {

// The fields of io/prometheus/client/metrics.proto, in Prometheus's client_model.
using Tag = protozero::pbf_tag_type;
enum class FamilyField : Tag { name = 1, help = 2, type = 3, metric = 4 };
enum class MetricField : Tag { label = 1, gauge = 2, counter = 3, histogram = 7 };
enum class LabelField : Tag { name = 1, value = 2 };
enum class NumberField : Tag { value = 1 };
enum class BucketField : Tag { cumulative_count = 1, upper_bound = 2 };
enum class SpanField : Tag { offset = 1, length = 2 };
enum class HistogramField : Tag {
    count = 1,
    sum = 2,
    bucket = 3,
    schema = 5,
    zero_threshold = 6,
    zero_count = 7,
    negative_span = 9,
    negative_delta = 10,
    positive_span = 12,
    positive_delta = 13,
};
enum FamilyType : int32_t { type_counter = 0, type_gauge = 1, type_histogram = 4 };

template <typename Field>
using Message = protozero::pbf_builder<Field>;

/// Native bucket N ends at 2^(N/32), so there are as many to a power of two as there are fine ones.
constexpr int32_t native_schema = 5;
/// Only 0 is nearer to 0. Prometheus knows an empty histogram to be native by its having this.
constexpr double zero_threshold = 0x1p-128;

template <typename Write>
void write_delimited_family(std::string& page, std::string_view name, std::string_view help,
                            FamilyType type, Write write_metrics) {
    std::string bytes;
    Message<FamilyField> family(bytes);
    family.add_string(FamilyField::name, name.data(), name.size());
    family.add_string(FamilyField::help, help.data(), help.size());
    family.add_enum(FamilyField::type, type);
    write_metrics(family);
    protozero::add_varint_to_buffer(&page, bytes.size());
    page += bytes;
}

void add_label(Message<MetricField>& metric, std::string_view name, const std::string& value) {
    Message<LabelField> label(metric, MetricField::label);
    label.add_string(LabelField::name, name.data(), name.size());
    label.add_string(LabelField::value, value);
}

void add_number(Message<MetricField>& metric, bool is_counter, double value) {
    Message<NumberField>(metric, is_counter ? MetricField::counter : MetricField::gauge)
        .add_double(NumberField::value, value);
}

class HistogramEncoder {
public:
    explicit HistogramEncoder(const Metric& metric)
        : unit_(metric.subject->unit), is_native_(has_all_fine_counts(*metric.tally)) {
        // The text has these very digits, so both formats give one series.
        for (const BucketBound& bound : prometheus_bounds(*metric.subject))
            bounds_.emplace_back(bound.row, std::stod(bound.highest));
        bounds_.pop_back(); // The count stands for +Inf.
    }

    void encode(Message<MetricField>& metric, const Histogram& histogram) {
        Message<HistogramField> out(metric, MetricField::histogram);
        out.add_uint64(HistogramField::count, histogram.count);
        out.add_double(HistogramField::sum, histogram.sum ? in_base_unit(*histogram.sum) : NAN);
        uint64_t below = 0;
        auto next = histogram.rows.begin();
        for (const auto& [row, highest] : bounds_) {
            for (; next != histogram.rows.end() && next->index <= row; ++next)
                below += next->count;
            Message<BucketField> bucket(out, HistogramField::bucket);
            bucket.add_uint64(BucketField::cumulative_count, below);
            bucket.add_double(BucketField::upper_bound, highest);
        }
        if (is_native_)
            encode_native(out, histogram.fine);
    }

private:
    struct NativeBucket {
        int32_t index;
        uint64_t count;
    };

    [[nodiscard]] double in_base_unit(Value value) const {
        const auto scaled = static_cast<double>(value * unit_size(unit_));
        return is_time(unit_) ? scaled / std::nano::den : scaled;
    }

    /// A fine bucket's events go where its middle is. That never depends on the events themselves:
    /// a count that moved to another bucket would look to Prometheus like a restart.
    int32_t native_index(uint32_t fine) {
        std::optional<int32_t>& index = indexes_.at(fine);
        if (!index) {
            const double middle = std::abs(in_base_unit(fine_low(fine) + fine_high(fine)) / 2);
            index = static_cast<int32_t>(std::ceil(std::ldexp(std::log2(middle), native_schema)));
        }
        return *index;
    }

    void encode_native(Message<HistogramField>& out, const Counts& fine) {
        out.add_sint32(HistogramField::schema, native_schema);
        out.add_double(HistogramField::zero_threshold, zero_threshold);
        out.add_uint64(HistogramField::zero_count, fine.at(KHIST_FINE_ZERO));
        for (const bool is_negative : {true, false}) {
            buckets_.clear();
            for (const Counts::Entry& entry : fine) {
                if (is_negative ? entry.index >= KHIST_FINE_ZERO : entry.index <= KHIST_FINE_ZERO)
                    continue;
                if (const int32_t index = native_index(entry.index);
                    buckets_.empty() || buckets_.back().index != index)
                    buckets_.push_back({index, 0});
                buckets_.back().count += entry.count;
            }
            if (is_negative) // Its buckets go by magnitude.
                std::reverse(buckets_.begin(), buckets_.end());
            encode_spans(out, is_negative ? HistogramField::negative_span
                                          : HistogramField::positive_span);
            encode_deltas(out, is_negative ? HistogramField::negative_delta
                                           : HistogramField::positive_delta);
        }
    }

    /// A span is a run of buckets, and its offset counts from the end of the one before.
    void encode_spans(Message<HistogramField>& out, HistogramField field) const {
        int32_t end = 0;
        for (size_t first = 0, next = 1; first < buckets_.size(); first = next++) {
            while (next < buckets_.size() && buckets_[next].index == buckets_[next - 1].index + 1)
                ++next;
            Message<SpanField> span(out, field);
            span.add_sint32(SpanField::offset, buckets_[first].index - end);
            span.add_uint32(SpanField::length, static_cast<uint32_t>(next - first));
            end = buckets_[next - 1].index + 1;
        }
    }

    void encode_deltas(Message<HistogramField>& out, HistogramField field) const {
        if (buckets_.empty())
            return;
        protozero::packed_field_sint64 deltas(out, static_cast<Tag>(field));
        uint64_t before = 0;
        for (const NativeBucket& bucket : buckets_)
            deltas.add_element(
                static_cast<int64_t>(bucket.count - std::exchange(before, bucket.count)));
    }

    Unit unit_;
    bool is_native_;
    std::vector<std::pair<size_t, double>> bounds_;
    std::array<std::optional<int32_t>, KHIST_FINE_BUCKETS> indexes_{};
    std::vector<NativeBucket> buckets_;
};

void write_metric(std::string& page, const Metric& metric) {
    const Subject& subject = *metric.subject;
    const bool counts = !subject.has_values();
    const std::vector<std::string> labels = prometheus_labels(subject);
    HistogramEncoder encoder(metric);
    write_delimited_family(
        page, counts ? metric.name + "_total" : metric.name, describe(subject),
        counts ? type_counter : type_histogram, [&](Message<FamilyField>& family) {
            for (const Series& series : metric.tally->series) {
                Message<MetricField> out(family, FamilyField::metric);
                for (size_t column = 0; column < labels.size(); ++column)
                    add_label(out, labels[column], series.key[column]);
                if (counts)
                    add_number(out, true, static_cast<double>(series.histogram.count));
                else
                    encoder.encode(out, series.histogram);
            }
        });
}

} // namespace

bool has_all_fine_counts(const Tally& tally) {
    // The perf backend has neither fine counts nor a sum, and shows the latter even while empty.
    return std::all_of(tally.series.begin(), tally.series.end(), [](const Series& series) {
        const Histogram& histogram = series.histogram;
        return histogram.count == 0 ? histogram.sum.has_value() : !histogram.fine.empty();
    });
}

std::string protobuf_page(std::span<const Metric> metrics) {
    std::string page;
    for (const Metric& metric : metrics)
        if (!metric.tally->series.empty())
            write_metric(page, metric);
    for (const OwnFamily& own : own_families(metrics)) {
        if (own.samples.empty())
            continue;
        write_delimited_family(page, own.name, own.help, own.is_counter ? type_counter : type_gauge,
                               [&](Message<FamilyField>& family) {
                                   for (const OwnFamily::Sample& sample : own.samples) {
                                       Message<MetricField> out(family, FamilyField::metric);
                                       for (const auto& [name, value] : sample.labels)
                                           add_label(out, name, value);
                                       add_number(out, own.is_counter, std::stod(sample.value));
                                   }
                               });
    }
    return page;
}

} // namespace khist
