// What khist knows of the kernel's names, for recordings that leave some out.
#pragma once

#include "event/event.hpp"

namespace khist {

/// The group that the kernel puts a tracepoint in: known for the common ones, else its first word.
std::string usual_group(std::string_view event_name);

/// Gives an integer field the symbols or the display that the kernel's format would.
void apply_usual_display(std::string_view event_name, Field& field);

/// The event for the samples that perf calls "cycles:ppp" or "cpu_core/cycles/P". Nothing if the
/// name is a tracepoint's.
std::optional<std::string> sample_event_name(std::string_view perf_name);

std::string softirq_name(uint64_t vector);

/// The number that kernels since 4.14 give to letters such as "S", "R+" or "D|K".
std::optional<uint64_t> task_state_of(std::string_view letters);
/// The names of those numbers.
std::vector<Symbol> task_state_symbols();
/// The same number for sched_switch's prev_state from a kernel of any age.
uint64_t modern_task_state(uint64_t state, const Field& field);

} // namespace khist
