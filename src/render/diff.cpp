#include "render/diff.hpp"

#include <cmath>
#include <set>

#include "hist/totals.hpp"
#include "render/grid.hpp"
#include "render/json.hpp"
#include "render/renderer.hpp"
#include "render/words.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

template <typename T>
using Both = std::array<T, 2>;
constexpr Both<std::string_view> side_names{"before", "after"};

struct Pair {
    Key key;
    Both<Histogram> sides;
};

struct Comparison {
    Both<const Report*> reports;
    std::vector<Pair> pairs;

    [[nodiscard]] const Subject& subject() const { return reports[0]->subject; }
    [[nodiscard]] std::optional<double> rate(const Pair& pair, size_t side) const {
        const double seconds = std::chrono::duration<double>(reports[side]->tally.length).count();
        return seconds > 0 ? std::optional(static_cast<double>(pair.sides[side].count) / seconds)
                           : std::nullopt;
    }
};

/// The two sides added up. A key that is absent from a side saved with --top may lie under its
/// [other], and would seem to have come or gone, so it counts as [other] too.
std::vector<Series> sum_of_sides(Both<const Report*> reports) {
    const size_t columns = reports[0]->subject.keys.size();
    const Key other(columns, std::string(other_key));
    SeriesTable sum(columns, SIZE_MAX);
    for (size_t side = 0; side < reports.size(); ++side) {
        const Tally& opposite = reports[1 - side]->tally;
        std::set<Key> named;
        if (events_under(opposite, other_key) > 0)
            for (const Series& series : opposite.series)
                named.insert(series.key);
        for (const Series& series : reports[side]->tally.series) {
            const bool known = named.empty() || named.contains(series.key);
            sum.at(sum.position(known ? series.key : other)).merge(series.histogram);
        }
    }
    return sum.take();
}

/// Keys are ranked by both sides together, so that both fold the same ones into [other].
std::vector<Pair> pair_keys(Both<const Report*> reports, const Figure& sort,
                            std::optional<size_t> top) {
    const std::vector<Series> both = sum_of_sides(reports);
    std::vector<Pair> pairs;
    std::map<Key, size_t> places;
    for (const Series* series : Ranking(both, sort, top)) {
        places.emplace(series->key, pairs.size());
        pairs.push_back({series->key, {}});
    }
    for (size_t side = 0; side < reports.size(); ++side) {
        for (const Series& series : reports[side]->tally.series) {
            const auto place = places.find(series.key);
            Pair& pair = place == places.end() ? pairs.back() : pairs[place->second];
            pair.sides[side].merge(series.histogram);
        }
    }
    return pairs;
}

std::optional<double> share_of(const Histogram& histogram, size_t row) {
    if (histogram.count == 0)
        return std::nullopt;
    return static_cast<double>(histogram.rows.at(row)) / static_cast<double>(histogram.count);
}

RowRange rows_of(const Subject& subject, const Pair& pair) {
    Counts rows = pair.sides[0].rows;
    rows.merge(pair.sides[1].rows);
    return rows_to_show(subject, rows);
}

/// Adds three cells: before, after, and the change.
void compare_figure(Grid& grid, const Comparison& comparison, const Pair& pair,
                    std::string_view name) {
    Both<std::optional<double>> numbers;
    for (size_t side = 0; side < numbers.size(); ++side) {
        if (name == "rate") {
            numbers[side] = comparison.rate(pair, side);
            grid.cell(numbers[side] ? humanize_real(*numbers[side], Unit::none) + "/s" : "-");
            continue;
        }
        const Cell one = figure_cell(name, pair.sides[side], comparison.subject().unit);
        if (one.exact != "-")
            numbers[side] = std::stod(one.exact);
        grid.cell(one.shown);
    }
    const double before = numbers[0].value_or(0);
    if (before == 0 || !numbers[1])
        grid.cell("-");
    else
        grid.cell(fmt::format("{:+.1f}%", (*numbers[1] - before) / std::fabs(before) * 100));
}

void write_figure_grid(Buffer& out, const Comparison& comparison, const Pair& pair) {
    Grid grid;
    grid.column("", Grid::Align::left);
    for (const char* title : {"before", "after", "change"})
        grid.column(title, Grid::Align::right);
    for (const std::string_view name :
         {"count", "rate", "mean", "min", "p50", "p90", "p99", "p99.9", "max"}) {
        grid.cell(std::string(name));
        compare_figure(grid, comparison, pair, name);
        if (name == "rate" && !comparison.subject().has_values())
            break;
    }
    grid.write(out);
}

/// Rows that lost share grow to the left, and those that gained to the right.
std::string shift_bar(double shift, double greatest) {
    constexpr size_t half = 14;
    const auto length = static_cast<size_t>(std::lround(std::fabs(shift) / greatest * half));
    return fmt::format("{:>{}}|{}", std::string(shift < 0 ? length : 0, '-'), half,
                       std::string(shift > 0 ? length : 0, '+'));
}

