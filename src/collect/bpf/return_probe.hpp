// Return probes on kernel functions, with room for many calls at once.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "sys/file.hpp"

namespace khist {

/// A return probe that perf makes follows about ten calls at a time, so a few sleeping tasks make
/// it miss all the rest. Only one that is defined in tracefs can be given more room.
class ReturnProbe {
public:
    static constexpr size_t most_calls = 4096; ///< The kernel's limit.

    /// `place` is a function's name or its address. Fails where tracefs cannot be written.
    ReturnProbe(const std::string& place, size_t calls);
    ReturnProbe(const ReturnProbe&) = delete;
    ReturnProbe& operator=(const ReturnProbe&) = delete;
    /// Nothing may be attached any more.
    ~ReturnProbe();

    [[nodiscard]] uint64_t tracepoint_id() const;
    /// The calls that it has not followed, for want of room.
    [[nodiscard]] uint64_t misses() const;

private:
    std::string group_, name_;
    Descriptor kprobes_,
        profile_; ///< Kept open, since khist serve gives up the right to open them.
};

/// Removes the definitions that killed runs left. They are disabled, and cost nothing meanwhile.
void remove_dead_return_probes();

} // namespace khist
