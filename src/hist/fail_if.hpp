// --fail-if: a condition on a figure of a report.
#pragma once

#include <string>

#include "hist/report.hpp"

namespace khist {

class FailIf {
public:
    /// Rejects anything but FIGURE OP NUMBER, such as "p99>20ms".
    FailIf(std::string_view text, const Subject& subject);

    /// If the condition holds for all the tally's events together, a line that says so, with the
    /// figure. Fails where the figure cannot be known.
    [[nodiscard]] std::optional<std::string> check(const Tally& tally) const;

private:
    std::string text_;
};

} // namespace khist
