// The figures in a table of keys, for the terminal and for the page.
#pragma once

#include "render/words.hpp"

namespace khist {

class KeyTable {
public:
    /// `all` is all keys together.
    KeyTable(const Subject& subject, const Histogram& all, const Figure& sort);

    [[nodiscard]] const std::vector<std::string_view>& columns() const { return columns_; }
    [[nodiscard]] std::vector<Cell> line(const Histogram& histogram) const;

private:
    [[nodiscard]] long double shared(const Histogram& histogram) const;

    Unit unit_;
    bool of_samples_; ///< The keys are functions, with the samples in them and below them.
    std::string_view share_ = "count%"; ///< The column of shares, named by what they are shares of.
    long double whole_ = 0;
    std::vector<std::string_view> columns_;
};

} // namespace khist
