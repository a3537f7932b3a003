#include "hist/fail_if.hpp"

#include <array>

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
    set_figure(trim(text.substr(0, at)), subject);

    const std::string_view number = trim(text.substr(at + relation->sign.size()));
    const bool needs_unit = subject.durations && unit_ != Unit::none;
    const std::optional<double> decimal = parse_decimal(number);
    if (figure_.kind() == Figure::Kind::mean && decimal && !needs_unit)
        limit_ = *decimal;
    else
        limit_ = static_cast<long double>(parse_number("--fail-if", number, unit_, needs_unit));
}

void FailIf::set_figure(std::string_view name, const Subject& subject) {
    const auto figure = Figure::parse(name);
    if (!figure)
        reject(fmt::format("--fail-if: unknown figure '{}'", name), fail_if_form);
    figure_ = *figure;
    if (figure_.percent() < 0 || figure_.percent() > 100)
        reject(fmt::format("--fail-if: there is no percentile {}", name),
               "they run from p0 to p100, with fractions as in p99.9");
    using enum Figure::Kind;
    if (const auto kind = figure_.kind();
        (kind == pending || kind == oldest || kind == self) && !subject.durations)
        reject(fmt::format("--fail-if: only durations have a figure {}", name),
               "use it with khist latency");
    if (figure_.is_count())
        return;
    if (!subject.has_values())
        reject(fmt::format("--fail-if: {} has no value, and so no {}", subject.source, name),
               "test its count");
    unit_ = subject.unit;
}

std::optional<std::string> FailIf::check(const Tally& tally) const {
    const Histogram all = combined(tally);
    const std::optional<long double> figure = figure_.of(all, tally.pending.value_or(Pending{}));
    if (!figure && all.count == 0)
        fail(fmt::format("cannot tell whether {}: there were no events", text_),
             "count for longer, or test count");
    const bool extreme = figure_.kind() == Figure::Kind::min || figure_.kind() == Figure::Kind::max;
    if (!figure)
        fail(fmt::format("cannot tell whether {}: {} is unknown", text_, figure_.name()),
             all.fine.empty() ? "the perf backend knows only counts; use --backend bpf"
             : extreme        ? "intervals made from cumulative reports lack it; test those reports"
                              : "the sum overflowed; test another figure");
    const bool holds = *figure < limit_ ? if_below_ : *figure > limit_ ? if_above_ : if_equal_;
    if (!holds)
        return std::nullopt;
    return fmt::format("{} holds: {} is {}", text_, figure_.name(),
                       humanize_real(*figure, unit_, 4));
}

} // namespace khist
