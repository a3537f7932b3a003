#include "sys/cgroups.hpp"

#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

namespace fs = std::filesystem;

bool is_cgroup(const std::string& folder) {
    struct statfs system {};
    return statfs((folder + "/.").c_str(), &system) == 0 &&
           (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

/// The newest mount comes first, since it may hide others.
std::vector<CgroupTree> cgroup_trees() {
    const std::unique_ptr<FILE, int (*)(FILE*)> mounts(setmntent("/proc/self/mounts", "re"),
                                                       endmntent);
    std::vector<CgroupTree> trees;
    while (const mntent* mount = mounts ? getmntent(mounts.get()) : nullptr) {
        const std::string_view type = mount->mnt_type;
        if (type.starts_with("cgroup") && is_cgroup(mount->mnt_dir))
            trees.insert(trees.begin(),
                         {mount->mnt_dir, split(type == "cgroup" ? mount->mnt_opts : "", ",")});
    }
    return trees;
}

/// The folders of that name, but not those inside one.
std::vector<std::string> find_units(const std::string& top, const std::string& name) {
    std::vector<std::string> found;
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(top, fs::directory_options::skip_permission_denied, error),
         end;
         entry != end; entry.increment(error)) {
        if (entry->path().filename() == name && entry->is_directory(error)) {
            found.push_back(entry->path());
            entry.disable_recursion_pending();
        }
    }
    return found;
}

} // namespace

CgroupTree main_cgroup_tree() {
    const std::vector<CgroupTree> trees = cgroup_trees();
    for (const char* place : {"/sys/fs/cgroup", "/"})
        for (const CgroupTree& tree : trees)
            if (tree.options.empty() && tree.top.starts_with(place))
                return tree;
    for (const char* controller : {"pids", "memory", "cpuacct", "cpu", "devices", "freezer"})
        for (const CgroupTree& tree : trees)
            if (std::count(tree.options.begin(), tree.options.end(), controller) != 0)
                return tree;
    return {};
}

CgroupTree cgroup_tree_with(const std::string& controller) {
    for (const CgroupTree& tree : cgroup_trees())
        if (std::count(tree.options.begin(), tree.options.end(), controller) != 0)
            return tree;
    return main_cgroup_tree();
}

CgroupTree cgroup_tree_of(const std::string& folder) {
    for (const CgroupTree& tree : cgroup_trees())
        if ((folder + '/').starts_with(tree.top + '/'))
            return tree;
    fail(folder + " is in no cgroup mount that khist can see",
         "name it by a path under /sys/fs/cgroup");
}

std::string find_cgroup(const std::string& name) {
    const std::string top = main_cgroup_tree().top;
    for (const std::string& folder : {name, top + '/' += name})
        if (!name.empty() && is_cgroup(folder))
            return fs::canonical(folder);
    const std::vector<std::string> units = find_units(top, name);
    if (units.size() > 1)
        reject("several cgroups are named " + name, "give one of " + join(units, ", "));
    if (units.empty())
        reject('"' + name + "\" is not a cgroup",
               top.empty()
                   ? "mount them first: mount -t cgroup2 none /sys/fs/cgroup"
                   : "name a running unit, such as nginx.service, or a folder under " + top);
    return units.front();
}

uint64_t cgroup_id(const std::string& folder) {
    struct stat status {};
    return stat(folder.c_str(), &status) == 0 ? status.st_ino : 0;
}

} // namespace khist
