#include "flight/new_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {
namespace {

/// Some file systems have only one of the two ways to rename without replacing.
bool move_if_free(const std::string& from, const std::string& to) {
    return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0 ||
           (errno == EINVAL && link(from.c_str(), to.c_str()) == 0);
}

} // namespace

NewFile::NewFile(const std::string& path)
    : path_(path), draft_(path.substr(0, path.rfind('/') + 1) + ".khist-XXXXXX"),
      file_(mkostemp(draft_.data(), O_CLOEXEC)) {
    if (!file_)
        fail_system(errno, "cannot write " + path,
                    "give --save a path in a folder that you can write to");
}

NewFile::~NewFile() {
    unlink(draft_.c_str());
}

void NewFile::check(const std::string& path) {
    if (path.empty() || path == "-")
        reject("--save needs the name of a file");
    struct stat status {};
    if (lstat(path.c_str(), &status) == 0)
        fail(path + " exists, and --save never overwrites", "remove it, or choose another name");
    if (errno != ENOENT)
        fail_system(errno, "cannot write " + path, "give --save another name");
    const NewFile trial(path);
}

void NewFile::write_at(uint64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t written =
            pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (written < 0)
            fail_system(errno, "cannot write " + path_,
                        "give --save a path on a disk with more room");
        bytes.remove_prefix(static_cast<size_t>(written));
        offset += static_cast<uint64_t>(written);
    }
}

std::string NewFile::publish() const {
    const mode_t mask = umask(0);
    umask(mask);
    fchmod(file_.get(), 0644 & ~mask);
    if (fsync(file_.get()) != 0)
        fail_system(errno, "cannot write " + path_);
    std::string target = path_;
    for (int taken = 1; !move_if_free(draft_, target); ++taken) {
        if (errno != EEXIST)
            fail_system(errno, "cannot write " + target);
        target = fmt::format("{}.{}", path_, taken);
    }
    if (target != path_)
        note(fmt::format("{} has appeared meanwhile, so the recording is in {}", path_, target));
    return target;
}

} // namespace khist
