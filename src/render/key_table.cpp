#include "render/key_table.hpp"

namespace khist {

KeyTable::KeyTable(const Subject& subject, const Histogram& all, const Figure& sort)
    : unit_(subject.unit), of_samples_(all.inclusive.has_value()) {
    // The times of calls within each other overlap, and a part of a sum with both signs says
    // nothing.
    if (sort.is_sum() && subject.has_values() && all.sum > 0 && all.min >= 0)
        share_ = all.self ? "self%" : "total%";
    whole_ = shared(all);
    columns_ = {"count", share_};
    if (all.inclusive)
        columns_ = {"self", "self%", "total", "total%"};
    if (!subject.has_values())
        return;
    for (const std::string_view name : {"total", "self", "min", "mean", "p50", "p99", "max"})
        if (name != "self" || all.self)
            columns_.push_back(name);
}

long double KeyTable::shared(const Histogram& histogram) const {
    return static_cast<long double>(share_ == "count%"  ? Value{histogram.count}
                                    : share_ == "self%" ? histogram.self.value_or(0)
                                                        : histogram.sum.value_or(0));
}

std::vector<Cell> KeyTable::line(const Histogram& histogram) const {
    const auto share = [&](std::string_view name, long double part) {
        const auto percent = static_cast<double>(whole_ > 0 ? 100 * part / whole_ : 0);
        return Cell{name, percentage(part, whole_), fmt::format("{:.6g}%", percent)};
    };
    if (of_samples_) {
        const std::string self = std::to_string(histogram.count);
        const std::string total = histogram.inclusive ? std::to_string(*histogram.inclusive) : "-";
        return {{"self", self, self},
                share("self%", histogram.count),
                {"total", total, total},
                histogram.inclusive ? share("total%", *histogram.inclusive)
                                    : Cell{"total%", "-", "-"}};
    }
    std::vector<Cell> figures;
    for (const std::string_view name : columns_) {
        if (name == share_)
            figures.push_back(share(name, shared(histogram)));
        else
            figures.push_back(figure_cell(name, histogram, unit_));
    }
    return figures;
}

} // namespace khist
