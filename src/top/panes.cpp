#include "top/panes.hpp"

#include <algorithm>
#include <utility>

#include "render/grid.hpp"
#include "render/key_table.hpp"
#include "render/worst.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using Look = ScreenLine::Look;

/// Where a key that moves the choice takes it, among `count` lines.
size_t moved(Keystroke key, size_t position, size_t count, size_t page) {
    const size_t distance = key == Keystroke::up || key == Keystroke::down ? 1
                            : key <= Keystroke::page_down                  ? page
                                                                           : count;
    const bool rises = key == Keystroke::up || key == Keystroke::page_up || key == Keystroke::first;
    return rises ? position - std::min(position, distance)
                 : std::min(position + distance, count - 1);
}

size_t room_for_keys(ScreenSize size) {
    return std::max<size_t>(size.lines * 2 / 5, 2) - 1;
}

void add_lines(ScreenLines& out, std::string_view text) {
    for (std::string& line : split(text, "\n"))
        out.push_back({std::move(line)});
}

} // namespace

RequestPane::RequestPane(const Subject& subject, const OutputOptions& options)
    : sort_(sort_for(options, subject)) {}

std::vector<const Series*> RequestPane::lines_of(const Report& report) const {
    std::vector<const Series*> lines{nullptr};
    if (!report.subject.keys.empty())
        for (const Series* series : Ranking(report.tally.series, sort_, std::nullopt))
            lines.push_back(series);
    return lines;
}

size_t RequestPane::position_in(const std::vector<const Series*>& lines) const {
    for (size_t position = 1; position < lines.size(); ++position)
        if (lines[position]->key == chosen_)
            return position;
    return 0;
}

bool RequestPane::press(Keystroke key, const History& history, ScreenSize size) {
    const Report& report = history.recent();
    if (key <= Keystroke::last) {
        const std::vector<const Series*> lines = lines_of(report);
        const Series* next =
            lines[moved(key, position_in(lines), lines.size(), room_for_keys(size))];
        chosen_ = next != nullptr ? std::optional(next->key) : std::nullopt;
    } else if (key == Keystroke::sort && report.subject.has_values()) {
        constexpr std::array<std::string_view, 5> orders{"total", "count", "p99", "max", "total"};
        sort_ = Figure(std::find(orders.begin(), orders.end(), sort_.name())[1]);
    } else if (key == Keystroke::open || key == Keystroke::back) {
        const bool opens = key == Keystroke::open;
        return std::exchange(shows_details_, opens) != opens;
    }
    return true;
}

void RequestPane::draw_keys(ScreenLines& out, const Report& report, size_t room) const {
    constexpr size_t longest_name = 32;
    const Subject& subject = report.subject;
    const Histogram all = combined(report.tally);
    const KeyTable table(subject, all, sort_);
    const std::vector<const Series*> lines = lines_of(report);
    const size_t position = position_in(lines);
    const size_t first = position / room * room;
    Grid grid;
    for (const KeyColumn& column : subject.keys)
        grid.column(shortened(printable(column.name), longest_name), Grid::Align::left);
    grid.column("rate", Grid::Align::right);
    for (const std::string_view name : table.columns())
        grid.column(name, Grid::Align::right);
    for (size_t line = first; line < std::min(first + room, lines.size()); ++line) {
        const Series* series = lines[line];
        for (size_t index = 0; index < subject.keys.size(); ++index)
            grid.cell(
                series != nullptr
                    ? shortened(short_value(subject.keys[index], series->key[index]), longest_name)
                : index == 0 ? fmt::format("(all {})", lines.size() - 1)
                             : "");
        const Histogram& histogram = series != nullptr ? series->histogram : all;
        grid.cell(subject.is_snapshot() ? "-" : rate_of(histogram.count, report.tally.length));
        for (Cell& cell : table.line(histogram))
            grid.cell(std::move(cell.shown));
    }
    Buffer text;
    grid.write(text);
    const size_t heading = out.size();
    add_lines(out, text.text());
    for (size_t line = heading; line < out.size(); ++line) {
        const bool is_chosen = line == heading + 1 + position - first;
        out[line].text.insert(0, is_chosen ? "> " : "  ");
        out[line].look = is_chosen ? Look::chosen : line == heading ? Look::heading : Look::plain;
    }
}

void RequestPane::draw_worst(ScreenLines& out, const Report& report) const {
    Buffer text;
    Worst worst = report.tally.worst;
    std::erase_if(worst.events,
                  [&](const WorstEvent& event) { return chosen_ && event.key != chosen_; });
    write_worst(text, report.subject, worst);
    add_lines(out, text.text());
}

ScreenLines RequestPane::draw(const History& history, ScreenSize size) const {
    const Report& report = history.recent();
    Buffer caveats;
    write_caveats(caveats, report.tally);
    ScreenLines out{
        {fmt::format("{}, last {}, by {}{}{}", describe(report.subject),
                     humanize(report.tally.length), sort_.name(),
                     caveats.text().empty() ? "" : "; ", join(split(caveats.text(), "\n"), "; ")),
         Look::heading}};
    if (Buffer key; shows_details_ && chosen_) {
        write_key(key, report.subject.keys, *chosen_);
        add_lines(out, key.text());
    }
    if (shows_details_)
        draw_worst(out, report);
    else
        draw_keys(out, report, room_for_keys(size));
    out.emplace_back();
    if (!shows_details_ && chosen_)
        out.push_back({describe(report.subject.keys, *chosen_)});
    ScreenLines worst;
    if (!shows_details_ && report.subject.has_worst) {
        worst.emplace_back();
        draw_worst(worst, report);
        worst.resize(std::min(worst.size(), size.lines / 4));
    }
    const size_t used = std::min(size.lines, out.size() + worst.size());
    for (const ScreenLines& part :
         {draw_histogram(history, chosen_, {size.lines - used, size.columns}), worst})
        out.insert(out.end(), part.begin(), part.end());
    return out;
}

void OverviewPane::press(Keystroke key, const Overview& overview,
                         const std::vector<History>& histories, ScreenSize size) {
    if (opened_ && !opened_->press(key, histories[chosen_], size) && key == Keystroke::back)
        opened_.reset();
    else if (!opened_ && key <= Keystroke::last)
        chosen_ = moved(key, chosen_, overview.readings.size(), size.lines);
    else if (!opened_ && key == Keystroke::open && overview.readings[chosen_].lack.empty())
        opened_.emplace(histories[chosen_].recent().subject, OutputOptions{});
}

ScreenLines OverviewPane::draw(const Overview& overview, const std::vector<History>& histories,
                               ScreenSize size) const {
    if (opened_)
        return opened_->draw(histories[chosen_], size);
    ScreenLines out;
    for (OverviewLine& line : overview_lines(overview)) {
        const bool is_chosen = line.reading == chosen_;
        out.push_back({(line.reading || out.size() == 1 ? is_chosen ? ">" : " " : "") + line.text,
                       is_chosen         ? Look::chosen
                       : line.stands_out ? Look::alarm
                       : out.size() < 2  ? Look::heading
                                         : Look::plain});
    }
    // On a short screen, the lines under the headings scroll.
    constexpr size_t headings = 2;
    if (const size_t last = chosen_ + headings; last >= size.lines && size.lines > headings)
        out.erase(out.begin() + headings,
                  out.begin() + static_cast<ptrdiff_t>(headings + last + 1 - size.lines));
    return out;
}

} // namespace khist
