#include "collect/replay/tasks.hpp"

#include "sys/error.hpp"

namespace khist {
namespace {

constexpr const char* switch_event = "sched:sched_switch";
constexpr const char* process_dump_event = "lttng:lttng_statedump_process_state";
constexpr size_t longest_comm = 15;

constexpr std::array<std::array<const char*, 2>, 4> interrupt_events{{
    {"irq:irq_handler_entry", "irq:irq_handler_exit"},
    {"irq:softirq_entry", "irq:softirq_exit"},
    {"timer:hrtimer_expire_entry", "timer:hrtimer_expire_exit"},
    {"irq_vectors:local_timer_entry", "irq_vectors:local_timer_exit"},
}};

} // namespace

bool Tasks::can_tell_tid() {
    return recording_.facts().has_cpu && recording_.find_event(switch_event) != nullptr;
}

bool Tasks::can_tell_pid() {
    return recording_.expect_event(process_dump_event) != nullptr;
}

void Tasks::add_clue(const Event& event, const Clue& clue) {
    clues_.resize(std::max<size_t>(clues_.size(), event.id + 1));
    clues_[event.id] = clue;
    watched_.push_back(&event);
}

void Tasks::add_task_clues() {
    const auto add = [&](const char* name, Clue::Kind kind, std::array<const char*, 5> fields) {
        const Event* event = recording_.expect_event(name);
        if (event == nullptr)
            return;
        const Clue clue{kind,
                        event->field(fields[0]),
                        event->field(fields[1]),
                        event->field(fields[2]),
                        event->field(fields[3]),
                        event->field(fields[4])};
        if (clue.tid != nullptr && (kind != Clue::Kind::context_switch || clue.next_tid != nullptr))
            add_clue(*event, clue);
    };
    add(switch_event, Clue::Kind::context_switch,
        {"prev_pid", "prev_comm", "", "next_pid", "next_comm"});
    if (recording_.facts().has_comm)
        return;
    add(process_dump_event, Clue::Kind::task, {"tid", "name", "pid", "", ""});
    add("sched:sched_process_fork", Clue::Kind::task,
        {"child_pid", "child_comm", "child_tgid", "", ""});
    add("sched:sched_process_exec", Clue::Kind::exec, {"pid", "filename", "", "", ""});
}

void Tasks::add_interrupt_clues() {
    for (const auto& names : interrupt_events) {
        const Event* entry = recording_.facts().has_cpu ? recording_.find_event(names[0]) : nullptr;
        const Event* exit = entry != nullptr ? recording_.find_event(names[1]) : nullptr;
        if (exit == nullptr)
            continue;
        add_clue(*entry, {Clue::Kind::interrupt_entry});
        add_clue(*exit, {Clue::Kind::interrupt_exit});
        infers_interrupts_ = true;
    }
    if (!infers_interrupts_)
        note(recording_.facts().path +
             " does not show interrupts: an event in one counts for the task that it interrupted");
}

std::vector<const Event*> Tasks::prepare(const Needs& needs) {
    if (needs.context)
        add_interrupt_clues();
    if ((needs.tid && !recording_.facts().has_tid) || needs.pid || needs.comm || infers_interrupts_)
        add_task_clues();
    return watched_;
}

Tasks::Task& Tasks::learn(const Field& tid, const Field* comm) {
    Task& task = tasks_[static_cast<uint32_t>(recording_.integer(tid, 0))];
    if (comm != nullptr)
        task.comm = recording_.bytes(*comm);
    return task;
}

void Tasks::enter(const Clue& clue) {
    if (clue.kind == Clue::Kind::interrupt_entry)
        ++cpu().interrupts;
    if (clue.tid == nullptr)
        return;
    Task& task = learn(*clue.tid, clue.comm);
    if (clue.pid != nullptr)
        task.pid = static_cast<uint32_t>(recording_.integer(*clue.pid, 0));
    if (clue.kind == Clue::Kind::exec)
        task.comm = task.comm.substr(task.comm.rfind('/') + 1, longest_comm);
    if (clue.kind != Clue::Kind::context_switch)
        return;
    if (recording_.record().pid != Record::unknown)
        task.pid = recording_.record().pid;
    Cpu& here = cpu();
    here.tid = static_cast<uint32_t>(recording_.integer(*clue.tid, 0));
    here.interrupts = 0;
    if (here.first_tid == Record::unknown)
        here.first_tid = here.tid;
}

void Tasks::leave(const Clue& clue) {
    if (clue.kind == Clue::Kind::interrupt_exit && cpu().interrupts > 0)
        --cpu().interrupts;
    if (clue.kind == Clue::Kind::context_switch) {
        learn(*clue.next_tid, clue.next_comm);
        cpu().tid = static_cast<uint32_t>(recording_.integer(*clue.next_tid, 0));
    }
}

void Tasks::forget_interrupts() {
    for (auto& entry : cpus_)
        entry.second.interrupts = 0;
}

/// Reads ahead until `found` holds of what is known there. All calls together take one pass.
template <typename Found>
bool Tasks::look_ahead(Found&& found) {
    if (path_.empty() || watched_.empty())
        return false;
    if (!scout_) {
        ahead_ = open_recording(path_);
        ahead_->keep_quiet();
        scout_ = std::make_unique<Tasks>(*ahead_, "");
        ahead_->select(scout_->prepare({.pid = true}));
    }
    while (!found(*scout_)) {
        if (ahead_->next() == nullptr)
            return false;
        scout_->enter();
        scout_->leave();
    }
    return true;
}

uint32_t Tasks::tid() {
    const Record& record = recording_.record();
    if (record.tid != Record::unknown)
        return record.tid;
    Cpu& here = cpu();
    if (here.tid == Record::unknown && here.first_tid == Record::unknown &&
        look_ahead(
            [&](Tasks& scout) { return scout.cpus_[record.cpu].first_tid != Record::unknown; }))
        here.tid = scout_->cpus_[record.cpu].first_tid;
    return here.tid;
}

uint32_t Tasks::pid() {
    const uint32_t given = recording_.record().pid;
    return given != Record::unknown ? given : pid_of(tid());
}

uint32_t Tasks::pid_of(uint32_t tid) {
    if (tid == 0)
        return 0;
    if (const std::optional<uint32_t> given = recording_.process_of(tid))
        return *given;
    Task& task = tasks_[tid];
    if (task.pid == Record::unknown &&
        look_ahead([&](Tasks& scout) { return scout.tasks_[tid].pid != Record::unknown; }))
        task.pid = scout_->tasks_[tid].pid;
    if (task.pid == Record::unknown && !std::exchange(told_of_pids_, true))
        note(recording_.facts().path +
             " does not give the process of some threads; their pid is -1");
    return task.pid;
}

std::string_view Tasks::comm() {
    const uint32_t running = tid();
    if (running == 0) {
        // The kernel's own name, where tracers print "<idle>" or "swapper".
        const uint32_t number = recording_.record().cpu;
        return number == Record::unknown
                   ? "swapper"
                   : std::string_view(idle_name_ = "swapper/" + std::to_string(number));
    }
    if (const std::string_view given = recording_.comm(); !given.empty())
        return given;
    Task& task = tasks_[running];
    if (task.comm.empty() &&
        look_ahead([&](Tasks& scout) { return !scout.tasks_[running].comm.empty(); }))
        task.comm = scout_->tasks_[running].comm;
    return task.comm.empty() ? std::string_view("<...>") : task.comm;
}

bool Tasks::in_interrupt() {
    const Record::Context context = recording_.record().context;
    if (context != Record::Context::unknown)
        return context != Record::Context::task;
    return infers_interrupts_ && cpu().interrupts > 0;
}

} // namespace khist
