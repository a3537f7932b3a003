// The overview as a page: the findings, a table of the topics, and a card for each.
#include "overview/overview.hpp"
#include "render/page_parts.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

void write_topic_line(Buffer& out, const Overview& overview, size_t index) {
    const Reading& reading = overview.readings[index];
    const Report& report = reading.report;
    const Histogram all = combined(report.tally);
    out.print("<tr{}><th scope=\"row\">", reading.finding ? " class=\"alarm\"" : "");
    if (!reading.lack.empty()) {
        out << reading.topic->name
            << "<td colspan=\"6\" class=\"name\">not here: " << html_text(reading.lack) << '\n';
        return;
    }
    out.print("<a href=\"#topic{}\">{}{}</a><td>{}{}", index, reading.finding ? "! " : "",
              reading.topic->name, overview.has_rested(reading) ? "~" : "",
              rate_of(all.count, report.tally.length, 2));
    for (const char* name : {"p50", "p99", "max"}) {
        const Cell cell =
            figure_cell(name, report.subject.has_values() ? all : Histogram{}, report.subject.unit);
        out << "<td title=\"" << HistogramWriter(report.subject).in_full(cell) << "\">"
            << cell.shown;
    }
    out << "<td class=\"picture\">" << picture_of(report) << "<td class=\"name\">"
        << html_text(reading.describe_leader()) << '\n';
}

void write_topic_card(Buffer& out, const Reading& reading, size_t index) {
    constexpr size_t keys_shown = 5;
    const Report& report = reading.report;
    out.print("<details class=\"card\" id=\"topic{}\"{}><summary>{}</summary>\n<pre>{}</pre>\n",
              index, reading.finding ? " open" : "", reading.topic->name,
              html_text(reading.command));
    HistogramWriter(report.subject).write(out, combined(report.tally));
    write_caveat_sentences(out, report.subject, report.tally);
    out << "<table class=\"list\">";
    for (const Series* series :
         Ranking(report.tally.series, sort_for({}, report.subject), keys_shown))
        out << "<tr><th scope=\"row\">" << html_text(join(series->key, " ")) << "<td>"
            << series->histogram.count;
    out << "</table></details>\n";
}

} // namespace

std::string overview_page(const Overview& overview) {
    Buffer out;
    write_page_head(out, "overview of " + overview.host);
    out << "<header><h1>Overview</h1>\n<dl class=\"facts\">\n";
    write_fact(out, "host", overview.host);
    write_fact(out, "start", iso_time(overview.start));
    write_fact(out, "length", humanize(overview.length));
    out << "</dl></header>\n<main><section class=\"card\" id=\"findings\"><h2>What stands "
           "out</h2>\n";
    bool any = false;
    for (const Reading& reading : overview.readings) {
        if (reading.finding)
            out << "<p>" << html_text(reading.finding->text) << "<pre>"
                << html_text(reading.finding->command) << "</pre>\n";
        any = any || reading.finding;
    }
    out << (any ? "" : "<p>Nothing stands out.\n")
        << "</section>\n<section class=\"card\"><h2>Topics</h2><div class=\"scroll whole\">"
           "<table class=\"list\"><thead><tr><th class=\"name\">topic<th>rate<th>p50<th>p99<th>max"
           "<th class=\"name\">distribution<th class=\"name\">led by</thead><tbody>\n";
    for (size_t index = 0; index < overview.readings.size(); ++index)
        write_topic_line(out, overview, index);
    out << "</tbody></table></div><p><small>Distributions run from 1 us to 1 s, or from 16 B to 16 "
           "MiB. A rate with ~ was counted for only a part of each second, since the network was "
           "busy.</small></section>\n<div class=\"cards\">\n";
    for (size_t index = 0; index < overview.readings.size(); ++index)
        if (overview.readings[index].lack.empty())
            write_topic_card(out, overview.readings[index], index);
    out << "</div>\n";
    write_page_end(out);
    return out.take();
}

} // namespace khist
