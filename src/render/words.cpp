#include "render/words.hpp"

#include <algorithm>
#include <ctime>

#include "sys/text.hpp"

namespace khist {
namespace {

constexpr int nanosecond_places = 9;

std::string calendar_time(Nanoseconds time, const char* format, bool local, bool fine) {
    const auto whole = std::chrono::floor<std::chrono::seconds>(time);
    const time_t seconds = whole.count();
    tm parts{};
    (local ? localtime_r : gmtime_r)(&seconds, &parts);
    std::array<char, 64> text{};
    const std::string_view shown(text.data(), strftime(text.data(), text.size(), format, &parts));
    const auto rest = std::chrono::floor<std::chrono::milliseconds>(time - whole);
    return fine ? fmt::format("{}.{:03}", shown, rest.count()) : std::string(shown);
}

/// The fewest digits with which no two edges read the same.
int digits_for(const Scale& scale, Unit unit) {
    constexpr int most = 20;
    int digits = 3;
    for (size_t i = 1; i < scale.edges.size(); ++i)
        while (digits < most &&
               humanize(scale.edges[i - 1], unit, digits) == humanize(scale.edges[i], unit, digits))
            ++digits;
    return digits;
}

} // namespace

std::string describe(const Subject& subject, bool with_value) {
    std::string text = subject.source;
    if (const auto end = subject.details.find("end"); end != subject.details.end())
        text += " to " + end->second;
    if (subject.is_snapshot())
        text += subject.durations ? " pending" : "";
    else if (subject.durations || (with_value && subject.has_values()))
        text += " " + subject.value;
    if (!subject.filter.empty())
        text += " (Filter: " + subject.filter + ")";
    return printable(text);
}

std::string short_value(const KeyColumn& column, const std::string& value) {
    return value.substr(column.kind == KeyColumn::Kind::stack ? value.rfind(';') + 1 : 0);
}

std::vector<std::string> frames_of(const std::string& stack) {
    std::vector<std::string> frames = split(stack, ";");
    std::reverse(frames.begin(), frames.end());
    return frames;
}

std::string describe(const std::vector<KeyColumn>& columns, const Key& key) {
    std::string text;
    for (size_t i = 0; i < columns.size(); ++i)
        text += fmt::format("{}{} = {}", i > 0 ? ", " : "", columns[i].name,
                            short_value(columns[i], key[i]));
    return text;
}

std::string describe(const Losses& lost) {
    std::vector<std::string> parts;
    for (const auto& [count, name] :
         {std::pair(lost.missed.value_or(0), "missed"), std::pair(lost.unmatched, "unmatched"),
          std::pair(lost.dropped, "dropped"), std::pair(lost.unreadable.value_or(0), "unreadable")})
        if (count > 0)
            parts.push_back(fmt::format("{} {}", count, name));
    return join(parts, ", ");
}

std::string describe(const Pending& pending) {
    return pending.count == 0
               ? "pending 0"
               : fmt::format("pending {}, oldest {}", pending.count, humanize(pending.oldest));
}

std::string decimal(Value number, int places) {
    std::string text = fmt::format("{:0{}}", number < 0 ? -number : number, places + 1);
    text.insert(text.size() - static_cast<size_t>(places), ".");
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.')
        text.pop_back();
    return number < 0 ? "-" + text : text;
}

std::string decimal_seconds(Nanoseconds time) {
    return decimal(time.count(), nanosecond_places);
}

std::string iso_time(Nanoseconds time) {
    return calendar_time(time, "%FT%T", false, true) + 'Z';
}

bool is_date(Nanoseconds time) {
    return time >= std::chrono::years(30);
}

std::string day_of(Nanoseconds time) {
    return is_date(time) ? calendar_time(time, "%F", true, false) : "";
}

bool is_brief(Nanoseconds length) {
    return length < std::chrono::milliseconds(950);
}

std::string clock_time(Nanoseconds time, bool fine) {
    if (is_date(time))
        return calendar_time(time, "%T", true, fine);
    return fmt::format("{:.{}f}", std::chrono::duration<double>(time).count(), fine ? 6 : 3);
}

std::string humanize(Nanoseconds length) {
    return humanize(length.count(), Unit::ns);
}

std::string rate_of(uint64_t count, Nanoseconds length, int digits) {
    const double seconds = std::chrono::duration<double>(length).count();
    return seconds > 0
               ? humanize_real(static_cast<double>(count) / seconds, Unit::none, digits) + "/s"
               : "-";
}

std::string bar_of(uint64_t count, uint64_t most, size_t width) {
    return fmt::format(
        "|{:<{}}|", std::string(static_cast<size_t>((Value{count} * width + most - 1) / most), '#'),
        width);
}

std::string percentage(long double part, long double whole) {
    if (whole == 0)
        return "-";
    const auto percent = static_cast<double>(100 * part / whole);
    return percent > 0 && percent < 0.05 ? "<0.1%" : fmt::format("{:.1f}%", percent);
}

Cell figure_cell(std::string_view name, const Histogram& histogram, Unit unit) {
    const Figure figure(name);
    const std::optional<long double> number = figure.of(histogram);
    if (!number || *number < static_cast<long double>(lowest_value) ||
        *number > static_cast<long double>(highest_value))
        return {name, "-", "-"};
    if (figure.kind() == Figure::Kind::mean)
        return {name, humanize_real(*number, unit),
                fmt::format("{}", static_cast<double>(*number))};
    const auto value = static_cast<Value>(*number);
    return {name, figure.is_count() ? to_string(value) : humanize(value, unit), to_string(value)};
}

std::vector<RowLabel> row_labels(const Scale& scale, Unit unit) {
    const int digits = digits_for(scale, unit);
    std::vector<RowLabel> labels(scale.rows());
    for (size_t row = 0; row < scale.edges.size(); ++row) {
        const Value edge = scale.edges[row];
        labels[row + 1].low = humanize(edge, unit, digits);
        const std::string high = humanize(edge - 1, unit, digits);
        const bool exact = high == humanize(edge - 1, unit, std::numeric_limits<double>::digits10);
        labels[row].high = exact && high != labels[row + 1].low ? high : "<" + labels[row + 1].low;
    }
    return labels;
}

std::string exact_range(const Subject& subject, size_t first, size_t last) {
    const std::optional<Value> low = subject.scale.low(first);
    const std::optional<Value> high = subject.scale.high(last);
    const std::string unit =
        subject.unit == Unit::none ? "" : fmt::format(" {}", unit_name(subject.unit));
    if (low && high)
        return fmt::format("{} to {}{}", *low, *high, unit);
    if (low)
        return fmt::format("{}{} or more", *low, unit);
    return high ? fmt::format("{}{} or less", *high, unit) : "any value";
}

std::string describe_origin(const Report& report) {
    constexpr size_t most_named = 4;
    const size_t hosts = split(report.host, ",").size();
    const Nanoseconds start = report.tally.start;
    return fmt::format("{}, {} from {}",
                       hosts > most_named ? fmt::format("{} hosts", hosts) : printable(report.host),
                       humanize(report.tally.length),
                       is_date(start) ? iso_time(start) : clock_time(start, false));
}

void write_heading(Buffer& out, const Report& report, const OutputOptions& options) {
    const Tally& tally = report.tally;
    if (options.intervals) {
        // Saved reports may be of any day.
        if (options.batch && is_date(tally.start))
            out << day_of(tally.start) << ' ';
        const bool fine = is_brief(tally.length);
        out.print("{} to {} ({}{})\n", clock_time(tally.start, fine),
                  clock_time(tally.start + tally.length, fine), humanize(tally.length),
                  report.cumulative && !report.subject.is_snapshot() ? ", cumulative" : "");
    } else if (options.batch && !options.quiet) {
        out << describe(report.subject) << " on " << describe_origin(report) << "\n\n";
    }
}

void write_key(Buffer& out, const std::vector<KeyColumn>& columns, const Key& key) {
    out << describe(columns, key) << '\n';
    for (size_t i = 0; i < columns.size(); ++i) {
        if (columns[i].kind != KeyColumn::Kind::stack || key[i].find(';') == std::string::npos)
            continue;
        for (const std::string& frame : frames_of(key[i]))
            out << "    " << frame << '\n';
    }
}

void write_caveats(Buffer& out, const Tally& tally) {
    if (const std::string lost = describe(tally.lost); !lost.empty())
        out << "lost: " << lost << '\n';
    if (tally.pending)
        out << describe(*tally.pending) << '\n';
}

} // namespace khist
