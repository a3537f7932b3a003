#include "collect/bpf/cgroup_paths.hpp"

#include <cstring>

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {

void describe_cgroups(RunningKernel& kernel, const std::optional<std::string>& scope,
                      khist_cgroups& out) {
    out = {.node_offset = kernel.offset("cgroup", "kn"),
           .id_offset = kernel.offset("kernfs_node", "id"),
           .name_offset = kernel.offset("kernfs_node", "name"),
           .parent_offset = kernel.offset("cgroup", "self.parent"),
           .css_cgroup_offset = kernel.offset("cgroup_subsys_state", "cgroup"),
           .key_top_id = cgroup_id(main_cgroup_tree().top)};
    if (!scope)
        return;
    const std::string top = cgroup_tree_of(*scope).top;
    const std::vector<std::string> names = split(scope->substr(top.size()), "/");
    out.scope_top_id = cgroup_id(top);
    out.scope_depth = static_cast<__u32>(names.size());
    out.scope_hash = hash_of_cgroup(names);
}

std::string path_to_cgroup(RunningKernel& kernel, const CgroupTree& tree) {
    if (tree.options.empty())
        return "cgroups->dfl_cgrp";
    for (const std::string& option : tree.options)
        if (const auto number = kernel.types().enumerator(
                "cgroup_subsys_id", (option == "blkio" ? "io" : option) + "_cgrp_id"))
            return fmt::format("cgroups->subsys[{}]->cgroup", *number);
    fail(tree.top + " has no controller, so a task does not point to its cgroup there",
         "name the same cgroup under " + main_cgroup_tree().top);
}

uint64_t hash_of_cgroup(std::vector<std::string> names) {
    __u64 hash = KHIST_CGROUP_SEED;
    for (; !names.empty(); names.pop_back()) {
        std::vector<__u64> words(names.back().size() / 8 + 1);
        std::memcpy(words.data(), names.back().data(), names.back().size());
        for (const __u64 word : words)
            hash = khist_absorb(hash, word);
    }
    return hash;
}

/// The notice has the last names of the path, which may not be all.
std::string cgroup_path(const khist_notice& notice, std::string_view names) {
    std::string path = notice.task * KHIST_CGROUP_NAME_BYTES > names.size() ? "..." : "";
    for (size_t at = names.size(); at > 0; at -= KHIST_CGROUP_NAME_BYTES) {
        const std::string_view name =
            names.substr(at - KHIST_CGROUP_NAME_BYTES, KHIST_CGROUP_NAME_BYTES);
        (path += '/') += name.substr(0, name.find('\0'));
    }
    return path.empty() ? "/" : path;
}

} // namespace khist
