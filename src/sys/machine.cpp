#include "sys/machine.hpp"

#include <fcntl.h>
#include <sys/klog.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/file.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

utsname kernel_names() {
    utsname names{};
    uname(&names);
    return names;
}

/// debugfs, through a mount that no other process sees and that ends with its descriptor.
Descriptor mount_debugfs() {
    const Descriptor context(fsopen("debugfs", FSOPEN_CLOEXEC));
    if (!context || fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
        return {};
    return Descriptor(fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY));
}

std::string kernel_log() {
    constexpr int read_all = 3;
    constexpr int buffer_size = 10;
    // The text is longer than the kernel's own records of it.
    std::string text(static_cast<size_t>(std::max(klogctl(buffer_size, nullptr, 0), 0)) * 2, '\0');
    text.resize(static_cast<size_t>(
        std::max(klogctl(read_all, text.data(), static_cast<int>(text.size())), 0)));
    return text;
}

/// The word that follows the last `label` in the text.
std::optional<std::string> word_after(std::string_view label, const std::string& text) {
    const size_t at = text.rfind(label);
    if (at == std::string::npos)
        return std::nullopt;
    const size_t begin = at + label.size();
    return text.substr(begin, text.find_first_of(") \n", begin) - begin);
}

/// It can be changed at run time through debugfs, and the kernel logs each choice. The boot options
/// tell only where debugfs is locked, as under Secure Boot, and even then may name a mode that the
/// kernel lacks. So they come last.
std::optional<std::string> dynamic_preemption_mode() {
    const Descriptor debugfs = mount_debugfs();
    if (const auto modes = read_file(fmt::format("/proc/self/fd/{}/sched/preempt", debugfs.get())))
        return word_after("(", *modes);
    const auto logged = word_after("] Dynamic Preempt: ", kernel_log());
    return logged || !debugfs
               ? logged
               : word_after(" preempt=", ' ' + read_file("/proc/cmdline").value_or(""));
}

} // namespace

std::vector<uint32_t> cpu_numbers(const std::string& state) {
    const std::string path = "/sys/devices/system/cpu/" + state;
    const auto list = read_file(path);
    if (!list)
        fail_system(errno, "cannot read " + path, "mount sysfs on /sys");
    std::vector<uint32_t> cpus;
    for (const std::string& range : split(*list, ",\n")) {
        const auto ends = split(range, "-");
        for (auto cpu = std::stoul(ends.front()); cpu <= std::stoul(ends.back()); ++cpu)
            cpus.push_back(static_cast<uint32_t>(cpu));
    }
    return cpus;
}

bool kernel_is_at_least(unsigned major, unsigned minor) {
    const auto numbers = split(kernel_names().release, ".-");
    return std::pair(std::stoul(numbers.at(0)), std::stoul(numbers.at(1))) >=
           std::pair<unsigned long, unsigned long>(major, minor);
}

std::optional<bool> kernel_preempts() {
    const std::string version = kernel_names().version;
    if (version.find("PREEMPT_DYNAMIC") == std::string::npos || kernel_is_real_time())
        return version.find("PREEMPT") != std::string::npos;
    const auto mode = dynamic_preemption_mode();
    return mode ? std::optional(*mode != "none" && *mode != "voluntary") : std::nullopt;
}

bool kernel_is_real_time() {
    return std::string(kernel_names().version).find("PREEMPT_RT") != std::string::npos;
}

size_t thread_count() {
    const auto words = split(read_file("/proc/loadavg").value_or(""), " /"); // ... RUNNING/ALL ...
    return words.size() > 4 ? std::stoul(words[4]) : 0;
}

void fail_if_locked_down() {
    const auto modes = read_file("/sys/kernel/security/lockdown");
    if (modes && modes->find("[confidentiality]") != std::string::npos)
        fail("the kernel is in lockdown, which forbids this",
             "boot with lockdown=integrity, or without lockdown");
}

std::optional<uint32_t> child_pid_namespace() {
    constexpr ino_t first_namespace = 0xeffffffc; // PROC_PID_INIT_INO
    struct stat status {};
    if (stat("/proc/self/ns/pid", &status) == 0)
        return status.st_ino == first_namespace ? std::nullopt
                                                : std::optional<uint32_t>(status.st_ino);
    if (stat("/proc/self/ns", &status) != 0) // Else the kernel has no pid namespaces.
        fail_system(errno, "cannot read /proc/self", "mount this pid namespace's proc on /proc");
    return std::nullopt;
}

std::string host_name() {
    return kernel_names().nodename;
}

std::map<uint32_t, uint32_t> parents_of_processes() {
    std::map<uint32_t, uint32_t> parents;
    for (const std::string& entry : folder_entries("/proc")) {
        // The name comes before the state and the parent, and may hold anything.
        const std::string stat =
            std::isdigit(entry[0]) != 0 ? read_file("/proc/" + entry + "/stat").value_or("") : "";
        if (const size_t name_end = stat.rfind(')'); name_end != std::string::npos)
            parents[static_cast<uint32_t>(std::stoul(entry))] =
                static_cast<uint32_t>(std::stoul(stat.substr(name_end + 4)));
    }
    return parents;
}

} // namespace khist
