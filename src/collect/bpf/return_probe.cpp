#include "collect/bpf/return_probe.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "collect/live_clock.hpp"
#include "event/tracefs.hpp"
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

ReturnProbe::ReturnProbe(const std::string& place, size_t calls)
    : group_(fmt::format("{}{}", group_prefix, getpid())),
      name_(fmt::format("at_{}", monotonic_now().count())), kprobes_(open_kprobes()),
      profile_(open((tracefs_path() + "/kprobe_profile").c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!kprobes_)
        fail_system(errno, "cannot define a return probe in tracefs", "run as root");
    if (!command_kprobes(kprobes_, fmt::format("r{}:{}/{} {}\n", calls, group_, name_, place)))
        fail_system(errno, "cannot probe the return of " + place);
}

ReturnProbe::~ReturnProbe() {
    command_kprobes(kprobes_, fmt::format("-:{}/{}\n", group_, name_));
}

uint64_t ReturnProbe::tracepoint_id() const {
    const auto id = khist::tracepoint_id(group_ + ':' + name_);
    if (!id)
        fail_system(errno, "cannot read khist's own return probe", "try again");
    return *id;
}

uint64_t ReturnProbe::misses() const {
    // Each line has a name, the hits and the misses.
    const auto words = split(read_from_start(profile_).value_or(""), " \n");
    const auto name = std::find(words.begin(), words.end(), name_);
    return words.end() - name > 2 ? std::stoull(name[2]) : 0;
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
