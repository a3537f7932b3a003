#include "saved/parse.hpp"

#include <algorithm>

#include <rapidjson/error/en.h>

#include "bpf/fine.h"
#include "render/json.hpp"
#include "saved/node.hpp"

namespace khist {
namespace {

/// Within these, no sum or difference of two times overflows.
constexpr int64_t earliest_start = -(int64_t{1} << 60);
constexpr int64_t latest_end = int64_t{3} << 61;
constexpr Value highest_sequence = Value{1} << 62;
constexpr size_t most_key_columns = 64;

template <typename Kind, size_t Size>
Kind read_kind(const JsonNode& node, const std::array<std::string_view, Size>& names) {
    const auto* found = std::find(names.begin(), names.end(), node.text());
    if (found == names.end())
        node.refuse(fmt::format("is '{}', which this khist does not know", node.text()));
    return static_cast<Kind>(found - names.begin());
}

Scale read_scale(const JsonNode& node) {
    const auto kind = read_kind<Scale::Kind>(node["kind"], scale_kind_names);
    if (kind == Scale::Kind::power) {
        const JsonNode max = node["max"];
        return power_scale(static_cast<unsigned>(node["power"].integer(2, UINT32_MAX)),
                           max.is_null() ? std::nullopt : std::optional(max.integer(0)));
    }
    Scale scale{.kind = kind};
    const JsonNode edges = node["edges"];
    if (edges.size() == 0 || edges.size() > KHIST_MAX_EDGES)
        edges.refuse(fmt::format("has {} numbers", edges.size()));
    for (size_t i = 0; i < edges.size(); ++i)
        scale.edges.push_back(edges.at(i).integer((i > 0 ? scale.edges.back() : lowest_value) + 1));
    return scale;
}

std::vector<KeyColumn> read_columns(const JsonNode& list) {
    if (list.size() > most_key_columns)
        list.refuse(fmt::format("has more than {} keys", most_key_columns));
    std::vector<KeyColumn> columns;
    for (size_t i = 0; i < list.size(); ++i)
        columns.push_back({list.at(i)["name"].text(),
                           read_kind<KeyColumn::Kind>(list.at(i)["kind"], key_kind_names)});
    return columns;
}

std::string read_key_value(const JsonNode& value) {
    return value.is_string() ? value.text() : to_string(value.integer());
}

Key read_key(const JsonNode& node, const Subject& subject) {
    Key key;
    for (const KeyColumn& column : subject.keys)
        key.push_back(read_key_value(node["key"][column.name]));
    return key;
}

Subject read_subject(const JsonNode& root) {
    Subject subject{.source = root["source"].text(),
                    .value = root["value"].text(),
                    .durations = root["durations"].flag(),
                    .filter = root["filter"].text(),
                    .scale = read_scale(root["scale"])};
    if (!root["unit"].is_null())
        subject.unit = parse_unit(root["unit"].text());
    subject.keys = read_columns(root["by"]);
    subject.has_worst = root.find("worst").has_value();
    if (const std::optional<JsonNode> shown = root.find("show"))
        subject.shown = read_columns(*shown);
    root["options"].each_member([&](std::string_view name, const JsonNode& value) {
        subject.details[printable(name)] = value.text();
    });
    return subject;
}

void read_rows(const JsonNode& buckets, const Scale& scale, Histogram& histogram) {
    Value total = 0;
    for (size_t i = 0; i < buckets.size(); ++i) {
        const JsonNode bucket = buckets.at(i);
        const uint64_t count = bucket["count"].count();
        if (count == 0)
            continue;
        const std::optional<Value> low = bucket["low"].integer_or_null();
        const size_t row = low ? scale.row_of(*low) : 0;
        if (scale.low(row) != low ||
            (!histogram.rows.empty() && histogram.rows.back().index >= row))
            buckets.refuse("does not follow the rows of \"scale\"");
        histogram.rows.add(static_cast<uint32_t>(row), count);
        total += count;
    }
    if (total != histogram.count)
        buckets.refuse(fmt::format("adds up to {}, and \"count\" is {}", total, histogram.count));
}

void read_fine(const JsonNode& fine, const std::vector<JsonNode>& bounds, Histogram& histogram) {
    auto next_bounds = bounds.begin();
    Value total = 0;
    Value least = fine_index(lowest_value);
    for (size_t i = 0; i < fine.size(); ++i) {
        const JsonNode pair = fine.at(i);
        if (pair.size() != 2)
            fine.refuse("is not a list of pairs");
        const Value index = pair.at(0).integer(least, KHIST_FINE_BUCKETS - 1);
        const uint64_t count = pair.at(1).count();
        Counts::Entry entry{static_cast<uint32_t>(index), count};
        if (next_bounds != bounds.end() && next_bounds->size() == 2) {
            if (const Value low = next_bounds->at(0).integer(); fine_index(low) == index)
                entry =
                    fine_entry(low, (next_bounds++)->at(1).integer(low, fine_high(entry)), count);
        }
        histogram.fine.add(entry);
        total += count;
        least = index + 1;
    }
    if (next_bounds != bounds.end())
        next_bounds->refuse("does not follow \"fine\"");
    if (total != histogram.count)
        fine.refuse(fmt::format("adds up to {}, and \"count\" is {}", total, histogram.count));
}

Histogram read_histogram(const JsonNode& node, const Subject& subject) {
    Histogram histogram;
    if (!subject.has_values()) {
        histogram.add(0, subject.scale.row_of(0), node["count"].count());
        if (const std::optional<JsonNode> inclusive = node.find("inclusive"))
            histogram.inclusive = inclusive->count();
        return histogram;
    }
    histogram.count = node["count"].count();
    histogram.sum = node["sum"].integer_or_null();
    histogram.min = node["min"].integer_or_null();
    histogram.max = node["max"].integer_or_null();
    if (histogram.min && histogram.max && *histogram.min > *histogram.max)
        node["min"].refuse("is above \"max\"");
    if (const std::optional<JsonNode> self = node.find("self"))
        histogram.self = self->integer_or_null();
    if (const std::optional<JsonNode> outermost = node.find("outermost"))
        histogram.outermost = outermost->integer_or_null();
    read_rows(node["buckets"], subject.scale, histogram);
    if (const JsonNode fine = node["fine"]; !fine.is_null())
        read_fine(fine, node.optional_list("fine_bounds"), histogram);
    return histogram;
}

std::vector<Series> read_series(const JsonNode& histograms, const Subject& subject) {
    if (subject.keys.empty() && histograms.size() != 1)
        histograms.refuse("must have one entry where there are no keys");
    std::vector<Series> all;
    all.reserve(histograms.size());
    Value events = 0;
    for (size_t i = 0; i < histograms.size(); ++i) {
        const JsonNode node = histograms.at(i);
        all.push_back({read_key(node, subject), read_histogram(node, subject)});
        events += all.back().histogram.count;
    }
    if (events > highest_value)
        histograms.refuse("holds more than 2^64 events");
    return all;
}

Nanoseconds read_instant(const JsonNode& node) {
    const std::string digits = node.text();
    int64_t time = INT64_MAX;
    std::from_chars(digits.data(), digits.data() + digits.size(), time);
    if (!is_plain_integer(digits) || time < earliest_start || time > latest_end)
        node.refuse("is not a time in nanoseconds");
    return Nanoseconds(time);
}

Stretch read_stretch(const JsonNode& node) {
    const Nanoseconds start = read_instant(node["start_ns"]);
    const double length = node["seconds"].real() * 1e9;
    if (!(length >= 0 && length < static_cast<double>(latest_end - start.count())))
        node["seconds"].refuse("is out of range");
    return {start, Nanoseconds(std::llround(length))};
}

Pending read_pending(const JsonNode& node) {
    const JsonNode oldest = node["oldest"];
    const Value age = oldest.is_null() ? 0 : oldest.integer(0, INT64_MAX);
    return {node["count"].count(), Nanoseconds(static_cast<int64_t>(age))};
}

Worst read_worst(const JsonNode& root, const Subject& subject) {
    Worst saved;
    for (const JsonNode& node : root.optional_list("worst")) {
        const auto number = [&](std::string_view name) -> std::optional<uint32_t> {
            if (node[name].is_null())
                return std::nullopt;
            return static_cast<uint32_t>(node[name].integer(0, UINT32_MAX));
        };
        WorstEvent event{.value = node["value"].integer(),
                         .time = read_instant(node["time_ns"]),
                         .host = node.find("host").value_or(root["host"]).text(),
                         .pid = number("pid"),
                         .tid = number("tid"),
                         .cpu = number("cpu"),
                         .key = read_key(node, subject)};
        if (!node["comm"].is_null())
            event.comm = node["comm"].text();
        node["show"].each_member([&](std::string_view name, const JsonNode& value) {
            event.shown[printable(name)] = read_key_value(value);
        });
        saved.events.push_back(std::move(event));
    }
    saved.depth = root.optional_count("worst_depth").value_or(saved.events.size());
    Worst sorted = Worst::of_nothing();
    sorted.merge(saved);
    return sorted;
}

Tally read_tally(const JsonNode& root, const Subject& subject) {
    const Stretch stretch = read_stretch(root);
    const JsonNode lost = root["lost"];
    const JsonNode missed = lost["missed"];
    const std::optional<JsonNode> pending = root.find("pending");
    return {.start = stretch.start,
            .length = stretch.length,
            .lost = {missed.is_null() ? std::nullopt : std::optional(missed.count()),
                     lost["unmatched"].count(), lost["dropped"].count(),
                     lost.optional_count("unreadable")},
            .pending = pending ? std::optional(read_pending(*pending)) : std::nullopt,
            .series = read_series(root["histograms"], subject),
            .under_way = root.optional_count("under_way").value_or(0),
            .worst = read_worst(root, subject)};
}

void read_parts(const JsonNode& root, Report& report) {
    for (const JsonNode& part : root.optional_list("merged")) {
        const Value first = part["first"].integer(0, highest_sequence);
        const Value last = part["last"].integer(first, highest_sequence);
        report.merged.push_back(
            {part["run_id"].text(), static_cast<uint64_t>(first), static_cast<uint64_t>(last)});
    }
    for (const JsonNode& stretch : root.optional_list("stretches")) {
        report.stretches.push_back(read_stretch(stretch));
        if (report.stretches.back().start < report.tally.start)
            stretch.refuse("begins before the report");
    }
    for (const JsonNode& said : root.optional_list("pending_by_host"))
        report.pending_by_host[said["host"].text()] = {read_instant(said["time_ns"]),
                                                       read_pending(said)};
}

void read_origin(const JsonNode& root, Report& report) {
    report.host = root["host"].text();
    report.backend = root["backend"].text();
    report.attach = root["attach"].text();
    report.run_id = root["run_id"].text();
    report.sequence = static_cast<uint64_t>(root["sequence"].integer(0, highest_sequence));
    report.cumulative = root["cumulative"].flag();
    read_parts(root, report);
    if (report.merged.empty() && report.run_id.empty())
        root["run_id"].refuse("is empty");
    if (!report.merged.empty() && report.cumulative)
        root["cumulative"].refuse("is true in a merged report");
}

} // namespace

Report parse_report(std::string& json) {
    // The iterative parser does not let deep nesting overflow the stack.
    rapidjson::Document document;
    if (document.ParseInsitu<rapidjson::kParseIterativeFlag>(json.data()).HasParseError())
        fail(fmt::format("bad JSON at byte {} of the report: {}", document.GetErrorOffset() + 1,
                         split(rapidjson::GetParseError_En(document.GetParseError()), ".").at(0)),
             "mend or remove the report");
    const JsonNode root(document, "the report");
    if (const Value version = root["version"].integer(1); version > report_version)
        fail(fmt::format("the report is of version {}, and this khist reads version {}", version,
                         report_version),
             "read it with a newer khist");
    if (!root.find("histograms"))
        fail("this is JSON from khist explain or --diff, or from another program, and no report",
             "give khist report what a run with --format json wrote");
    Report report{.subject = read_subject(root)};
    report.tally = read_tally(root, report.subject);
    read_origin(root, report);
    return report;
}

} // namespace khist
