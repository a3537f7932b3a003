#include "flight/lookup.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "recording/text/numbers.hpp"
#include "sys/cgroups.hpp"
#include "sys/file.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using explain::CpuQuota;

std::vector<std::string> words_of_file(const std::string& path) {
    return split(read_file(path).value_or(""), " \t\n");
}

std::string word_after(const std::vector<std::string>& words, std::string_view label) {
    const auto found = std::find(words.begin(), words.end(), label);
    return words.end() - found > 1 ? found[1] : "";
}

/// 0 for "max" and -1, which stand for no limit.
Nanoseconds time_in(const std::string& word, int64_t unit) {
    const auto count = static_cast<int64_t>(printed_number(word).value_or(0));
    return Nanoseconds(std::max<int64_t>(count, 0) * unit);
}

std::optional<CpuQuota> quota_in(const std::string& top, const std::string& cgroup, bool is_old) {
    constexpr int64_t microsecond = 1000;
    const std::string folder = top + cgroup + '/';
    std::vector<std::string> limit =
        words_of_file(folder + (is_old ? "cpu.cfs_quota_us" : "cpu.max"));
    if (is_old)
        limit.emplace_back(trim(read_file(folder + "cpu.cfs_period_us").value_or("")));
    if (limit.size() != 2 || time_in(limit[0], 1) == Nanoseconds(0))
        return std::nullopt;
    const std::vector<std::string> counts = words_of_file(folder + "cpu.stat");
    return CpuQuota{cgroup, time_in(limit[0], microsecond), time_in(limit[1], microsecond),
                    is_old ? time_in(word_after(counts, "throttled_time"), 1)
                           : time_in(word_after(counts, "throttled_usec"), microsecond)};
}

/// The quota of any cgroup above a task applies to it too.
void look_up_quota(const std::string& task, explain::Circumstances& found) {
    const CgroupTree tree = cgroup_tree_with("cpu");
    const bool is_old = !tree.options.empty();
    // Each line is "number:controllers:path", and that of version 2 names no controller.
    for (const std::string& line : split(read_file(task + "/cgroup").value_or(""), "\n")) {
        const size_t start = line.find(':') + 1;
        const size_t end = line.find(':', start);
        const std::vector<std::string> controllers = split(line.substr(start, end - start), ",");
        if (is_old ? std::count(controllers.begin(), controllers.end(), "cpu") == 0
                   : !controllers.empty())
            continue;
        std::filesystem::path cgroup = line.substr(end + 1);
        found.knows_quota = !tree.top.empty() && cgroup_id(tree.top + cgroup.string()) != 0;
        for (bool is_top = !found.knows_quota; !is_top; cgroup = cgroup.parent_path()) {
            is_top = !cgroup.has_relative_path();
            auto quota = quota_in(tree.top, cgroup, is_old);
            if (quota && (!found.quota || quota->throttled > found.quota->throttled))
                found.quota = std::move(quota);
        }
    }
}

void look_up_files(const std::string& task, explain::Circumstances& found) {
    constexpr size_t most_files = 4096; // Each takes room from the events.
    namespace fs = std::filesystem;
    std::error_code error;
    for (fs::directory_iterator entry(task + "/fd", error), end;
         entry != end && found.files.size() < most_files; entry.increment(error))
        if (const fs::path target = fs::read_symlink(*entry, error); !error)
            found.files[printed_number(entry->path().filename().string()).value_or(0)] = target;
}

} // namespace

explain::Circumstances look_up_task(uint32_t tid, bool with_files) {
    explain::Circumstances found;
    if (tid == 0 || child_pid_namespace())
        return found;
    const std::string task = fmt::format("/proc/{0}/task/{0}", tid);
    // These come first, since a task soon closes a file and opens another under its number.
    if (with_files)
        look_up_files(task, found);
    // A task's name comes earlier in the file, but is too short to pass for this label.
    found.allowed_cpus = word_after(words_of_file(task + "/status"), "Cpus_allowed_list:");
    look_up_quota(task, found);
    return found;
}

} // namespace khist
