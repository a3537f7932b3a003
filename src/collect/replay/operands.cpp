#include "collect/replay/operands.hpp"

#include "sys/error.hpp"

namespace khist {

using Origin = Operand::Origin;

void Operands::refuse(const std::string& what, const std::string& remedy) const {
    reject(recording_.facts().path + " does not carry " + what, remedy);
}

Slot Operands::locate_field(const Operand& operand, const Event& recorded) const {
    const Field& wanted = operand.field;
    if (wanted.storage == Field::Storage::function || wanted.storage == Field::Storage::frame) {
        if (operand.element)
            reject(wanted.name + " has no elements in a recording", "compare it with ~");
        return {wanted.storage == Field::Storage::frame ? Slot::Source::frame : Slot::Source::func};
    }
    const bool is_error = wanted.storage == Field::Storage::error;
    const Field* field = recorded.field(is_error ? "ret" : wanted.name);
    if (field == nullptr)
        refuse("the field " + wanted.name + " of " + recorded.name, "");
    Slot slot{Slot::Source::integer, *field, operand.element.value_or(0)};
    if (is_error)
        slot.source = Slot::Source::error_number;
    else if (wanted.kind != Field::Kind::integer)
        slot.source = Slot::Source::bytes;
    else if (field->kind == Field::Kind::text)
        slot.source = Slot::Source::byte;
    else if (wanted.is_task_state)
        slot.source = Slot::Source::task_state;
    else if (field->kind == Field::Kind::integer && operand.type.bytes <= field->size)
        slot.field.type = operand.type;
    return slot;
}

void Operands::require_tid(const Event& recorded) {
    if (recording_.facts_of(recorded).has_tid)
        return;
    needs_.tid = true;
    if (!tasks_.can_tell_tid())
        refuse("the thread of " + recorded.name,
               "record it with lttng add-context (vtid in user space, tid in the kernel), or "
               "record sched_switch");
}

Slot Operands::locate_task(const Probe& probe, const Operand& operand, const Event& recorded) {
    const Facts facts = recording_.facts_of(recorded);
    const bool is_other = probe.about && !operand.of_current;
    const auto other = [&](Slot::Source source, const std::string& name) {
        const Field* field = recorded.field(name);
        if (field == nullptr)
            refuse("the field " + name + " of " + recorded.name, "");
        return Slot{source, *field};
    };
    if (operand.origin == Origin::comm) {
        if (is_other)
            return other(Slot::Source::bytes, probe.about->comm_field);
        if (!facts.has_comm && !tasks_.can_tell_tid())
            refuse("comm", "record it with lttng add-context -t procname");
        needs_.comm = true;
        return {Slot::Source::comm};
    }
    if (operand.origin == Origin::pid) {
        if (!facts.has_pid && !tasks_.can_tell_pid() && !(calls_ != nullptr && calls_->gives_pid()))
            refuse("the process (pid) of its threads", "use tid, --tid or comm");
        needs_.pid = true;
        if (is_other)
            return other(Slot::Source::pid_of_field, probe.about->tid_field);
        if (!facts.has_pid)
            require_tid(recorded);
        return {Slot::Source::pid};
    }
    if (is_other)
        return other(Slot::Source::integer, probe.about->tid_field);
    require_tid(recorded);
    return {operand.origin == Origin::thread ? Slot::Source::thread : Slot::Source::tid};
}

bool Operands::may_interrupt(const Event& recorded) {
    const bool is_of_task =
        calls_ != nullptr || recorded.kind == Event::Kind::profile ||
        recorded.name.starts_with("syscalls:") || recorded.name.starts_with("raw_syscalls:") ||
        recorded.name == "sched:sched_switch" || recorded.name == "ftrace:print";
    if (is_of_task)
        return false;
    needs_.context |= !recording_.facts_of(recorded).has_context;
    return true;
}

Slot Operands::locate_if_there(const Probe& probe, const Operand& operand, const Event& recorded) {
    const Tasks::Needs before = needs_;
    try {
        return locate(probe, operand, recorded);
    } catch (const Error&) {
        if (!operand.is_optional)
            throw;
        needs_ = before;
        return {operand.is_integer() ? Slot::Source::unknown : Slot::Source::zero};
    }
}

Slot Operands::locate(const Probe& probe, const Operand& operand, const Event& recorded) {
    switch (operand.origin) {
    case Origin::field:
        return locate_field(operand, recorded);
    case Origin::cpu:
        if (!recording_.facts_of(recorded).has_cpu)
            refuse("cpu", "record with perf record --sample-cpu, and print that column");
        return {Slot::Source::cpu};
    case Origin::thread:
    case Origin::pid:
    case Origin::tid:
    case Origin::comm:
        return locate_task(probe, operand, recorded);
    case Origin::in_interrupt:
        return {may_interrupt(recorded) ? Slot::Source::in_interrupt : Slot::Source::zero};
    case Origin::process_is_new:
    case Origin::thread_is_new:
        return {Slot::Source::zero};
    case Origin::memory:
        refuse("the memory that " + operand.field.name + " lies in", "use a field of the event");
    case Origin::in_cgroup:
        refuse("cgroups, which --cgroup needs", "use --comm or --tid");
    case Origin::in_command:
        reject("a command cannot be run in a recording", "leave out --input or the command");
    default:
        refuse(operand.field.name, "use comm, tid, cpu or a field of the event");
    }
}

} // namespace khist
