#include "collect/bpf/raw_table.hpp"

#include <algorithm>

namespace khist {
namespace {

using Fields = std::vector<RawField>;
using enum Preemption;

Fields operator+(Fields first, const Fields& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

// clang-format off
std::vector<RawEvent> network_events() {
    const Fields packet{
        {"skbaddr", "skb"}, {"len", "skb->len"}, {"data_len", "skb->data_len"},
        {"protocol", "skb->protocol"}, {"queue_mapping", "skb->queue_mapping"},
        {"ip_summed", "skb->ip_summed"}, {"vlan_proto", "skb->vlan_proto"},
        {"vlan_tci", "skb->vlan_tci"}, {"vlan_tagged", "skb->vlan_present"},
        {"vlan_tagged", "skb->vlan_all != 0"},
        {"gso_size", "((struct skb_shared_info *)(skb->head + skb->end))->gso_size"},
        {"gso_segs", "((struct skb_shared_info *)(skb->head + skb->end))->gso_segs"},
        {"gso_type", "((struct skb_shared_info *)(skb->head + skb->end))->gso_type"},
        {"nr_frags", "((struct skb_shared_info *)(skb->head + skb->end))->nr_frags"}};
    const Fields device{{"name", "dev->name"}, {"net_cookie", "dev->nd_net.net->net_cookie"}};
    const Fields packet_device{
        {"name", "skb->dev->name"}, {"net_cookie", "skb->dev->nd_net.net->net_cookie"}};
    return {
        {"net", {"net_dev_xmit"}, {"skb rc dev skb_len"}, if_real_time, {"rc"},
         device + Fields{{"skbaddr", "skb"}, {"len", "skb_len"}}},
        {"net", {"net_dev_start_xmit"}, {"skb dev"}, if_real_time, {}, packet + device},
        {"net", {"net_dev_queue", "netif_receive_skb", "netif_rx"}, {"skb"}, if_real_time, {},
         packet + packet_device},
        {"net", {"netif_rx_entry", "netif_receive_skb_entry", "netif_receive_skb_list_entry",
                 "napi_gro_receive_entry", "napi_gro_frags_entry"}, {"skb"}, if_real_time, {},
         packet + packet_device + Fields{{"hash", "skb->hash"}, {"l4_hash", "skb->l4_hash"},
                                         {"truesize", "skb->truesize"}}},
        {"net", {"netif_rx_exit", "netif_receive_skb_exit", "netif_receive_skb_list_exit",
                 "napi_gro_receive_exit", "napi_gro_frags_exit"}, {"ret"}, if_real_time, {"ret"}, {}},
        {"skb", {"kfree_skb"}, {"skb location reason", "skb location reason rx_sk"}, possible,
         {"location", "reason", "rx_sk"}, {{"skbaddr", "skb"}, {"protocol", "skb->protocol"}}},
        {"skb", {"consume_skb"}, {"skb", "skb location"}, possible, {"location"},
         {{"skbaddr", "skb"}}},
        {"skb", {"skb_copy_datagram_iovec"}, {"skb len"}, possible, {"len"}, {{"skbaddr", "skb"}}},
    };
}

std::vector<RawEvent> socket_events() {
    const Fields socket{
        {"skaddr", "sk"}, {"family", "sk->__sk_common.skc_family"}, {"protocol", "sk->sk_protocol"}};
    const Fields ports{
        {"sport", "((struct inet_sock *)sk)->inet_sport"}, {"dport", "sk->__sk_common.skc_dport"}};
    const Fields connection = socket + ports + Fields{
        {"saddr", "((struct inet_sock *)sk)->inet_saddr"}, {"daddr", "sk->__sk_common.skc_daddr"}};
    return {
        {"sock", {"inet_sock_set_state"}, {"sk oldstate newstate"}, possible,
         {"oldstate", "newstate"}, connection},
        {"sock", {"inet_sk_error_report"}, {"sk"}, possible, {},
         connection + Fields{{"error", "sk->sk_err"}}},
        {"sock", {"sk_data_ready"}, {"sk"}, possible, {}, socket},
        {"sock", {"sock_send_length", "sock_recv_length"}, {"sk ret flags"}, possible,
         {"sk", "ret", "flags"}, socket},
        {"tcp", {"tcp_probe"}, {"sk skb"}, possible, {}, socket + ports + Fields{
            {"skbaddr", "skb"}, {"mark", "skb->mark"},
            {"data_len", "skb->len - ((struct tcphdr *)skb->data)->doff * 4"},
            {"snd_nxt", "((struct tcp_sock *)sk)->snd_nxt"},
            {"snd_una", "((struct tcp_sock *)sk)->snd_una"},
            {"snd_cwnd", "((struct tcp_sock *)sk)->snd_cwnd"},
            {"snd_wnd", "((struct tcp_sock *)sk)->snd_wnd"},
            {"rcv_wnd", "((struct tcp_sock *)sk)->rcv_wnd"},
            {"srtt", "((struct tcp_sock *)sk)->srtt_us >> 3"}}},
        {"tcp", {"tcp_retransmit_skb"}, {"sk skb", "sk skb err"}, possible, {"err"},
         connection + Fields{{"skbaddr", "skb"}, {"state", "sk->__sk_common.skc_state"}}},
        {"tcp", {"tcp_receive_reset", "tcp_destroy_sock", "tcp_rcv_space_adjust"}, {"sk"}, possible,
         {}, connection},
        {"tcp", {"tcp_cong_state_set"}, {"sk ca_state"}, possible, {},
         connection + Fields{{"cong_state", "ca_state"}}},
        {"udp", {"udp_fail_queue_rcv_skb"}, {"rc sk", "rc sk skb"}, possible, {"rc"}, socket + Fields{
            {"lport", "sk->__sk_common.skc_num"},
            {"sport", "((struct udphdr *)(skb->head + skb->transport_header))->source"},
            {"dport", "((struct udphdr *)(skb->head + skb->transport_header))->dest"}}},
    };
}

std::vector<RawEvent> block_events() {
    const Fields request{{"dev", "rq->q->disk->part0->bd_dev"}, {"comm", "curtask->comm"}};
    // Operations 34 and 35 are a driver's own, and a flush has no place on the disk.
    const Fields extent{
        {"bytes", "rq->__data_len"},
        {"sector", "(rq->cmd_flags & 0xfe) == 34 || rq->__sector + 1 == 0 ? 0 : rq->__sector"},
        {"nr_sector", "(rq->cmd_flags & 0xfe) == 34 ? 0 : rq->__data_len >> 9"}};
    return {
        {"block", {"block_rq_issue", "block_rq_insert", "block_rq_merge", "block_rq_requeue",
                   "block_io_start", "block_io_done"}, {"rq"}, possible, {}, request + extent},
        {"block", {"block_rq_complete", "block_rq_error"}, {"rq error nr_bytes"}, possible, {},
         request + Fields{{"sector", "rq->__sector"}, {"nr_sector", "nr_bytes >> 9"}}},
        {"block", {"block_bio_queue", "block_getrq", "block_bio_backmerge", "block_bio_frontmerge",
                   "block_bio_complete"}, {"bio", "q bio"}, possible, {},
         {{"dev", "bio->bi_bdev->bd_disk->part0->bd_dev"}, {"sector", "bio->bi_iter.bi_sector"},
          {"nr_sector", "bio->bi_iter.bi_size >> 9"}, {"comm", "curtask->comm"}}},
        {"block", {"block_plug", "block_unplug"}, {"q", "q depth explicit"}, possible, {},
         {{"nr_rq", "depth"}, {"comm", "curtask->comm"}}},
    };
}

std::vector<RawEvent> task_events() {
    const Fields task{{"pid", "p->pid"}, {"comm", "p->comm"}, {"prio", "p->prio"}};
    return {
        {"sched", {"sched_switch"}, {"preempt prev next", "preempt prev next prev_state"}, never, {},
         {{"prev_pid", "prev->pid"}, {"prev_comm", "prev->comm"}, {"prev_prio", "prev->prio"},
          {"next_pid", "next->pid"}, {"next_comm", "next->comm"}, {"next_prio", "next->prio"}}},
        {"sched", {"sched_wakeup", "sched_wakeup_new", "sched_waking"}, {"p"}, never, {},
         task + Fields{{"target_cpu", "p->thread_info.cpu"}}},
        {"sched", {"sched_migrate_task"}, {"p dest_cpu"}, never, {"dest_cpu"},
         task + Fields{{"orig_cpu", "p->thread_info.cpu"}}},
        {"sched", {"sched_stat_runtime"}, {"tsk runtime", "tsk runtime vruntime"}, never,
         {"runtime", "vruntime"}, {{"pid", "tsk->pid"}, {"comm", "tsk->comm"}}},
        {"sched", {"sched_process_exit", "sched_process_free"}, {"p", "p group_dead"}, possible,
         {"group_dead"}, task},
        {"sched", {"sched_process_fork"}, {"parent child"}, possible, {},
         {{"parent_pid", "parent->pid"}, {"parent_comm", "parent->comm"},
          {"child_pid", "child->pid"}, {"child_comm", "child->comm"}}},
        {"sched", {"sched_process_exec"}, {"p old_pid bprm"}, possible, {"old_pid"},
         task + Fields{{"filename", "bprm->filename"}}},
        // A signal from the kernel itself has 0 or 1 in place of its information.
        {"signal", {"signal_generate"}, {"sig info task group result"}, if_real_time,
         {"sig", "group", "result"},
         {{"pid", "task->pid"}, {"comm", "task->comm"},
          {"errno", "(u64)info < 2 ? 0 : ((struct kernel_siginfo *)info)->si_errno"},
          {"code", "(u64)info < 2 ? (u64)info << 7 : ((struct kernel_siginfo *)info)->si_code"}}},
        {"signal", {"signal_deliver"}, {"sig info ka"}, if_real_time, {"sig"},
         {{"sa_handler", "ka->sa.sa_handler"}, {"sa_flags", "ka->sa.sa_flags"},
          {"errno", "(u64)info < 2 ? 0 : ((struct kernel_siginfo *)info)->si_errno"},
          {"code", "(u64)info < 2 ? (u64)info << 7 : ((struct kernel_siginfo *)info)->si_code"}}},
        {"lock", {"contention_begin", "contention_end"}, {"lock flags", "lock ret"}, possible,
         {"flags", "ret"}, {{"lock_addr", "lock"}}},
    };
}

std::vector<RawEvent> memory_events() {
    const Fields file{{"i_ino", "mapping->host->i_ino"}, {"s_dev", "mapping->host->i_sb->s_dev"}};
    return {
        {"kmem", {"kmalloc"}, {"call_site ptr bytes_req bytes_alloc gfp_flags",
                               "call_site ptr bytes_req bytes_alloc gfp_flags node"}, possible,
         {"call_site", "ptr", "bytes_req", "bytes_alloc", "gfp_flags", "node"}, {}},
        {"kmem", {"kmem_cache_alloc"}, {"call_site ptr s gfp_flags node"}, possible,
         {"call_site", "ptr", "gfp_flags", "node"},
         {{"bytes_req", "s->object_size"}, {"bytes_alloc", "s->size"}, {"name", "s->name"}}},
        {"kmem", {"kfree", "kmem_cache_free"}, {"call_site ptr", "call_site ptr s"}, possible,
         {"call_site", "ptr"}, {{"name", "s->name"}}},
        {"kmem", {"mm_page_alloc", "mm_page_free", "mm_page_alloc_zone_locked", "mm_page_pcpu_drain"},
         {"page order", "page order migratetype", "page order gfp_flags migratetype",
          "page order migratetype percpu_refill"}, possible,
         {"order", "gfp_flags", "migratetype", "percpu_refill"}, {}},
        {"filemap", {"mm_filemap_add_to_page_cache", "mm_filemap_delete_from_page_cache"}, {"folio"},
         possible, {},
         {{"i_ino", "folio->mapping->host->i_ino"}, {"index", "folio->index"},
          {"s_dev", "folio->mapping->host->i_sb->s_dev"}}},
        {"filemap", {"mm_filemap_get_pages", "mm_filemap_map_pages", "mm_filemap_fault"},
         {"mapping index", "mapping index last_index"}, possible, {"index", "last_index"}, file},
        {"vmscan", {"mm_vmscan_direct_reclaim_begin", "mm_vmscan_memcg_reclaim_begin"},
         {"order gfp_flags", "gfp_flags order memcg"}, possible, {"order", "gfp_flags"}, {}},
        {"vmscan", {"mm_vmscan_direct_reclaim_end", "mm_vmscan_memcg_reclaim_end"},
         {"nr_reclaimed", "nr_reclaimed memcg"}, possible, {"nr_reclaimed"}, {}},
        {"vmscan", {"mm_shrink_slab_start"},
         {"shr sc nr_objects_to_shrink cache_items delta total_scan priority",
          "shr sc nr_objects_to_shrink cache_items delta total_scan priority memcg"}, possible,
         {"shr", "nr_objects_to_shrink", "cache_items", "delta", "total_scan", "priority"},
         {{"shrink", "shr->scan_objects"}, {"nid", "sc->nid"}, {"gfp_flags", "sc->gfp_mask"}}},
        {"vmscan", {"mm_shrink_slab_end"},
         {"shr nid shrinker_retval unused_scan_cnt new_scan_cnt total_scan",
          "shr nid shrinker_retval unused_scan_cnt new_scan_cnt total_scan memcg"}, possible,
         {"shr", "nid", "total_scan"},
         {{"shrink", "shr->scan_objects"}, {"unused_scan", "unused_scan_cnt"},
          {"new_scan", "new_scan_cnt"}, {"retval", "shrinker_retval"}}},
        {"vmscan", {"mm_vmscan_lru_isolate"},
         {"highest_zoneidx order nr_requested nr_scanned nr_skipped nr_taken isolate_mode lru",
          "highest_zoneidx order nr_requested nr_scanned nr_skipped nr_taken lru"}, if_real_time,
         {"highest_zoneidx", "order", "nr_requested", "nr_scanned", "nr_skipped", "nr_taken", "lru"},
         {}},
        {"vmscan", {"mm_vmscan_lru_shrink_inactive"}, {"nid nr_scanned nr_reclaimed stat priority file"},
         possible, {"nid", "nr_scanned", "nr_reclaimed", "priority"},
         {{"nr_dirty", "stat->nr_dirty"}, {"nr_writeback", "stat->nr_writeback"},
          {"nr_congested", "stat->nr_congested"}, {"nr_immediate", "stat->nr_immediate"},
          {"nr_ref_keep", "stat->nr_ref_keep"}, {"nr_unmap_fail", "stat->nr_unmap_fail"}}},
    };
}

std::vector<RawEvent> deferred_work_events() {
    return {
        {"irq", {"irq_handler_entry", "irq_handler_exit"}, {"irq action", "irq action ret"}, never,
         {"irq", "ret"}, {{"name", "action->name"}}},
        {"irq", {"softirq_entry", "softirq_exit", "softirq_raise"}, {"vec_nr"}, if_real_time, {},
         {{"vec", "vec_nr"}}},
        {"workqueue", {"workqueue_queue_work"}, {"req_cpu pwq work"}, never, {"work", "req_cpu"},
         {{"function", "work->func"}, {"workqueue", "pwq->wq->name"}, {"cpu", "pwq->pool->cpu"}}},
        {"workqueue", {"workqueue_activate_work", "workqueue_execute_start"}, {"work"}, possible,
         {"work"}, {{"function", "work->func"}}},
        {"workqueue", {"workqueue_execute_end"}, {"work function"}, possible, {"work", "function"}, {}},
        {"timer", {"timer_start"}, {"timer expires flags", "timer bucket_expiry"}, never,
         {"timer", "expires", "flags", "bucket_expiry"},
         {{"function", "timer->function"}, {"expires", "timer->expires"}, {"flags", "timer->flags"}}},
        {"timer", {"timer_cancel", "timer_expire_entry", "timer_expire_exit"},
         {"timer", "timer baseclk"}, if_real_time, {"timer", "baseclk"},
         {{"function", "timer->function"}}},
        {"timer", {"hrtimer_start"}, {"hrtimer mode", "hrtimer mode was_armed"}, never,
         {"hrtimer", "mode", "was_armed"},
         {{"function", "hrtimer->function"}, {"expires", "hrtimer->node.expires"},
          {"softexpires", "hrtimer->_softexpires"}}},
        {"timer", {"hrtimer_cancel", "hrtimer_expire_entry", "hrtimer_expire_exit"},
         {"hrtimer", "hrtimer now"}, if_real_time, {"hrtimer"},
         {{"function", "hrtimer->function"}, {"now", "*now"}, {"now", "now"}}},
    };
}

std::vector<RawEvent> io_uring_events() {
    const Fields request{
        {"ctx", "req->ctx"}, {"user_data", "req->cqe.user_data"}, {"opcode", "req->opcode"},
        {"flags", "req->flags"}, {"sq_thread", "(req->ctx->flags & 2) != 0"}};
    return {
        {"io_uring", {"io_uring_submit_req", "io_uring_submit_sqe", "io_uring_file_get",
                      "io_uring_poll_arm", "io_uring_task_add", "io_uring_queue_async_work"},
         {"req", "req force_nonblock", "req fd", "req mask events", "req mask", "req rw",
          "req hashed"}, possible,
         {"req", "force_nonblock", "fd", "mask", "events", "rw", "hashed"}, request},
        {"io_uring", {"io_uring_complete"},
         {"ctx req user_data res cflags extra1 extra2", "ctx req cqe"}, possible,
         {"ctx", "req", "user_data", "res", "cflags"},
         {{"user_data", "cqe->user_data"}, {"res", "cqe->res"}, {"cflags", "cqe->flags"}}},
        {"io_uring", {"io_uring_cqring_wait", "io_uring_task_work_run"},
         {"ctx min_events", "tctx count", "tctx count loops"}, possible,
         {"ctx", "min_events", "tctx", "count", "loops"}, {}},
    };
}
// clang-format on

} // namespace

std::span<const RawEvent> raw_events() {
    static const std::vector<RawEvent> all = [] {
        std::vector<RawEvent> events;
        for (const auto rows : {network_events, socket_events, block_events, task_events,
                                memory_events, deferred_work_events, io_uring_events})
            for (RawEvent& row : rows())
                events.push_back(std::move(row));
        return events;
    }();
    return all;
}

const RawEvent* find_raw_event(std::string_view name) {
    const size_t colon = name.find(':');
    for (const RawEvent& row : raw_events())
        if (row.group == name.substr(0, colon) &&
            std::count(row.names.begin(), row.names.end(), name.substr(colon + 1)) != 0)
            return &row;
    return nullptr;
}

bool has_signature(const RawEvent& event, std::span<const Parameter> parameters) {
    std::string names;
    for (const Parameter& parameter : parameters)
        names += (names.empty() ? "" : " ") + parameter.name;
    return std::count(event.signatures.begin(), event.signatures.end(), names) != 0;
}

} // namespace khist
