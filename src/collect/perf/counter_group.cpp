#include "collect/perf/counter_group.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include <fmt/format.h>

#include "collect/perf/refusal.hpp"
#include "sys/text.hpp"

extern "C" {
#include <perf/cpumap.h>
#include <perf/evlist.h>
#include <perf/evsel.h>
#include <perf/threadmap.h>

// From internal/evsel.h, which compiles only against the kernel tree's own headers.
int perf_evsel__apply_filter(perf_evsel* evsel, const char* filter);
}

namespace {

/// libperf has no place for a cgroup, so its descriptor travels as a pid below -1. This turns
/// either into the other.
int swap_cgroup_and_pid(int number) {
    return -2 - number;
}

} // namespace

/// Stands in for syscall() inside libperf; see libperf.cmake.
extern "C" long khist_perf_event_open(long number, ...) { // NOLINT(cert-dcl50-cpp)
    va_list arguments;
    va_start(arguments, number);
    auto* const attributes = va_arg(arguments, perf_event_attr*);
    const int pid = va_arg(arguments, int);
    const int cpu = va_arg(arguments, perf_cpu).cpu;
    const int leader = va_arg(arguments, int);
    va_end(arguments);
    const bool in_cgroup = pid < -1;
    return syscall(number, attributes, in_cgroup ? swap_cgroup_and_pid(pid) : pid, cpu, leader,
                   PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

namespace khist {
namespace {

template <typename Object>
Object* allocated(Object* object) {
    if (object == nullptr)
        throw std::bad_alloc();
    return object;
}

bool is_gone(int code, CounterTarget target) {
    return code == (target.thread < 0 ? ENODEV : ESRCH);
}

[[noreturn]] void explain_denial(CounterTarget target) {
    const std::string level{trim(read_file("/proc/sys/kernel/perf_event_paranoid").value_or("?"))};
    // Debian's and Ubuntu's kernels have levels of their own, at which CAP_PERFMON may not do.
    const char* const capability = level == "3" || level == "4" ? "CAP_SYS_ADMIN" : "CAP_PERFMON";
    const bool of_task = target.thread >= 0;
    fail(of_task ? "perf counters on these tasks are not permitted"
                 : "perf counters for the whole system are not permitted",
         fmt::format("run as root or with {}, or set the sysctl kernel.perf_event_paranoid, now "
                     "{}, to {}",
                     capability, level, of_task ? "1 to count your own tasks" : "0"));
}

[[noreturn]] void explain_open_failure(int code, CounterTarget target) {
    if (code == EACCES || code == EPERM)
        explain_denial(target);
    if (code == EMFILE || code == ENFILE)
        refuse_on_perf(fmt::format("open a counter for each row on each {} within the limit of "
                                   "{} open files",
                                   target.thread < 0 ? "CPU" : "thread", raise_descriptor_limit()),
                       "use fewer rows, raise the limit (ulimit -n), or use the BPF backend");
    if (code == ENOSYS)
        fail("this kernel has no perf counters", "it needs CONFIG_PERF_EVENTS");
    if (target.cgroup >= 0 && (code == EBADF || code == ENOENT))
        refuse_on_perf("count in a cgroup that lacks the perf_event controller",
                       "enable any controller in the root's cgroup.subtree_control, which brings "
                       "that one along unless cgroup v1 has it, or use the BPF backend");
    fail_system(code, "cannot open a perf counter for this event",
                "the kernel may not allow it to be counted; see `khist check`");
}

perf_counts_values read_counter(perf_evsel* counter) {
    perf_counts_values counts{};
    if (const int error = perf_evsel__read(counter, 0, 0, &counts); error != 0)
        fail_system(-error, "cannot read a perf counter");
    return counts;
}

} // namespace

Descriptor open_perf_event(const perf_event_attr& what, CounterTarget target) {
    Descriptor event(
        syscall(SYS_perf_event_open, &what, target.thread, target.cpu, -1, PERF_FLAG_FD_CLOEXEC));
    if (!event && !is_gone(errno, target))
        explain_open_failure(errno, target);
    return event;
}

CounterGroup::CounterGroup() : list_(allocated(perf_evlist__new()), perf_evlist__delete) {}

std::optional<CounterGroup> CounterGroup::open(perf_event_attr what, CounterTarget target,
                                               std::span<const RowFilter> rows) {
    CounterGroup group;
    perf_evlist* const list = group.list_.get();
    what.size = sizeof(what);
    what.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    what.disabled = 1;
    for (size_t i = 0; i < rows.size(); ++i) {
        perf_evlist__add(list, allocated(perf_evsel__new(&what)));
        // The others count exactly while the leader does.
        what.disabled = 0;
        what.enable_on_exec = 0;
    }
    perf_evlist__set_leader(list);

    const std::unique_ptr<perf_cpu_map, void (*)(perf_cpu_map*)> cpu(
        allocated(perf_cpu_map__new(target.cpu < 0 ? "" : std::to_string(target.cpu).c_str())),
        perf_cpu_map__put);
    const std::unique_ptr<perf_thread_map, void (*)(perf_thread_map*)> thread(
        allocated(perf_thread_map__new_dummy()), perf_thread_map__put);
    perf_thread_map__set_pid(
        thread.get(), 0, target.cgroup < 0 ? target.thread : swap_cgroup_and_pid(target.cgroup));

    perf_evsel* counter = nullptr;
    for (const RowFilter& row : rows) {
        counter = perf_evlist__next(list, counter);
        const int code = -perf_evsel__open(counter, cpu.get(), thread.get());
        if (is_gone(code, target))
            return std::nullopt;
        if (code != 0)
            explain_open_failure(code, target);
        // Without perf_evlist__set_maps() a filter reaches only the first CPU: here, the only one.
        if (!row.text.empty() && perf_evsel__apply_filter(counter, row.text.c_str()) != 0)
            refuse_on_perf("test these fields: the kernel turned down the filter " + row.text);
    }
    return group;
}

void CounterGroup::enable() {
    if (perf_evsel__enable(perf_evlist__next(list_.get(), nullptr)) != 0)
        fail_system(errno, "cannot start the perf counters");
}

void CounterGroup::disable() {
    if (perf_evsel__disable(perf_evlist__next(list_.get(), nullptr)) != 0)
        fail_system(errno, "cannot stop the perf counters");
}

void CounterGroup::add_counts(std::span<uint64_t> totals) const {
    perf_evsel* counter = nullptr;
    for (uint64_t& total : totals) {
        counter = perf_evlist__next(list_.get(), counter);
        total += read_counter(counter).val;
    }
}

uint64_t CounterGroup::time_running() const {
    return read_counter(perf_evlist__next(list_.get(), nullptr)).run;
}

} // namespace khist
