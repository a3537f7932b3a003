// A request checked against its events: what every collector works from.
#pragma once

#include "event/catalog.hpp"
#include "hist/report.hpp"
#include "plan/condition.hpp"
#include "plan/keys.hpp"
#include "plan/request.hpp"

namespace khist {

/// The task that an event is about, where that is not the running one.
struct OtherTask {
    std::string tid_field, comm_field;
    std::string argument; ///< The tracepoint's, which points to the task.
};

/// A number that a start leaves for its end: the operand, or else whether the condition holds.
struct Carried {
    std::optional<Operand> operand;
    Condition condition;
};

/// One thing to do when one event fires. An event may have several probes.
struct Probe {
    enum class Role {
        count,  ///< Count the value.
        start,  ///< Remember the time, or the value, under the match.
        end,    ///< Count what was remembered, the time since, or the value.
        cancel, ///< Forget the start.
        excuse, ///< The next end has no start, and that is no loss.
        own,    ///< The next start is about this event's task, whichever task then runs.
        note,   ///< Leave some parts of the key for the end, as a wakeup leaves its waker.
        move,   ///< For leaks: a block is being resized.
        free,   ///< For leaks: a block has been freed.
    };
    /// What a start does when its match already has one.
    enum class Repeat { keep_first, replace, nest, keep_neither };

    Event event;
    Role role = Role::count;
    std::optional<OtherTask> about;
    Condition gate;   ///< Where it fails, the event is none of this probe's business.
    Condition scope;  ///< Plan::scope, as it applies to this event.
    Condition filter; ///< The user's.
    /// For an end: the terms of the user's filters that need its start too. One that fails leaves
    /// the start for a later end, unless it is about the duration.
    Condition pair_filter, duration_filter;
    std::vector<Carried> carried;
    std::optional<Operand> value;
    std::vector<KeyPart> keys; ///< The parts that this probe supplies, in any region.
    /// For the planner: more names, each of which is its operand's, for what follows from the
    /// fields.
    std::vector<Operand> defined;
    /// For the planner, with leaks: an operand for each khist_block_word.
    std::vector<Operand> block;
    /// For an end: the number in `carried` of what says whether a note applies.
    std::optional<size_t> note_condition;
    std::vector<Operand> match;
    std::optional<Operand> frame, func; ///< For nested calls; see Call.
    Repeat repeat = Repeat::keep_first;
    bool repeat_is_loss = true;     ///< A repeated start counts as unmatched.
    bool sole_end = false;          ///< No other end can follow one that the filter turns down.
    bool end_sees_scope = false;    ///< An end can tell by itself that its start was out of scope.
    bool has_owner = false;         ///< A probe of Role::own may come before this start.
    bool else_cancels = false;      ///< Where the gate fails, a start that waits has lost its end.
    bool expects_lone_ends = false; ///< An end without a start is no loss.
    bool ignores_lone_ends = false; ///< It is not even one that was under way.
    bool needs_note = false;        ///< The scope is tested by the probes of Role::note.
    bool may_interrupt = true;      ///< The event can fire in interrupt context.

    /// Whether `test` holds for any operand that it reads, or for a part of one.
    bool reads(const std::function<bool(const Operand&)>& test) const;
};

enum ShownPart : size_t { shown_comm, shown_pid, shown_tid, shown_cpu, first_user_shown };

struct Plan {
    Subject subject;
    std::vector<Probe> probes;
    std::vector<KeyPart> keys; ///< One for each of subject.keys.
    /// With --worst: the parts of ShownPart, and then one for each of subject.shown.
    std::vector<KeyPart> shown;
    size_t worst = 0;
    /// What a report is of: the events that were counted, or else what is still held.
    enum class Held { nothing, starts, blocks } held = Held::nothing;
    bool is_compact = false; ///< See Request.
    bool is_signed = false;  ///< Of the counted value.
    Scope scope;
    size_t max_keys = 0;
    bool keeps_keys = false; ///< See Request, as for the next.
    bool hides_addresses = false;
    std::optional<Value> break_at;
    Backend backend = Backend::automatic;
    Attach attach = Attach::automatic;

    [[nodiscard]] uint32_t key_words() const { return keys.empty() ? 0 : keys.back().end(); }
    /// The parts of the key, and those that are shown.
    [[nodiscard]] std::vector<KeyPart> parts() const;
    [[nodiscard]] uint32_t words_in(KeyPart::Region region) const;
    /// Whether the time from each start to its end is needed.
    [[nodiscard]] bool is_timed() const;
    /// Of the duration, and of what else the starts carry.
    [[nodiscard]] uint32_t carried_words() const;
    /// Whether it measures calls that can lie within each other.
    [[nodiscard]] bool nests() const;
    /// Whether its reports can hold the kernel's addresses, or text from a process's memory.
    [[nodiscard]] bool shows_secrets() const;
    /// Whether starts are paired with ends.
    [[nodiscard]] bool pairs() const { return probes.front().role != Probe::Role::count; }
};

/// Rejects unknown names, bad filters, and options that do not go together.
Plan make_plan(const Request& request, Catalog& catalog);

} // namespace khist
