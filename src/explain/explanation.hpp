// A recorded outlier, split into its causes.
#pragma once

#include <array>
#include <vector>

#include "explain/marker.hpp"

namespace khist::explain {

enum class Stage { sleep, timer, wakeup, schedule, run, device };

struct StageName {
    std::string_view name, meaning;
};

/// By Stage.
inline constexpr std::array<StageName, 6> stage_names = {{
    {"sleep", "the task slept or was blocked"},
    {"timer", "timer due to timer fired"},
    {"wakeup", "timer fired to task woken"},
    {"schedule", "task runnable to task on the CPU"},
    {"run", "on the CPU, up to the marker"},
    {"device", "request issued to request completed"},
}};

inline const StageName& name_of(Stage stage) {
    return stage_names.at(static_cast<size_t>(stage));
}

/// A task or an interrupt that had a CPU. Nested ones are not counted in what they interrupted.
struct Occupant {
    uint32_t cpu = 0;
    std::string kind; ///< "task", "idle", "irq", "softirq", "timer" or "unrecorded".
    std::string name;
    uint32_t tid = 0;
    std::optional<int64_t> priority; ///< The kernel's: lower wins, and below 100 is real-time.
    Nanoseconds total{0};
    uint64_t count = 0; ///< Of its turns.
};

struct LockUse {
    bool held = false; ///< Else waited for.
    std::string caller, function;
    Nanoseconds total{0};
    uint64_t count = 0;
};

struct StageAccount {
    Stage stage = Stage::run;
    Nanoseconds length{0};
    std::vector<Occupant> occupants; ///< The longest first, like the locks.
    std::vector<LockUse> locks;
};

/// Its texts have passed through printable().
struct Explanation {
    Marker marker;
    std::string comm;
    std::vector<StageAccount> stages; ///< Those that apply, in the order of Stage.
    std::vector<std::string> notes;   ///< Who woke the task, where it moved, and the like.
    std::vector<std::string> missing; ///< What the recording does not tell.

    /// Null if there are no stages.
    [[nodiscard]] const StageAccount* largest() const;
};

/// The tracepoints that a recording should have, whatever was measured.
std::vector<std::string> tracepoints();

/// Fails if the recording has no marker. It reads the file three times, so `path` is no pipe.
Explanation explain_recording(const std::string& path);

std::string to_text(const Explanation& explanation);
std::string to_json_line(const Explanation& explanation);

} // namespace khist::explain
