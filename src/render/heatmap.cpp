// A line for each interval and a column for each row, shaded by its share of the line's events.
#include <algorithm>
#include <utility>

#include "hist/runs.hpp"
#include "render/renderer.hpp"
#include "render/shades.hpp"
#include "render/words.hpp"

namespace khist {
namespace {

constexpr size_t count_width = 8;
constexpr size_t figure_width = 8;

/// Where things are on a line.
struct Layout {
    size_t first_row = 0, end_row = 0;
    size_t rows_per_column = 1;
    size_t map_width = 0;
    size_t time_width = 0;
    size_t figures = 0; ///< How many of count and p99 there is room for.

    [[nodiscard]] size_t columns() const {
        return (end_row - first_row + rows_per_column - 1) / rows_per_column;
    }
    [[nodiscard]] size_t offset(size_t column) const { return column * map_width / columns(); }
    bool operator==(const Layout&) const = default;
};

/// "4K", "1.02us": as short as a number can be.
std::string tick_label(Value value, Unit unit) {
    if (unit == Unit::none) {
        size_t steps = 0;
        for (; value != 0 && value % 1024 == 0; value /= 1024)
            ++steps;
        return to_string(value) + std::string(" KMGTPE").substr(steps, steps > 0 ? 1 : 0);
    }
    std::string text = humanize(value, unit);
    text.erase(text.find(' '), 1);
    return text.ends_with("iB") ? text.substr(0, text.size() - 2) : text;
}

void write_cell(Buffer& out, const Shade& shade, size_t width, bool colour) {
    if (colour)
        out.print("\x1b[48;5;{};38;5;{}m", shade.paper, shade.ink);
    out << std::string(width, shade.mark) << (colour ? "\x1b[0m" : "");
}

/// Writes the pieces on as few lines of `width` as will do.
void write_wrapped(Buffer& out, const std::vector<std::string>& pieces, size_t width) {
    size_t used = 0;
    for (const std::string& piece : pieces) {
        if (used > 0 && used + 1 + piece.size() > width) {
            out << '\n';
            used = 0;
        }
        out << (used > 0 ? " " : "") << piece;
        used += piece.size() + (used > 0 ? 1 : 0);
    }
    out << '\n';
}

class Heatmap final : public Renderer {
public:
    explicit Heatmap(const View& view) : view_(view) {}

    void add(Buffer& out, const Report& report) override {
        const Tally& tally = increments_.of(report);
        const Histogram all = combined(tally);
        const Screen screen = view_.destination->screen();
        if (!layout_) {
            fine_time_ = is_brief(tally.length);
            write_legend(out, screen);
        }
        const std::string time = clock_time(tally.start, fine_time_);
        widen_rows(all.rows);
        const Layout layout = lay_out(screen.columns, time.size());
        // The axis comes again before it scrolls out of sight.
        if (layout != layout_ || (screen.lines > 4 && lines_ + 3 >= screen.lines)) {
            layout_ = layout;
            write_axis(out, layout);
            lines_ = 0;
        }
        write_day(out, day_of(tally.start));
        out << time << " |";
        write_cells(out, layout, all, screen.colour);
        out << '|';
        if (layout.figures > 0)
            out.print(" {:>{}}", short_count(all.count), count_width);
        if (layout.figures > 1)
            out.print(" {:>{}}", short_p99(all), figure_width);
        out << '\n';
        ++lines_;
        write_trouble(out, tally);
    }

private:
    static std::string short_count(uint64_t count) {
        const std::string exact = to_string(count);
        return exact.size() <= count_width ? exact
                                           : fmt::format("{:.2e}", static_cast<double>(count));
    }

    [[nodiscard]] std::string short_p99(const Histogram& all) const {
        const std::string text = figure_cell("p99", all, view_.subject.unit).shown;
        return text.size() <= figure_width
                   ? text
                   : fmt::format("{:.1e}", static_cast<double>(all.percentile(99).value_or(0)));
    }

    /// Of an unbounded scale, the rows seen so far, with some to spare so that they seldom change.
    void widen_rows(const Counts& rows) {
        constexpr size_t spare = 3;
        const RowRange seen = rows_to_show(view_.subject, rows);
        if (seen.begin == seen.end || (seen.begin >= rows_.begin && seen.end <= rows_.end))
            return;
        const size_t begin = seen.begin - std::min(seen.begin, spare);
        rows_ = {rows_.end == 0 ? begin : std::min(begin, rows_.begin),
                 std::max(rows_.end, std::min(seen.end + spare, view_.subject.scale.rows()))};
    }

