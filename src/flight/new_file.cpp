#include "flight/new_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {

NewFile::NewFile(const std::string& path) : path_(path), file_(path, private_mode) {
    if (file_.get() < 0)
        fail_system(errno, "cannot write " + path,
                    "give --save a path in a folder that you can write to");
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

std::string NewFile::publish() {
    if (fsync(file_.get()) != 0)
        fail_system(errno, "cannot write " + path_);
    std::string target = path_;
    for (int taken = 1; !file_.add_as(target); ++taken) {
        if (errno != EEXIST)
            fail_system(errno, "cannot write " + target);
        target = fmt::format("{}.{}", path_, taken);
    }
    give_to_caller(file_.get());
    if (target != path_)
        note(fmt::format("{} has appeared meanwhile, so the recording is in {}", path_, target));
    return target;
}

} // namespace khist
