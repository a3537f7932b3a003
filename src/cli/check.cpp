// khist check. Each answer comes from really opening a small request, so it cannot disagree with
// what a run then does.

#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <functional>

#include <fmt/format.h>

#include "catalog/live_catalog.hpp"
#include "cli/commands.hpp"
#include "collect/choose/live.hpp"
#include "event/tracefs.hpp"
#include "flight/recorder.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

struct Check {
    std::string_view name;
    std::function<std::string()> attempt; ///< Returns what to say after "yes", or throws.
};

Method try_counting(const Request& request) {
    const Plan plan = make_plan(request, *open_live_catalog());
    const auto collector = choose_live_collector(plan).collector;
    collector->start();
    collector->take(true);
    return collector->method();
}

std::function<std::string()> counting(const Request& request) {
    return [request] {
        const Method method = try_counting(request);
        return request.backend == Backend::perf
                   ? std::string()
                   : std::string(trim(method.backend + " " + method.attach));
    };
}

/// Nobody typed --attach, so a "no" gives the hook's own reason and what a run does instead.
std::function<std::string()> on_hook(Attach attach, const std::string& name, Request request) {
    request.backend = Backend::bpf;
    return [=] {
        Request named = request;
        named.attach = attach;
        try {
            try_counting(named);
            return std::string();
        } catch (const Error& error) {
            const Method instead = try_counting(request);
            const std::string refusal = error.what();
            const std::string opening = "(" + name + ": ";
            const size_t at = refusal.find(opening);
            if (at == std::string::npos)
                throw;
            fail(refusal.substr(0, refusal.rfind(')')).substr(at + opening.size()),
                 fmt::format("khist falls back to the {} hook", instead.attach));
        }
    };
}

Request rare_event(Backend backend) {
    return {.source = "task:task_rename", .value = "pid", .backend = backend};
}

Request reads(Backend backend) {
    return {.source = "syscalls:sys_enter_read", .value = "count", .backend = backend};
}

Request with(Request request, Scope scope, std::vector<std::string> keys = {}) {
    request.scope = std::move(scope);
    request.by = std::move(keys);
    return request;
}

Request latency(const char* what) {
    return {.durations = true, .source = what};
}

std::string list_events() {
    const size_t events = open_live_catalog()->event_names().size();
    return fmt::format("{} events in {}", events, tracefs_path());
}

std::string probe_own_file() {
    try {
        return counting({.source = "uprobe:/proc/self/exe:main", .value = "arg0"})();
    } catch (const Error& error) {
        if (error.status() != Status::usage)
            throw;
    }
    // A stripped khist has no symbol to probe. Hardly anything calls this one.
    return counting({.source = "uprobe:libc:getlogin", .value = "arg0"})();
}

std::string try_flight_recorder() {
    Request request = rare_event(Backend::bpf);
    request.break_at = "1000";
    counting(request)();
    // Nothing is saved, so the file never comes to be.
    start_flight_recorder(make_plan(request, *open_live_catalog()),
                          fmt::format("/tmp/khist-check-{}.dat", getpid()), {});
    return {};
}

std::vector<Check> all_checks() {
    const Scope self{.pids = {static_cast<uint32_t>(getpid())}};
    return {
        {"tracefs", list_events},
        {"tracepoints", counting(rare_event(Backend::automatic))},
        {"syscalls", counting(reads(Backend::automatic))},
        {"perf backend", counting(rare_event(Backend::perf))},
        {"perf on own tasks", counting(with(reads(Backend::perf), self))},
        {"BPF classic hook", on_hook(Attach::classic, "classic", rare_event(Backend::bpf))},
        {"BPF raw hook",
         on_hook(Attach::raw, "raw", {.source = "net:net_dev_xmit", .value = "len"})},
        {"BPF fentry hook", on_hook(Attach::fentry, "fentry", reads(Backend::bpf))},
        {"BPF kprobe hook", on_hook(Attach::kprobe, "kprobe", reads(Backend::bpf))},
        {"BPF kprobe_multi", on_hook(Attach::kprobe_multi, "kprobe_multi", reads(Backend::bpf))},
        {"task keys (BTF)", counting(with(rare_event(Backend::bpf), {}, {"pid", "cgroup"}))},
        {"stacks", counting(with(rare_event(Backend::bpf), self, {"kstack", "ustack"}))},
        {"latency block", counting(latency("block"))},
        {"latency runq", counting(latency("runq"))},
        {"latency lock", counting(latency("lock"))},
        {"kernel functions", counting({.source = "kfunc:vfs_read", .value = "arg2"})},
        {"user functions", probe_own_file},
        {"profile", counting({.source = "profile:1"})},
        {"flight recorder", try_flight_recorder},
    };
}

} // namespace

int run_check(const Settings& settings) {
    if (!settings.operands.empty())
        reject("khist check takes no arguments", "for a configuration, use khist serve --check");
    utsname system{};
    uname(&system);
    fmt::print("Linux {} on {}, as user {}\n\n", printable(system.release), system.machine,
               geteuid());
    for (const Check& check : all_checks()) {
        std::string answer;
        try {
            answer = "yes  " + check.attempt();
        } catch (const Error& error) {
            answer = "no   " + join(split(error.what(), "\n"), " ");
        }
        fmt::print("{:<19}{}\n", check.name, printable(trim(answer)));
        if (std::fflush(stdout) == 0)
            continue;
        if (errno == EPIPE)
            throw PipeClosed();
        fail_system(errno, "cannot write the answers");
    }
    return 0;
}

} // namespace khist
