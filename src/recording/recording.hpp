// A recorded trace, read once from its start to its end, whatever its format.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <utility>

#include "event/event.hpp"

namespace khist {

/// One event as it happened. Its fields are read through the Recording, until the next record.
struct Record {
    static constexpr uint32_t unknown = UINT32_MAX;
    enum class Context : uint8_t { unknown, task, interrupt };

    /// The Recording's own, so pointers compare. Its `id` is a small index.
    const Event* event = nullptr;
    Nanoseconds time{0};
    uint32_t cpu = unknown;
    uint32_t tid = unknown; ///< Of the running task, even in an interrupt. 0 when idle.
    uint32_t pid = unknown;
    Context context = Context::unknown;
    bool follows_loss = false; ///< Of its own CPU's events. Set only where `tid` may be unknown.
    uint32_t instance = 0;     ///< Tells a trace.dat's buffers apart. 0 is the top-level one.
};

/// What a recording says about itself, and which parts of a Record it fills.
struct Facts {
    std::string path;    ///< For messages.
    std::string machine; ///< As `uname -m` has it; empty where it is not recorded.
    bool timed = true;   ///< Times are nanoseconds, and not ticks.
    bool has_cpu = false, has_tid = false, has_pid = false, has_comm = false;
    bool has_context = false;
    bool is_thinned = false; ///< Only some of an event's occurrences were recorded.
};

enum class StackSide { kernel, user };

/// Events that are missing at one place.
struct Gap {
    uint64_t lost = 0;
    bool is_uncounted = false; ///< There were others, and the recording does not say how many.
    bool is_counted_elsewhere = false;

    explicit operator bool() const { return lost != 0 || is_uncounted || is_counted_elsewhere; }
};

/// What is known of the part that has been read.
struct ReadSoFar {
    std::optional<Nanoseconds> first; ///< The time of the first record, selected or not.
    Nanoseconds last{0};              ///< Of the last, once the end is reached.
    uint64_t lost = 0;                ///< Events that the recording says it lost.
    uint64_t uncounted_gaps = 0;      ///< Losses whose size it does not give.
    /// Rises wherever events are missing just before the current record, on any CPU.
    uint64_t gaps = 0;
    /// Times at which one CPU's events are missing while the others' go on: from its last record
    /// before a gap to its first after it. Only those that have yet to end need be here.
    std::multimap<Nanoseconds, Nanoseconds> silences;

    void add(Nanoseconds time) {
        first = first && *first < time ? *first : time;
        last = last < time ? time : last;
    }
    void add(const Gap& gap) {
        lost += gap.lost;
        uncounted_gaps += gap.is_uncounted ? 1 : 0;
        gaps += gap ? 1U : 0U;
    }
};

/// Every member fails with a message that names the file if that is damaged.
class Recording {
public:
    enum class Step { record, pause, end };

    virtual ~Recording() = default;

    [[nodiscard]] const Facts& facts() const { return facts_; }
    /// In CTF and perf.data, some events may have more than all have.
    [[nodiscard]] virtual Facts facts_of(const Event& /*event*/) const { return facts_; }
    [[nodiscard]] const ReadSoFar& coverage() const { return coverage_; }

    /// Every "group:name" that has records, sorted. It takes a pass over the file.
    virtual std::vector<std::string> event_names() = 0;
    /// Those, and any that were enabled and never fired, where that saves the pass.
    virtual std::vector<std::string> enabled_event_names() { return event_names(); }
    /// The event, if it was recorded. That it was not may take a pass over the file to tell.
    virtual const Event* find_event(const std::string& name) = 0;
    /// The event, if it could turn up; this never searches the file.
    virtual const Event* expect_event(const std::string& name) = 0;
    /// Reading is to fail at an event whose bare name matches and that event_names() lacked, as in
    /// a pipe.
    virtual void refuse_unlisted(const std::string& /*glob*/) {}
    /// Chooses the events to read. Call it once, before the first record.
    virtual void select(std::span<const Event* const> events) = 0;
    /// Makes in_silence() work, where that takes a pass over the file. Call it before select().
    virtual void find_silences() {}
    /// Drops the warnings about the file, for a second pass.
    void keep_quiet() { is_quiet_ = true; }

    /// Moves to the next selected record in time. It pauses now and then while it finds none.
    virtual Step advance() = 0;
    /// The same without pauses. Null at the end.
    const Record* next();
    [[nodiscard]] const Record& record() const { return record_; }
    /// Whether another CPU's events are missing at the time of the current record.
    bool in_silence() {
        auto& silences = coverage_.silences;
        while (!silences.empty() && silences.begin()->second <= record_.time)
            silences.erase(silences.begin());
        return !silences.empty() && silences.begin()->first < record_.time;
    }

    /// An integer field of the current record, or an element of an array, extended to 64 bits by
    /// the sign of the field's type.
    virtual uint64_t integer(const Field& field, uint32_t element) = 0;
    /// A text field without its terminator, or the bytes of an array.
    virtual std::string_view bytes(const Field& field) = 0;
    /// The name of the running task; empty if the recording does not give it.
    virtual std::string_view comm() = 0;
    /// By name, which is slower. They fail if the current record has no such field.
    uint64_t integer(std::string_view field_name);
    std::string_view text(std::string_view field_name);

    /// The process of any thread, as of the current record, where the recording tells that itself.
    virtual std::optional<uint32_t> process_of(uint32_t /*tid*/) { return std::nullopt; }

    /// Rejects the request unless the event has such stacks. Call it before select().
    virtual void require_stacks(const Event& event, StackSide side);
    /// A hash of the current record's stack, which is much quicker to get than its name. Records
    /// with one hash have one name.
    virtual uint64_t stack_hash(StackSide side);
    /// The frames from the outermost to the innermost, joined by ';'. Empty if it has none.
    virtual std::string stack(StackSide /*side*/) { return {}; }

    /// The traced machine's /proc/kallsyms; empty if the recording does not have it.
    virtual std::string kallsyms() { return {}; }
    /// How much has been read, from 0 to 1, where that is known.
    [[nodiscard]] virtual std::optional<double> progress() const = 0;
    /// After a pause: a descriptor that advance() will block on until it is readable, or -1.
    [[nodiscard]] virtual int awaited_descriptor() const { return -1; }

protected:
    /// `text` follows the name of the file.
    void warn(const std::string& text) const;
    [[noreturn]] void refuse_stacks(const Event& event, StackSide side,
                                    const std::string& remedy) const;

    Facts facts_;
    ReadSoFar coverage_;
    Record record_;

private:
    bool is_quiet_ = false;
};

/// Samples are events too, named as the source that would count them live: "counter:cycles".
inline constexpr std::string_view sample_prefix = "counter:";

/// False in a build that reads only text and perf.data.
bool reads_trace_dat();

/// `path` is a file, a CTF folder, or "-". For another pass over a file, open it again.
std::unique_ptr<Recording> open_recording(const std::string& path);

} // namespace khist
