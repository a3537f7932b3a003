// The frames that perf script prints for a sample, or under any event that was recorded with -g:
//
//     ffffffff81a0b0c4 vfs_read+0x94 ([kernel.kallsyms])
#pragma once

#include <array>

#include "recording/recording.hpp"

namespace khist {

class CallChain {
public:
    /// Whether the text begins with an address, as a frame does.
    static bool is_frame(std::string_view text);

    void clear() { sides_ = {}; }
    /// Takes the frames innermost first. What is no frame, such as a line of source, is ignored.
    void add(std::string_view text);
    [[nodiscard]] bool empty() const { return sides_[0].empty() && sides_[1].empty(); }
    [[nodiscard]] std::string stack(StackSide side) const;

private:
    std::array<std::vector<std::string>, 2> sides_; ///< By StackSide.
};

} // namespace khist
