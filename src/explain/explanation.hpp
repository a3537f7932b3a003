// A recorded outlier, split into its causes.
#pragma once

#include <array>
#include <vector>

#include "explain/history.hpp"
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
    /// The part of the total in which the task would not have run even on a free CPU.
    Nanoseconds as_bystander{0};
};

struct LockUse {
    bool held = false; ///< Else waited for.
    std::string caller, function;
    Nanoseconds total{0};
    uint64_t count = 0;
};

std::string describe(const LockUse& use);

/// Why a runnable task did not run, other than that its CPU was busy.
struct Cause {
    enum class Kind { quota, real_time_throttling, deadline_throttling, affinity, idle };
    Kind kind = Kind::quota;
    Nanoseconds total{0};
    bool is_certain = true;
    std::string text; ///< Sentences that give the evidence.

    [[nodiscard]] std::string_view name() const;
    /// "its cgroup's CPU quota stopped the task"
    [[nodiscard]] std::string summary() const;
};

/// One task in a chain of wakeups. The first is the outlier's, and each later one woke the one
/// before it. The times are those within that one's sleep.
struct Link {
    uint32_t tid = 0;
    std::string comm;
    Period period;
    Nanoseconds running{0}, runnable{0}, asleep{0};
    std::optional<Cause> restraint; ///< Where being runnable is most of what it did.
    /// Its longest sleep, where sleeping is most of what it did.
    std::optional<Phase> sleep;
    std::string file; ///< That the sleep was on, if that is known.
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
    std::vector<Cause> causes;        ///< The longest first.
    std::vector<Link> chain;          ///< Empty unless the task slept.
    std::vector<Episode> course;      ///< The stages in the order of time.
    History history;

    /// Null if there are no stages.
    [[nodiscard]] const StageAccount* largest() const;
};

/// The tracepoints that a recording should have, whatever was measured.
std::vector<std::string> tracepoints();

/// The system calls that may block on the descriptor that is their first argument.
inline constexpr std::string_view calls_on_descriptors =
    "read write pread64 pwrite64 readv writev fsync fdatasync flock fcntl recvfrom recvmsg sendto "
    "sendmsg accept accept4 connect";

/// Fails if the recording has no marker. It reads the file several times, so `path` is no pipe.
Explanation explain_recording(const std::string& path);

/// "Outlier: ...", on one line.
std::string headline(const Explanation& explanation);
/// What was found, in sentences: the largest stage, its causes, and the chain of wakeups.
std::vector<std::string> findings(const Explanation& explanation);
/// "in read on descriptor 3", and the like. Empty if nothing is known.
std::string describe(const Blockage& blockage, const std::string& file = {});

std::string to_text(const Explanation& explanation);
std::string to_json_line(const Explanation& explanation);
/// One page that needs nothing else.
std::string to_html(const Explanation& explanation);
/// The Trace Event format, which Perfetto opens.
std::string to_trace_events(const Explanation& explanation);

} // namespace khist::explain
