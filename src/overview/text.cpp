// The overview on one screen.
#include <bit>

#include "overview/overview.hpp"
#include "render/shades.hpp"
#include "render/words.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr size_t screen_columns = 100;
constexpr size_t screen_lines = 50;
constexpr size_t picture_width = 20;

/// `marks` says whether it stands out, and whether it has rested.
std::string figures_line(std::string_view marks, std::string_view name,
                         const std::array<std::string, 6>& cells) {
    constexpr size_t rate_width = 9;
    std::string line =
        fmt::format("{}{:<17}{:>{}}{:>9}{:>9}{:>9} {:<{}} {}", marks, name, cells[0], rate_width,
                    cells[1], cells[2], cells[3], cells[4], picture_width + 2, cells[5]);
    return line.erase(line.find_last_not_of(' ') + 1);
}

std::string reading_line(const Overview& overview, const Reading& reading) {
    const std::string_view name = reading.topic->name;
    if (!reading.lack.empty())
        return fmt::format("  {:<17} not here: {}", name, reading.lack);
    const Report& report = reading.report;
    const Histogram all = combined(report.tally);
    const auto figure = [&](const char* which) {
        return report.subject.has_values() && all.count != 0
                   ? figure_cell(which, all, report.subject.unit).shown
                   : "";
    };
    return figures_line(
        fmt::format("{}{}", reading.finding ? '!' : ' ', overview.has_rested(reading) ? '~' : ' '),
        name,
        {rate_of(all.count, report.tally.length, 2), figure("p50"), figure("p99"), figure("max"),
         picture_of(report), reading.describe_leader()});
}

/// Breaks between words. A command goes on after a backslash.
std::vector<std::string> wrapped(std::string text, std::string_view indent,
                                 std::string_view ending) {
    std::vector<std::string> lines;
    while (text.size() > screen_columns) {
        const size_t limit = screen_columns - ending.size();
        const size_t space = text.rfind(ending.empty() ? " " : " --", limit);
        if (space == std::string::npos || space <= indent.size())
            break;
        lines.push_back(text.substr(0, space).append(ending));
        text.replace(0, space + 1, indent);
    }
    lines.push_back(std::move(text));
    return lines;
}

} // namespace

std::string picture_of(const Report& report) {
    const Subject& subject = report.subject;
    const Histogram all = combined(report.tally);
    if (!subject.has_values() || all.count == 0)
        return {};
    const int first_bit = is_time(subject.unit) ? 10 : 4;
    std::array<uint64_t, picture_width> counts{};
    for (const Counts::Entry& entry : all.fine) {
        const Value size =
            std::clamp<Value>(fine_low(entry) * unit_size(subject.unit), 0, INT64_MAX);
        const int cell =
            static_cast<int>(std::bit_width(static_cast<uint64_t>(size))) - 1 - first_bit;
        counts.at(static_cast<size_t>(std::clamp<int>(cell, 0, picture_width - 1))) += entry.count;
    }
    std::string picture = "|";
    for (const uint64_t count : counts)
        picture += mark_of(count, all.count);
    return picture + '|';
}

std::vector<OverviewLine> overview_lines(const Overview& overview) {
    std::vector<OverviewLine> lines{
        {fmt::format("{}, {} from {}", printable(overview.host), humanize(overview.length),
                     clock_time(overview.start, false))},
        {figures_line("  ", "", {"RATE", "P50", "P99", "MAX", " DISTRIBUTION", "LED BY"})}};
    std::vector<std::string> losses;
    bool has_rested = false;
    for (size_t index = 0; index < overview.readings.size(); ++index) {
        const Reading& reading = overview.readings[index];
        lines.push_back({reading_line(overview, reading), index, reading.finding.has_value()});
        has_rested = has_rested || overview.has_rested(reading);
        if (const std::string lost = describe(reading.report.tally.lost); !lost.empty())
            losses.push_back(fmt::format("{} {}", reading.topic->name, lost));
    }
    lines.push_back(
        {"Distributions run from 1 us to 1 s, or from 16 B to 16 MiB, and double at each column."});
    if (has_rested)
        lines.push_back(
            {"~ The network is busy, so khist counted these for only a part of each second."});
    if (!losses.empty())
        lines.push_back({"Lost: " + join(losses, "; ")});
    lines.emplace_back();

    const size_t before_findings = lines.size();
    for (const Reading& reading : overview.readings) {
        if (!reading.finding)
            continue;
        for (std::string& text : wrapped("! " + reading.finding->text, "  ", ""))
            lines.push_back({.text = std::move(text), .stands_out = true});
        for (std::string& text : wrapped("    " + reading.finding->command, "      ", " \\"))
            lines.push_back({std::move(text)});
    }
    if (lines.size() == before_findings)
        lines.push_back({"Nothing stands out."});
    lines.resize(std::min(lines.size(), screen_lines));
    for (OverviewLine& line : lines)
        line.text = shortened(std::move(line.text), screen_columns);
    return lines;
}

std::string overview_text(const Overview& overview) {
    std::string text;
    for (const OverviewLine& line : overview_lines(overview))
        text += line.text + '\n';
    return text;
}

} // namespace khist
