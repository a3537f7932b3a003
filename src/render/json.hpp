// The pieces of JSON that reports and comparisons share.
#pragma once

#include "hist/report.hpp"
#include "render/buffer.hpp"

namespace khist {

/// Reports are stored data. Within a version, members may be added, and never changed or removed.
inline constexpr int report_version = 1;

/// In the order of Scale::Kind and of KeyColumn::Kind.
inline constexpr std::array<std::string_view, 3> scale_kind_names{"power", "buckets", "linear"};
inline constexpr std::array<std::string_view, 3> key_kind_names{"text", "number", "stack"};

/// Whether the text is an integer of at most 64 bits, written in the one plain way.
bool is_plain_integer(std::string_view text);

/// Writes `open`, what `write` makes of each item with commas between, and `close`.
template <typename Items, typename Write>
void write_each(Buffer& out, char open, const Items& items, char close, Write write) {
    out << open;
    bool first = true;
    for (const auto& item : items) {
        if (!std::exchange(first, false))
            out << ',';
        write(item);
    }
    out << close;
}

/// A string, passed through printable().
void write_json_string(Buffer& out, std::string_view text);
/// Writes JSON inside a page's script element, so that no text in it can end the element.
void write_json_in_page(Buffer& out, std::string_view json);
/// null where it is unknown or passes 64 bits.
void write_json_integer(Buffer& out, const std::optional<Value>& value);
void write_json_real(Buffer& out, std::optional<double> value);
void write_json_key(Buffer& out, const std::vector<KeyColumn>& columns, const Key& key);
void write_json_columns(Buffer& out, const std::vector<KeyColumn>& columns);
/// The members "source" to "filter".
void write_json_subject(Buffer& out, const Subject& subject);
/// The members "start" to "lost", and "pending".
void write_json_stretch(Buffer& out, const Tally& tally);
/// The members "count" to "percentiles".
void write_json_figures(Buffer& out, const Subject& subject, const Histogram& histogram);

} // namespace khist
