#include "render/key_table.hpp"

namespace khist {

KeyTable::KeyTable(const Subject& subject, const Histogram& all, Sort sort)
    : unit_(subject.unit), shares_sum_(sort == Sort::sum && all.sum > 0 && all.min >= 0),
      whole_(static_cast<long double>(shares_sum_ ? all.sum.value_or(0) : all.count)),
      columns_{"count", "share"} {
    if (!subject.has_values())
        return;
    for (const std::string_view name : {"total", "self", "min", "mean", "p50", "p99", "max"})
        if (name != "self" || all.self)
            columns_.push_back(name);
}

std::vector<Figure> KeyTable::line(const Histogram& histogram) const {
    const auto part =
        static_cast<long double>(shares_sum_ ? histogram.sum.value_or(0) : histogram.count);
    const auto percent = static_cast<double>(whole_ > 0 ? 100 * part / whole_ : 0);
    std::vector<Figure> figures;
    for (const std::string_view name : columns_) {
        if (name == "share")
            figures.push_back({name, percentage(part, whole_), fmt::format("{:.6g}%", percent)});
        else
            figures.push_back(figure(name, histogram, unit_));
    }
    return figures;
}

} // namespace khist
