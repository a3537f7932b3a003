// An explanation as one page. All that comes from the recording is JSON in it, which lanes.js puts
// on the page as text.
#include "explain/lanes.hpp"
#include "lanes_assets.hpp"
#include "render/json.hpp"
#include "sys/text.hpp"

namespace khist::explain {
namespace {

/// A timeline repeats a few names many times.
class Texts {
public:
    size_t index_of(const std::string& text) {
        const auto [entry, is_new] = indexes_.try_emplace(text, all_.size());
        if (is_new)
            all_.push_back(text);
        return entry->second;
    }
    [[nodiscard]] const std::vector<std::string>& all() const { return all_; }

private:
    std::map<std::string, size_t> indexes_;
    std::vector<std::string> all_;
};

void write_list(Buffer& out, std::string_view name, const std::vector<std::string>& texts) {
    write_each(out << ",\"" << name << "\":", '[', texts, ']',
               [&](const std::string& text) { write_json_string(out, text); });
}

std::string page_data(const Explanation& explanation) {
    constexpr size_t most_slices = 50'000; // They take about 1.5 MB.
    const Lanes lanes = lay_out_lanes(explanation, most_slices);
    Buffer out;
    Texts texts;
    write_json_string(out << R"({"title":)", headline(explanation));
    out << R"(,"length":)" << explanation.history.window.length().count() << R"(,"leftOut":)"
        << lanes.left_out.value_or(Nanoseconds(0)).count();
    write_each(out << R"(,"lanes":)", '[', lanes.lanes, ']', [&](const Lane& lane) {
        write_json_string(out << R"({"name":)", lane.name);
        write_each(out << R"(,"rows":)", '[', lane.rows, ']', [&](const Row& row) {
            write_json_string(out << R"({"name":)", row.name);
            write_each(out << R"(,"slices":)", '[', row.slices, ']', [&](const Slice& slice) {
                out << '[' << slice.start.count() << ',' << slice.length().count();
                for (const std::string* text :
                     {&slice.kind, &slice.name, &slice.detail, &slice.stack})
                    out << ',' << texts.index_of(*text);
                out << ']';
            });
            out << '}';
        });
        out << '}';
    });
    write_each(out << R"(,"arrows":)", '[', lanes.arrows, ']', [&](const Arrow& arrow) {
        out << '[' << arrow.time.count() << ',' << arrow.from << ',' << arrow.to << ']';
    });
    write_list(out, "texts", texts.all());
    write_list(out, "findings", findings(explanation));
    write_list(out, "missing", explanation.missing);
    // An empty line would vanish in the split.
    std::string report = to_text(explanation);
    for (size_t at = 0; (at = report.find("\n\n", at)) != std::string::npos;)
        report.insert(++at, " ");
    write_list(out, "report", split(report, "\n"));
    return (out << '}').take();
}

} // namespace

std::string to_html(const Explanation& explanation) {
    Buffer out;
    out << R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>khist explain</title>
<style>
)" << lanes_css
        << R"(</style></head><body>
<h1></h1>
<noscript>This page needs JavaScript. khist explain also prints the explanation as text.</noscript>
<main>
<section class="card"><ul id="findings"></ul></section>
<section class="card">
<div class="legend" id="keys-of-lanes"></div>
<div id="lanes"><div id="names"></div><div id="chart"><canvas tabindex="0" role="img" aria-label="The timeline"></canvas><div class="tip" hidden></div></div></div>
<div class="legend"><span id="hint">Scroll or double-click to zoom, and drag to move. The keys + - &larr; &rarr; do the same.</span><button id="whole" disabled>Show all</button></div>
</section>
<section class="card"><h2>In full</h2><pre id="report"></pre></section>
</main>
<footer>khist )" KHIST_VERSION R"(</footer>
<script type="application/json" id="data">)";
    write_json_in_page(out, page_data(explanation));
    return (out << "</script>\n<script>\n" << lanes_js << "</script></body></html>\n").take();
}

} // namespace khist::explain
