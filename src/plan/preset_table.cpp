// The probes of each preset.
#include <array>

#include "plan/presets.hpp"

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
constexpr PresetTask arriving{"next_", "next"};
constexpr std::array woken_task{PresetField{"on_cpu", "p->on_cpu"}};
constexpr std::array leaving_task{PresetField{"preempted", "preempt"},
                                  PresetField{"task_state", "prev->__state"}};

constexpr PresetProbe switched_in{.role = Role::end,
                                  .events = "sched:sched_switch",
                                  .about = arriving,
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

// As the kernel's __task_state_index(). The task's own state can change under a wakeup, so Linux
// 5.18 and later pass the one that counts.
#define KHIST_STATE_OF(state)                                                                      \
    "preempt ? 0 : (" state " & 0x402) == 0x402 ? 0x80 : " state " & 0x9000 ? 2 : " state          \
    " & 0x80 ? 0x10 : " state " & 0x4f"
constexpr std::array stopping_task{
    PresetField{"task_state", "prev->__state"},
    PresetField{"state", KHIST_STATE_OF("prev_state") ";" KHIST_STATE_OF("prev->__state"),
                PresetField::Type::state}};
#undef KHIST_STATE_OF

// A task that has died (TASK_DEAD, or X and Z in a record) is never switched in again, and a new
// one was never switched out. Only sched_waking runs in the waker, and it can come before the
// sleeper has left its CPU.
constexpr std::array<PresetProbe, 5> offcpu_probes{{
    {.when = For::live,
     .role = Role::start,
     .events = "sched:sched_switch",
     .about = leaving,
     .gate = "prev_pid != 0 && !(task_state & 0x80)",
     .match = "prev_pid",
     .offers = "prio=prev_prio state",
     .fields = stopping_task},
    {.when = For::recording,
     .role = Role::start,
     .events = "sched:sched_switch",
     .about = leaving,
     .gate = "prev_pid != 0 && !(prev_state & 0x30)",
     .match = "prev_pid",
     .offers = "prio=prev_prio state=prev_state"},
    {.role = Role::excuse,
     .events = "sched:sched_wakeup_new",
     .optional = true,
     .about = woken,
     .match = "pid"},
    {.role = Role::note,
     .events = "sched:sched_waking",
     .optional = true,
     .about = woken,
     .match = "pid"},
    switched_in,
}};

constexpr std::array<PresetProbe, 3> oncpu_probes{{
    {.role = Role::start,
     .events = "sched:sched_switch",
     .about = arriving,
     .gate = "next_pid != 0",
     .match = "next_pid",
     .offers = "prio=next_prio"},
    {.when = For::live,
     .role = Role::end,
     .events = "sched:sched_switch",
     .about = leaving,
     .gate = "prev_pid != 0",
     .match = "prev_pid",
     .offers = "state",
     .fields = stopping_task},
    {.when = For::recording,
     .role = Role::end,
     .events = "sched:sched_switch",
     .about = leaving,
     .gate = "prev_pid != 0",
     .match = "prev_pid",
     .offers = "state=prev_state"},
}};

// Throttling has no tracepoint, but shows in the task that is switched out. Linux 6.18 and later
// stop each task as it returns to user space, and mark it. Older kernels stop its whole queue, into
// which a task can also be woken. Tasks with a priority under 100 have no quota.
constexpr std::array throttled_leaving{PresetField{
    "throttled", "prev->throttled;prev->se.cfs_rq->throttle_count && prev->prio >= 100 && "
                 "(preempt || prev->__state == 0)"}};
constexpr std::array throttled_waking{
    PresetField{"throttled", "p->throttled && !p->on_cpu;"
                             "p->se.cfs_rq->throttle_count && p->prio >= 100 && !p->on_cpu"}};
constexpr std::array group_leaving{
    PresetName{"group", "prev->sched_task_group->css.cgroup->kn->name"}};
constexpr std::array group_waking{PresetName{"group", "p->sched_task_group->css.cgroup->kn->name"}};
constexpr std::array<PresetProbe, 3> throttle_probes{{
    {.when = For::live,
     .role = Role::start,
     .events = "sched:sched_switch",
     .about = leaving,
     .gate = "throttled",
     .match = "prev_pid",
     .fields = throttled_leaving,
     .names = group_leaving,
     .else_cancels = true},
    {.when = For::live,
     .role = Role::start,
     .events = "sched:sched_wakeup",
     .about = woken,
     .gate = "throttled",
     .match = "pid",
     .fields = throttled_waking,
     .names = group_waking,
     .repeat = Repeat::keep_first},
    {.when = For::live,
     .role = Role::end,
     .events = "sched:sched_switch",
     .about = arriving,
     .gate = "next_pid != 0",
     .match = "next_pid"},
}};

// The machine is short of memory, or a cgroup is at its limit.
constexpr std::array<PresetProbe, 4> reclaim_probes{{
    {.role = Role::start,
     .events = "vmscan:mm_vmscan_direct_reclaim_begin",
     .match = "tid",
     .offers = "order"},
    {.role = Role::end,
     .events = "vmscan:mm_vmscan_direct_reclaim_end",
     .match = "tid",
     .offers = "nr_reclaimed"},
    {.role = Role::start,
     .events = "vmscan:mm_vmscan_memcg_reclaim_begin",
     .optional = true,
     .match = "tid",
     .offers = "order"},
    {.role = Role::end,
     .events = "vmscan:mm_vmscan_memcg_reclaim_end",
     .optional = true,
     .match = "tid",
     .offers = "nr_reclaimed"},
}};

// The states are 1 ESTABLISHED, 2 SYN_SENT, 3 SYN_RECV, 4 FIN_WAIT1, 7 CLOSE, 9 LAST_ACK and 10
// LISTEN. Protocol 6 is TCP. The fields for IPv6 also hold an IPv4 address.
constexpr std::string_view state_change = "sock:inet_sock_set_state";
constexpr std::array<PresetProbe, 2> connect_probes{{
    {.role = Role::start,
     .events = state_change,
     .gate = "protocol == 6 && newstate == 2",
     .match = "skaddr",
     .offers = "daddr=daddr_v6 dport family"},
    {.role = Role::end,
     .events = state_change,
     .gate = "protocol == 6 && oldstate == 2",
     .match = "skaddr",
     .offers = "saddr=saddr_v6 sport state=newstate"},
}};

// The peer's FIN counts as a byte, and sets the flag SOCK_DONE.
constexpr std::array connection_bytes{
    PresetName{"sent",
               "(u64)(((struct tcp_sock *)skaddr)->bytes_sent - "
               "((struct tcp_sock *)skaddr)->bytes_retrans)",
               Unit::bytes},
    PresetName{"received",
               "(u64)(((struct tcp_sock *)skaddr)->bytes_received - "
               "(((struct sock *)skaddr)->__sk_common.skc_flags >> 1 & 1))",
               Unit::bytes}};

// A connection opens and closes in interrupts. Its task is the last one that connects or closes it.
constexpr std::string_view connection = "saddr=saddr_v6 sport daddr=daddr_v6 dport family";
constexpr std::string_view connection_ends =
    "protocol == 6 && newstate == 7 && oldstate != 2 && oldstate != 3 && oldstate != 7 && "
    "oldstate != 10";
constexpr std::array<PresetProbe, 5> tcplife_probes{{
    {.role = Role::start,
     .events = state_change,
     .gate = "protocol == 6 && newstate == 1",
     .match = "skaddr",
     .offers = connection},
    {.role = Role::note,
     .events = state_change,
     .gate = "protocol == 6 && (newstate == 2 || newstate == 4 || newstate == 9 || "
             "(newstate == 7 && oldstate != 10 && oldstate != 7))",
     .match = "skaddr"},
    {.role = Role::cancel,
     .events = state_change,
     .gate = "protocol == 6 && newstate == 7 && (oldstate == 2 || oldstate == 3)",
     .match = "skaddr"},
    {.when = For::live,
     .role = Role::end,
     .events = state_change,
     .gate = connection_ends,
     .match = "skaddr",
     .names = connection_bytes},
    {.when = For::recording,
     .role = Role::end,
     .events = state_change,
     .gate = connection_ends,
     .match = "skaddr"},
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

constexpr std::array<Preset, 11> all_presets{{
    {"block", "request issued to completed", block_probes, Story::request,
     "block:", "block:block_rq_*"},
    {.name = "runq",
     .measures = "runnable (woken or preempted) to running",
     .probes = runq_probes,
     .story = Story::cpu_wait,
     .at_end = "cpu common_cpu CPU"},
    {.name = "offcpu",
     .measures = "switched out to switched in",
     .probes = offcpu_probes,
     .story = Story::wait,
     .noted_as = "waker",
     .note_applies = "state != R"},
    {.name = "oncpu",
     .measures = "switched in to switched out",
     .probes = oncpu_probes,
     .at_end = "kstack ustack"},
    {.name = "throttle",
     .measures = "stopped by a cgroup's CPU quota, until it runs again",
     .probes = throttle_probes,
     .story = Story::cpu_wait,
     .ends_alone = true},
    {"irq", "time in interrupt handlers", irq_probes, Story::handler, "irq:"},
    {"softirq", "time in softirq handlers", softirq_probes, Story::handler},
    {"lock", "wait for a contended kernel lock", lock_probes},
    {"reclaim", "a task frees memory before it can have any", reclaim_probes, Story::task, "",
     "vmscan:*_reclaim_begin vmscan:*_reclaim_end"},
    {"connect", "TCP's handshake, from the first SYN to the answer", connect_probes, Story::task,
     "", state_change},
    {.name = "tcplife",
     .measures = "a TCP connection, from established to closed",
     .probes = tcplife_probes,
     .recorded = state_change,
     .task_is_noted = true},
}};

} // namespace

std::span<const Preset> presets() {
    return all_presets;
}

} // namespace khist
