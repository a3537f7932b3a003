// All the programs of a run, each on its hook.
#pragma once

#include "collect/bpf/configure.hpp"
#include "collect/collector.hpp"

namespace khist {

class Attachment {
public:
    /// `command` is as for open_live_collector().
    Attachment(const Plan& plan, const SharedMaps& maps, const khist_sizes& sizes, pid_t command);

    [[nodiscard]] const Method& method() const { return method_; }
    /// The events that the kernel has skipped since the last call. Nothing if it counted none and
    /// does not count them all.
    std::optional<uint64_t> take_misses();
    /// The programs stay loaded.
    void set_attached(bool attached);

private:
    void attach_group(const RunFacts& run, const ProbeGroup& group);
    void follow_family(const RunFacts& run, pid_t command);

    const SharedMaps& maps_;
    std::jthread remover_; ///< See measure_probe_costs().
    std::vector<Program> programs_;
    std::vector<std::vector<Program>> families_; ///< Each does the same job, on another hook.
    Method method_{.backend = "bpf"};
    bool counts_misses_ = true;
    uint64_t misses_taken_ = 0;
};

} // namespace khist
