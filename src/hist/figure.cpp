#include "hist/figure.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace khist {
namespace {

/// In the order of Figure::Kind.
constexpr std::array<std::string_view, 9> figure_names{"count", "sum", "total",   "self",  "mean",
                                                       "min",   "max", "pending", "oldest"};

} // namespace

std::optional<double> parse_decimal(std::string_view text) {
    double number = 0;
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, number, std::chars_format::fixed);
    const bool digits = text.find_first_not_of("-.0123456789") == std::string_view::npos;
    return digits && result.ec == std::errc() && result.ptr == end ? std::optional(number)
                                                                   : std::nullopt;
}

Figure::Figure(std::string_view name)
    : name_(name),
      kind_(static_cast<Kind>(std::find(figure_names.begin(), figure_names.end(), name) -
                              figure_names.begin())) {
    if (kind_ == Kind::percentile && !name.empty())
        percent_ = parse_decimal(name.substr(1)).value_or(0);
}

std::optional<Figure> Figure::parse(std::string_view name) {
    const Figure figure(name);
    const bool is_known = figure.kind_ != Kind::percentile ||
                          (name.starts_with('p') && parse_decimal(name.substr(1)));
    return is_known ? std::optional(figure) : std::nullopt;
}

std::optional<long double> Figure::of(const Histogram& histogram, const Pending& pending) const {
    switch (kind_) {
    case Kind::count:
        return histogram.count;
    case Kind::sum:
        return histogram.sum;
    case Kind::total:
        return histogram.total();
    case Kind::self:
        return histogram.self;
    case Kind::mean:
        return histogram.mean();
    case Kind::min:
        return histogram.min;
    case Kind::max:
        return histogram.max;
    case Kind::pending:
        return pending.count;
    case Kind::oldest:
        return pending.oldest.count();
    case Kind::percentile:
        break;
    }
    return histogram.percentile(percent_);
}

} // namespace khist
