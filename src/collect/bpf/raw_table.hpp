// The fields of tracepoints that follow from the tracepoint's arguments, so that the kernel need
// not build a record.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "event/kernel_types.hpp"

namespace khist {

/// Whether the kernel can be preempted where an event fires.
enum class Preemption {
    never,        ///< Interrupts are off, or a lock of the scheduler's or of a timer's is held.
    if_real_time, ///< In a softirq or under a spinlock, which PREEMPT_RT makes preemptible.
    possible,
};

struct RawField {
    std::string_view name;
    /// An expression as users write them, which gives exactly what the record has.
    std::string_view formula;
};

struct RawEvent {
    std::string_view group;
    std::vector<std::string_view> names;
    /// The names of the arguments, in each kernel whose source the formulas were checked against.
    /// On a kernel with any others, the row is not used.
    std::vector<std::string_view> signatures;
    Preemption preemption;
    /// The fields that are the arguments of the same names.
    std::vector<std::string_view> copied;
    /// Where a field has several formulas, the first that this kernel's types allow is the one.
    std::vector<RawField> fields;
};

std::span<const RawEvent> raw_events();
/// By "group:name". Null if the table has no such event.
const RawEvent* find_raw_event(std::string_view name);
bool has_signature(const RawEvent& event, std::span<const Parameter> parameters);

} // namespace khist
