#include "cli/run_loop.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include <fmt/format.h>

#include "cli/progress.hpp"
#include "collect/live_clock.hpp"
#include "sys/machine.hpp"

namespace khist {
namespace {

std::string new_run_id() {
    std::random_device random;
    return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

bool writes_to_pipe(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode) &&
           (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY;
}

} // namespace

Report first_report(const Subject& subject, const Collector& collector, const std::string& host) {
    return {.subject = subject,
            .host = host,
            .backend = collector.method().backend,
            .attach = collector.method().attach,
            .run_id = new_run_id(),
            .cumulative = subject.is_snapshot()};
}

RunLoop::RunLoop(const Settings& settings, const Subject& subject, Collector& collector,
                 Output& output, Signals& signals, Child* child)
    : settings_(settings), collector_(collector), output_(output), signals_(signals), child_(child),
      report_(first_report(subject, collector, settings.host.value_or(host_name()))),
      totals_(subject.keys.size(), settings.request.max_keys) {
    report_.cumulative = report_.cumulative || settings.cumulative;
}

void RunLoop::count(std::optional<Nanoseconds> length) {
    const bool replays = settings_.input.has_value();
    const auto interval = settings_.interval;
    collector_.start();
    const Nanoseconds began = monotonic_now();
    output_.begin(length, child_ != nullptr ? settings_.request.command.front() + " exits"
                          : replays         ? "the recording ends"
                                            : "Ctrl-C");
    if (child_ != nullptr)
        child_->release();
    // Reports and a command's output show progress enough, and would break into the line.
    Progress progress(!settings_.output.quiet && child_ == nullptr && (replays || length) &&
                      (!interval || settings_.output.path));
    std::vector<int> descriptors{signals_.descriptor()};
    if (progress.descriptor() >= 0)
        descriptors.push_back(progress.descriptor());
    // Where the reports are all that the run is for, it ends as soon as nobody can read them.
    const bool for_pipe = !settings_.output.path && child_ == nullptr && !settings_.save &&
                          settings_.fail_if.empty() && writes_to_pipe(STDOUT_FILENO);
    if (for_pipe)
        descriptors.push_back(STDOUT_FILENO);
    for (;;) {
        // Each deadline is a whole number of intervals from the start, so none drifts.
        const auto next =
            interval ? std::optional((reported_ / *interval + 1) * *interval) : length;
        const auto deadline = length ? std::min(length, next) : next;
        const Collector::Wake wake = collector_.wait(deadline, descriptors);
        if (pollfd pipe{STDOUT_FILENO, 0, 0}; for_pipe && poll(&pipe, 1, 0) > 0) {
            progress.clear();
            throw PipeClosed();
        }
        if (wake == Collector::Wake::interrupted && handle_signals(progress)) {
            progress.update(length && !replays ? (monotonic_now() - began) * 1.0 / *length
                                               : collector_.progress().value_or(0));
        } else if (wake == Collector::Wake::deadline && deadline != length) {
            progress.clear();
            write_report(false);
        } else {
            return;
        }
    }
}

bool RunLoop::handle_signals(Progress& progress) {
    using Kind = Signals::Received::Kind;
    while (const auto signal = signals_.next()) {
        if (child_ != nullptr)
            child_->forward(*signal);
        if (signal->kind == Kind::end || (child_ != nullptr && child_->has_exited()))
            return false;
        if (signal->kind == Kind::report) {
            // The last report will cover these events again, and must say so.
            report_.cumulative = report_.cumulative || !settings_.interval;
            progress.clear();
            write_report(false);
        }
    }
    return true;
}

void RunLoop::write_report(bool last) {
    report_.tally = collector_.take(last);
    reported_ += report_.tally.length;
    for (const Series& series : report_.tally.series)
        counted_nothing_ = counted_nothing_ && series.histogram.count == 0;
    if (report_.subject.is_snapshot())
        totals_.forget_events();
    if (report_.cumulative || !settings_.fail_if.empty())
        totals_.add(report_.tally);
    if (report_.cumulative)
        report_.tally = totals_.tally();
    output_.write(report_);
    ++report_.sequence;
}

void RunLoop::write_last_report() {
    write_report(true);
    output_.finish();
}

} // namespace khist
