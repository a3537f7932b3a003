#include "sys/cgroups.hpp"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <memory>

#include "sys/error.hpp"

namespace khist {
namespace {

bool is_cgroup(const std::string& folder) {
    struct statfs system {};
    return statfs((folder + "/.").c_str(), &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
}

std::string cgroup_root() {
    return is_cgroup("/sys/fs/cgroup") ? "/sys/fs/cgroup" : "/sys/fs/cgroup/unified";
}

void add_children(const std::string& root, const std::string& path,
                  std::unordered_map<uint64_t, std::string>& paths) {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir((root + path).c_str()), closedir);
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
        const std::string name = entry->d_name;
        if (entry->d_type == DT_DIR && name != "." && name != "..")
            add_children(root, paths[entry->d_ino] = path + '/' += name, paths);
    }
}

} // namespace

std::string find_cgroup(const std::string& path) {
    if (is_cgroup(path))
        return path;
    std::string below_root = cgroup_root() + (path.starts_with('/') ? "" : "/") + path;
    if (path.empty() || !is_cgroup(below_root))
        reject('"' + path + "\" is not a cgroup of version 2",
               "name a folder under " + cgroup_root());
    return below_root;
}

uint64_t cgroup_id(const std::string& folder) {
    struct stat status {};
    if (stat(folder.c_str(), &status) != 0)
        fail_system(errno, "cannot read the cgroup " + folder);
    return status.st_ino;
}

std::unordered_map<uint64_t, std::string> cgroup_paths() {
    const std::string root = cgroup_root();
    if (!is_cgroup(root))
        return {};
    std::unordered_map<uint64_t, std::string> paths{{cgroup_id(root), "/"}};
    add_children(root, "", paths);
    return paths;
}

} // namespace khist
