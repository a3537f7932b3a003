// What no tracepoint tells of the outlier's task. The flight recorder looks it up just after the
// outlier, and writes it into the trace as markers.
#pragma once

#include <map>
#include <vector>

#include "hist/value.hpp"

namespace khist::explain {

struct CpuQuota {
    std::string cgroup;
    Nanoseconds runtime{0}, period{0};
    Nanoseconds throttled{0}; ///< In all of the cgroup's life.
};

struct Circumstances {
    std::string allowed_cpus; ///< As in "0-3,8". Empty if they are unknown.
    bool knows_quota = false;
    std::optional<CpuQuota> quota;         ///< The one that has stopped it longest, if it has any.
    std::map<uint64_t, std::string> files; ///< By descriptor.

    [[nodiscard]] bool allows(uint32_t cpu) const;
    [[nodiscard]] std::vector<std::string> to_markers() const;
    /// False if the text is none of those markers.
    bool read_marker(std::string_view text);
};

} // namespace khist::explain
