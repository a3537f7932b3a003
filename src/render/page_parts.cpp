#include "render/page_parts.hpp"

#include <utility>

#include "page_assets.hpp"
#include "sys/text.hpp"

namespace khist {

std::string html_text(std::string_view text, char quote) {
    std::string escaped;
    for (const char letter : printable(text)) {
        if (letter == '<' || letter == '>' || letter == '&' || letter == quote)
            escaped += fmt::format("&#{};", static_cast<int>(letter));
        else
            escaped += letter;
    }
    return escaped;
}

void write_fact(Buffer& out, std::string_view name, std::string_view value, bool alarming) {
    if (!value.empty())
        out.print("<div{}><dt>{}</dt><dd>{}</dd></div>\n", alarming ? " class=\"alarm\"" : "",
                  html_text(name), html_text(value));
}

void write_page_head(Buffer& out, std::string_view title) {
    out << "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
           "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>khist: "
        << html_text(title) << "</title>\n<style>\n"
        << page_css << "</style></head><body>\n";
}

void write_page_end(Buffer& out) {
    out << "</main><footer>khist " KHIST_VERSION ". Percentiles are within 2%; all other figures "
           "are exact.</footer>\n<script>\n"
        << page_js << "</script></body></html>\n";
}

void write_caveat_sentences(Buffer& out, const Subject& subject, const Tally& tally) {
    const auto say = [&](uint64_t count, std::string_view name, std::string_view sentence) {
        if (count != 0)
            out.print("<p class=\"caveat\"><strong>{} {}.</strong> {}\n", count, name, sentence);
    };
    if (combined(tally).count == 0)
        out << "<p class=\"caveat\"><strong>No events.</strong> "
            << (subject.is_snapshot() ? "All that began while khist ran had also ended."
                                      : "None happened while khist ran, or none passed the filter "
                                        "and the scope.")
            << '\n';
    say(tally.lost.missed.value_or(0), "missed",
        "The kernel or the recording skipped these events, so they are in no figure.");
    say(tally.lost.unmatched, "unmatched",
        "These are ends whose start khist did not see, or starts whose end it did not. Their "
        "durations are unknown, so they are in no figure.");
    say(tally.lost.dropped, "dropped",
        "These began while khist's table was full, so they are in no figure.");
    say(tally.lost.unreadable.value_or(0), "unreadable",
        "These events had a null pointer, a division by zero or memory that was paged out.");
    if (tally.pending && !subject.is_snapshot())
        say(tally.pending->count, "pending",
            fmt::format(
                "These had begun and not ended when the run did, the oldest {} before. They "
                "are in no figure, so the true maximum may be greater.",
                humanize(tally.pending->oldest)));
}

std::string HistogramWriter::in_full(const Cell& figure) const {
    const bool plain = figure.name == "count" || figure.name.ends_with('%') ||
                       figure.exact == "-" || subject_.unit == Unit::none;
    return plain ? figure.exact : fmt::format("{} {}", figure.exact, unit_name(subject_.unit));
}

void HistogramWriter::write(Buffer& out, const Histogram& histogram) const {
    out << "<dl class=\"figures\">";
    for (const char* name : {"count", "mean", "min", "p50", "p90", "p99", "p99.9", "max"}) {
        const Cell one = figure_cell(name, histogram, subject_.unit);
        out.print("<div><dt>{}</dt><dd title=\"{}\">{}</dd></div>", name, in_full(one), one.shown);
        if (histogram.count == 0 || !subject_.has_values())
            break;
    }
    out << "</dl>\n";
    if (histogram.count == 0 || !subject_.has_values())
        return;
    const uint64_t most = histogram.rows.greatest();
    out << "<table class=\"rows\">\n";
    // A long stretch of empty rows is one line, so that 4,096 rows make no megabyte.
    constexpr size_t long_gap = 8;
    size_t row = histogram.rows.front().index;
    for (const Counts::Entry& entry : histogram.rows) {
        if (entry.index - row >= long_gap)
            write_row(out, histogram, {std::exchange(row, entry.index), entry.index}, most);
        for (; row <= entry.index; ++row)
            write_row(out, histogram, {row, row + 1}, most);
    }
    out << "</table>\n";
}

void HistogramWriter::write_row(Buffer& out, const Histogram& histogram, RowRange rows,
                                uint64_t most) const {
    const uint64_t count = histogram.rows.at(rows.begin);
    out.print("<tr title=\"{}: {} ({})\"><td>{}<td>{}<td>{}<td>",
              exact_range(subject_, rows.begin, rows.end - 1), count,
              percentage(count, histogram.count), labels_[rows.begin].low,
              html_text(labels_[rows.end - 1].high), count);
    if (count > 0)
        out.print("<i style=\"width:{:.1f}%\"></i>",
                  100 * static_cast<double>(count) / static_cast<double>(most));
    out << '\n';
}

} // namespace khist
