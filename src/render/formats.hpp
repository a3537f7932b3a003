// The formats of reports, and all that the rest of khist needs to know about each.
#pragma once

#include <memory>
#include <span>
#include <string>

namespace khist {

class Renderer;
struct View;

struct Format {
    enum class Shape {
        blocks,   ///< For people, with a blank line before each report.
        lines,    ///< For people.
        records,  ///< For programs.
        snapshot, ///< One page about the whole run; a stream gets it again at each report.
        document, ///< The same, but a stream can hold only one, and gets it at the end.
    };
    /// What `khist report` gives it.
    enum class Takes {
        sum,
        increments, ///< What each report adds.
        windows,    ///< The same, with those of the same time joined.
        reports,    ///< Each as it is, since an increment may lack min and max.
    };
    /// How a comparison or an explanation looks in it.
    enum class Style { none, text, table, json, html, perfetto };

    std::string_view name;
    Shape shape;
    std::unique_ptr<Renderer> (*make)(const View&); ///< Null if it is only for explanations.
    Takes takes = Takes::sum;
    Style diff = Style::none, explanation = Style::none;
    bool is_read_back = false; ///< `khist report` reads it.

    [[nodiscard]] bool shows_worst() const;

    [[nodiscard]] bool for_people() const { return shape <= Shape::lines; }
    [[nodiscard]] bool is_page() const { return shape >= Shape::snapshot; }
};

/// The first is the default.
std::span<const Format> formats();
/// Rejects an unknown name, listing the known ones.
const Format& find_format(std::string_view name);
/// "text, table or json": all of them, or those that have this style.
std::string format_choices(Format::Style Format::*style = nullptr);

} // namespace khist
