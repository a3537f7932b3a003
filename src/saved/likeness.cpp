#include "saved/likeness.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "hist/totals.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr std::string_view various = "[various]";
constexpr std::array<std::string_view, 3> task_scopes{"pid", "tid", "command"};
constexpr std::array<std::string_view, 3> lasting_scopes{"comm", "cgroup", "cpu"};

bool is_among(std::span<const std::string_view> names, std::string_view name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

std::string contrast(std::string_view what, std::string_view a, std::string_view b) {
    const auto shown = [](std::string_view text) {
        return text.empty() ? std::string("none") : fmt::format("'{}'", text);
    };
    return fmt::format("{}: {} and {}", what, shown(a), shown(b));
}

std::vector<std::string> key_names(const Subject& subject) {
    std::vector<std::string> names;
    names.reserve(subject.keys.size());
    for (const KeyColumn& column : subject.keys)
        names.push_back(column.name);
    return names;
}

/// The first few edges from the one at `from`, unless the scale has a shorter name.
std::string scale_words(const Scale& scale, size_t from) {
    constexpr size_t most_shown = 4;
    if (scale.kind == Scale::Kind::power)
        return fmt::format("-P {}{}", scale.power, scale.max ? " -m " + to_string(*scale.max) : "");
    std::string text = from > 0 ? "-b ..." : "-b";
    for (size_t i = from; i < std::min(scale.edges.size(), from + most_shown); ++i)
        text += " " + to_string(scale.edges[i]);
    return from + most_shown < scale.edges.size() ? text + " ..." : text;
}

std::optional<std::string> detail_difference(const Subject& a, const Subject& b, Purpose purpose) {
    const auto value_in = [](const Subject& subject, const std::string& name) {
        const auto found = subject.details.find(name);
        return found == subject.details.end() ? std::string_view() : found->second;
    };
    for (const Subject* subject : {&a, &b}) {
        for (const auto& detail : subject->details) {
            const std::string& name = detail.first;
            const std::string_view first = value_in(a, name);
            const std::string_view second = value_in(b, name);
            const bool of_task = is_among(task_scopes, name);
            const bool may_differ = purpose == Purpose::compare
                                        ? of_task || is_among(lasting_scopes, name)
                                        : of_task && !first.empty() && !second.empty();
            if (first != second && !may_differ)
                return contrast(name, first, second);
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<std::string> difference(const Subject& a, const Subject& b, Purpose purpose) {
    if (a.source != b.source)
        return contrast("source", a.source, b.source);
    if (a.value != b.value || a.durations != b.durations)
        return contrast("value", a.value, b.value);
    if (a.unit != b.unit)
        return contrast("unit", unit_name(a.unit), unit_name(b.unit));
    if (a.filter != b.filter)
        return contrast("filter", a.filter, b.filter);
    if (const auto& edges = a.scale.edges; edges != b.scale.edges) {
        const auto same =
            std::mismatch(edges.begin(), edges.end(), b.scale.edges.begin(), b.scale.edges.end());
        const auto from =
            static_cast<size_t>(std::max<ptrdiff_t>(same.first - edges.begin() - 1, 0));
        return contrast("rows (bucket edges)", scale_words(a.scale, from),
                        scale_words(b.scale, from));
    }
    const auto same_name = [](const KeyColumn& x, const KeyColumn& y) { return x.name == y.name; };
    if (!std::equal(a.keys.begin(), a.keys.end(), b.keys.begin(), b.keys.end(), same_name))
        return contrast("keys (--by)", join(key_names(a), ","), join(key_names(b), ","));
    return detail_difference(a, b, purpose);
}

std::vector<std::string> blur_details(Subject& common, const Subject& other) {
    std::vector<std::string> names;
    for (auto& [name, value] : common.details) {
        const auto theirs = other.details.find(name);
        if (value != various && theirs != other.details.end() && theirs->second != value) {
            value = various;
            names.push_back(name);
        }
    }
    return names;
}

void regroup(Report& report, const std::vector<std::string>& by) {
    std::vector<std::string> saved = key_names(report.subject);
    if (saved == by)
        return;
    saved.emplace_back("host");
    report.subject.keys.push_back({"host"});
    std::vector<size_t> sources;
    std::vector<KeyColumn> columns;
    for (const std::string& name : by) {
        const auto source =
            static_cast<size_t>(std::find(saved.begin(), saved.end(), name) - saved.begin());
        if (source == saved.size())
            reject(fmt::format("--by: the report has no key '{}'", name),
                   "choose among " + join(saved, ", "));
        if (std::find(sources.begin(), sources.end(), source) != sources.end())
            reject(fmt::format("--by names '{}' twice", name), "name it once");
        sources.push_back(source);
        columns.push_back(report.subject.keys[source]);
    }
    const auto regrouped = [&](const Key& saved_key, const std::string& host) {
        Key key;
        for (const size_t source : sources)
            key.push_back(source < saved_key.size() ? saved_key[source] : host);
        return key;
    };
    SeriesTable table(by.size(), SIZE_MAX);
    for (const Series& series : report.tally.series)
        table.at(table.position(regrouped(series.key, report.host))).merge(series.histogram);
    for (WorstEvent& event : report.tally.worst.events)
        event.key = regrouped(event.key, event.host);
    report.subject.keys = std::move(columns);
    report.tally.series = table.take();
}

} // namespace khist
