// What the user asked to have counted, before any name is resolved.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hist/scale.hpp"

namespace khist {

enum class Backend { automatic, bpf, perf };
enum class Attach { automatic, fentry, kprobe_multi, kprobe, raw, classic, raw_syscalls };
enum class Keep { first, last, nested };
inline constexpr std::string_view keep_names = "first last nested";

struct CpuRange {
    uint32_t first, last;
};

/// Count only these. Pids are in the caller's namespace.
struct Scope {
    std::vector<uint32_t> pids, tids;
    std::optional<std::string> comm;
    std::optional<std::string> cgroup; ///< A path.
    std::vector<CpuRange> cpus;
    bool command = false;  ///< The command and its descendants, from its exec on.
    bool children = false; ///< The descendants of `pids` too, present and future.

    /// A task through whose eyes to look for files, or 0.
    [[nodiscard]] int first_task() const {
        return static_cast<int>(!pids.empty() ? pids.front() : !tids.empty() ? tids.front() : 0);
    }
    [[nodiscard]] bool by_task() const {
        return !pids.empty() || !tids.empty() || comm || cgroup || command;
    }
};

struct Request {
    bool durations = false;
    std::string source; ///< SOURCE, WHAT or START.
    std::string value;  ///< VALUE; empty for durations and profiles.
    std::string end;    ///< END, if any.
    ScaleOptions scale;
    Unit unit = Unit::none;
    std::string filter, end_filter;
    std::vector<std::string> by, match;
    std::optional<Keep> keep;
    size_t worst = 0;
    std::vector<std::string> show;
    bool pending = false; ///< Report what has started and not ended.
    /// For `khist leaks`: the files whose allocators to follow.
    std::vector<std::string> allocators;
    bool is_compact = false; ///< It is one of many, so its tables should be small.
    size_t max_keys = 10000;
    /// Reports will be added up, so a key that has once had room must have it in each of them.
    bool keeps_keys = false;
    bool hides_addresses =
        false; ///< Anyone may read the reports, so a key shows no address of the kernel's.
    Scope scope;
    std::vector<std::string> command;
    std::optional<std::string> break_at;
    Backend backend = Backend::automatic;
    Attach attach = Attach::automatic;
};

} // namespace khist
