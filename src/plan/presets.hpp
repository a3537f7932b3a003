// The durations that `khist latency` knows by name.
#pragma once

#include <span>

#include "plan/plan.hpp"

namespace khist {

/// A field that is worked out from the tracepoint's arguments, which only a live run has.
struct PresetField {
    std::string_view name;
    std::string_view formula; ///< Of several, with ; between, the first that the kernel allows.
    /// rwbs is a request's flags as its letters, and op is their lowest byte by its name. state
    /// is a task's, as today's sched_switch records it.
    enum class Type { number, rwbs, op, state } type = Type::number;
};

/// A name that users may use for an expression. It is worked out only if they do.
struct PresetName {
    std::string_view name, expression;
    Unit unit = Unit::none;
};

/// The task that an event is about.
struct PresetTask {
    std::string_view prefix;   ///< Of the fields pid, comm and state.
    std::string_view argument; ///< The tracepoint's, which points to the task.
};

struct PresetProbe {
    /// Live, khist sees the kernel's own objects. A recording has only the events' fields.
    enum class For { both, live, recording };

    For when = For::both;
    Probe::Role role = Probe::Role::start;
    /// The first of these that exists. If none does, the probe is left out where it is `optional`.
    std::string_view events;
    bool optional = false;
    std::optional<PresetTask> about;
    std::string_view gate;  ///< A filter, which may use hidden fields.
    std::string_view match; ///< Separated by spaces, like the next.
    /// The fields that users see, as NAME or NAME=EVENT_FIELD. The event's others are hidden.
    std::string_view offers;
    std::span<const PresetField> fields;
    std::span<const PresetName> names;
    Probe::Repeat repeat = Probe::Repeat::replace;
    bool repeat_is_loss = true;
    bool else_cancels = false;
};

/// What `khist explain` follows to account for an outlier.
enum class Story {
    task,     ///< All that the task did and waited for.
    wait,     ///< The same, but the task never ran.
    cpu_wait, ///< The same, and it never slept.
    request,  ///< A block request.
    handler,  ///< No task's doing: the time went by on one CPU.
};

struct Preset {
    std::string_view name;
    std::string_view measures;
    std::span<const PresetProbe> probes;
    Story story = Story::task;
    /// The tracepoints of this group have its story too. --save records these events, which are
    /// globs.
    std::string_view group, recorded;
    std::string_view at_end; ///< The task's keys that mean the end's, separated by spaces.
    /// What users call the task of the probe with Role::note, and a filter on the start which says
    /// whether its note applies.
    std::string_view noted_as, note_applies;
    bool task_is_noted = false; ///< That task is the one that the keys and the scope are about.
    bool ends_alone = false;    ///< Most ends have no start.
};

std::span<const Preset> presets();
const Preset* find_preset(std::string_view name);
Story story_of(std::string_view source);

/// The event as the preset shows it. Fails if there is none, unless the probe is optional.
std::optional<Event> find_preset_event(const Preset& preset, const PresetProbe& probe,
                                       Catalog& catalog);

} // namespace khist
