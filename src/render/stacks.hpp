// Keys as stacks of frames, for the formats that draw or export them.
#pragma once

#include <tuple>

#include "hist/figure.hpp"
#include "hist/report.hpp"

namespace khist {

struct Frame {
    enum class Kind { key, user, kernel }; ///< The first is the value of a key that is no stack.

    std::string_view name; ///< It points into the key.
    Kind kind = Kind::key;
    size_t column = 0;

    bool operator<(const Frame& other) const {
        return std::tie(name, kind, column) < std::tie(other.name, other.kind, other.column);
    }
};

bool has_stack_key(const Subject& subject);

/// Outermost first: the plain keys, then the user's stack, which calls the kernel's.
std::vector<Frame> frames_of(const Subject& subject, const Key& key);

/// What a series adds to its innermost frame: its count, or its sum if the figure is one. A sum may
/// be negative, and one that is unknown is -1.
Value weight_of(const Histogram& histogram, const Figure& figure);

/// `sort` if it is a sum that can weigh all these series, and else the count.
Figure weighing_figure(const Subject& subject, const Tally& tally, const Figure& sort);

} // namespace khist
