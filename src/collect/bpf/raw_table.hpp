// The fields of hot tracepoints that can be read from the tracepoint's arguments, so that the
// kernel need not build a record.
#pragma once

#include <span>
#include <string_view>

namespace khist {

struct RawEvent {
    std::string_view names; ///< Separated by spaces, like the lists below.
    /// What the first arguments must be in BTF, a letter each: p for a pointer, i for an integer.
    std::string_view shape;
    /// FIELD=ARGUMENT[->MEMBERS][/512]. Each gives exactly what the record has.
    std::string_view fields;
    std::string_view supplied; ///< The same for the fields that presets add.
};

std::span<const RawEvent> raw_events();

} // namespace khist
