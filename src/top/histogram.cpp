// A histogram whose rows go on to the right as a heat map.
#include <algorithm>

#include "render/shades.hpp"
#include "render/words.hpp"
#include "top/panes.hpp"

namespace khist {
namespace {

uint64_t count_in(const Counts& rows, size_t begin, size_t end) {
    uint64_t count = 0;
    for (const Counts::Entry& entry : rows)
        count += entry.index >= begin && entry.index < end ? entry.count : 0;
    return count;
}

} // namespace

ScreenLines draw_histogram(const History& history, const std::optional<Key>& key, ScreenSize size) {
    const Subject& subject = history.recent().subject;
    Counts now;
    for (const Series& series : history.recent().tally.series)
        if (!key || series.key == *key)
            now.merge(series.histogram.rows);

    const size_t bar_width = std::clamp<size_t>(size.columns / 5, 4, 38);
    constexpr size_t figures_width = 36;
    std::vector<Counts> columns = history.rows_over_time(key);
    const size_t room = size.columns - std::min(size.columns, figures_width + bar_width + 4);
    columns.erase(columns.begin(),
                  columns.end() - static_cast<ptrdiff_t>(std::min(room, columns.size())));
    Counts ever = now;
    uint64_t busiest = 0;
    for (const Counts& column : columns) {
        ever.merge(column);
        busiest = std::max(busiest, count_in(column, 0, SIZE_MAX));
    }
    if (ever.empty() || size.lines < 2)
        return {{"No events yet."}};

    // Rows are joined until they fit.
    const size_t first = ever.front().index;
    const size_t end = ever.back().index + size_t{1};
    const size_t step = (end - first + size.lines - 2) / (size.lines - 1);
    uint64_t most = 1;
    for (size_t row = first; row < end; row += step)
        most = std::max(most, count_in(now, row, row + step));
    const std::vector<RowLabel> labels = row_labels(subject.scale, subject.unit);
    ScreenLines lines{{fmt::format("{:>14}{:>21}  {:<{}}  {}", subject.has_values() ? "RANGE" : "",
                                   "COUNT", "", bar_width, "EACH INTERVAL, NEWEST LAST"),
                       ScreenLine::Look::heading}};
    for (size_t row = first; row < end; row += step) {
        const uint64_t count = count_in(now, row, row + step);
        std::string text = fmt::format("{:<25}{:>10} {} ",
                                       subject.has_values()
                                           ? fmt::format("{:>10} -> {}", labels[row].low,
                                                         labels[std::min(row + step, end) - 1].high)
                                           : "",
                                       count, bar_of(count, most, bar_width));
        for (const Counts& column : columns)
            text += mark_of(count_in(column, row, row + step),
                            subject.has_values() ? count_in(column, 0, SIZE_MAX) : busiest);
        lines.push_back({std::move(text)});
    }
    return lines;
}

} // namespace khist
