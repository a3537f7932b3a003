#include "explain/chronicler.hpp"

#include <fmt/format.h>

#include "event/syscalls.hpp"
#include "explain/locks.hpp"
#include "recording/syscall_names.hpp"
#include "sys/text.hpp"

namespace khist::explain {
namespace {

using State = Phase::State;

int64_t priority_in(const Trace& trace, std::string_view field) {
    return static_cast<int32_t>(trace.number(field));
}

/// The system call that a kernel stack lies in. A compiler may leave only one of these frames.
std::string call_in(const std::string& stack) {
    for (const std::string& frame : split(stack, ";"))
        if (is_one_of(frame, "__*_sys_* ksys_* sys_* __sys_*")) {
            const std::string name = frame.substr(frame.find("sys_") + 4);
            return usual_name_of_syscall(name.substr(0, name.find('.')));
        }
    return {};
}

} // namespace

void Chronicler::change(uint32_t tid, Nanoseconds time, Phase next) {
    if (tid == 0)
        return;
    std::optional<Phase>& phase = tasks_[tid].phase;
    if (phase && time > history_.window.start && time >= phase->start) {
        phase->end = time;
        history_.tasks[tid].phases.push_back(std::move(*phase));
    }
    next.start = time;
    phase = std::move(next);
}

void Chronicler::end_turn(uint32_t cpu, Turn turn, Nanoseconds time) {
    turn.end = time;
    if (time > history_.window.start && time >= turn.start)
        history_.cpus[cpu].turns.push_back(turn);
}

/// A CPU that was quiet since the recording began has run this event's task all along.
void Chronicler::begin_cpu(Trace& trace) {
    const Record& record = trace.record();
    const uint32_t tid =
        trace.happening() == Happening::task_switch ? trace.id("prev_pid") : record.tid;
    turns_[record.cpu] = {{complete_since_}, tid};
    if (tid == 0)
        return;
    history_.tasks[tid].comm = trace.comm();
    if (!tasks_[tid].phase)
        change(tid, complete_since_, {.cpu = record.cpu});
}

std::shared_ptr<const Blockage> Chronicler::blockage_of(Trace& trace, const Task& task) {
    constexpr uint64_t uninterruptible = 2;
    Blockage found = task.inside;
    found.is_uninterruptible = (trace.number("prev_state") & uninterruptible) != 0;
    std::shared_ptr<const std::string>& stack =
        stacks_[trace.recording().stack_hash(StackSide::kernel)];
    if (!stack)
        stack =
            std::make_shared<std::string>(printable(trace.recording().stack(StackSide::kernel)));
    found.stack = stack;
    return std::make_shared<Blockage>(std::move(found));
}

void Chronicler::switch_tasks(Trace& trace) {
    const auto [time, cpu] = std::pair(trace.record().time, trace.record().cpu);
    const uint32_t previous = trace.id("prev_pid");
    const uint32_t next = trace.id("next_pid");
    for (const auto& [tid, side] : {std::pair(previous, "prev"), std::pair(next, "next")}) {
        TaskHistory& task = history_.tasks[tid];
        task.comm = trace.text(side + std::string("_comm"));
        task.priority = priority_in(trace, side + std::string("_prio"));
    }
    const int64_t left_with = priority_in(trace, "prev_prio");
    const bool can_run = stays_runnable(trace);
    Turn& turn = turns_[cpu];
    turn.priority = turn.began_with_switch ? std::min(turn.priority, left_with) : left_with;
    end_turn(cpu, turn, time);
    // Where a switch is missing, as a filter can make it, the task's state is no longer known.
    if (auto& stale = tasks_[turn.tid].phase;
        turn.tid != previous && stale && stale->state == State::running && stale->cpu == cpu) {
        change(turn.tid, time, {});
        stale.reset();
    }
    turn = {{time},
            next,
            priority_in(trace, "next_prio"),
            true,
            can_run && previous != 0 && left_with < first_normal_priority};

    constexpr uint64_t has_exited = 0x30;
    // A waker on another CPU may have found the task just before it left its own.
    if (Task& task = tasks_[previous]; can_run || std::exchange(task.is_being_woken, false))
        change(previous, time, {.state = State::runnable, .cpu = cpu});
    else
        change(previous, time,
               {.state = State::asleep, .cpu = cpu, .blockage = blockage_of(trace, task)});
    if ((trace.number("prev_state") & has_exited) != 0)
        tasks_.erase(previous);
    if (std::optional<Phase>& waited = tasks_[next].phase; waited)
        waited->cpu = cpu;
    change(next, time, {.cpu = cpu});
}

void Chronicler::wake(const Trace& trace) {
    const Record& record = trace.record();
    const uint32_t tid = trace.id("pid");
    const bool is_new = record.event->name.ends_with("_new");
    Task& task = tasks_[tid];
    if (!task.phase && !is_new)
        task.phase = {{complete_since_}, State::asleep};
    task.is_being_woken = task.phase && task.phase->state == State::running &&
                          trace.happening() == Happening::waking && trace.has_woken_events();
    if (task.phase && task.phase->state != State::asleep)
        return;
    if (TaskHistory& known = history_.tasks[tid]; known.comm.empty())
        known = {trace.text("comm"), priority_in(trace, "prio")};
    const Handler* handler = nesting_.handler(record.cpu);
    if (task.phase)
        task.phase->wakeup = {record.cpu, record.tid,
                              handler != nullptr ? handler->kind + ' ' + handler->name
                              : record.context == Record::Context::interrupt || record.tid == 0
                                  ? "an interrupt"
                                  : ""};
    const bool has_target = record.event->field("target_cpu") != nullptr;
    change(tid, record.time,
           {.state = State::runnable, .cpu = has_target ? trace.id("target_cpu") : record.cpu});
}

void Chronicler::enter_call(const Trace& trace) {
    const Event& event = *trace.record().event;
    Blockage& inside = tasks_[trace.record().tid].inside = {};
    Recording& recording = trace.recording();
    if (const Field* arguments = event.field("args"); arguments != nullptr) {
        inside.call =
            recorded_syscall_name(recording.facts().machine, trace.number("id")).value_or("");
        if (is_one_of(inside.call, calls_on_descriptors))
            inside.descriptor = static_cast<uint32_t>(recording.integer(*arguments, 0));
        return;
    }
    inside.call = usual_name_of_syscall(event.name.substr(call_entry_prefix.size()));
    if (event.field("fd") != nullptr)
        inside.descriptor = trace.id("fd");
    // The newest kernels copy a path into the record.
    for (const Field& field : event.fields)
        if (field.kind == Field::Kind::text && is_one_of(field.name, "__filename_val __path*_val"))
            inside.file = trace.text(field.name);
}

void Chronicler::follow_handlers(Trace& trace) {
    const Record& record = trace.record();
    const Happening happening = trace.happening();
    const bool is_inside = record.time >= history_.window.start;
    const Handler* handler = nesting_.handler(record.cpu);
    if (is_inside && handler != nullptr &&
        (happening == Happening::timer_exit || happening == Happening::interrupt_exit))
        history_.cpus[record.cpu].interrupts.push_back(
            {{handler->entered, record.time}, handler->kind, handler->name});
    nesting_.follow(trace);
    if (!is_inside || happening != Happening::timer_entry)
        return;
    const std::string& callback = nesting_.handler(record.cpu)->name;
    if (callback == "sched_cfs_period_timer" || callback == "sched_cfs_slack_timer")
        history_.quota_refills.push_back(record.time);
    else if (callback == "sched_rt_period_timer" || callback == "dl_task_timer")
        history_.real_time_refills.push_back(record.time);
}

void Chronicler::follow(Trace& trace) {
    const Record& record = trace.record();
    if (trace.after_gap()) {
        turns_.clear();
        tasks_.clear();
    }
    complete_since_ = trace.complete_since();
    if (!turns_.contains(record.cpu))
        begin_cpu(trace);
    follow_handlers(trace);
    switch (trace.happening()) {
    case Happening::task_switch:
        return switch_tasks(trace);
    case Happening::waking:
    case Happening::woken:
        return wake(trace);
    case Happening::migration:
        if (const auto& phase = tasks_[trace.id("pid")].phase;
            phase && phase->state == State::runnable)
            change(trace.id("pid"), record.time,
                   {.state = State::runnable, .cpu = trace.id("dest_cpu")});
        return;
    case Happening::call_entry:
        return enter_call(trace);
    case Happening::call_exit:
        tasks_[record.tid].inside = {};
        return;
    case Happening::wait_begin:
        if (record.context != Record::Context::interrupt)
            tasks_[record.tid].inside.lock =
                fmt::format("{} {:#x}", contended_kind(trace), trace.number("lock_addr"));
        return;
    case Happening::wait_end:
        if (record.context != Record::Context::interrupt)
            tasks_[record.tid].inside.lock.clear();
        return;
    default:
        return;
    }
}

void Chronicler::finish() {
    for (auto& [cpu, turn] : turns_) {
        turn.priority = std::min(turn.priority, history_.task(turn.tid).priority);
        end_turn(cpu, turn, history_.window.end);
    }
    for (const auto& entry : tasks_)
        change(entry.first, history_.window.end, {});
}

std::string call_of(const Blockage& blockage) {
    return blockage.call.empty() && blockage.stack ? call_in(*blockage.stack) : blockage.call;
}

} // namespace khist::explain
