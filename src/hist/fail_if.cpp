#include "hist/fail_if.hpp"

#include <array>
#include <charconv>

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr const char* fail_if_form =
    "write a figure (count, sum, mean, min, max, pN, pending or oldest), one of "
    "> >= < <= == !=, and a number, as in 'p99>20ms'";

struct Relation {
    std::string_view sign;
    bool below, equal, above;
};

/// Longer signs first.
constexpr std::array<Relation, 6> relations{{{">=", false, true, true},
                                             {"<=", true, true, false},
                                             {"==", false, true, false},
                                             {"!=", true, false, true},
                                             {">", false, false, true},
                                             {"<", true, false, false}}};

std::optional<double> plain_decimal(std::string_view text) {
    double number = 0;
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, number, std::chars_format::fixed);
    const bool digits = text.find_first_not_of("-.0123456789") == std::string_view::npos;
    return digits && result.ec == std::errc() && result.ptr == end ? std::optional(number)
                                                                   : std::nullopt;
}

} // namespace

FailIf::FailIf(std::string_view text, const Subject& subject) : text_(trim(text)) {
    const size_t at = std::min(text.find_first_of("<>=!"), text.size());
    const Relation* relation = nullptr;
    for (const Relation& candidate : relations)
        if (relation == nullptr && text.substr(at).starts_with(candidate.sign))
            relation = &candidate;
    if (relation == nullptr)
        reject(fmt::format("--fail-if: '{}' has no comparison", text), fail_if_form);
    if_below_ = relation->below;
    if_equal_ = relation->equal;
    if_above_ = relation->above;
    name_ = trim(text.substr(0, at));
    parse_figure(subject);

    const std::string_view number = trim(text.substr(at + relation->sign.size()));
    const bool needs_unit = subject.durations && unit_ != Unit::none;
    const std::optional<double> decimal = plain_decimal(number);
    if (figure_ == Figure::mean && decimal && !needs_unit)
        limit_ = *decimal;
    else
        limit_ = static_cast<long double>(parse_number("--fail-if", number, unit_, needs_unit));
}

void FailIf::parse_figure(const Subject& subject) {
    constexpr std::array<std::string_view, 7> names{"count", "sum",     "mean",  "min",
                                                    "max",   "pending", "oldest"};
    figure_ = Figure::percentile;
    for (size_t i = 0; i < names.size(); ++i)
        if (names[i] == name_)
            figure_ = static_cast<Figure>(i);
    if (figure_ == Figure::percentile) {
        const auto percent = name_.starts_with('p') ? plain_decimal(name_.substr(1)) : std::nullopt;
        if (!percent)
            reject(fmt::format("--fail-if: unknown figure '{}'", name_), fail_if_form);
        if (*percent < 0 || *percent > 100)
            reject(fmt::format("--fail-if: there is no percentile {}", name_),
                   "they run from p0 to p100, with fractions as in p99.9");
        percent_ = *percent;
    }
    if ((figure_ == Figure::pending || figure_ == Figure::oldest) && !subject.durations)
        reject(fmt::format("--fail-if: only durations have a figure {}", name_),
               "use it with khist latency");
    if (figure_ == Figure::count || figure_ == Figure::pending)
        return;
    if (!subject.has_values())
        reject(fmt::format("--fail-if: {} has no value, and so no {}", subject.source, name_),
               "test its count");
    unit_ = subject.unit;
}

std::optional<long double> FailIf::measure(const Histogram& histogram,
                                           const Pending& pending) const {
    switch (figure_) {
    case Figure::count:
        return histogram.count;
    case Figure::sum:
        return histogram.sum;
    case Figure::mean:
        return histogram.mean();
    case Figure::min:
        return histogram.min;
    case Figure::max:
        return histogram.max;
    case Figure::pending:
        return pending.count;
    case Figure::oldest:
        return pending.oldest.count();
    case Figure::percentile:
        break;
    }
    return histogram.percentile(percent_);
}

std::optional<std::string> FailIf::check(const Tally& tally) const {
    const Histogram all = combined(tally);
    const std::optional<long double> figure = measure(all, tally.pending.value_or(Pending{}));
    if (!figure && all.count == 0)
        fail(fmt::format("cannot tell whether {}: there were no events", text_),
             "count for longer, or test count");
    const bool extreme = figure_ == Figure::min || figure_ == Figure::max;
    if (!figure)
        fail(fmt::format("cannot tell whether {}: {} is unknown", text_, name_),
             all.fine.empty() ? "the perf backend knows only counts; use --backend bpf"
             : extreme        ? "intervals made from cumulative reports lack it; test those reports"
                              : "the sum overflowed; test another figure");
    const bool holds = *figure < limit_ ? if_below_ : *figure > limit_ ? if_above_ : if_equal_;
    if (!holds)
        return std::nullopt;
    return fmt::format("{} holds: {} is {}", text_, name_, humanize_real(*figure, unit_, 4));
}

} // namespace khist
