#include "explain/trace.hpp"

#include <algorithm>
#include <array>

#include "explain/explanation.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist::explain {
namespace {

struct KnownEvent {
    std::string_view name;
    Happening happening;
};

constexpr auto known_events = std::to_array<KnownEvent>({
    {"ftrace:print", Happening::print},
    {"ftrace:function", Happening::function},
    {"sched:sched_switch", Happening::task_switch},
    {"sched:sched_waking", Happening::waking},
    {"sched:sched_wakeup", Happening::woken},
    {"sched:sched_wakeup_new", Happening::woken},
    {"sched:sched_migrate_task", Happening::migration},
    {"task:task_rename", Happening::rename},
    {"timer:hrtimer_start", Happening::timer_set},
    {"timer:hrtimer_expire_entry", Happening::timer_entry},
    {"timer:hrtimer_expire_exit", Happening::timer_exit},
    {"timer:timer_expire_entry", Happening::coarse_timer_entry},
    {"timer:timer_expire_exit", Happening::timer_exit},
    {"irq:irq_handler_entry", Happening::irq_entry},
    {"irq:irq_handler_exit", Happening::interrupt_exit},
    {"irq:softirq_entry", Happening::softirq_entry},
    {"irq:softirq_exit", Happening::interrupt_exit},
    {"irq_vectors:local_timer_entry", Happening::vector_entry},
    {"irq_vectors:local_timer_exit", Happening::interrupt_exit},
    {"irq_vectors:reschedule_entry", Happening::vector_entry},
    {"irq_vectors:reschedule_exit", Happening::interrupt_exit},
    {"irq_vectors:call_function_entry", Happening::vector_entry},
    {"irq_vectors:call_function_exit", Happening::interrupt_exit},
    {"irq_vectors:call_function_single_entry", Happening::vector_entry},
    {"irq_vectors:call_function_single_exit", Happening::interrupt_exit},
    {"irq_vectors:irq_work_entry", Happening::vector_entry},
    {"irq_vectors:irq_work_exit", Happening::interrupt_exit},
    {"lock:contention_begin", Happening::wait_begin},
    {"lock:contention_end", Happening::wait_end},
    {"block:block_rq_issue", Happening::request_issue},
    {"block:block_rq_complete", Happening::request_complete},
});

} // namespace

std::vector<std::string> tracepoints() {
    std::vector<std::string> names;
    for (const KnownEvent& event : known_events)
        if (!event.name.starts_with("ftrace:") && !event.name.starts_with("block:"))
            names.emplace_back(event.name);
    return names;
}

Trace::Trace(const std::string& path, std::optional<uint32_t> instance)
    : path_(path), instance_(instance) {
    rewind();
}

std::vector<std::pair<std::string, Happening>> Trace::wanted_events() {
    std::vector<std::pair<std::string, Happening>> wanted;
    for (const KnownEvent& known : known_events)
        if (instance_ || known.happening == Happening::print)
            wanted.emplace_back(known.name, known.happening);
    if (!instance_)
        return wanted;
    if (!recorded_names_)
        recorded_names_ = recording_->event_names();
    for (const std::string& entry : *recorded_names_) {
        if (!entry.starts_with(call_entry_prefix) && entry != "raw_syscalls:sys_enter")
            continue;
        std::string exit = entry;
        exit.replace(exit.find("enter"), std::string_view("enter").size(), "exit");
        if (std::binary_search(recorded_names_->begin(), recorded_names_->end(), exit)) {
            wanted.emplace_back(entry, Happening::call_entry);
            wanted.emplace_back(exit, Happening::call_exit);
        }
    }
    return wanted;
}

void Trace::rewind() {
    recording_.reset();
    recording_ = open_recording(path_);
    complete_since_ = Nanoseconds::max();
    new_comms_.clear();
    const Facts& facts = recording_->facts();
    if (!facts.timed)
        fail(facts.path + " has a clock that counts ticks, and an explanation needs time",
             "record with a clock such as local or mono");
    // The search for markers has given the warnings.
    if (instance_)
        recording_->keep_quiet();
    std::vector<const Event*> events;
    for (const auto& [name, happening] : wanted_events()) {
        // Text declares no events, so one that first comes late in it has to be searched for.
        const Event* event = recording_->expect_event(name);
        if (event == nullptr)
            event = recording_->find_event(name);
        if (event != nullptr) {
            events.push_back(event);
            happenings_.resize(std::max<size_t>(happenings_.size(), event->id + 1));
            happenings_[event->id] = happening;
        }
    }
    recording_->select(events);
}

bool Trace::next(Nanoseconds until) {
    const uint64_t gaps = recording_->coverage().gaps;
    const Record* found = recording_->next();
    while (found != nullptr && instance_ && found->instance != *instance_)
        found = recording_->next();
    if (found == nullptr || found->time > until)
        return false;
    after_gap_ = recording_->coverage().gaps != gaps;
    if (after_gap_ || complete_since_ == Nanoseconds::max())
        complete_since_ = found->time;
    has_woken_events_ |= happening() == Happening::woken;
    if (happening() == Happening::task_switch)
        comms_[id("next_pid")] = recording_->text("next_comm");
    // Some kernels leave out the pid, since a task nearly always renames itself.
    if (happening() == Happening::rename)
        new_comms_[found->event->field("pid") != nullptr ? id("pid") : found->tid] =
            recording_->text("newcomm");
    return true;
}

std::string Trace::text(std::string_view field) const {
    return printable(recording_->text(field));
}

std::string Trace::symbol(std::string_view field) {
    const Field* found = record().event->field(field);
    if (found == nullptr)
        return "[unknown]";
    // A text recording has names where the others have addresses.
    if (found->kind == Field::Kind::text) {
        const std::string name = text(field);
        return name.substr(0, name.find_first_of("+/"));
    }
    if (!symbols_)
        symbols_.emplace(recording_->kallsyms());
    return printable(symbols_->name(number(field)));
}

std::string Trace::comm() const {
    if (const auto renamed = new_comms_.find(record().tid); renamed != new_comms_.end())
        return printable(renamed->second);
    if (const std::string_view given = recording_->comm(); !given.empty())
        return printable(given);
    const auto found = comms_.find(record().tid);
    return found != comms_.end() ? printable(found->second) : "<...>";
}

} // namespace khist::explain
