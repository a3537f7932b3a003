#include "collect/perf/row_filters.hpp"

#include <fmt/format.h>

#include "collect/perf/refusal.hpp"

namespace khist {
namespace {

constexpr size_t longest_kernel_filter = 4095;
constexpr uint64_t interrupt_flags = 0x08 | 0x10 | 0x40; // In common_flags: hardirq, softirq, NMI.
constexpr IntType kernel_int{4, true};

// An event's own field would hide "cpu" or "comm"; the kernel has these spellings as well.
constexpr const char* cpu_name = "CPU";
constexpr const char* comm_name = "COMM";

/// The kernel's filters take every argument of a syscall for unsigned, but not its number.
bool is_syscall_argument(const Field& field, const Event& event) {
    return event.name.starts_with("syscalls:sys_enter_") && field.name != "__syscall_nr";
}

[[noreturn]] void refuse_operand(const Operand& operand) {
    if (operand.origin == Operand::Origin::computed || operand.origin == Operand::Origin::memory)
        refuse_on_perf("do arithmetic or follow a pointer");
    if (operand.element)
        refuse_on_perf("read " + operand.field.name + ", an element of an array");
    refuse_on_perf("read " + operand.field.name + ", which the kernel's filters do not know");
}

StoredInteger stored_integer(const Operand& operand, const Event& event,
                             const FilterSetting& setting) {
    const Field& field = operand.field;
    if (operand.origin == Operand::Origin::cpu)
        return {cpu_name, kernel_int};
    if (operand.origin == Operand::Origin::tid && operand.of_current) {
        if (!setting.global_pids)
            refuse_on_perf("read common_pid inside a pid namespace", "use --tid or --pid");
        return {"common_pid", kernel_int};
    }
    if (operand.origin != Operand::Origin::field || operand.element)
        refuse_operand(operand);
    if (event.kind == Event::Kind::syscall_exit && field.name == "ret")
        return {field.name, {sizeof(long), true}};
    if (field.storage != Field::Storage::record)
        refuse_operand(operand);
    return {field.name, {field.size, field.type.is_signed && !is_syscall_argument(field, event)}};
}

std::string text_name(const Operand& operand) {
    if (operand.origin == Operand::Origin::comm && operand.of_current)
        return comm_name;
    if (operand.origin != Operand::Origin::field)
        refuse_operand(operand);
    return operand.field.name;
}

/// The kernel's test of the CPU has no &, so this lists the CPUs that pass.
Clause cpu_bits_clause(uint64_t mask, uint32_t cpus) {
    Clause clause(false);
    for (uint32_t cpu = 0; cpu < cpus; ++cpu)
        if ((cpu & mask) != 0)
            clause = clause | range_clause({cpu_name, kernel_int}, kernel_int, cpu, cpu);
    return clause;
}

Clause text_equals_clause(const Operand& operand, const std::string& text) {
    const std::string name = text_name(operand);
    // Some kernels compare no more bytes than the field has.
    const bool too_long = operand.origin == Operand::Origin::field &&
                          operand.field.storage == Field::Storage::record &&
                          operand.field.size != 0 && text.size() > operand.field.size;
    return too_long ? Clause(false) : equals_clause(name, text);
}

Clause scope_clause(const Plan& plan, const FilterSetting& setting) {
    Clause clause(true);
    if (plan.scope.comm)
        clause = equals_clause(comm_name, *plan.scope.comm);
    if (plan.scope.by_task() && plan.probes.front().may_interrupt)
        clause = clause & !bits_clause({"common_flags", {1, false}}, {1, false}, interrupt_flags);
    if (setting.test_cpu && !plan.scope.cpus.empty()) {
        Clause on_cpu(false);
        for (const CpuRange range : plan.scope.cpus)
            on_cpu =
                on_cpu | range_clause({cpu_name, kernel_int}, kernel_int, range.first, range.last);
        clause = clause & on_cpu;
    }
    for (const uint32_t thread : setting.own_threads)
        clause = clause & Clause::test(fmt::format("common_pid!={}", thread));
    return clause;
}

} // namespace

Clause condition_clause(const Condition& condition, const Event& event,
                        const FilterSetting& setting) {
    const Operand& operand = condition.operand;
    switch (condition.kind) {
    case Condition::Kind::all:
    case Condition::Kind::any: {
        const bool all = condition.kind == Condition::Kind::all;
        Clause clause(all);
        for (const Condition& child : condition.children) {
            const Clause next = condition_clause(child, event, setting);
            clause = all ? clause & next : clause | next;
        }
        return clause;
    }
    case Condition::Kind::negation:
        return !condition_clause(condition.children.front(), event, setting);
    case Condition::Kind::range:
        return range_clause(stored_integer(operand, event, setting), operand.type, condition.low,
                            condition.high);
    case Condition::Kind::bits:
        if (operand.origin == Operand::Origin::cpu)
            return cpu_bits_clause(condition.mask, setting.cpus);
        return bits_clause(stored_integer(operand, event, setting), operand.type, condition.mask);
    case Condition::Kind::equals:
        return text_equals_clause(operand, condition.text);
    case Condition::Kind::glob:
        break;
    }
    return glob_clause(text_name(operand), condition.text);
}

std::vector<RowFilter> row_filters(const Plan& plan, const FilterSetting& setting) {
    const Probe& probe = plan.probes.front();
    const Operand& value = probe.value.value();
    const bool is_fixed =
        value.origin == Operand::Origin::constant; // As it is where there is no VALUE.
    const Clause common =
        condition_clause(probe.filter, probe.event, setting) & scope_clause(plan, setting);
    const Scale& scale = plan.subject.scale;
    std::vector<RowFilter> filters;
    for (uint32_t row = 0; row < scale.rows(); ++row) {
        // The range comes first, since it turns the event away from all rows but one.
        const Clause clause =
            (is_fixed ? Clause(scale.row_of(value.constant()) == row)
                      : range_clause(stored_integer(value, probe.event, setting), value.type,
                                     scale.low(row).value_or(value.type.min()),
                                     scale.high(row).value_or(value.type.max()))) &
            common;
        if (clause.text().size() > longest_kernel_filter)
            refuse_on_perf(fmt::format("write this filter in the {} bytes that the kernel takes",
                                       longest_kernel_filter),
                           "shorten it, or use the BPF backend");
        if (!clause.never())
            filters.push_back({row, clause.text()});
    }
    return filters;
}

} // namespace khist
