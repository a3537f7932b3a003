#include "collect/perf/threads.hpp"

#include <dirent.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "catalog/live_catalog.hpp"
#include "collect/perf/refusal.hpp"
#include "sys/file.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// The names in a process's task folder; none if it has ended.
std::vector<std::string> task_names(const std::string& process) {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(
        opendir(("/proc/" + process + "/task").c_str()), closedir);
    std::vector<std::string> names;
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr)
        if (entry->d_name[0] != '.')
            names.emplace_back(entry->d_name);
    return names;
}

/// A thread's numbers, from the namespace that /proc shows inwards to its own.
std::vector<std::string> numbers_of(const std::string& task) {
    for (const std::string& line : split(read_file("/proc/" + task + "/status").value_or(""), "\n"))
        if (line.starts_with("NSpid:"))
            return split(line.substr(line.find(':') + 1), " \t");
    return {};
}

/// Sends one of khist's threads a signal that is ignored, and reads the thread's global number in
/// the trace record of that.
uint32_t global_number(pid_t thread, const Event& signal_sent) {
    perf_event_attr what{
        .type = PERF_TYPE_TRACEPOINT, .size = sizeof(what), .config = signal_sent.id};
    what.sample_period = 1;
    what.sample_type = PERF_SAMPLE_RAW;
    const Descriptor sampler(syscall(SYS_perf_event_open, &what, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
    const auto page = static_cast<size_t>(getpagesize());
    void* const ring = mmap(nullptr, 2 * page, PROT_READ, MAP_SHARED, sampler.get(), 0);
    if (ring == MAP_FAILED)
        refuse_on_perf("tell khist's own syscalls from others inside a pid namespace",
                       "run as root or with CAP_PERFMON, or count a command, --pid or --tid");
    tgkill(getpid(), thread, SIGURG);

    std::optional<uint32_t> number;
    const uint64_t written = static_cast<const volatile perf_event_mmap_page*>(ring)->data_head;
    for (uint64_t at = 0; at < written && written <= page;) {
        const char* const sample = static_cast<const char*>(ring) + page + at;
        const auto field = [&](const char* name) {
            constexpr size_t record = sizeof(perf_event_header) + sizeof(uint32_t);
            uint32_t value = 0;
            std::memcpy(&value, sample + record + signal_sent.field(name)->offset, sizeof(value));
            return value;
        };
        const auto* const header = reinterpret_cast<const perf_event_header*>(sample);
        // An interrupt may have sent signals of its own meanwhile.
        if (header->type == PERF_RECORD_SAMPLE && field("sig") == SIGURG &&
            static_cast<int>(field("code")) == SI_TKILL)
            number = field("pid");
        at += header->size;
    }
    munmap(ring, 2 * page);
    if (!number)
        refuse_on_perf("find khist's own number outside its pid namespace");
    return *number;
}

} // namespace

std::set<uint32_t> threads_of(std::span<const uint32_t> pids) {
    if (numbers_of("self").size() > 1)
        refuse_on_perf("list the threads of --pid, as /proc belongs to another pid namespace",
                       "mount proc on /proc in this one, or use --tid");
    std::set<uint32_t> threads;
    for (const uint32_t pid : pids)
        for (const std::string& name : task_names(std::to_string(pid)))
            threads.insert(static_cast<uint32_t>(std::stoul(name)));
    return threads;
}

std::vector<uint32_t> own_global_threads() {
    std::optional<Event> signal_sent;
    if (child_pid_namespace()) {
        signal_sent = open_live_catalog()->find_event("signal:signal_generate");
        if (!signal_sent)
            refuse_on_perf("find khist's own number without the event signal:signal_generate");
    }
    std::vector<uint32_t> threads;
    for (const std::string& name : task_names("self")) {
        if (!signal_sent)
            threads.push_back(static_cast<uint32_t>(std::stoul(name)));
        else if (const auto numbers = numbers_of("self/task/" + name); !numbers.empty())
            threads.push_back(global_number(std::stoi(numbers.back()), *signal_sent));
    }
    return threads;
}

} // namespace khist
