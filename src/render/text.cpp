// perf-stat-hist's rows, and a summary.
#include <algorithm>

#include "render/grid.hpp"
#include "render/renderer.hpp"
#include "render/worst.hpp"

namespace khist {
namespace {

class Text final : public Renderer {
public:
    explicit Text(const View& view)
        : view_(view), labels_(row_labels(view.subject.scale, view.subject.unit)) {}

    void add(Buffer& out, const Report& report) override {
        const Tally& tally = report.tally;
        write_heading(out, report, view_.options);
        const Ranking ranking(tally.series, sort_for(view_.options, view_.subject),
                              view_.options.top.value_or(default_top));
        const std::vector<KeyColumn>& keys = view_.subject.keys;
        const bool keyed = !keys.empty();
        if (!view_.subject.has_values() &&
            std::none_of(keys.begin(), keys.end(), [](const KeyColumn& column) {
                return column.kind == KeyColumn::Kind::stack;
            }))
            return write_counts(out, tally, ranking);
        for (const Series* series : ranking) {
            if (keyed)
                write_key(out, view_.subject.keys, series->key);
            if (view_.subject.has_values() && !view_.subject.is_of_blocks())
                write_rows(out, series->histogram.rows);
            write_summary(out, series->histogram);
            if (keyed)
                out << '\n';
            out.relieve();
        }
        if (keyed) {
            out << "all keys: ";
            write_summary(out, combined(tally));
        }
        write_caveats(out, tally);
        write_worst(out, view_.subject, tally.worst);
    }

private:
    static std::string bar(uint64_t count, uint64_t most) {
        constexpr size_t width = 38;
        return bar_of(count, most, width);
    }

    /// Where there is no VALUE: a line for each key.
    void write_counts(Buffer& out, const Tally& tally, const Ranking& ranking) const {
        const auto rate = [&](uint64_t count) { return rate_of(count, tally.length); };
        if (!view_.subject.keys.empty()) {
            uint64_t most = 1;
            for (const Series* series : ranking)
                most = std::max(most, series->histogram.count);
            Grid grid;
            for (const KeyColumn& column : view_.subject.keys)
                grid.column(column.name, Grid::Align::left);
            grid.column("count", Grid::Align::right);
            grid.column("rate", Grid::Align::right);
            grid.column("distribution", Grid::Align::left);
            for (const Series* series : ranking) {
                for (const std::string& value : series->key)
                    grid.cell(value.empty() ? "\"\"" : value);
                for (const uint64_t count = series->histogram.count;
                     const std::string& text :
                     {std::to_string(count), rate(count), bar(count, most)})
                    grid.cell(text);
            }
            grid.write(out);
            out << "\nall keys: ";
        }
        const uint64_t count = combined(tally).count;
        out << "count " << count << ", " << rate(count) << '\n';
        write_caveats(out, tally);
    }

    void write_rows(Buffer& out, const Counts& rows) const {
        const RowRange range = rows_to_show(view_.subject, rows);
        const uint64_t most = std::max<uint64_t>(rows.greatest(), 1);
        size_t low_width = 10;
        size_t high_width = 10;
        const size_t count_width = std::max<size_t>(8, to_string(most).size());
        for (size_t row = range.begin; row < range.end; ++row) {
            low_width = std::max(low_width, labels_[row].low.size());
            high_width = std::max(high_width, labels_[row].high.size());
        }
        out.print("{:{}}{:<{}}: {:<{}} Distribution\n", "", low_width + 2, "Range", high_width + 5,
                  "Count", count_width);
        for (size_t row = range.begin; row < range.end; ++row) {
            const uint64_t count = rows.at(row);
            out.print("   {:>{}} -> {:<{}}: {:<{}} {}\n", labels_[row].low, low_width,
                      labels_[row].high, high_width, count, count_width, bar(count, most));
        }
        out << '\n';
    }

    void write_summary(Buffer& out, const Histogram& histogram) const {
        if (view_.subject.is_of_blocks()) {
            out.print("{} bytes in {} block{}", histogram.sum.value_or(0), histogram.count,
                      histogram.count == 1 ? "" : "s");
            if (histogram.min && histogram.max)
                out << " of " << *histogram.min
                    << (histogram.min == histogram.max ? "" : " to " + to_string(*histogram.max));
            out << '\n';
            return;
        }
        out << "count " << histogram.count;
        if (histogram.count > 0 && view_.subject.has_values())
            for (const char* name : {"mean", "min", "p50", "p90", "p99", "max"})
                out << ", " << name << ' '
                    << figure_cell(name, histogram, view_.subject.unit).shown;
        out << '\n';
    }

    const View& view_;
    std::vector<RowLabel> labels_;
};

} // namespace

std::unique_ptr<Renderer> make_text(const View& view) {
    return std::make_unique<Text>(view);
}

} // namespace khist
