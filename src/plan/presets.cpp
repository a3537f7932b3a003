#include "plan/presets.hpp"

#include <array>

#include <fmt/format.h>

#include "event/block.hpp"
#include "event/call_fields.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using For = PresetProbe::For;
using Role = Probe::Role;
using Repeat = Probe::Repeat;

constexpr PresetField request_address{"request", "rq"};
constexpr PresetField request_op{"op", "rq->cmd_flags", PresetField::Type::op};
constexpr std::array request_alone{request_address};
constexpr std::array issued_request{request_address, request_op,
                                    PresetField{"rwbs", "rq->cmd_flags", PresetField::Type::rwbs}};
constexpr std::array completed_request{request_address, request_op, PresetField{"done", "nr_bytes"},
                                       PresetField{"bytes_left", "rq->__data_len"}};

// A request ends with the completion that covers all its bytes. Operations from 32 up are a
// driver's own, which /proc/diskstats leaves out too. A write that asks for a flush completes once
// more, with no bytes, after the flush, which is a request of its own.
constexpr std::string_view recorded_flush = R"(nr_sector == 0 && rwbs ~ "F*")";
constexpr std::string_view recorded_request = "dev sector nr_sector bytes rwbs";
constexpr std::array<PresetProbe, 10> block_probes{{
    {.when = For::live,
     .role = Role::start,
     .events = "block:block_rq_issue",
     .gate = "op < 32",
     .match = "request",
     .offers = "dev sector nr_sector bytes rwbs op",
     .fields = issued_request},
    {.when = For::live,
     .role = Role::end,
     .events = "block:block_rq_complete",
     .gate = "done >= bytes_left && op < 32 && !(done == 0 && op == 1)",
     .match = "request",
     .fields = completed_request},
    {.when = For::live,
     .role = Role::cancel,
     .events = "block:block_rq_requeue",
     .match = "request",
     .fields = request_alone},
    {.when = For::recording,
     .role = Role::start,
     .events = "block:block_rq_issue",
     .gate = "nr_sector > 0",
     .match = "dev sector",
     .offers = recorded_request},
    {.when = For::recording,
     .role = Role::end,
     .events = "block:block_rq_complete",
     .gate = "nr_sector > 0",
     .match = "dev sector"},
    {.when = For::recording,
     .role = Role::cancel,
     .events = "block:block_rq_requeue",
     .optional = true,
     .match = "dev sector"},
    {.when = For::recording,
     .role = Role::start,
     .events = "block:block_rq_issue",
     .gate = recorded_flush,
     .match = "dev",
     .offers = recorded_request},
    {.when = For::recording,
     .role = Role::end,
     .events = "block:block_rq_complete",
     .gate = recorded_flush,
     .match = "dev"},
    // With an I/O scheduler, a kworker often issues what another task asked for.
    {.when = For::live,
     .role = Role::own,
     .events = "block:block_io_start block:block_rq_insert",
     .match = "request",
     .fields = request_alone},
    {.when = For::recording,
     .role = Role::own,
     .events = "block:block_rq_insert",
     .optional = true,
     .gate = "nr_sector > 0",
     .match = "dev sector"},
}};

constexpr PresetTask woken{"", "p"};
constexpr PresetTask leaving{"prev_", "prev"};
constexpr std::array woken_task{PresetField{"on_cpu", "p->on_cpu"}};
constexpr std::array leaving_task{PresetField{"preempted", "preempt"},
                                  PresetField{"task_state", "prev->__state"}};

constexpr PresetProbe switched_in{.role = Role::end,
                                  .events = "sched:sched_switch",
                                  .about = PresetTask{"next_", "next"},
                                  .gate = "next_pid != 0",
                                  .match = "next_pid"};

// A task can be woken before it has left the CPU, or after it was preempted on its way to sleep.
// Neither starts a wait. A recording does not show the first, so there the next switch cancels it.
// Live, a wait that is still open when its task goes to sleep has lost its end.
constexpr std::array<PresetProbe, 7> runq_probes{{
    {.when = For::live,
     .role = Role::start,
     .events = "sched:sched_wakeup",
     .about = woken,
     .gate = "on_cpu == 0",
     .match = "pid",
     .offers = "prio",
     .fields = woken_task,
     .repeat = Repeat::keep_first},
    {.when = For::recording,
     .role = Role::start,
     .events = "sched:sched_wakeup sched:sched_waking",
     .about = woken,
     .gate = "pid != 0",
     .match = "pid",
     .offers = "prio",
     .repeat = Repeat::keep_first},
    {.role = Role::start,
     .events = "sched:sched_wakeup_new",
     .optional = true,
     .about = woken,
     .match = "pid",
     .offers = "prio"},
    {.when = For::live,
     .role = Role::start,
     .events = "sched:sched_switch",
     .about = leaving,
     .gate = "(preempted != 0 || task_state == 0) && prev_pid != 0",
     .match = "prev_pid",
     .offers = "prio=prev_prio",
     .fields = leaving_task,
     .else_cancels = true},
    {.when = For::recording,
     .role = Role::start,
     .events = "sched:sched_switch",
     .about = leaving,
     .gate = "!(prev_state & 0xff) && prev_pid != 0",
     .match = "prev_pid",
     .offers = "prio=prev_prio",
     .repeat_is_loss = false},
    {.when = For::recording,
     .role = Role::cancel,
     .events = "sched:sched_switch",
     .about = leaving,
     .gate = "prev_state & 0xff",
     .match = "prev_pid"},
    switched_in,
}};

