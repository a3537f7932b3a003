// Names for the addresses in stacks.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "hist/value.hpp"

namespace khist {

// A stack is given innermost first. It is named outermost first, with ';' between frames.

class KernelSymbols {
public:
    /// Parses text in the format of /proc/kallsyms.
    explicit KernelSymbols(std::string_view kallsyms);
    /// The function that holds the address, else the address in hex.
    [[nodiscard]] std::string name(uint64_t address) const;
    /// Leaves out the frames of the tracing machinery itself.
    [[nodiscard]] std::string name_stack(std::span<const uint64_t> addresses) const;

private:
    std::vector<std::pair<uint64_t, std::string>> symbols_;
};

/// Follows what processes map, so that their stacks can be named even after they have exited.
class UserSymbols {
public:
    virtual ~UserSymbols() = default;

    /// When one of these is readable, call update().
    [[nodiscard]] virtual std::vector<int> descriptors() const = 0;
    virtual void update() = 0;
    /// `pid` is in khist's namespace; `time` is CLOCK_MONOTONIC when the stack was taken.
    virtual std::string name_stack(uint32_t pid, Nanoseconds time,
                                   std::span<const uint64_t> addresses) = 0;
};

/// Call it before counting begins. `pids` are the only existing processes of interest, if any.
std::unique_ptr<UserSymbols> follow_user_symbols(std::span<const uint32_t> pids);

} // namespace khist
