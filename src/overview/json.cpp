// The overview as one object, which holds each topic's report. docs/formats.md describes it.
#include "render/json.hpp"

#include "overview/overview.hpp"
#include "render/words.hpp"

namespace khist {
namespace {

void write_reading(Buffer& out, const Reading& reading) {
    write_json_string(out << R"({"name":)", reading.topic->name);
    write_json_string(out << R"(,"command":)", reading.command);
    if (!reading.lack.empty()) {
        write_json_string(out << R"(,"unavailable":)", reading.lack);
        out << '}';
        return;
    }
    const Report& report = reading.report;
    write_json_figures(out << ',', report.subject, combined(report.tally));
    out << R"(,"seconds":)" << decimal_seconds(report.tally.length) << R"(,"leader":)";
    if (const Series* leader = reading.leader())
        write_json_key(out, report.subject.keys, leader->key);
    else
        out << "null";
    out << R"(,"finding":)";
    if (const auto& finding = reading.finding) {
        write_json_string(out << R"({"text":)", finding->text);
        write_each(out << R"(,"culprit":)", '[', finding->culprit, ']',
                   [&](const std::string& part) { write_json_string(out, part); });
        write_json_string(out << R"(,"command":)", finding->command);
        out << '}';
    } else {
        out << "null";
    }
    const View view{.subject = report.subject};
    Buffer line;
    make_json(view)->add(line, report);
    out << R"(,"report":)" << line.text().substr(0, line.text().size() - 1) << '}';
}

} // namespace

std::string overview_json(const Overview& overview) {
    Buffer out;
    write_json_string(out << R"({"version":1,"host":)", overview.host);
    out << R"(,"start":")" << iso_time(overview.start) << R"(","seconds":)"
        << decimal_seconds(overview.length) << R"(,"overview":)";
    write_each(out, '[', overview.readings, ']',
               [&](const Reading& reading) { write_reading(out, reading); });
    out << "}\n";
    return out.take();
}

} // namespace khist
