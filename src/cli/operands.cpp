#include "cli/operands.hpp"

#include <fmt/format.h>

#include "sys/cgroups.hpp"
#include "sys/error.hpp"

namespace khist {

std::optional<Nanoseconds> read_operands(Settings& settings) {
    std::vector<std::string>& operands = settings.operands;
    Request& request = settings.request;
    const auto length = operands.size() > 1 ? parse_seconds(operands.back()) : std::nullopt;
    if (length)
        operands.pop_back();
    if (operands.empty())
        reject(request.durations ? "latency needs WHAT, or START and END" : "SOURCE is missing",
               request.durations ? "try: khist latency runq 5, or khist latency --help"
                                 : "try: khist syscalls:sys_enter_read count 5, or khist --help");
    if (operands.size() > 1 && !length && operands.back().find_first_of("-.0123456789") == 0 &&
        operands.back().find_first_of("+*/%&|^<>(-", 1) == std::string::npos)
        reject(fmt::format("\"{}\" is not a number of seconds", operands.back()), "give 0 or more");
    if (operands.size() > 2)
        reject(fmt::format("\"{}\" is one argument too many", operands[2]),
               "see that each option has its own, and put -- before a command");
    request.source = operands[0];
    if (operands.size() == 2)
        (request.durations ? request.end : request.value) = operands[1];
    return length == Nanoseconds{0} ? std::nullopt : length;
}

void settle_scope(Settings& settings) {
    Scope& scope = settings.request.scope;
    scope.command = !settings.request.command.empty() && !settings.system_wide &&
                    scope.pids.empty() && scope.tids.empty();
    if (scope.cgroup && !settings.input)
        scope.cgroup = find_cgroup(*scope.cgroup);
}

} // namespace khist
