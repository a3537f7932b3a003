// One number about some events: their count, a percentile and so on.
#pragma once

#include "hist/report.hpp"

namespace khist {

class Figure {
public:
    enum class Kind { count, sum, total, self, mean, min, max, pending, oldest, percentile };

    /// Nothing for an unknown name. A percentile is pN, where N may have a fraction and be out of
    /// range.
    static std::optional<Figure> parse(std::string_view name);
    /// For a name that khist itself gives.
    explicit Figure(std::string_view name);

    [[nodiscard]] Kind kind() const { return kind_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] double percent() const { return percent_; }
    /// Whether it counts events. The others are in the unit of the values.
    /// Whether it is a sum of values, which can weigh a stack.
    [[nodiscard]] bool is_sum() const { return kind_ == Kind::total || kind_ == Kind::self; }
    [[nodiscard]] bool is_count() const { return kind_ == Kind::count || kind_ == Kind::pending; }
    /// Nothing where it is unknown. The type holds any 64-bit integer exactly.
    [[nodiscard]] std::optional<long double> of(const Histogram& histogram,
                                                const Pending& pending = {}) const;

private:
    std::string name_;
    Kind kind_ = Kind::percentile;
    double percent_ = 0;
};

/// Digits, perhaps with a sign and a point.
std::optional<double> parse_decimal(std::string_view text);

} // namespace khist
