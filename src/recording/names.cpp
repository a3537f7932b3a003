#include "recording/names.hpp"

#include <array>

#include "recording/recording.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

struct GroupRule {
    std::string_view group;
    std::string_view events; ///< Globs. The first rule that matches holds.
};

constexpr std::array<GroupRule, 18> group_rules{{
    {"raw_syscalls", "sys_enter sys_exit"},
    {"syscalls", "sys_enter_* sys_exit_*"},
    {"ftrace", "print bprint bputs function kernel_stack user_stack"},
    {"irq_vectors", "local_timer_* reschedule_* call_function_* irq_work_*"},
    {"preemptirq", "irq_disable irq_enable preempt_*"},
    {"irq", "softirq_* tasklet_*"},
    {"timer", "hrtimer_* itimer_* tick_stop"},
    {"net", "netif_* napi_gro_*"},
    {"skb", "kfree_skb consume_skb"},
    {"sock", "inet_sock_*"},
    {"filemap", "mm_filemap_*"},
    {"vmscan", "mm_vmscan_* mm_shrink_*"},
    {"compaction", "mm_compaction_*"},
    {"kmem", "kmalloc kmalloc_node kfree mm_page_* rss_stat"},
    {"lock", "contention_*"},
    {"power", "cpu_idle cpu_frequency* suspend_resume clock_* pstate_sample"},
    {"exceptions", "page_fault_*"},
    {"printk", "console"},
}};

struct DisplayRule {
    std::string_view events, field;
    Field::Display display;
    std::string_view symbols; ///< Of the values from 0 up, or of the bits.
};

constexpr std::string_view softirq_names =
    "HI TIMER NET_TX NET_RX BLOCK IRQ_POLL TASKLET SCHED HRTIMER RCU";

constexpr std::array<DisplayRule, 5> display_rules{{
    {"block_*", "dev", Field::Display::disk, ""},
    {"block_*", "old_dev", Field::Display::disk, ""},
    {"softirq_*", "vec", Field::Display::symbols, softirq_names},
    {"irq_handler_exit", "ret", Field::Display::symbols, "unhandled handled"},
    {"contention_begin", "flags", Field::Display::flags, "SPIN READ WRITE RT PERCPU MUTEX"},
}};

/// Each stands for a bit, from the lowest up.
constexpr std::string_view state_letters = "SDTtXZPI+";
constexpr uint64_t state_dead = 0x10, state_idle = 0x80, state_preempted = 0x100;

} // namespace

std::string usual_group(std::string_view event_name) {
    for (const GroupRule& rule : group_rules)
        if (is_one_of(std::string(event_name), rule.events))
            return std::string(rule.group);
    return std::string(event_name.substr(0, event_name.find('_')));
}

void apply_usual_display(std::string_view event_name, Field& field) {
    for (const DisplayRule& rule : display_rules) {
        if (field.name != rule.field ||
            !glob_matches(std::string(rule.events), std::string(event_name)))
            continue;
        field.display = rule.display;
        field.symbols.clear();
        for (const std::string& name : split(rule.symbols, " ")) {
            const uint64_t index = field.symbols.size();
            field.symbols.push_back(
                {rule.display == Field::Display::flags ? uint64_t{1} << index : index, name});
        }
    }
}

std::optional<std::string> sample_event_name(std::string_view perf_name) {
    constexpr size_t nowhere = std::string_view::npos;
    const size_t colon = perf_name.find(':');
    const size_t slash = perf_name.find('/');
    if (colon < slash && perf_name.find_first_not_of("ukhpPGHSDIWeb", colon + 1) != nowhere)
        return std::nullopt;
    // Between slashes is a unit's event, as in cpu/cycles/, or settings, as in cycles/period=9/.
    const std::string_view inner = slash == nowhere ? "" : perf_name.substr(slash + 1);
    const std::string_view term = inner.substr(0, inner.find_first_of(",/"));
    const std::string_view outer = perf_name.substr(0, std::min(colon, slash));
    std::string_view name = term.empty() || term.find('=') != nowhere ? outer : term;
    if (term.starts_with("event=") || term.starts_with("config="))
        name = perf_name.substr(0, perf_name.rfind('/') + 1);
    return std::string(sample_prefix) + printable(name.substr(0, name.find(':')));
}

std::string softirq_name(uint64_t vector) {
    static const std::vector<std::string> names = split(softirq_names, " ");
    return vector < names.size() ? names[vector] : std::to_string(vector);
}

std::optional<uint64_t> task_state_of(std::string_view letters) {
    uint64_t state = 0;
    for (const char letter : letters) {
        if (const size_t bit = state_letters.find(letter); bit != std::string_view::npos)
            state |= uint64_t{1} << bit;
        else if (letter == 'x')
            state |= state_dead;
        else if (letter == 'W') // trace-cmd's plugin has this letter for the bit that is now I.
            state |= state_idle;
        else if (std::string_view("RKN|").find(letter) == std::string_view::npos)
            return std::nullopt;
    }
    return letters.empty() ? std::nullopt : std::optional(state);
}

std::vector<Symbol> task_state_symbols() {
    std::vector<Symbol> symbols{{0, "R"}, {state_preempted, "R+"}};
    for (size_t bit = 0; bit + 1 < state_letters.size(); ++bit)
        symbols.push_back({uint64_t{1} << bit, std::string(1, state_letters[bit])});
    return symbols;
}

uint64_t modern_task_state(uint64_t state, const Field& field) {
    // Without a format, 64 is taken for the TASK_DEAD of old kernels and not the rarer "parked".
    if (field.symbols.empty())
        return state == 64 ? state_dead : state;
    uint64_t modern = 0;
    for (const Symbol& symbol : field.symbols)
        if ((state & symbol.value) != 0)
            modern |= task_state_of(symbol.name).value_or(state_idle);
    return modern == 0 && state != 0 ? state_preempted : modern;
}

} // namespace khist
