// The user stacks of perf record --call-graph dwarf, whose samples hold the registers and the top
// of the stack. libdw walks those by the unwind information of the recorded files.
#pragma once

#include "recording/perf/processes.hpp"
#include "recording/perf/sample.hpp"

namespace khist::perf_data {

/// It ends a stack whose callers lie past the copy.
inline constexpr uint64_t cut_mark = 0;

class Unwinder {
public:
    Unwinder(const Processes& processes, const Binaries& binaries);
    Unwinder(const Unwinder&) = delete;
    Unwinder& operator=(const Unwinder&) = delete;
    ~Unwinder();

    /// `machine` is as `uname -m` has it.
    static bool knows(const std::string& machine);
    /// Adds the sample's address, and then the return addresses.
    void unwind(const Sample& sample, const std::string& machine, std::vector<uint64_t>& frames);

private:
    class Walker;

    const Processes& processes_;
    const Binaries& binaries_;
    std::map<uint64_t, std::unique_ptr<Walker>> walkers_; ///< By Processes::layout_of().
    size_t most_walkers_ = 0;
};

} // namespace khist::perf_data
