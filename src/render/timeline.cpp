#include "render/timeline.hpp"

#include <algorithm>

#include "render/json.hpp"
#include "render/words.hpp"

namespace khist {
namespace {

constexpr size_t most_bands = 128;
constexpr size_t most_columns = 4096;
constexpr size_t most_cells = 200'000;
constexpr size_t strip_budget = 450'000; // In bytes, for all events, and again for those by key.

int64_t microseconds(Nanoseconds time) {
    return time.count() / 1000;
}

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

void Timeline::Events::merge(const Events& other) {
    bands.merge(other.bands);
    sum = sum && other.sum ? std::optional(*sum + *other.sum) : std::nullopt;
    max = std::max(max, other.max);
}

Timeline::Events& Timeline::Strip::at(Column& column, size_t key) {
    const auto [place, is_new] = column.keys.try_emplace(key);
    cells += is_new ? 1 : 0;
    return place->second;
}

void Timeline::Strip::halve() {
    Strip joined{width * 2};
    for (const auto& [place, column] : columns) {
        Column& both = joined.columns[place >> 1];
        both.cover(column.start, column.end);
        for (const auto& [key, events] : column.keys)
            joined.at(both, key).merge(events);
    }
    *this = std::move(joined);
}

Timeline::Timeline(const Subject& subject, size_t max_keys)
    : subject_(&subject), max_keys_(max_keys),
      rows_per_band_((subject.scale.rows() + most_bands - 1) / most_bands) {}

void Timeline::add(const Tally& tally) {
    if (all_.columns.empty()) {
        origin_ = tally.start;
        all_.width = keyed_.width = likely_interval(tally.length);
    }
    const Nanoseconds middle = tally.start + tally.length / 2;
    const auto column_of = [&](Strip& strip) -> Column& {
        Column& column =
            strip.columns[(middle - origin_) / strip.width - (middle < origin_ ? 1 : 0)];
        column.cover(tally.start, tally.start + tally.length);
        return column;
    };
    Column& whole = column_of(all_);
    Column& keyed = column_of(keyed_);
    for (const Series& series : tally.series) {
        Events events{.sum = series.histogram.sum, .max = series.histogram.max};
        for (const Counts::Entry& entry : series.histogram.rows)
            events.bands.add(static_cast<uint32_t>(entry.index / rows_per_band_), entry.count);
        if (events.bands.empty())
            continue;
        all_.at(whole, 0).merge(events);
        if (events.max && subject_->has_values() && (!peak_ || *events.max > peak_->value))
            peak_ = {*events.max, {tally.start, tally.length}, series.key};
        if (series.key.empty())
            continue;
        const bool has_room = numbers_.size() < max_keys_ || numbers_.contains(series.key);
        const Key& key = has_room ? series.key : Key(series.key.size(), std::string(overflow_key));
        keyed_.at(keyed, numbers_.try_emplace(key, numbers_.size()).first->second).merge(events);
    }
    for (Strip* strip : {&all_, &keyed_})
        while (strip->columns.size() > most_columns ||
               (strip->cells > most_cells && strip->columns.size() > 2))
            strip->halve();
}

// A column is its start and its length, and then an item for each key. That is the key's number,
// its sum and its maximum, its first band, and the counts from that band on.
std::string Timeline::strip_json(Strip strip, Frame frame, size_t budget) {
    for (;; strip.halve()) {
        Buffer out;
        write_each(out, '[', strip.columns, ']', [&](const auto& entry) {
            const Column& column = entry.second;
            out << '[' << microseconds(column.start - frame.start) << ','
                << microseconds(column.end - column.start);
            for (const auto& [key, events] : column.keys) {
                write_json_integer(out << ",[" << key << ',', events.sum);
                write_json_integer(out << ',', events.max);
                out << ',' << events.bands.front().index - frame.first_band;
                for (size_t band = events.bands.front().index; band <= events.bands.back().index;
                     ++band)
                    out << ',' << events.bands.at(band);
                out << ']';
            }
            out << ']';
        });
        if (out.text().size() <= budget || strip.columns.size() <= 2)
            return out.take();
    }
}

void Timeline::write_bands(Buffer& out, const Counts& bands) const {
    const std::vector<RowLabel> labels = row_labels(subject_->scale, subject_->unit);
    const bool named = subject_->has_values();
    out << '[';
    for (size_t band = bands.front().index; band <= bands.back().index; ++band) {
        const size_t low = band * rows_per_band_;
        const size_t high = std::min(low + rows_per_band_, labels.size()) - 1;
        out << (band > bands.front().index ? ",[" : "[");
        write_json_string(out, !named    ? "samples"
                               : low > 0 ? labels[low].low
                                         : "<" + labels[std::min(high + 1, labels.size() - 1)].low);
        write_json_string(out << ',', named ? exact_range(*subject_, low, high) : "samples");
        write_json_string(out << ',', labels[high].high.empty() ? labels[low].low + " or more"
                                      : labels[high].high.starts_with('<')
                                          ? labels[high].high
                                          : "<=" + labels[high].high);
        out << ']';
    }
    out << ']';
}

// A mark is its time, its band, its key's place among `keys`, and what to say of it.
void Timeline::write_marks(Buffer& out, const Worst& worst, const std::vector<Series>& keys,
                           Frame frame) const {
    std::vector<WorstEvent> events = worst.events;
    if (events.empty() && peak_)
        events.push_back({.value = peak_->value,
                          .time = peak_->stretch.start + peak_->stretch.length / 2,
                          .key = peak_->key});
    write_each(out, '[', events, ']', [&](const WorstEvent& event) {
        const auto place = std::find_if(keys.begin(), keys.end(), [&](const Series& series) {
            return series.key == event.key;
        });
        const std::string who = event.comm
                                    ? fmt::format(", {}{}", *event.comm,
                                                  event.pid ? fmt::format(" {}", *event.pid) : "")
                                    : "";
        out << '[' << microseconds(event.time - frame.start) << ','
            << static_cast<int64_t>(subject_->scale.row_of(event.value) / rows_per_band_ -
                                    frame.first_band)
            << ',' << std::min(place - keys.begin(), std::ssize(keys) - 1) << ',';
        write_json_string(
            out, humanize(event.value, subject_->unit) + who +
                     (event.key.empty() ? "" : ", " + describe(subject_->keys, event.key)));
        out << ']';
    });
}

std::string Timeline::json(const std::vector<Series>& keys, const Worst& worst) const {
    Counts bands;
    for (const auto& [place, column] : all_.columns)
        for (const auto& [key, events] : column.keys)
            bands.merge(events.bands);
    const Frame frame{all_.columns.begin()->second.start, bands.front().index};

    // A key that the page does not have is in its last line, [other].
    std::vector<size_t> places(numbers_.size(), keys.size() - 1);
    for (size_t place = 0; place < keys.size(); ++place)
        if (const auto known = numbers_.find(keys[place].key); known != numbers_.end())
            places[known->second] = place;
    Strip shown{keyed_.width};
    for (const auto& [place, column] : keys.empty() ? shown.columns : keyed_.columns) {
        Column& own = shown.columns[place] = {column.start, column.end};
        for (const auto& [key, events] : column.keys)
            shown.at(own, places[key]).merge(events);
    }

    Buffer out;
    out << R"({"start":)" << microseconds(frame.start) << R"(,"dated":)"
        << (is_date(frame.start) ? "true" : "false") << R"(,"unit":")" << unit_name(subject_->unit)
        << R"(","timed":)" << (worst.events.empty() ? "false" : "true") << R"(,"bands":)";
    write_bands(out, bands);
    write_marks(out << R"(,"marks":)", worst, keys, frame);
    out << R"(,"all":)" << strip_json(all_, frame, strip_budget) << R"(,"keyed":)"
        << strip_json(std::move(shown), frame, strip_budget) << '}';
    return out.take();
}

} // namespace khist
