#include "event/samplers.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

struct NamedCounter {
    std::string_view names; ///< As perf has them, separated by spaces.
    uint32_t type;
    uint64_t config;
};

constexpr uint64_t load_misses(uint64_t cache) {
    return cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
}

constexpr std::array<NamedCounter, 18> named_counters{{
    {"page-faults faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cycles cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, load_misses(PERF_COUNT_HW_CACHE_L1D)},
    {"LLC-load-misses", PERF_TYPE_HW_CACHE, load_misses(PERF_COUNT_HW_CACHE_LL)},
    {"dTLB-load-misses", PERF_TYPE_HW_CACHE, load_misses(PERF_COUNT_HW_CACHE_DTLB)},
    {"iTLB-load-misses", PERF_TYPE_HW_CACHE, load_misses(PERF_COUNT_HW_CACHE_ITLB)},
}};

} // namespace

Event profile_event(const SourceName& source) {
    constexpr Value highest_rate = 10000;
    const bool is_number = !source.target.empty() && std::isdigit(source.target[0]) != 0;
    const Value rate = is_number ? parse_number("profile:HZ", source.target) : 0;
    if (rate < 1 || rate > highest_rate)
        reject(source.text + " is out of range",
               fmt::format("give 1 to {} samples a second, such as profile:99",
                           to_string(highest_rate)));
    return {.kind = Event::Kind::profile,
            .name = source.text,
            .sampling = {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, static_cast<uint64_t>(rate),
                         true}};
}

Event counter_event(const SourceName& source) {
    const size_t colon = source.target.find(':');
    const std::string name = source.target.substr(0, colon);
    const auto* counter =
        std::find_if(named_counters.begin(), named_counters.end(),
                     [&](const NamedCounter& known) { return is_one_of(name, known.names); });
    if (counter == named_counters.end())
        reject(fmt::format("no counter is named \"{}\"", name),
               suggest(name, counter_names(), "khist list counter: shows them"));
    // The kernel throttles a hardware counter that interrupts too often, and then loses samples.
    constexpr Value hardware_period = 1'000'000;
    Value period = counter->type == PERF_TYPE_SOFTWARE ? 1 : hardware_period;
    if (colon != std::string::npos && colon + 1 < source.target.size())
        period = parse_number("PERIOD", source.target.substr(colon + 1));
    if (period < 1 || period > INT64_MAX)
        reject(source.text + " is out of range",
               fmt::format("give a period such as counter:{}:1000", name));
    return {.kind = Event::Kind::profile,
            .name = source.text,
            .sampling = {counter->type, counter->config, static_cast<uint64_t>(period)}};
}

std::vector<std::string> counter_names() {
    std::vector<std::string> names(named_counters.size());
    std::transform(named_counters.begin(), named_counters.end(), names.begin(),
                   [](const NamedCounter& counter) { return split(counter.names, " ").front(); });
    return names;
}

} // namespace khist
