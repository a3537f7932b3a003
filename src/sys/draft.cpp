#include "sys/draft.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <random>

#include <fmt/format.h>

namespace khist {
namespace {

std::string name_beside(const std::string& target) {
    return fmt::format("{}.khist-{:08x}", folder_of(target), std::random_device()());
}

} // namespace

std::string folder_of(const std::string& path) {
    const size_t slash = path.rfind('/');
    return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

void give_to_caller(int file) {
    const char* user = std::getenv("SUDO_UID");
    const char* group = std::getenv("SUDO_GID");
    if (user == nullptr || group == nullptr || geteuid() != 0)
        return;
    // A file system that has no owners refuses, and then there is nothing to give.
    [[maybe_unused]] const int given =
        fchown(file, static_cast<uid_t>(std::strtoul(user, nullptr, 10)),
               static_cast<gid_t>(std::strtoul(group, nullptr, 10)));
}

Draft::Draft(const std::string& target, mode_t mode)
    : file_(open(folder_of(target).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode)) {
    if (file_)
        return;
    // Not every file system has files without names.
    const std::string name = name_beside(target);
    file_ = Descriptor(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (file_)
        name_ = name;
}

Draft::~Draft() {
    if (!name_.empty())
        unlink(name_.c_str());
}

bool Draft::add_as(const std::string& target) {
    // Some file systems have only one of the two ways to name a file without replacing another.
    if (!name_.empty() &&
        renameat2(AT_FDCWD, name_.c_str(), AT_FDCWD, target.c_str(), RENAME_NOREPLACE) == 0)
        return true;
    const std::string self = fmt::format("/proc/self/fd/{}", get());
    return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, target.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool Draft::replace(const std::string& target) {
    if (name_.empty()) {
        const std::string name = name_beside(target);
        if (!add_as(name))
            return false;
        name_ = name;
    } else if (fdatasync(get()) != 0) {
        return false; // A network file system tells of a full disk only now.
    }
    return std::rename(name_.c_str(), target.c_str()) == 0;
}

} // namespace khist
