#include "cli/options.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include "bpf/plan.h"
#include "plan/condition.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using Text = const std::string&;

constexpr size_t most_keys = 1'000'000;
constexpr size_t most_listed_tasks = 128;
constexpr size_t highest_id = (1 << 22) - 1; // Of a task, and more than enough for a CPU.

size_t parse_count(std::string_view option, std::string_view text, size_t lowest, size_t highest) {
    const Value number = parse_number(option, text);
    if (number < lowest || number > highest)
        reject(fmt::format("{} {} is out of range", option, text),
               fmt::format("give {} to {}", lowest, highest));
    return static_cast<size_t>(number);
}

template <typename Choice>
Choice parse_choice(std::string_view option, Text text, std::string_view names) {
    const auto choices = split(names, " ");
    const auto found = std::find(choices.begin(), choices.end(), text);
    if (found == choices.end())
        reject(fmt::format("{} cannot be \"{}\"", option, text),
               "use one of " + join(choices, ", "));
    return static_cast<Choice>(found - choices.begin());
}

std::vector<std::string> parse_list(std::string_view option, Text text) {
    auto items = split(text, ", \t\r\n");
    if (items.empty())
        reject(fmt::format("{} is empty", option), "give it a value, or leave it out");
    return items;
}

void add_names(std::string_view option, Text text, std::vector<std::string>& names) {
    static_cast<void>(parse_list(option, text));
    // Spaces part plain names as commas do. In an expression they do not.
    for (const std::string& item : split_list(text)) {
        const bool is_plain =
            item.find_first_of("()+-*/%&|^~<>!?") == std::string::npos || option == "--record";
        for (const std::string& name :
             is_plain ? split(item, " \t\r\n") : std::vector{std::string(trim(item))})
            names.push_back(name);
    }
}

void add_tasks(std::string_view option, Text text, std::vector<uint32_t>& ids) {
    for (Text item : parse_list(option, text)) {
        if (std::isalpha(static_cast<unsigned char>(item.front())) != 0)
            reject(fmt::format("{} takes numbers, and \"{}\" is a name", option, item),
                   "use --comm " + item);
        ids.push_back(static_cast<uint32_t>(parse_count(option, item, 1, highest_id)));
    }
    std::sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    if (ids.size() > most_listed_tasks)
        reject(fmt::format("{} lists more than {} tasks", option, most_listed_tasks),
               "use --comm or --cgroup");
}

void add_cpus(Settings& settings, Text text) {
    for (Text item : parse_list("--cpu", text)) {
        const size_t dash = item.find('-', 1);
        const size_t first = parse_count("--cpu", item.substr(0, dash), 0, highest_id);
        const size_t last = parse_count("--cpu", item.substr(dash + 1), 0, highest_id);
        if (last < first)
            reject(fmt::format("--cpu {} runs backwards", item),
                   fmt::format("write {}-{}", last, first));
        settings.request.scope.cpus.push_back(
            {static_cast<uint32_t>(first), static_cast<uint32_t>(last)});
    }
}

/// For the options where a second value would silently undo the first one's narrowing.
template <typename Target>
void set_once(std::string_view option, Target& target, Text text,
              const char* remedy = "join the conditions in one --filter") {
    if (target != Target{})
        reject(fmt::format("{} is given twice", option), remedy);
    target = text;
}

void set_interval(Settings& settings, Text text) {
    settings.interval = parse_seconds(text);
    if (!settings.interval || *settings.interval < std::chrono::milliseconds(1))
        reject(fmt::format("--interval cannot be \"{}\"", text), "give seconds, 0.001 or more");
}

void set_unit(Settings& settings, Text text) {
    settings.request.unit = parse_unit(text);
    if (settings.request.durations && settings.request.unit != Unit::ns)
        reject("durations are measured in nanoseconds, and shown in a unit that suits them",
               "drop --unit");
}

void set_comm(Settings& settings, Text text) {
    if (text.empty())
        reject("--comm is empty", "give a process's name");
    set_once("--comm", settings.request.scope.comm, text.substr(0, comm_length));
}

