#include "collect/bpf/return_probe.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include <fmt/format.h>

#include "collect/live_clock.hpp"
#include "event/live_catalog.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr std::string_view group_prefix = "khist_"; // Then the pid.

/// Without O_APPEND, opening the file would remove everyone's probes.
Descriptor open_kprobes() {
    return Descriptor(
        open((tracefs_path() + "/kprobe_events").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
}

bool command_kprobes(const Descriptor& kprobes, const std::string& line) {
    return write(kprobes.get(), line.data(), line.size()) > 0;
}

} // namespace

std::unique_ptr<ReturnProbe> ReturnProbe::define(const std::string& function, size_t calls) {
    std::string name = fmt::format("{}{}/at_{}", group_prefix, getpid(), monotonic_now().count());
    Descriptor kprobes = open_kprobes();
    if (!command_kprobes(kprobes, fmt::format("r{}:{} {}\n", calls, name, function)))
        return nullptr;
    return std::make_unique<ReturnProbe>(std::move(name), std::move(kprobes));
}

ReturnProbe::~ReturnProbe() {
    command_kprobes(kprobes_, "-:" + name_ + '\n');
}

uint64_t ReturnProbe::tracepoint_id() const {
    const auto id = read_file(fmt::format("{}/events/{}/id", tracefs_path(), name_));
    if (!id)
        fail_system(errno, "cannot read khist's own return probe", "try again");
    return std::stoull(*id);
}

void remove_dead_return_probes() {
    for (const std::string& line :
         split(read_file(tracefs_path() + "/kprobe_events").value_or(""), "\n")) {
        const std::string name = line.substr(0, line.find(' ')).substr(line.find(':') + 1);
        // The kernel keeps one that is in use, such as that of a khist in another pid namespace.
        if (name.starts_with(group_prefix) &&
            kill(std::atoi(name.c_str() + group_prefix.size()), 0) != 0 && errno == ESRCH)
            command_kprobes(open_kprobes(), "-:" + name + '\n');
    }
}

} // namespace khist
