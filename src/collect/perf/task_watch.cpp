#include "collect/perf/task_watch.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>

#include <fmt/format.h>

#include "collect/perf/counter_group.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"

namespace khist {

std::optional<TaskWatch> TaskWatch::among_all(const Scope& scope) {
    if (scope.command)
        return std::nullopt;
    try {
        TaskWatch watch(Sideband::of_machine(Sideband::Wake::when_filling));
        watch.pids_.insert(scope.pids.begin(), scope.pids.end());
        watch.tids_.insert(scope.tids.begin(), scope.tids.end());
        return watch;
    } catch (const Error&) {
        return std::nullopt;
    }
}

TaskWatch TaskWatch::of_threads(const std::set<uint32_t>& threads, const perf_event_attr& counter) {
    perf_event_attr feed = Sideband::attributes(Sideband::Wake::when_filling);
    // A ring of a followed thread's would poll as ready for ever once that thread had ended. So the
    // rings belong to silent events of khist's own.
    perf_event_attr silent = feed;
    silent.mmap = silent.mmap2 = silent.comm = silent.comm_exec = silent.task = 0;
    feed.inherit = counter.inherit;
    feed.inherit_thread = counter.inherit_thread;

    // The kernel lets an inherited event write to a ring only if it keeps to one CPU.
    const std::vector<uint32_t> cpus = cpu_numbers("present");
    std::vector<Descriptor> owners;
    owners.reserve(cpus.size());
    for (const uint32_t cpu : cpus)
        owners.push_back(open_perf_event(silent, {static_cast<int>(cpu), getpid()}));
    TaskWatch watch(Sideband(std::move(owners)));
    const std::vector<int> rings = watch.descriptors();
    for (const uint32_t thread : threads) {
        for (size_t i = 0; i < cpus.size(); ++i) {
            Descriptor event =
                open_perf_event(feed, {static_cast<int>(cpus[i]), static_cast<int>(thread)});
            if (event && ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, rings[i]) != 0)
                fail_system(errno, fmt::format("cannot follow what task {} executes", thread));
            watch.feeds_.push_back(std::move(event));
        }
    }
    return watch;
}

bool TaskWatch::concerns_scope(const ProcessNews& news) const {
    return news.kind == ProcessNews::Kind::lost || (pids_.empty() && tids_.empty()) ||
           pids_.contains(news.pid) || tids_.contains(news.tid);
}

void TaskWatch::apply(const ProcessNews& news) {
    switch (news.kind) {
    case ProcessNews::Kind::exec:
        in_exec_.insert(news.pid);
        break;
    case ProcessNews::Kind::map:
        in_exec_.erase(news.pid);
        break;
    case ProcessNews::Kind::exit:
    case ProcessNews::Kind::thread_exit:
        if (in_exec_.erase(news.tid) != 0)
            lasting_loss_ = fmt::format("the kernel took process {}'s counters away when it "
                                        "executed a privileged or unreadable program",
                                        news.pid);
        exited_ = news.tid;
        break;
    case ProcessNews::Kind::new_thread:
        saw_new_thread_ = true;
        break;
    case ProcessNews::Kind::lost:
        lasting_loss_ = "khist fell behind the kernel's news of which tasks keep their counters";
        break;
    case ProcessNews::Kind::fork:
        break;
    }
}

void TaskWatch::update() {
    for (const ProcessNews& news : sideband_.read())
        if (lasting_loss_.empty() && concerns_scope(news))
            apply(news);
}

} // namespace khist
