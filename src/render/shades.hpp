// The marks that stand for a share of some events, in pictures made of text.
#pragma once

#include <algorithm>
#include <array>

#include "hist/value.hpp"

namespace khist {

struct Shade {
    char mark;
    unsigned below;      ///< Percent.
    unsigned paper, ink; ///< Of the terminal's 256 colours.
};

/// The steps are small at first, so that a thin tail shows.
inline constexpr std::array<Shade, 6> shades{{{'.', 1, 230, 16},
                                              {':', 5, 222, 16},
                                              {'+', 15, 215, 16},
                                              {'*', 30, 208, 16},
                                              {'#', 60, 160, 231},
                                              {'@', 101, 88, 231}}};

/// `count` is from 1 to `whole`.
inline const Shade& shade_of(uint64_t count, uint64_t whole) {
    return *std::find_if(shades.begin(), shades.end(), [&](const Shade& one) {
        return Value{count} * 100 < Value{whole} * one.below;
    });
}

/// A space where there are no events.
inline char mark_of(uint64_t count, uint64_t whole) {
    return count == 0 ? ' ' : shade_of(count, whole).mark;
}

} // namespace khist
