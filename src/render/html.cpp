// One page that needs nothing else. It reads without its script, which adds the heat map and
// sorting.
#include "hist/runs.hpp"
#include "page_assets.hpp"
#include "render/key_table.hpp"
#include "render/renderer.hpp"
#include "render/timeline.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// With the rest of the page, these keep it under 2 MB.
constexpr size_t timeline_budget = 800'000;
constexpr size_t keys_budget = 1'000'000;
constexpr size_t default_page_top = 200;
constexpr size_t open_cards = 6;

/// Inert in an element and in a quoted attribute.
std::string html_text(std::string_view text, char quote = '"') {
    std::string escaped;
    for (const char letter : printable(text)) {
        if (letter == '<' || letter == '>' || letter == '&' || letter == quote)
            escaped += fmt::format("&#{};", static_cast<int>(letter));
        else
            escaped += letter;
    }
    return escaped;
}

void write_fact(Buffer& out, std::string_view name, std::string_view value, bool alarming = false) {
    if (!value.empty())
        out.print("<div{}><dt>{}</dt><dd>{}</dd></div>\n", alarming ? " class=\"alarm\"" : "",
                  html_text(name), html_text(value));
}

void write_facts(Buffer& out, const Report& origin, const Tally& tally) {
    const Subject& subject = origin.subject;
    out << "<header><h1>" << html_text(describe(subject)) << "</h1>\n<dl class=\"facts\">\n";
    write_fact(out, "host", origin.host);
    write_fact(out, "start",
               is_date(tally.start) ? iso_time(tally.start) : clock_time(tally.start, true));
    write_fact(out, "length", humanize(tally.length));
    write_fact(out, "backend",
               origin.attach.empty() ? origin.backend : origin.backend + ", " + origin.attach);
    for (const auto& [name, value] : subject.details)
        write_fact(out, name, value);
    const std::string lost = describe(tally.lost);
    write_fact(out, "lost",
               !lost.empty()       ? lost
               : tally.lost.missed ? "none"
                                   : "none known",
               !lost.empty());
    if (tally.pending)
        write_fact(out, "unfinished", describe(*tally.pending),
                   tally.pending->count > 0 && tally.pending->oldest > std::chrono::seconds(1));
    out << "</dl></header>\n";
}

class Html final : public Renderer {
public:
    explicit Html(const View& view)
        : subject_(view.subject), options_(view.options), sort_(sort_for(options_, subject_)),
          labels_(row_labels(subject_.scale, subject_.unit)),
          totals_(subject_.keys.size(), options_.max_keys), timeline_(subject_) {}

    void add(Buffer& /*out*/, const Report& report) override {
        totals_.add(report);
        timeline_.add(increments_.of(report));
        origins_.add(report);
        details_ = report.subject.details;
    }

    void page(Buffer& out) override {
        const Tally tally = totals_.tally();
        const Histogram all = combined(tally);
        out << "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
               "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
               "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
               "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>khist: "
            << html_text(describe(subject_)) << "</title>\n<style>\n"
            << page_css << "</style></head><body>\n";
        Report origin = origins_.report();
        origin.subject = subject_;
        origin.subject.details = details_;
        write_facts(out, origin, tally);
        out << "<main><div class=\"overview\">\n<section class=\"card\"><h2>All events</h2>\n";
        write_histogram(out, all);
        out << "</section>\n";
        if (timeline_.columns() > 1)
            out << "<section class=\"card\" id=\"timeline\" data-timeline='"
                << html_text(timeline_.json(timeline_budget), '\'')
                << "'><h2>Over time</h2><noscript>The heat map needs JavaScript.</noscript>"
                   "</section>\n";
        out << "</div>\n";
        if (!subject_.keys.empty() && !tally.series.empty())
            write_keys(out, tally, all);
        out << "</main><footer>khist " KHIST_VERSION ". Percentiles are within 2%; all other "
               "figures are exact. Point at one to see it in full.</footer>\n<script>\n"
            << page_js << "</script></body></html>\n";
    }

private:
    [[nodiscard]] std::string in_full(const Cell& figure) const {
        const bool plain = figure.name == "count" || figure.name.ends_with('%') ||
                           figure.exact == "-" || subject_.unit == Unit::none;
        return plain ? figure.exact : fmt::format("{} {}", figure.exact, unit_name(subject_.unit));
    }

