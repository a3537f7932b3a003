// One page that needs nothing else. It reads without its script, which adds the heat map and
// sorting.
#include <set>

#include "hist/runs.hpp"
#include "render/flame.hpp"
#include "render/key_table.hpp"
#include "render/page_parts.hpp"
#include "render/renderer.hpp"
#include "render/timeline.hpp"
#include "render/worst.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// With the timeline and the rest of the page, this keeps it under 2 MB.
constexpr size_t keys_budget = 900'000;
constexpr size_t default_page_top = 200;
constexpr size_t open_cards = 6;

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

/// The same for a key in every page, so that a link to it lasts.
std::string id_of(const Key& key) {
    constexpr size_t longest = 40;
    std::string id = "key-";
    uint64_t hash = 0;
    for (const char letter : join(key, "\n")) {
        hash = (hash + static_cast<unsigned char>(letter)) * 0x9e3779b97f4a7c15;
        if (id.size() < longest)
            id += std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '_';
    }
    return fmt::format("{}-{:08x}", id, hash >> 32);
}

class Html final : public Renderer {
public:
    explicit Html(const View& view)
        : subject_(view.subject), options_(view.options), sort_(sort_for(options_, subject_)),
          histograms_(subject_), totals_(subject_.keys.size(), options_.max_keys),
          timeline_(subject_, options_.max_keys) {}

    void add(Buffer& /*out*/, const Report& report) override {
        totals_.add(report);
        timeline_.add(increments_.of(report));
        origins_.add(report);
        details_ = report.subject.details;
    }

    void page(Buffer& out) override {
        const Tally tally = totals_.tally();
        const Histogram all = combined(tally);
        const KeyTable table(subject_, all, sort_);
        const std::vector<Series> shown = keys_to_show(tally, all, table);
        write_page_head(out, describe(subject_));
        Report origin = origins_.report();
        origin.subject = subject_;
        origin.subject.details = details_;
        write_facts(out, origin, tally);

        out << "<main><div class=\"overview\">\n<section class=\"card\"><h2>All events</h2>\n";
        histograms_.write(out, all);
        write_caveat_sentences(out, subject_, tally);
        out << "</section>\n";
        if (timeline_.columns() > 1 && all.count != 0)
            out << "<section class=\"card\" id=\"timeline\" data-timeline='"
                << html_text(timeline_.json(shown, tally.worst), '\'')
                << "'><h2>Over time</h2><noscript>The heat map needs JavaScript.</noscript>"
                   "</section>\n";
        out << "</div>\n";
        write_flame_graph(out, subject_, tally, sort_);
        if (!tally.worst.events.empty())
            write_worst_events(out, tally.worst);
        if (!shown.empty())
            write_keys(out, shown, tally.series.size(), table);
        write_page_end(out);
    }

private:
    static void write_stack(Buffer& out, const std::string& stack) {
        out << "<ol class=\"stack\">";
        for (const std::string& frame : frames_of(stack))
            out << "<li>" << html_text(frame);
        out << "</ol>\n";
    }

    void write_worst_events(Buffer& out, const Worst& worst) const {
        const WorstTable table(subject_, worst, WorstTable::Clock::universal);
        out << "<section class=\"card\"><h2>Worst events</h2><div class=\"scroll\">"
               "<table id=\"worst\" class=\"list\"><thead><tr><th class=\"name\">rank";
        const auto open_cell = [&](const char* tag, const KeyColumn& column) -> Buffer& {
            return out << tag << (column.kind == KeyColumn::Kind::number ? "" : " class=\"name\"");
        };
        for (const KeyColumn& column : table.columns)
            open_cell("<th", column) << '>' << html_text(column.name);
        out << "</thead><tbody>\n";
        for (size_t line = 0; line < table.lines.size(); ++line) {
            out << "<tr><th scope=\"row\">" << line + 1;
            for (size_t index = 0; index < table.columns.size(); ++index) {
                const KeyColumn& column = table.columns[index];
                const std::string& cell = table.lines[line][index];
                open_cell("<td", column);
                if (index == WorstTable::value_column)
                    out << " title=\""
                        << histograms_.in_full({"max", cell, to_string(worst.events[line].value)})
                        << '"';
                if (column.kind != KeyColumn::Kind::stack) {
                    out << '>' << html_text(cell);
                    continue;
                }
                out << "><details><summary>" << html_text(short_value(column, cell))
                    << "</summary>";
                write_stack(out, cell);
                out << "</details>";
            }
            out << '\n';
        }
        out << "</tbody></table></div></section>\n";
    }

