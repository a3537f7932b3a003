#include "render/ranking.hpp"

#include <algorithm>
#include <cmath>

namespace khist {
namespace {

struct Ranked {
    long double figure;
    uint64_t count;
    const Series* series;
};

/// Calls that cannot lie within each other have no self time apart from their total.
std::optional<long double> ranked_figure(const Figure& sort, const Histogram& histogram) {
    return (sort.kind() == Figure::Kind::self && !histogram.self ? Figure("total") : sort)
        .of(histogram);
}

bool ranks_before(const Ranked& a, const Ranked& b) {
    if (a.figure != b.figure)
        return a.figure > b.figure;
    return a.count != b.count ? a.count > b.count : a.series->key < b.series->key;
}

} // namespace

Figure sort_for(const OutputOptions& options, const Subject& subject) {
    // The totals of functions overlap, and have the cost of their probes in them.
    const char* time = subject.column("func") ? "self" : "total";
    return options.sort.value_or(
        Figure(subject.durations || subject.is_snapshot() ? time : "count"));
}

Ranking::Ranking(const std::vector<Series>& series, const Figure& sort, std::optional<size_t> top) {
    const auto fold = [this](const Series& one) {
        if (!other_)
            other_ = std::make_unique<Series>(Series{Key(one.key.size(), std::string(other_key))});
        other_->histogram.merge(one.histogram);
        other_->histogram.inclusive.reset(); // Functions share their samples.
    };
    std::vector<Ranked> ranked;
    ranked.reserve(series.size());
    for (const Series& one : series) {
        // A saved report may have its own, and a sum is unknown where it overflowed.
        if (is_other(one.key))
            fold(one);
        else
            ranked.push_back({ranked_figure(sort, one.histogram).value_or(HUGE_VALL),
                              one.histogram.inclusive.value_or(one.histogram.count), &one});
    }
    const bool keyed = !series.empty() && !series.front().key.empty();
    const size_t kept = std::min(keyed ? top.value_or(SIZE_MAX) : SIZE_MAX, ranked.size());
    const auto cut = ranked.begin() + static_cast<ptrdiff_t>(kept);
    std::nth_element(ranked.begin(), cut, ranked.end(), ranks_before);
    std::sort(ranked.begin(), cut, ranks_before);
    for (size_t i = 0; i < ranked.size(); ++i) {
        if (i < kept)
            shown_.push_back(ranked[i].series);
        else
            fold(*ranked[i].series);
    }
    if (other_)
        shown_.push_back(other_.get());
}

bool is_unbounded(const Scale& scale) {
    return scale.kind == Scale::Kind::power && !scale.max;
}

RowRange rows_to_show(const Subject& subject, const Counts& rows) {
    if (!subject.has_values())
        return {};
    if (!is_unbounded(subject.scale))
        return {0, subject.scale.rows()};
    return rows.empty() ? RowRange{} : RowRange{rows.front().index, rows.back().index + size_t{1}};
}

size_t rows_to_list(const Subject& subject, const Tally& tally) {
    if (!is_unbounded(subject.scale))
        return subject.scale.rows();
    size_t highest = 0;
    for (const Series& series : tally.series)
        if (!series.histogram.rows.empty())
            highest = std::max<size_t>(highest, series.histogram.rows.back().index);
    return std::min(highest + 2, subject.scale.rows());
}

} // namespace khist
