#include "flight/instance.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <memory>

#include <fmt/format.h>

#include "event/tracefs.hpp"
#include "flight/recorder.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"

namespace khist {
namespace {

constexpr std::string_view instance_prefix = "khist-";
constexpr const char* instance_remedy =
    "the flight recorder needs write access to tracefs: run khist as root";

/// A process that removes the instance if khist is killed. The kernel alone would only stop the
/// recording, and leave its tracepoints enabled.
pid_t start_sweeper(const std::string& path) {
    const Descriptor parent(syscall(SYS_pidfd_open, getpid(), 0));
    const pid_t child = parent ? fork() : -1;
    if (child != 0)
        return child;
    setsid();
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    dup2(parent.get(), 0);
    closefrom(1);
    pollfd death{0, POLLIN, 0};
    poll(&death, 1, -1);
    // Someone may still have one of its files open.
    for (int tries = 0; tries < 600 && rmdir(path.c_str()) != 0 && errno == EBUSY; ++tries)
        usleep(100000);
    _exit(0);
}

} // namespace

Instance::Instance() {
    const std::string first =
        fmt::format("{}/instances/{}{}", tracefs_path(), instance_prefix, getpid());
    // A run in another pid namespace may have the name, and any run may remove an instance that
    // is not held yet.
    constexpr int most_tries = 100;
    for (int tries = 0; !hold_; ++tries) {
        path_ = tries == 0 ? first : fmt::format("{}-{}", first, tries);
        const bool made = mkdir(path_.c_str(), 0700) == 0;
        if (made)
            hold_ = Descriptor(::open((path_ + "/free_buffer").c_str(), O_WRONLY | O_CLOEXEC));
        if (hold_ || (tries < most_tries &&
                      (errno == EEXIST || (made && (errno == ENOENT || errno == ENODEV)))))
            continue;
        const int code = errno;
        if (made)
            rmdir(path_.c_str());
        fail_if_locked_down();
        fail_system(code, "cannot make a tracefs instance", instance_remedy);
    }
    sweeper_ = start_sweeper(path_);
}

Instance::~Instance() {
    hold_ = {};
    if (rmdir(path_.c_str()) != 0 && errno == EBUSY)
        return; // Someone is reading it: the sweeper will try again.
    if (sweeper_ > 0) {
        kill(sweeper_, SIGKILL);
        waitpid(sweeper_, nullptr, 0);
    }
}

Descriptor Instance::open(const std::string& file) const {
    Descriptor opened(::open((path_ + "/" + file).c_str(), O_WRONLY | O_CLOEXEC));
    if (!opened)
        fail_system(errno, fmt::format("cannot open {}/{}", path_, file), instance_remedy);
    return opened;
}

void Instance::write(const std::string& file, std::string_view text) const {
    const Descriptor opened = open(file);
    if (::write(opened.get(), text.data(), text.size()) < 0)
        fail_system(errno,
                    fmt::format("the kernel refuses {} for the flight recorder's {}", text, file));
}

void remove_dead_instances() {
    const std::string folder = tracefs_path() + "/instances";
    const std::unique_ptr<DIR, int (*)(DIR*)> instances(opendir(folder.c_str()), closedir);
    while (const dirent* entry = instances ? readdir(instances.get()) : nullptr)
        if (const std::string_view name = entry->d_name;
            name.starts_with(instance_prefix) && name.size() > instance_prefix.size() &&
            name.find_first_not_of("0123456789-", instance_prefix.size()) == std::string_view::npos)
            unlinkat(dirfd(instances.get()), entry->d_name, AT_REMOVEDIR);
}

} // namespace khist