    void write_card(Buffer& out, const Series& series, bool is_open) const {
        out.print("<details class=\"card\" id=\"{}\"{}><summary>{}</summary>\n", id_of(series.key),
                  is_open ? " open" : "", html_text(describe(subject_.keys, series.key)));
        for (size_t i = 0; i < subject_.keys.size(); ++i)
            if (subject_.keys[i].kind == KeyColumn::Kind::stack)
                write_stack(out, series.key[i]);
        histograms_.write(out, series.histogram);
        out << "</details>\n";
    }

    void write_line(Buffer& out, const Series& series, const KeyTable& table) const {
        out << "<tr>";
        for (size_t i = 0; i < subject_.keys.size(); ++i)
            out.print("<th scope=\"row\"><a href=\"#{}\">{}</a>", id_of(series.key),
                      html_text(short_value(subject_.keys[i], series.key[i])));
        for (const Cell& one : table.line(series.histogram))
            out.print("<td title=\"{}\">{}", histograms_.in_full(one), html_text(one.shown));
        out << '\n';
    }

    /// With --top, those greatest by the sort. Otherwise the greatest by each of several figures
    /// take turns, so that sorting the page by any of them brings up its true leaders.
    [[nodiscard]] std::vector<Figure> choosing_figures() const {
        std::vector<Figure> figures{sort_};
        for (const char* name : {"p99", "max", "total", "count"})
            if (!options_.top && subject_.has_values() && name != sort_.name())
                figures.emplace_back(name);
        return figures;
    }

    /// In the order of the sort, and then one for the rest.
    [[nodiscard]] std::vector<Series> keys_to_show(const Tally& tally, const Histogram& all,
                                                   const KeyTable& table) const {
        const size_t most = std::min(options_.top.value_or(default_page_top), tally.series.size());
        if (subject_.keys.empty())
            return {};
        std::vector<Ranking> rankings;
        for (const Figure& figure : choosing_figures())
            rankings.emplace_back(tally.series, figure, std::nullopt);
        // All events, and [other], which may have as many rows, are there in any case.
        Buffer trial;
        histograms_.write(trial, all);
        const size_t fixed = trial.text().size();
        std::set<const Series*> chosen;
        for (size_t turn = 0; chosen.size() < most && turn < most * rankings.size(); ++turn) {
            const Series* series = rankings[turn % rankings.size()]
                                       .begin()[static_cast<ptrdiff_t>(turn / rankings.size())];
            if (is_other(series->key) || chosen.contains(series))
                continue;
            if (!options_.top) {
                write_card(trial, *series, false);
                write_line(trial, *series, table);
            }
            if (fixed + trial.text().size() > keys_budget - flame_budget(subject_))
                break;
            chosen.insert(series);
        }
        std::vector<Series> shown;
        Series rest{Key(subject_.keys.size(), std::string(other_key))};
        for (const Series* series : rankings.front()) {
            if (chosen.contains(series))
                shown.push_back(*series);
            else
                rest.histogram.merge(series->histogram);
        }
        if (rest.histogram.count != 0)
            shown.push_back(std::move(rest));
        return shown;
    }

    void write_keys(Buffer& out, const std::vector<Series>& shown, size_t keys,
                    const KeyTable& table) const {
        out << "<section class=\"card\"><h2>Keys</h2>\n";
        if (const size_t named = shown.size() - 1; is_other(shown.back().key) && named < keys) {
            std::vector<std::string> names;
            for (const Figure& figure : choosing_figures())
                names.push_back(figure.name());
            out.print(
                "<p class=\"caveat\">These are {} of {} keys: the greatest by {}{}. The rest are "
                "added up as [other], and --top shows more.\n",
                named, keys, names.size() > 1 ? "each of " : "", join(names, ", "));
        }
        out << "<div class=\"scroll\"><table id=\"keys\" class=\"list\"><thead><tr>";
        for (const KeyColumn& column : subject_.keys)
            out << "<th class=\"name\"><button>" << html_text(column.name) << "</button>";
        for (const std::string_view name : table.columns())
            out << "<th><button>" << name << "</button>";
        out << "</thead><tbody>\n";
        for (const Series& series : shown)
            write_line(out, series, table);
        out << "</tbody></table></div></section>\n<div class=\"cards\">\n";
        for (size_t number = 0; number < shown.size(); ++number) {
            write_card(out, shown[number], number < open_cards);
            out.relieve();
        }
        out << "</div>\n";
    }

    const Subject& subject_;
    const OutputOptions& options_;
    Figure sort_;
    HistogramWriter histograms_;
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
