#include "render/timeline.hpp"

#include <algorithm>

#include "render/json.hpp"
#include "render/words.hpp"

namespace khist {
namespace {

constexpr size_t most_bands = 128;
constexpr size_t most_columns = 4096;

/// The round length that was probably asked for. The measured one is a little off, and that would
/// add up along the columns until one held two intervals.
Nanoseconds likely_interval(Nanoseconds length) {
    int64_t step = 1;
    while (length.count() / step >= 100)
        step *= 10;
    return Nanoseconds(std::max<int64_t>((length.count() + step / 2) / step * step, 1));
}

} // namespace

void Timeline::Column::cover(Nanoseconds from, Nanoseconds to) {
    start = std::min(start, from);
    end = std::max(end, to);
}

Timeline::Timeline(const Subject& subject)
    : subject_(&subject), rows_per_band_((subject.scale.rows() + most_bands - 1) / most_bands) {}

void Timeline::add(const Tally& tally) {
    if (columns_.empty()) {
        origin_ = tally.start;
        width_ = likely_interval(tally.length);
    }
    const Nanoseconds middle = tally.start + tally.length / 2;
    const int64_t place = (middle - origin_) / width_ - (middle < origin_ ? 1 : 0);
    Column& column = columns_[place];
    column.cover(tally.start, tally.start + tally.length);
    for (const Series& series : tally.series)
        for (const Counts::Entry& entry : series.histogram.rows)
            column.bands.add(static_cast<uint32_t>(entry.index / rows_per_band_), entry.count);
    while (columns_.size() > most_columns)
        halve();
}

void Timeline::halve() {
    std::map<int64_t, Column> joined;
    for (const auto& [place, column] : columns_) {
        Column& both = joined[place >> 1];
        both.cover(column.start, column.end);
        both.bands.merge(column.bands);
    }
    columns_ = std::move(joined);
    width_ *= 2;
}

std::string Timeline::json(size_t budget) const {
    std::string text = json();
    if (text.size() <= budget)
        return text;
    for (Timeline coarser = *this; text.size() > budget && coarser.columns() > 2;) {
        coarser.halve();
        text = coarser.json();
    }
    return text;
}

std::string Timeline::json() const {
    Counts all;
    for (const auto& [place, column] : columns_)
        all.merge(column.bands);
    const size_t first = all.empty() ? 0 : all.front().index;
    const size_t last = all.empty() ? 0 : all.back().index;
    const Nanoseconds start = columns_.begin()->second.start;
    const auto microseconds = [](Nanoseconds time) { return time.count() / 1000; };

    Buffer out;
    out << R"({"start":)" << microseconds(start) << R"(,"dated":)"
        << (is_date(start) ? "true" : "false") << R"(,"bands":[)";
    const std::vector<RowLabel> labels = row_labels(subject_->scale, subject_->unit);
    for (size_t band = first; band <= last; ++band) {
        const size_t low = band * rows_per_band_;
        const size_t high = std::min(low + rows_per_band_, labels.size()) - 1;
        const bool named = subject_->has_values();
        out << (band > first ? ",[" : "[");
        write_json_string(out, !named    ? "samples"
                               : low > 0 ? labels[low].low
                                         : "<" + labels[std::min(high + 1, labels.size() - 1)].low);
        out << ',';
        write_json_string(out, named ? exact_range(*subject_, low, high) : "samples");
        out << ']';
    }
    // A column is its start and length, its first band, and the counts from that band on.
    out << R"(],"columns":[)";
    for (const auto& [place, column] : columns_) {
        size_t band = column.bands.empty() ? first : column.bands.front().index;
        out << (place == columns_.begin()->first ? "[" : ",[") << microseconds(column.start - start)
            << ',' << microseconds(column.end - column.start) << ',' << band - first;
        for (; !column.bands.empty() && band <= column.bands.back().index; ++band)
            out << ',' << column.bands.at(band);
        out << ']';
    }
    out << "]}";
    return out.take();
}

} // namespace khist
