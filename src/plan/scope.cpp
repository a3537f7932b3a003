#include "plan/scope.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "plan/operand.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

Condition origin_is(Operand::Origin origin, Value value) {
    return in_range(task_operand(origin), value, value);
}

Condition one_of(const std::vector<uint32_t>& numbers, Operand::Origin number,
                 Operand::Origin is_new) {
    std::vector<Condition> matches;
    matches.reserve(numbers.size());
    for (const uint32_t wanted : numbers)
        matches.push_back(origin_is(number, wanted));
    return all_of({any_of(std::move(matches)), origin_is(is_new, 0)});
}

} // namespace

Condition task_scope(const Scope& scope, const Probe& probe) {
    std::vector<Condition> tests;
    if (!scope.children && (!scope.pids.empty() || !scope.tids.empty()))
        tests.push_back(
            any_of({one_of(scope.pids, Operand::Origin::pid, Operand::Origin::process_is_new),
                    one_of(scope.tids, Operand::Origin::tid, Operand::Origin::thread_is_new)}));
    if (scope.command || scope.children)
        tests.push_back(origin_is(Operand::Origin::in_command, 1));
    if (scope.comm)
        tests.push_back(equal_to(task_operand(Operand::Origin::comm), *scope.comm));
    if (scope.cgroup)
        tests.push_back(origin_is(Operand::Origin::in_cgroup, 1));
    if (scope.by_task() && probe.may_interrupt && !probe.about)
        tests.push_back(origin_is(Operand::Origin::in_interrupt, 0));
    return all_of(std::move(tests));
}

Condition cpu_scope(const Scope& scope) {
    if (scope.cpus.empty())
        return {};
    std::vector<Condition> ranges;
    ranges.reserve(scope.cpus.size());
    for (const CpuRange& range : scope.cpus)
        ranges.push_back(in_range(task_operand(Operand::Origin::cpu), range.first, range.last));
    return any_of(std::move(ranges));
}

std::map<std::string, std::string> describe_scope(const Scope& scope) {
    std::map<std::string, std::string> details;
    if (!scope.pids.empty())
        details["pid"] = fmt::format("{}", fmt::join(scope.pids, ","));
    if (!scope.tids.empty())
        details["tid"] = fmt::format("{}", fmt::join(scope.tids, ","));
    if (scope.children)
        details["children"] = "yes";
    if (scope.comm)
        details["comm"] = *scope.comm;
    if (scope.cgroup)
        details["cgroup"] = *scope.cgroup;
    std::vector<std::string> cpus;
    cpus.reserve(scope.cpus.size());
    for (const CpuRange& range : scope.cpus)
        cpus.push_back(range.first == range.last ? std::to_string(range.first)
                                                 : fmt::format("{}-{}", range.first, range.last));
    if (!cpus.empty())
        details["cpu"] = join(cpus, ",");
    return details;
}

} // namespace khist
