#include "sys/machine.hpp"

#include <fcntl.h>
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

/// A file of debugfs, through a mount that no other process sees and that ends with this call.
std::optional<std::string> read_debugfs(const std::string& path) {
    const Descriptor context(fsopen("debugfs", FSOPEN_CLOEXEC));
    if (!context || fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
        return std::nullopt;
    const Descriptor root(fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY));
    return read_file(fmt::format("/proc/self/fd/{}/{}", root.get(), path));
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
    if (version.find("PREEMPT_DYNAMIC") == std::string::npos)
        return version.find("PREEMPT") != std::string::npos;
    // The mode can be changed at run time, so the boot options do not tell.
    const auto modes = read_debugfs("sched/preempt");
    if (!modes)
        return std::nullopt;
    return modes->find("(none)") == std::string::npos &&
           modes->find("(voluntary)") == std::string::npos;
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

} // namespace khist
