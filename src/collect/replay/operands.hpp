// Where a recording has the operands that probes read.
#pragma once

#include "collect/replay/calls.hpp"
#include "plan/plan.hpp"

namespace khist {

/// One operand, in one recorded event.
struct Slot {
    enum class Source {
        integer,
        bytes,
        byte,       ///< One element of a text.
        task_state, ///< prev_state, as the presets expect it of any kernel.
        error_number,
        func,
        frame,
        cpu,
        thread,
        tid,
        pid,
        pid_of_field,
        comm,
        in_interrupt,
        zero,
        unknown, ///< -1, for a number that the recording lacks.
    };

    /// The kinds of KHIST_OP_SOURCE. For bytes, the value is their length, and their address is
    /// asked for next.
    enum Kind { value, address };

    Source source = Source::zero;
    Field field;
    uint32_t element = 0;
};

class Operands {
public:
    /// `calls` may be null.
    Operands(Recording& recording, Tasks& tasks, const CallReader* calls)
        : recording_(recording), tasks_(tasks), calls_(calls) {}

    /// Fails, naming the operand, if the recording does not carry it.
    Slot locate(const Probe& probe, const Operand& operand, const Event& recorded);
    /// The same, but an optional operand that it does not carry is unknown.
    Slot locate_if_there(const Probe& probe, const Operand& operand, const Event& recorded);
    /// Whether the event can come in an interrupt. If so, that becomes one of the needs.
    bool may_interrupt(const Event& recorded);
    /// What the slots that were located need to have worked out.
    [[nodiscard]] const Tasks::Needs& needs() const { return needs_; }

private:
    [[nodiscard]] Slot locate_field(const Operand& operand, const Event& recorded) const;
    Slot locate_task(const Probe& probe, const Operand& operand, const Event& recorded);
    void require_tid(const Event& recorded);
    [[noreturn]] void refuse(const std::string& what, const std::string& remedy) const;

    Recording& recording_;
    Tasks& tasks_;
    const CallReader* calls_;
    Tasks::Needs needs_;
};

} // namespace khist
