// compare_hooks GROUP COMMAND
// Counts the group's events in the raw hook's table by all the fields that the table has for them,
// on that hook and on the classic one, while COMMAND runs in a shell. For each event it prints:
//
//     ROW NAME CLASSIC_EVENTS THOSE_THAT_RAW_LACKS THOSE_THAT_RAW_MISSED FIELD,FIELD...
//
// The raw hook begins first and ends last, so it must have every event that the classic one has.
#include <cstdlib>
#include <map>

#include <fmt/format.h>

#include "catalog/live_catalog.hpp"
#include "collect/bpf/collector.hpp"
#include "collect/bpf/maps.hpp"
#include "collect/bpf/placement.hpp"
#include "collect/bpf/raw_table.hpp"
#include "sys/text.hpp"

using namespace khist;

namespace {

struct Comparison {
    size_t row;
    std::string event;
    std::vector<std::string> fields;
    std::unique_ptr<Collector> raw, classic;
};

/// Those that khist would read from the arguments, on this kernel.
std::vector<std::string> raw_fields(const Event& event, RunningKernel& kernel) {
    const Probe probe{.event = event};
    const Scope scope;
    const Placement placement = place_on_tracepoint(event.name, Hook::raw, kernel);
    std::vector<std::string> names;
    for (const Field& field : event.fields)
        if (Locator(probe, placement, scope, kernel).from_arguments(field))
            names.push_back(field.name + (field.kind == Field::Kind::integer ? ":u64" : ""));
    return names;
}

std::unique_ptr<Collector> open_on(Attach hook, const Comparison& wanted, Catalog& catalog) {
    // All tasks allocate memory, and the counting itself would fill the tables.
    const bool is_busy = wanted.event.starts_with("kmem:");
    return open_bpf_collector(make_plan({.source = wanted.event,
                                         .value = "common_cpu",
                                         .filter = is_busy ? "task.comm == khist-compared" : "",
                                         .by = wanted.fields,
                                         .attach = hook},
                                        catalog),
                              0);
}

void print_result(const Comparison& done, const Tally& raw, const Tally& classic) {
    std::map<Key, uint64_t> counts;
    for (const Series& series : raw.series)
        counts[series.key] = series.histogram.count;
    uint64_t lacking = 0;
    for (const Series& series : classic.series) {
        const uint64_t has = std::min(counts[series.key], series.histogram.count);
        if (has < series.histogram.count && lacking == 0)
            fmt::print(stderr, "{}: only classic has {}\n", done.event, join(series.key, " "));
        lacking += series.histogram.count - has;
    }
    fmt::print("{} {} {} {} {} {}\n", done.row, done.event, combined(classic).count, lacking,
               raw.lost.missed.value_or(0) + events_under(raw, overflow_key),
               join(done.fields, ","));
}

int compare_group(std::string_view group, const char* command) {
    const auto catalog = open_live_catalog();
    const Plan plain{.probes = {{}}};
    const SharedMaps maps(plain, size_live_tables(plain));
    RunningKernel kernel(maps);
    std::vector<Comparison> all;
    for (size_t row = 0; row < raw_events().size(); ++row) {
        for (const std::string_view name : raw_events()[row].names) {
            const auto event = raw_events()[row].group == group
                                   ? catalog->find_event(fmt::format("{}:{}", group, name))
                                   : std::nullopt;
            const auto fields = event ? raw_fields(*event, kernel) : std::vector<std::string>{};
            if (event && fields.empty())
                fmt::print("{} {} 0 0 0 -\n", row, event->name);
            for (size_t first = 0; event && first < fields.size(); first += KHIST_MAX_KEY_PARTS) {
                const auto some = std::span(fields).subspan(
                    first, std::min<size_t>(fields.size() - first, KHIST_MAX_KEY_PARTS));
                Comparison& one =
                    all.emplace_back(Comparison{row, event->name, {some.begin(), some.end()}});
                one.raw = open_on(Attach::raw, one, *catalog);
                one.classic = open_on(Attach::classic, one, *catalog);
            }
        }
    }
    for (const auto hook : {&Comparison::raw, &Comparison::classic})
        for (const Comparison& one : all)
            (one.*hook)->start();
    const int status = std::system(command); // NOLINT(cert-env33-c)
    for (const Comparison& one : all) {
        const Tally classic = one.classic->take(true);
        print_result(one, one.raw->take(true), classic);
    }
    return status == 0 ? 0 : 1;
}

} // namespace

int main(int argc, char** argv) {
    try {
        return argc == 3 ? compare_group(argv[1], argv[2]) : 2;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}
