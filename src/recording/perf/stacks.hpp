// The stacks of a perf.data's samples.
#pragma once

#include "recording/perf/unwinder.hpp"
#include "symbols/stacks.hpp"

namespace khist::perf_data {

class Stacks {
public:
    /// `kallsyms` is called when the first of the kernel's frames is named.
    Stacks(const Origin& origin, const Header& header, const Processes& processes,
           const Binaries& binaries, std::function<std::string()> kallsyms)
        : origin_(origin), header_(header), processes_(processes), binaries_(binaries),
          kallsyms_(std::move(kallsyms)), unwinder_(processes, binaries) {}

    /// Nothing if the event has such stacks. Else how to get them.
    [[nodiscard]] std::optional<std::string> remedy_for(const Attribute& attribute,
                                                        StackSide side) const;
    // As in Recording.
    uint64_t hash(const Sample& sample, StackSide side);
    std::string name(const Sample& sample, StackSide side);

private:
    [[nodiscard]] bool can_unwind(const Attribute& attribute) const;
    void read_frames(const Sample& sample, StackSide side);
    std::string name_kernel_frame(uint64_t address, uint64_t place);

    const Origin& origin_;
    const Header& header_;
    const Processes& processes_;
    const Binaries& binaries_;
    std::function<std::string()> kallsyms_;
    std::optional<KernelSymbols> symbols_;
    Unwinder unwinder_;
    std::vector<uint64_t> frames_; ///< Innermost first.
};

} // namespace khist::perf_data
