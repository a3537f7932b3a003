// Names for the addresses in stacks.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bpf/frames.h"
#include "hist/value.hpp"
#include "sys/file.hpp"

namespace khist {

// A stack is given innermost first. It is named outermost first, with ';' between frames.

/// In the place of an address in a user stack: frames are missing here.
inline constexpr uint64_t gap_in_stack = ~0ULL;

/// The name of a stack, from those of its frames.
std::string join_frames(std::vector<std::string> names);

class KernelNames {
public:
    virtual ~KernelNames() = default;

    /// The function that holds the address, else the address in hex.
    [[nodiscard]] virtual std::string name(uint64_t address) const = 0;
    [[nodiscard]] virtual bool has_names() const = 0;
    /// Leaves out the frames of the tracing machinery itself.
    [[nodiscard]] std::string name_stack(std::span<const uint64_t> addresses) const;
};

class KernelSymbols final : public KernelNames {
public:
    /// Parses text in the format of /proc/kallsyms.
    explicit KernelSymbols(std::string_view kallsyms);

    [[nodiscard]] std::string name(uint64_t address) const override;
    [[nodiscard]] bool has_names() const override { return !symbols_.empty(); }

private:
    struct Symbol {
        uint64_t address;
        uint32_t begin, length; ///< Of its name, in names_.
    };

    void add(const FirstWords& words);
    void sort();

    std::vector<Symbol> symbols_;
    std::string names_;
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

/// Those of the running machine.
class LiveSymbols : public UserSymbols {
public:
    struct Code {
        khist_rule rule;
        bool is_mapped = false;
        bool is_generated = false;
        bool keeps_frame_pointer = true; ///< Following it finds the same caller as the rule does.
    };

    /// Call it before asking about a process's code.
    virtual void catch_up(uint32_t pid) = 0;
    virtual Code code_at(uint32_t pid, Nanoseconds time, uint64_t address) = 0;
    /// Keeps the names of the process's generated code within reach after it has gone.
    virtual void watch_generated(uint32_t pid) = 0;
    /// See AddressSpaces.
    virtual std::set<uint32_t> take_remapped() = 0;
};

/// Call it before counting begins. `pids` are the only existing processes of interest, if any.
std::unique_ptr<LiveSymbols> follow_user_symbols(std::span<const uint32_t> pids);

} // namespace khist
