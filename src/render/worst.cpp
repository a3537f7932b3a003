#include "render/worst.hpp"

#include <algorithm>
#include <utility>

#include "render/grid.hpp"
#include "render/json.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

std::string shown_value(const WorstEvent& event, const KeyColumn& column) {
    const auto found = event.shown.find(column.name);
    return found == event.shown.end() ? "-" : found->second;
}

} // namespace

WorstTable::WorstTable(const Subject& subject, const Worst& worst, Clock clock)
    : lines(worst.events.size()) {
    using Kind = KeyColumn::Kind;
    const auto& events = worst.events;
    // A key that only repeats a column is left out.
    const auto add = [&](KeyColumn column,
                         const std::function<std::string(const WorstEvent&)>& of) {
        std::vector<std::string> cells(events.size());
        std::transform(events.begin(), events.end(), cells.begin(), of);
        for (size_t known = 0; known < columns.size(); ++known)
            if (columns[known].name == column.name &&
                std::equal(cells.begin(), cells.end(), lines.begin(),
                           [&](const auto& cell, const auto& line) { return cell == line[known]; }))
                return;
        columns.push_back(std::move(column));
        for (size_t line = 0; line < lines.size(); ++line)
            lines[line].push_back(std::move(cells[line]));
    };
    const auto varies = [&](const auto& of) {
        return std::any_of(events.begin(), events.end(), [&](const WorstEvent& event) {
            return of(event) != of(events.front());
        });
    };
    const bool has_days = varies([](const WorstEvent& event) { return day_of(event.time); });
    add({"time"}, [&](const WorstEvent& event) {
        if (clock == Clock::universal && is_date(event.time))
            return iso_time(event.time);
        return (has_days ? day_of(event.time) + ' ' : "") + clock_time(event.time, true);
    });
    add({subject.is_snapshot() ? "age" : printable(subject.value), Kind::number},
        [&](const WorstEvent& event) { return humanize(event.value, subject.unit); });
    if (varies(std::mem_fn(&WorstEvent::host)))
        add({"host"}, std::mem_fn(&WorstEvent::host));
    add({"comm"}, [](const WorstEvent& event) { return event.comm.value_or("-"); });
    for (const auto& [name, member] :
         {std::pair("pid", &WorstEvent::pid), {"tid", &WorstEvent::tid}, {"cpu", &WorstEvent::cpu}})
        add({name, Kind::number}, [member = member](const WorstEvent& event) {
            return event.*member ? std::to_string(*(event.*member)) : "-";
        });
    for (size_t index = 0; index < subject.keys.size(); ++index)
        add(subject.keys[index], [&](const WorstEvent& event) { return event.key.at(index); });
    for (const KeyColumn& column : subject.shown)
        add(column, [&](const WorstEvent& event) { return shown_value(event, column); });
}

void write_worst(Buffer& out, const Subject& subject, const Worst& worst) {
    if (worst.events.empty())
        return;
    const WorstTable table(subject, worst);
    Grid grid;
    for (const KeyColumn& column : table.columns)
        if (column.kind != KeyColumn::Kind::stack)
            grid.column(printable(column.name), column.kind == KeyColumn::Kind::number
                                                    ? Grid::Align::right
                                                    : Grid::Align::left);
    std::vector<std::string> stacks(table.lines.size() + 1);
    for (size_t line = 0; line < table.lines.size(); ++line) {
        for (size_t index = 0; index < table.columns.size(); ++index) {
            const KeyColumn& column = table.columns[index];
            const std::string& cell = table.lines[line][index];
            if (column.kind != KeyColumn::Kind::stack) {
                grid.cell(cell.empty() ? "\"\"" : cell);
                continue;
            }
            std::string label = printable(column.name) + ':';
            for (const std::string& frame : frames_of(cell))
                stacks[line + 1] += fmt::format(
                    "    {} {}\n", std::exchange(label, std::string(label.size(), ' ')), frame);
        }
    }
    Buffer lines;
    grid.write(lines);
    out << (subject.is_snapshot() ? "\noldest " : "\nworst ") << worst.events.size() << ":\n";
    size_t number = 0;
    for (const std::string& line : split(lines.text(), "\n"))
        out << line << '\n' << stacks.at(number++);
}

void write_json_worst(Buffer& out, const Report& report) {
    const Subject& subject = report.subject;
    const Worst& worst = report.tally.worst;
    if (!subject.has_worst)
        return;
    write_json_columns(out << R"(,"show":)", subject.shown);
    out << R"(,"worst_depth":)" << worst.depth << R"(,"worst":)";
    write_each(out, '[', worst.events, ']', [&](const WorstEvent& event) {
        out << R"({"value":)" << event.value << R"(,"time_ns":")" << event.time.count() << '"';
        if (!event.host.empty() && event.host != report.host)
            write_json_string(out << R"(,"host":)", event.host);
        out << R"(,"comm":)";
        if (event.comm)
            write_json_string(out, *event.comm);
        else
            out << "null";
        write_json_integer(out << R"(,"pid":)", event.pid);
        write_json_integer(out << R"(,"tid":)", event.tid);
        write_json_integer(out << R"(,"cpu":)", event.cpu);
        write_json_key(out << R"(,"key":)", subject.keys, event.key);
        // A merged event keeps what it was saved with, which the others may lack.
        std::vector<KeyColumn> columns;
        Key values;
        for (const auto& shown : event.shown) {
            const auto known =
                std::find_if(subject.shown.begin(), subject.shown.end(),
                             [&](const KeyColumn& column) { return column.name == shown.first; });
            columns.push_back(known != subject.shown.end() ? *known : KeyColumn{shown.first});
            values.push_back(shown.second);
        }
        write_json_key(out << R"(,"show":)", columns, values);
        out << '}';
    });
}

} // namespace khist