// clang-format off
constexpr std::array<Option, 43> all_options{{
    {'P', "power", "N", for_runs | for_top, "Rows at the powers of N (4; for latency, 2)",
     [](Settings& s, Text v) { s.request.scale.power = v; }},
    {'m', "max", "N", for_runs | for_top, "The highest edge of those rows (1048576; for latency, none)",
     [](Settings& s, Text v) { s.request.scale.max = v; }},
    {'b', "buckets", "EDGES", for_runs | for_top, "Rows with these edges, such as \"10 50 100\"",
     [](Settings& s, Text v) { s.request.scale.buckets = v; }},
    {0, "linear", "MIN:MAX:STEP", for_runs | for_top, "Rows of equal width",
     [](Settings& s, Text v) { s.request.scale.linear = v; }},
    {0, "unit", "UNIT", for_sources | for_top, "What VALUE is in: bytes, sectors, ns, us or ms", set_unit},
    {'f', "filter", "EXPR", for_runs | for_top, "Count only events that match, such as 'len > 1000'",
     [](Settings& s, Text v) { set_once("--filter", s.request.filter, v); }},
    {0, "end-filter", "EXPR", for_latency | for_top, "The same for the end of a duration",
     [](Settings& s, Text v) { set_once("--end-filter", s.request.end_filter, v); }},
    {0, "match", "KEY[=END_KEY],...", for_latency | for_top, "Pair START and END on these, not on the thread",
     [](Settings& s, Text v) { add_names("--match", v, s.request.match); }},
    {0, "keep", "WHICH", for_latency | for_top, "Which of several starts count: first, last or nested",
     [](Settings& s, Text v) { s.request.keep = parse_choice<Keep>("--keep", v, keep_names); }},
    {0, "by", "KEY,...", for_output | for_top, "A histogram for each value of a field or an expression, or of comm, pid, ppid, tid, cpu, uid, cgroup, service, container, file, event, func, caller, disk, op, kstack, ustack; in report, of host or a saved key",
     [](Settings& s, Text v) { add_names("--by", v, s.request.by); }},
    {0, "top", "N", for_output, "Show this many keys and sum the rest (20 in text and table)",
     [](Settings& s, Text v) { s.output.top = parse_count("--top", v, 1, most_keys); }},
    {0, "sort", "FIGURE", for_output | for_top, "Rank keys by count, sum, total, self, max or p99",
     [](Settings& s, Text v) { s.output.sort = parse_sort(v); }},
    {0, "max-keys", "N", for_output | for_top, "Room for keys; the rest count as [overflow] (10000)",
     [](Settings& s, Text v) { s.output.max_keys = s.request.max_keys = parse_count("--max-keys", v, 1, most_keys); }},
    {0, "worst", "N", for_sources | for_report | for_top, "List the N events with the largest values, up to 1000",
     [](Settings& s, Text v) { s.request.worst = parse_count("--worst", v, 1, KHIST_MAX_WORST); }},
    {0, "show", "KEY,...", for_sources | for_top, "What to add to each of those: anything that --by takes",
     [](Settings& s, Text v) { add_names("--show", v, s.request.show); }},
    {0, "pending", "", for_latency | for_top, "Report the ages of what has started and not ended",
     [](Settings& s, Text) { s.request.pending = true; }},
    {'p', "pid", "PID,...", for_runs | for_list | for_top, "Only these processes, and files as the first one sees them",
     [](Settings& s, Text v) { add_tasks("--pid", v, s.request.scope.pids); }},
    {0, "children", "", for_runs | for_top, "With --pid: their descendants too, present and future",
     [](Settings& s, Text) { s.request.scope.children = true; }},
    {'t', "tid", "TID,...", for_runs | for_top, "Count only these threads",
     [](Settings& s, Text v) { add_tasks("--tid", v, s.request.scope.tids); }},
    {0, "comm", "NAME", for_runs | for_top, "Count only tasks of this name", set_comm},
    {0, "cgroup", "PATH", for_runs | for_top, "Count only this cgroup and those below it",
     [](Settings& s, Text v) { set_once("--cgroup", s.request.scope.cgroup, v, "name one that holds both"); }},
    {'C', "cpu", "LIST", for_runs | for_top, "Count only these CPUs, such as 0,2-3", add_cpus},
    {'a', "all", "", for_runs, "Count the whole system while COMMAND runs",
     [](Settings& s, Text) { s.system_wide = true; }},
    {'i', "interval", "SECONDS", for_output | for_top, "A report for each interval", set_interval},
    {0, "cumulative", "", for_sources, "Each of those covers the run so far",
     [](Settings& s, Text) { s.cumulative = true; }},
    {0, "format", "FORMAT", for_output | for_explain | for_overview, "{formats} (for explain: {explanations})",
     [](Settings& s, Text v) { s.output.format = &find_format(v); }},
    {0, "json", "", for_output | for_explain | for_overview, "The same as --format json",
     [](Settings& s, Text) { s.output.format = &find_format("json"); }},
    {'o', "output", "FILE", for_output | for_explain | for_overview, "Write reports there",
     [](Settings& s, Text v) { s.output.path = v; }},
    {0, "append", "", for_output, "Add to that file",
     [](Settings& s, Text) { s.output.append = true; }},
    {0, "fail-if", "TEST", for_output, "Exit with 3 if it holds, such as 'p99>20ms'; may be repeated",
     [](Settings& s, Text v) { s.fail_if.push_back(v); }},
    {0, "host", "NAME", for_output, "The name recorded in reports",
     [](Settings& s, Text v) { s.host = v; }},
    {0, "backend", "NAME", for_sources | for_top, "auto, bpf or perf",
     [](Settings& s, Text v) { s.request.backend = parse_choice<Backend>("--backend", v, "auto bpf perf"); }},
    {0, "attach", "HOOK", for_sources | for_top, "The BPF hook: auto, fentry, kprobe_multi, kprobe, raw, classic or raw_syscalls",
     [](Settings& s, Text v) { s.request.attach = parse_choice<Attach>("--attach", v, "auto fentry kprobe_multi kprobe raw classic raw_syscalls"); }},
    {0, "input", "PATH", for_sources | for_list, "Read a recording, or - for stdin, not the kernel",
     [](Settings& s, Text v) { s.input = v; }},
    {0, "break-at", "VALUE", for_sources, "Stop at the first value this large",
     [](Settings& s, Text v) { s.request.break_at = v; }},
    {0, "save", "FILE", for_sources, "Save the events before that value, and explain it",
     [](Settings& s, Text v) { s.save = v; }},
    {0, "record", "EVENTS", for_sources, "More tracepoints to save, as globs",
     [](Settings& s, Text v) { add_names("--record", v, s.record); }},
    {0, "diff", "", for_report, "Compare two files, BEFORE and AFTER",
     [](Settings& s, Text) { s.diff = true; }},
    {0, "check", "", for_serve, "Check CONFIG, and attach nothing",
     [](Settings& s, Text) { s.check = true; }},
    {'v', "verbose", "", for_runs | for_serve, "Name the backend and hook, and say why",
     [](Settings& s, Text) { s.verbose = true; }},
    {'q', "quiet", "", for_output | for_serve | for_overview, "Leave out the Tracing line",
     [](Settings& s, Text) { s.output.quiet = true; }},
    {'h', "help", "", for_all, "Show this help", nullptr},
    {0, "version", "", for_all, "Show the version", nullptr},
}};
// clang-format on

} // namespace

std::span<const Option> options() {
    return all_options;
}

const Option& find_option(std::string_view name, unsigned usage) {
    std::vector<std::string> usable;
    for (const Option& option : all_options) {
        const bool named = option.name == name || (name.size() == 1 && name[0] == option.letter);
        if (named && (option.usage & usage) == 0)
            reject(fmt::format("--{} means nothing here", option.name),
                   (option.usage & for_output) == for_latency ? "it goes with khist latency"
                                                              : "leave it out");
        if (named)
            return option;
        if ((option.usage & usage) != 0)
            usable.push_back(fmt::format("--{}", option.name));
    }
    const std::string typed = fmt::format("{}{}", name.size() == 1 ? "-" : "--", name);
    reject("there is no option " + typed, suggest(typed, usable, "khist --help lists them"));
}

void apply_histogram_option(Settings& settings, const std::string& name, const std::string& value) {
    const Option& option = find_option(name, settings.request.durations ? for_latency : for_values);
    if (option.apply == nullptr || option.name != name)
        reject(name + " does not describe a histogram", "leave it out");
    option.apply(settings, value);
}

} // namespace khist