    void write_histogram(Buffer& out, const Histogram& histogram) const {
        out << "<dl class=\"figures\">";
        for (const char* name : {"count", "mean", "min", "p50", "p90", "p99", "p99.9", "max"}) {
            const Cell one = figure_cell(name, histogram, subject_.unit);
            out.print("<div title=\"{}\"><dt>{}</dt><dd>{}</dd></div>", in_full(one), name,
                      one.shown);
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

    void write_row(Buffer& out, const Histogram& histogram, RowRange rows, uint64_t most) const {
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

    void write_card(Buffer& out, const Series& series, size_t number) const {
        out.print("<details class=\"card\" id=\"key{}\"{}><summary>{}</summary>\n", number,
                  number < open_cards ? " open" : "",
                  html_text(describe(subject_.keys, series.key)));
        for (size_t i = 0; i < subject_.keys.size(); ++i) {
            if (subject_.keys[i].kind != KeyColumn::Kind::stack)
                continue;
            out << "<ol class=\"stack\">";
            for (const std::string& frame : frames_of(series.key[i]))
                out << "<li>" << html_text(frame);
            out << "</ol>\n";
        }
        write_histogram(out, series.histogram);
        out << "</details>\n";
    }

    void write_line(Buffer& out, const Series& series, size_t number, const KeyTable& table) const {
        out << "<tr>";
        for (size_t i = 0; i < subject_.keys.size(); ++i)
            out.print("<th scope=\"row\"><a href=\"#key{}\">{}</a>", number,
                      html_text(short_value(subject_.keys[i], series.key[i])));
        for (const Cell& one : table.line(series.histogram))
            out.print("<td title=\"{}\">{}", in_full(one), html_text(one.shown));
        out << '\n';
    }

    /// Without --top, as many as fit the budget.
    [[nodiscard]] size_t keys_to_show(const Tally& tally, const Histogram& all,
                                      const KeyTable& table) const {
        if (options_.top)
            return *options_.top;
        size_t keys = 0;
        // All events, and [other], which may have as many rows, are there in any case.
        Buffer trial;
        write_histogram(trial, all);
        const size_t fixed = trial.text().size();
        for (const Series* series : Ranking(tally.series, sort_, default_page_top)) {
            write_card(trial, *series, keys);
            write_line(trial, *series, keys, table);
            if (fixed + trial.text().size() > keys_budget || keys == default_page_top)
                break;
            ++keys;
        }
        return keys;
    }

    void write_keys(Buffer& out, const Tally& tally, const Histogram& all) const {
        const KeyTable table(subject_, all, sort_);
        const size_t top = keys_to_show(tally, all, table);
        const Ranking ranking(tally.series, sort_, top);
        out << "<section class=\"card\"><h2>Keys";
        if (top < tally.series.size())
            out.print(" <small>the top {} of {}</small>", top, tally.series.size());
        out << "</h2><div class=\"scroll\"><table id=\"keys\"><thead><tr>";
        for (const KeyColumn& column : subject_.keys)
            out << "<th class=\"name\"><button>" << html_text(column.name) << "</button>";
        for (const std::string_view name : table.columns())
            out << "<th><button>" << name << "</button>";
        out << "</thead><tbody>\n";
        size_t number = 0;
        for (const Series* series : ranking)
            write_line(out, *series, number++, table);
        out << "</tbody></table></div></section>\n<div class=\"cards\">\n";
        number = 0;
        for (const Series* series : ranking) {
            write_card(out, *series, number++);
            out.relieve();
        }
        out << "</div>\n";
    }

    const Subject& subject_;
    const OutputOptions& options_;
    Figure sort_;
    std::vector<RowLabel> labels_;
    RunTotals totals_;
    Increments increments_;
    Timeline timeline_;
    Origins origins_;
    std::map<std::string, std::string> details_; ///< Merging may change them.
};

} // namespace

std::unique_ptr<Renderer> make_html(const View& view) {
    return std::make_unique<Html>(view);
}

} // namespace khist
