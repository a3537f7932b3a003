// khist SOURCE VALUE, and khist latency.
#include <unistd.h>

#include <fmt/format.h>

#include "catalog/live_catalog.hpp"
#include "cli/commands.hpp"
#include "cli/leftovers.hpp"
#include "cli/operands.hpp"
#include "cli/run_loop.hpp"
#include "cli/verdict.hpp"
#include "collect/choose/live.hpp"
#include "collect/replay/replay.hpp"
#include "flight/recorder.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

void check_combinations(const Settings& settings) {
    const Request& request = settings.request;
    const auto forbid = [](bool both, const char* cause, const char* remedy) {
        if (both)
            reject(cause, remedy);
    };
    const bool replays = settings.input.has_value();
    forbid(settings.cumulative && !settings.interval, "--cumulative goes with --interval",
           "add -i SECONDS");
    forbid(request.pending && (settings.cumulative || request.break_at),
           "--pending shows what is held at each report, and counts nothing as it ends",
           "drop --cumulative and --break-at");
    forbid(settings.save && !request.break_at, "--save goes with --break-at",
           "say which value to save at");
    forbid(!settings.record.empty() && !settings.save, "--record goes with --save",
           "add --save FILE");
    forbid(replays && !request.command.empty(), "a recording cannot run a command",
           "drop --input or the command");
    forbid(replays && request.scope.children, "--children needs the live kernel",
           "list the processes with --pid");
    forbid(replays && request.break_at, "--break-at watches the live kernel",
           "use khist explain on a recording");
    forbid(replays &&
               (request.backend != Backend::automatic || request.attach != Attach::automatic),
           "a recording needs no backend and no hook", "drop --backend and --attach");
}

void describe_method(const Method& method) {
    note(fmt::format("backend {}{}{}", method.backend, method.attach.empty() ? "" : ", hook ",
                     method.attach));
    for (const std::string& reason : method.passed_over)
        note("passed over " + reason);
}

/// Ends the run, and with a flight recorder saves and explains the outlier.
void conclude(RunLoop& loop, const Collector& collector, FlightRecorder* recorder,
              const Output& output) {
    const auto freeze = [&] {
        if (const auto outlier = collector.outlier(); outlier && recorder != nullptr)
            recorder->freeze(*outlier);
        return collector.outlier().has_value();
    };
    const bool frozen = freeze();
    std::exception_ptr unwritten; // That must not cost the recording.
    try {
        loop.write_last_report();
    } catch (...) {
        unwritten = std::current_exception();
    }
    // The outlier may have come just as the run ended.
    if (recorder != nullptr && (frozen || freeze()))
        write_fully(output.reserves_stdout() ? STDERR_FILENO : STDOUT_FILENO,
                    '\n' + recorder->save());
    else if (recorder != nullptr)
        note("no value reached --break-at, so nothing was saved");
    if (unwritten)
        std::rethrow_exception(unwritten);
}

/// A likely reason why a scope had no events, if there is one besides its tasks being idle.
std::string why_out_of_scope(const Plan& plan, bool is_live) {
    const Scope& scope = plan.scope;
    const Probe& probe = plan.probes.front();
    if (scope.comm && (is_glob(*scope.comm) || scope.comm->find(',') != std::string::npos))
        return R"(--comm takes one exact name, and -f takes more, as in 'comm ~ "d*" || comm == "cat"')";
    if (!scope.children && !scope.pids.empty() && is_live)
        for (const auto& [child, parent] : parents_of_processes())
            if (std::count(scope.pids.begin(), scope.pids.end(), parent) != 0 &&
                std::cmp_not_equal(child, getpid()))
                return "the process has children, and --children counts them too";
    if (scope.command && (scope.cgroup || scope.comm))
        return "only the command's own events count, unless you add -a";
    if (scope.by_task() && probe.may_interrupt && !plan.pairs() &&
        probe.event.kind != Event::Kind::profile)
        return fmt::format("what an interrupt or a kernel thread does for a task, such as disk "
                           "I/O, is not that task's{}",
                           scope.command ? ", and -a counts it too" : "");
    return {};
}

/// Settles what the options leave open.
void complete_request(Settings& settings) {
    Request& request = settings.request;
    settle_scope(settings);
    settings.output.intervals = settings.interval.has_value();
    request.keeps_keys =
        !settings.interval || settings.cumulative || settings.output.format->is_page();
}

} // namespace

int run_histogram(const Settings& given) {
    Settings settings = given;
    const Request& request = settings.request;
    const auto length = read_operands(settings);
    check_combinations(settings);
    complete_request(settings);
    if (settings.input)
        protect_input(*settings.input, settings.output);

    const auto replay = settings.input ? open_replay(*settings.input) : nullptr;
    const Plan plan =
        make_plan(request, replay ? *replay : *open_live_catalog(request.scope.first_task()));
    const Verdict verdict(settings.fail_if, plan.subject);
    settings.output.is_private = plan.shows_secrets();
    const auto output = make_output(settings.output, plan.subject);

    Signals signals;
    const auto child = request.command.empty()
                           ? nullptr
                           : std::make_unique<Child>(request.command, output->reserves_stdout());
    if (!replay)
        remove_leftovers();
    auto collector =
        replay ? replay->open_collector(plan) : open_live_collector(plan, child ? child->pid() : 0);
    auto recorder =
        settings.save ? start_flight_recorder(plan, *settings.save, settings.record) : nullptr;
    if (settings.verbose)
        describe_method(collector->method());

    RunLoop loop(settings, plan.subject, *collector, *output, signals, child.get());
    try {
        loop.count(length);
    } catch (const PipeClosed&) {
        verdict.cut_short();
    }
    try {
        conclude(loop, *collector, recorder.get(), *output);
    } catch (const PipeClosed&) {
        if (!verdict.is_wanted())
            throw;
    }
    if (loop.counted_nothing() && !settings.output.quiet && !(request.pending && request.durations))
        if (const std::string reason = why_out_of_scope(plan, !replay); !reason.empty())
            note("no event was in scope; " + reason);
    // Detaching can be slow, so it follows the report; but the command must not be left traced.
    recorder.reset();
    collector.reset();
    const int status = child ? child->wait(signals) : 0;
    return verdict.holds(loop.whole()) ? static_cast<int>(Status::condition) : status;
}

} // namespace khist
