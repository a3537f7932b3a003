#include "collect/bpf/raw_table.hpp"

#include <array>

namespace khist {

std::span<const RawEvent> raw_events() {
    static constexpr std::array<RawEvent, 14> events{{
        {"net:net_dev_xmit", "pipi", "skbaddr=0 rc=1 name=2->name len=3"},
        {"net:net_dev_queue net:netif_receive_skb net:netif_rx", "p",
         "skbaddr=0 len=0->len name=0->dev->name"},
        {"kmem:kmalloc", "ipiii", "call_site=0 ptr=1 bytes_req=2 bytes_alloc=3"},
        // The record's sector and nr_sector are 0 for a driver's own requests.
        {"block:block_rq_issue block:block_rq_insert", "p",
         "dev=0->q->disk->part0->bd_dev bytes=0->__data_len",
         "request=0 op=0->cmd_flags rwbs=0->cmd_flags sector=0->__sector "
         "nr_sector=0->__data_len/512"},
        {"block:block_rq_complete", "pii", "dev=0->q->disk->part0->bd_dev nr_sector=2/512",
         "request=0 op=0->cmd_flags done=2 bytes_left=0->__data_len"},
        {"block:block_rq_requeue block:block_io_start", "p", "", "request=0"},
        {"sched:sched_switch", "ipp",
         "prev_pid=1->pid prev_comm=1->comm prev_prio=1->prio "
         "next_pid=2->pid next_comm=2->comm next_prio=2->prio",
         "preempted=0 task_state=1->__state"},
        {"sched:sched_wakeup sched:sched_wakeup_new sched:sched_waking", "p",
         "pid=0->pid comm=0->comm prio=0->prio", "on_cpu=0->on_cpu"},
        {"sched:sched_stat_runtime", "pi", "pid=0->pid comm=0->comm runtime=1"},
        {"irq:irq_handler_entry", "ip", "irq=0"},
        {"irq:irq_handler_exit", "ipi", "irq=0 ret=2"},
        {"irq:softirq_entry irq:softirq_exit irq:softirq_raise", "i", "vec=0"},
        {"lock:contention_begin", "pi", "lock_addr=0 flags=1"},
        {"lock:contention_end", "pi", "lock_addr=0 ret=1"},
    }};
    return events;
}

} // namespace khist
