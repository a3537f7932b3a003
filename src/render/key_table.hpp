// The figures in a table of keys, for the terminal and for the page.
#pragma once

#include "render/words.hpp"

namespace khist {

class KeyTable {
public:
    /// `all` is all keys together.
    KeyTable(const Subject& subject, const Histogram& all, Sort sort);

    [[nodiscard]] const std::vector<std::string_view>& columns() const { return columns_; }
    [[nodiscard]] std::vector<Figure> line(const Histogram& histogram) const;

private:
    Unit unit_;
    bool shares_sum_; ///< Shares are of the total, and not of the count.
    long double whole_;
    std::vector<std::string_view> columns_;
};

} // namespace khist
