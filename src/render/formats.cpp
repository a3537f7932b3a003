#include "render/formats.hpp"

#include <array>

#include "render/renderer.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using Shape = Format::Shape;
using Takes = Format::Takes;
using Style = Format::Style;

constexpr std::array<Format, 11> all_formats{{
    {"text", Shape::blocks, make_text, Takes::sum, Style::text, Style::text},
    {"table", Shape::blocks, make_table, Takes::sum, Style::table},
    {"json", Shape::records, make_json, Takes::sum, Style::json, Style::json, true},
    {"csv", Shape::records, make_csv, Takes::increments},
    {"prometheus", Shape::snapshot, make_prometheus},
    {"heatmap", Shape::lines, make_heatmap, Takes::windows},
    {"html", Shape::document, make_html, Takes::reports, Style::none, Style::html},
    {"perfetto", Shape::document, nullptr, Takes::sum, Style::none, Style::perfetto},
    {"folded", Shape::records, make_folded},
    {"callgraph", Shape::blocks, make_call_graph},
    {"pprof", Shape::document, make_pprof},
}};

} // namespace

bool Format::shows_worst() const {
    return is_one_of(std::string(name), "text table json csv html");
}

std::span<const Format> formats() {
    return all_formats;
}

const Format& find_format(std::string_view name) {
    for (const Format& format : all_formats)
        if (format.name == name)
            return format;
    reject(fmt::format("unknown format '{}'", name), "use " + format_choices());
}

std::string format_choices(Style Format::*style) {
    std::vector<std::string> names;
    for (const Format& format : all_formats)
        if (style == nullptr ? format.make != nullptr : format.*style != Style::none)
            names.emplace_back(format.name);
    return join(std::span(names).first(names.size() - 1), ", ") + " or " + names.back();
}

} // namespace khist