void write_row_grid(Buffer& out, const Subject& subject, const std::vector<RowLabel>& labels,
                    const Pair& pair) {
    const RowRange range = rows_of(subject, pair);
    if (range.begin == range.end)
        return;
    const auto shift = [&](size_t row) {
        return share_of(pair.sides[1], row).value_or(0) - share_of(pair.sides[0], row).value_or(0);
    };
    // Noise between two runs that are alike must not fill the bars.
    double greatest = 0.1;
    for (size_t row = range.begin; row < range.end; ++row)
        greatest = std::max(greatest, std::fabs(shift(row)));
    Grid grid;
    grid.column("", Grid::Align::right);
    grid.column("range", Grid::Align::left);
    for (const char* title : {"before", "after", "points"})
        grid.column(title, Grid::Align::right);
    grid.column("", Grid::Align::left);
    for (size_t row = range.begin; row < range.end; ++row) {
        grid.cell(labels[row].low);
        grid.cell("-> " + labels[row].high);
        for (const Histogram& side : pair.sides)
            grid.cell(percentage(side.rows.at(row), side.count));
        grid.cell(shift(row) == 0 ? "" : fmt::format("{:+.1f}", shift(row) * 100));
        grid.cell(shift_bar(shift(row), greatest));
    }
    out << '\n';
    grid.write(out);
}

void write_sides(Buffer& out, const Comparison& comparison) {
    out << describe(comparison.subject()) << '\n';
    for (size_t side = 0; side < side_names.size(); ++side) {
        const Report& report = *comparison.reports[side];
        out.print("{:<8}{}", fmt::format("{}:", side_names[side]), describe_origin(report));
        for (const auto& [name, value] : report.subject.details)
            out.print(", {} {}", printable(name), printable(value));
        out << '\n';
        write_caveats(out, report.tally);
    }
}

void write_diff_text(Buffer& out, const Comparison& comparison) {
    const Subject& subject = comparison.subject();
    const std::vector<RowLabel> labels = row_labels(subject.scale, subject.unit);
    write_sides(out, comparison);
    for (const Pair& pair : comparison.pairs) {
        out << '\n';
        if (!subject.keys.empty())
            write_key(out, subject.keys, pair.key);
        write_figure_grid(out, comparison, pair);
        write_row_grid(out, subject, labels, pair);
    }
}

void write_diff_table(Buffer& out, const Comparison& comparison) {
    const Subject& subject = comparison.subject();
    std::vector<std::string_view> names{"rate", "p50", "p99"};
    if (!subject.has_values())
        names.resize(1);
    Grid grid;
    for (const KeyColumn& column : subject.keys)
        grid.column(column.name, Grid::Align::left);
    for (const std::string_view name : names)
        for (const std::string_view title : {name, side_names[1], std::string_view("change")})
            grid.column(title, Grid::Align::right);
    for (const Pair& pair : comparison.pairs) {
        for (const std::string& value : pair.key)
            grid.cell(value);
        for (const std::string_view name : names)
            compare_figure(grid, comparison, pair, name);
    }
    write_sides(out, comparison);
    out << '\n';
    grid.write(out);
}

void write_pair_json(Buffer& out, const Comparison& comparison, const Pair& pair) {
    const Subject& subject = comparison.subject();
    out << R"({"key":)";
    write_json_key(out, subject.keys, pair.key);
    for (size_t side = 0; side < side_names.size(); ++side) {
        out << ",\"" << side_names[side] << R"(":{"rate":)";
        write_json_real(out, comparison.rate(pair, side));
        out << ',';
        write_json_figures(out, subject, pair.sides[side]);
        out << '}';
    }
    out << R"(,"buckets":[)";
    const RowRange range = rows_of(subject, pair);
    for (size_t row = range.begin; row < range.end; ++row) {
        out << (row > range.begin ? "," : "") << R"({"low":)";
        write_json_integer(out, subject.scale.low(row));
        out << R"(,"high":)";
        write_json_integer(out, subject.scale.high(row));
        for (size_t side = 0; side < side_names.size(); ++side) {
            out << ",\"" << side_names[side] << R"(":{"count":)" << pair.sides[side].rows.at(row)
                << R"(,"share":)";
            write_json_real(out, share_of(pair.sides[side], row));
            out << '}';
        }
        out << '}';
    }
    out << "]}";
    out.relieve();
}

void write_diff_json(Buffer& out, const Comparison& comparison) {
    out << R"({"version":)" << report_version << ',';
    write_json_subject(out, comparison.subject());
    for (size_t side = 0; side < side_names.size(); ++side) {
        out << ",\"" << side_names[side] << R"(":{"host":)";
        write_json_string(out, comparison.reports[side]->host);
        out << ',';
        write_json_stretch(out, comparison.reports[side]->tally);
        out << '}';
    }
    out << R"(,"changes":)";
    write_each(out, '[', comparison.pairs, ']',
               [&](const Pair& pair) { write_pair_json(out, comparison, pair); });
    out << "}\n";
}

const OutputOptions& comparable(const OutputOptions& options) {
    if (options.format->diff == Format::Style::none)
        reject(fmt::format("--diff cannot be written as {}", options.format->name),
               "use --format " + format_choices(&Format::diff));
    return options;
}

} // namespace

DiffOutput::DiffOutput(const OutputOptions& options)
    : options_(comparable(options)), destination_(options.path, destination_mode(options)) {}

void DiffOutput::write(const Report& before, const Report& after) {
    const bool json = options_.format->diff == Format::Style::json;
    const Both<const Report*> reports{&before, &after};
    const Comparison comparison{reports,
                                pair_keys(reports, sort_for(options_, before.subject),
                                          options_.top.value_or(json ? SIZE_MAX : default_top))};
    destination_.open();
    Buffer out([this](std::string_view text) { destination_.write(text); });
    if (json)
        write_diff_json(out, comparison);
    else if (options_.format->diff == Format::Style::table)
        write_diff_table(out, comparison);
    else
        write_diff_text(out, comparison);
    out.drain();
    destination_.publish();
}

} // namespace khist
