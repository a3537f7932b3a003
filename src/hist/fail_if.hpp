// --fail-if: a condition on a figure of a report.
#pragma once

#include <string>

#include "hist/figure.hpp"

namespace khist {

class FailIf {
public:
    /// Rejects anything but FIGURE OP NUMBER, such as "p99>20ms".
    FailIf(std::string_view text, const Subject& subject);

    /// If the condition holds for all the tally's events together, a line that says so, with the
    /// figure. Fails where the figure cannot be known.
    [[nodiscard]] std::optional<std::string> check(const Tally& tally) const;

private:
    void set_figure(std::string_view name, const Subject& subject);

    std::string text_;
    Figure figure_{"count"};
    Unit unit_ = Unit::none;
    bool if_below_ = false, if_equal_ = false, if_above_ = false;
    long double limit_ = 0; ///< Holds any 64-bit integer exactly.
};

} // namespace khist