// A task that has died (TASK_DEAD, or X and Z in a record) is never switched in again, and a new
// one was never switched out.
constexpr std::array<PresetProbe, 4> offcpu_probes{{
    {.when = For::live,
     .role = Role::start,
     .events = "sched:sched_switch",
     .about = leaving,
     .gate = "prev_pid != 0 && !(task_state & 0x80)",
     .match = "prev_pid",
     .offers = "prio=prev_prio",
     .fields = leaving_task},
    {.when = For::recording,
     .role = Role::start,
     .events = "sched:sched_switch",
     .about = leaving,
     .gate = "prev_pid != 0 && !(prev_state & 0x30)",
     .match = "prev_pid",
     .offers = "prio=prev_prio"},
    {.role = Role::excuse,
     .events = "sched:sched_wakeup_new",
     .optional = true,
     .about = woken,
     .match = "pid"},
    switched_in,
}};

constexpr std::array<PresetProbe, 2> irq_probes{{
    {.role = Role::start,
     .events = "irq:irq_handler_entry",
     .match = "cpu irq",
     .offers = "irq name"},
    {.role = Role::end, .events = "irq:irq_handler_exit", .match = "cpu irq", .offers = "ret"},
}};

constexpr std::array<PresetProbe, 2> softirq_probes{{
    {.role = Role::start, .events = "irq:softirq_entry", .match = "cpu vec", .offers = "vec"},
    {.role = Role::end, .events = "irq:softirq_exit", .match = "cpu vec"},
}};

// A mutex begins twice: when it spins, and again when it sleeps.
constexpr std::array<PresetProbe, 2> lock_probes{{
    {.role = Role::start,
     .events = "lock:contention_begin",
     .match = "tid lock_addr",
     .offers = "lock_addr flags",
     .repeat = Repeat::keep_first},
    {.role = Role::end, .events = "lock:contention_end", .match = "tid lock_addr", .offers = "ret"},
}};

constexpr std::array<Preset, 6> all_presets{{
    {"block", "request issued to completed", block_probes, Story::request,
     "block:", "block:block_rq_*"},
    {"runq", "runnable (woken or preempted) to running", runq_probes, Story::cpu_wait, "", "",
     true},
    {"offcpu", "switched out to switched in", offcpu_probes, Story::wait},
    {"irq", "time in interrupt handlers", irq_probes, Story::handler, "irq:"},
    {"softirq", "time in softirq handlers", softirq_probes, Story::handler},
    {"lock", "wait for a contended kernel lock", lock_probes},
}};

void add_field(Event& event, const PresetField& wanted) {
    std::erase_if(event.fields, [&](const Field& field) { return field.name == wanted.name; });
    Field field = hook_field(std::string(wanted.name), Field::Storage::formula, {}, "u64");
    field.formula = wanted.formula;
    if (wanted.type == PresetField::Type::rwbs) {
        field.type_name = "char[8]";
        field.kind = Field::Kind::text;
    }
    if (wanted.type == PresetField::Type::op) {
        field.type_name = "enum req_op";
        field.type.bytes = 1;
        field.display = Field::Display::symbols;
        field.symbols = block_operations();
    }
    event.fields.push_back(field);
}

void offer_fields(Event& event, std::string_view offers) {
    for (Field& field : event.fields)
        field.hidden = true;
    for (const std::string& offer : split(offers, " ")) {
        const auto names = split(offer, "=");
        for (Field& field : event.fields) {
            if (field.name == names.back()) {
                field.hidden = false;
                field.alias = names.front();
            }
        }
    }
}

} // namespace

std::span<const Preset> presets() {
    return all_presets;
}

const Preset* find_preset(std::string_view name) {
    for (const Preset& preset : all_presets)
        if (preset.name == name)
            return &preset;
    return nullptr;
}

Story story_of(std::string_view source) {
    for (const Preset& preset : all_presets)
        if (preset.name == source || (!preset.group.empty() && source.starts_with(preset.group)))
            return preset.story;
    return Story::task;
}

std::optional<Event> find_preset_event(const Preset& preset, const PresetProbe& probe,
                                       Catalog& catalog) {
    if (probe.when == (catalog.live() ? For::recording : For::live))
        return std::nullopt;
    const auto names = split(probe.events, " ");
    for (const std::string& name : names) {
        auto event = catalog.find_event(name);
        if (!event)
            continue;
        for (const PresetField& field : probe.fields)
            add_field(*event, field);
        offer_fields(*event, probe.offers);
        for (Field& field : event->fields)
            field.is_task_state =
                probe.about && field.name == fmt::format("{}state", probe.about->prefix);
        return event;
    }
    if (probe.optional)
        return std::nullopt;
    fail(fmt::format("latency {} needs the event {}, which this {} lacks", preset.name,
                     names.front(), catalog.live() ? "kernel" : "recording"),
         catalog.live() ? "use a newer kernel" : "record that event too");
}

} // namespace khist
