// The rows of a histogram.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hist/value.hpp"

namespace khist {

/// -P, -m, -b and --linear, as typed.
struct ScaleOptions {
    std::optional<std::string> power, max, buckets, linear;
};

/// N rising edges make N + 1 rows. Row 0 is everything below the first edge; row i starts at
/// edge i - 1; the last row is open.
struct Scale {
    enum class Kind { power, buckets, linear };

    Kind kind = Kind::power;
    unsigned power = 0;       ///< For Kind::power.
    std::optional<Value> max; ///< For Kind::power. Without it, text leaves out empty end rows.
    std::vector<Value> edges;

    [[nodiscard]] size_t rows() const { return edges.size() + 1; }
    [[nodiscard]] size_t row_of(Value value) const;
    /// Inclusive bounds; nothing at an open end.
    [[nodiscard]] std::optional<Value> low(size_t row) const;
    [[nodiscard]] std::optional<Value> high(size_t row) const;

    bool operator==(const Scale&) const = default;
};

/// Edges at 0 and at the powers of `power` up to `max`, or up to 2^63.
Scale power_scale(unsigned power, std::optional<Value> max);

/// Checks the options and applies the defaults for values or for durations. Rejects more than
/// KHIST_MAX_EDGES edges before it builds them.
Scale make_scale(const ScaleOptions& options, Unit unit, bool durations);

} // namespace khist