    [[nodiscard]] Layout lay_out(size_t width, size_t time_width) const {
        constexpr size_t frame = 3;
        constexpr size_t least_map = 20;
        constexpr size_t widest_cell = 6;
        Layout layout{.first_row = rows_.begin, .end_row = rows_.end, .time_width = time_width};
        size_t room = std::max(width, time_width + frame + 1) - time_width - frame;
        for (const size_t column : {count_width + 1, figure_width + 1}) {
            if (room < least_map + column || (layout.figures > 0 && !view_.subject.has_values()))
                break;
            room -= column;
            ++layout.figures;
        }
        const size_t rows = std::max<size_t>(rows_.end - rows_.begin, 1);
        layout.rows_per_column = (rows + room - 1) / room;
        layout.map_width = std::min(room, layout.columns() * widest_cell);
        return layout;
    }

    static void write_legend(Buffer& out, const Screen& screen) {
        std::vector<std::string> pieces{"Share of each line:"};
        for (const Shade& shade : shades)
            pieces.push_back(shade.below > 100 ? fmt::format("{} more", shade.mark)
                                               : fmt::format("{} <{}% ", shade.mark, shade.below));
        write_wrapped(out, pieces, screen.columns);
    }

    void write_axis(Buffer& out, const Layout& layout) const {
        const Subject& subject = view_.subject;
        std::string labels(layout.map_width + 1, ' ');
        std::string ticks(layout.map_width, '-');
        size_t free = 0;
        for (size_t column = 0; column < layout.columns(); ++column) {
            const size_t at = layout.offset(column);
            const size_t row = layout.first_row + column * layout.rows_per_column;
            const std::vector<Value>& edges = subject.scale.edges;
            const std::string label =
                row > 0
                    ? tick_label(edges[row - 1], subject.unit)
                    : "<" + tick_label(edges[std::min(layout.rows_per_column, edges.size()) - 1],
                                       subject.unit);
            if (at < free || at + label.size() > labels.size())
                continue;
            labels.replace(at, label.size(), label);
            ticks[at] = '+';
            free = at + label.size() + 1;
        }
        out.print("{:<{}}  {}", "time", layout.time_width, labels);
        if (layout.figures > 0)
            out.print(" {:>{}}", "count", count_width);
        if (layout.figures > 1)
            out.print(" {:>{}}", "p99", figure_width);
        out.print("\n{:{}}  {}\n", "", layout.time_width, ticks);
    }

    static void write_cells(Buffer& out, const Layout& layout, const Histogram& all, bool colour) {
        if (layout.columns() == 0)
            return;
        std::vector<uint64_t> counts(layout.columns());
        for (const Counts::Entry& entry : all.rows)
            counts.at((entry.index - layout.first_row) / layout.rows_per_column) += entry.count;
        for (size_t column = 0; column < counts.size(); ++column) {
            const uint64_t count = counts[column];
            const size_t width = layout.offset(column + 1) - layout.offset(column);
            if (count == 0)
                out << std::string(width, ' ');
            else
                write_cell(out, shade_of(count, all.count), width, colour);
        }
    }

    /// A live map begins today, which needs no saying.
    void write_day(Buffer& out, const std::string& day) {
        const std::optional<std::string> before = std::exchange(day_, day);
        if (day.empty() || (before ? *before == day : !view_.options.batch))
            return;
        out << day << '\n';
        ++lines_;
    }

    /// Some operation is nearly always under way; one that outlasted the interval is news.
    void write_trouble(Buffer& out, const Tally& tally) {
        if (const std::string lost = describe(tally.lost); !lost.empty()) {
            out << "  lost: " << lost << '\n';
            ++lines_;
        }
        if (tally.pending && tally.pending->count > 0 && tally.pending->oldest > tally.length) {
            out << "  " << describe(*tally.pending) << '\n';
            ++lines_;
        }
    }

    const View& view_;
    Increments increments_;
    RowRange rows_;
    std::optional<Layout> layout_;
    std::optional<std::string> day_;
    size_t lines_ = 0; ///< Since the axis.
    bool fine_time_ = false;
};

} // namespace

std::unique_ptr<Renderer> make_heatmap(const View& view) {
    return std::make_unique<Heatmap>(view);
}

} // namespace khist
