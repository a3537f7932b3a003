// khist leaks.
#include "cli/commands.hpp"
#include "sys/error.hpp"
#include "user/allocators.hpp"

namespace khist {

int run_leaks(const Settings& given) {
    Settings settings = given;
    Request& request = settings.request;
    const Scope& scope = request.scope;
    if (settings.operands.size() > 1 ||
        (settings.operands.size() == 1 && !parse_seconds(settings.operands.front())))
        reject("khist leaks takes only SECONDS",
               "write khist leaks -p PID 30, or khist leaks -- COMMAND");
    if (!scope.by_task() && request.command.empty() && !settings.system_wide)
        reject("khist leaks slows every allocation that it follows, so it needs to know whose",
               "write khist leaks -p PID 30, or khist leaks -- COMMAND");
    settings.operands.insert(settings.operands.begin(), {"leaks", "size"});
    std::vector<uint32_t> tasks = scope.pids;
    tasks.insert(tasks.end(), scope.tids.begin(), scope.tids.end());
    request.allocators =
        !tasks.empty() ? allocators_of_processes(tasks)
                       : allocators_of_command(request.command.empty() ? "" : request.command[0]);
    request.pending = true;
    request.unit = Unit::bytes;
    if (request.by.empty())
        request.by = {"ustack"};
    return run_histogram(settings);
}

} // namespace khist
