#include "explain/occupants.hpp"

namespace khist::explain {

void Occupants::charge(uint32_t number, const Cpu& cpu, Nanoseconds until) {
    timeline_.overlaps(cpu.last, until, [&](const Span& span, Nanoseconds time) {
        if (span.cpu != number || time <= Nanoseconds(0))
            return;
        const Handler* handler = nesting_.handler(number);
        Occupant occupant{number, cpu.tid == 0 ? "idle" : "task", cpu.tid == 0 ? "" : cpu.comm,
                          cpu.tid};
        if (handler != nullptr)
            occupant = {number, handler->kind, handler->name};
        const std::tuple key(occupant.tid, span.stage, number, occupant.kind,
                             handler != nullptr ? occupant.name : "");
        Share& share = shares_.try_emplace(key, Share{occupant}).first->second;
        share.occupant.total += time;
        share.occupant.as_bystander += span.is_restrained ? time : Nanoseconds(0);
        const uint64_t turn = handler != nullptr ? handler->serial : cpu.switches;
        if (std::exchange(share.last_turn, turn) != turn)
            ++share.occupant.count;
    });
}

/// The scheduler's events have a task's name at the time; the recording keeps only its last one.
void Occupants::name_task(uint32_t tid, const std::string& comm, int64_t priority) {
    for (auto at = shares_.lower_bound({tid, {}, 0, "", ""});
         tid != 0 && at != shares_.end() && at->second.occupant.tid == tid; ++at) {
        if (Occupant& occupant = at->second.occupant; !occupant.priority) {
            occupant.name = comm;
            occupant.priority = priority;
        }
    }
}

void Occupants::follow(Trace& trace) {
    const Record& record = trace.record();
    const bool switches = trace.happening() == Happening::task_switch;
    const auto [entry, first] = cpus_.try_emplace(record.cpu);
    Cpu& cpu = entry->second;
    // A CPU that was quiet since the recording began has run this event's task all along.
    if (first)
        cpu.last = trace.complete_since();
    if (first || trace.after_gap()) {
        cpu.tid = switches ? trace.id("prev_pid") : record.tid;
        cpu.comm = trace.comm();
    }
    if (!trace.after_gap())
        charge(record.cpu, cpu, record.time);
    cpu.last = record.time;
    nesting_.follow(trace);
    if (switches) {
        name_task(trace.id("prev_pid"), trace.text("prev_comm"),
                  static_cast<int32_t>(trace.number("prev_prio")));
        cpu = {record.time, trace.id("next_pid"), trace.text("next_comm"), cpu.switches + 1};
    }
}

void Occupants::finish() {
    for (const auto& [number, cpu] : cpus_)
        charge(number, cpu, Nanoseconds::max());
}

std::vector<Occupant> Occupants::of(Stage stage) const {
    std::map<uint32_t, Nanoseconds> unrecorded;
    for (const Span& span : timeline_.spans)
        if (span.stage == stage && span.cpu)
            unrecorded[*span.cpu] += span.end - span.start;
    std::vector<Occupant> found;
    for (const auto& [key, share] : shares_) {
        if (std::get<Stage>(key) == stage) {
            found.push_back(share.occupant);
            unrecorded[share.occupant.cpu] -= share.occupant.total;
        }
    }
    for (const auto& [cpu, time] : unrecorded)
        if (time > Nanoseconds(0))
            found.push_back({.cpu = cpu, .kind = "unrecorded", .total = time, .count = 1});
    return found;
}

} // namespace khist::explain
