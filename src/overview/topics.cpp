#include "overview/topics.hpp"

namespace khist {
namespace {

using namespace std::chrono_literals;
using Load = Rule::Load;

// clang-format off
std::vector<Topic> machine_topics() {
    return {
        {.name = "CPU samples",
         .requests = {{"profile:49", "-f", "pid != 0", "--by", "comm"}}},
        // khist's own threads all wake at once, and so wait for each other.
        {.name = "run-queue wait",
         .requests = {{"latency", "runq", "-f", "comm != \"khist\"", "--by", "comm"}},
         .rule = {.load = Load::time, .limit = 0.5, .slow = 1ms, .fewest = 10, .less = "CPU throttling",
                  .blames = "CPU samples",
                  .finding = "Tasks waited {load} for a CPU, and {who} used the CPUs most.",
                  .digs = {"profile:99", "--comm", "{0}", "--by", "pid,ustack", "--top", "5"}}},
        {.name = "CPU throttling",
         .requests = {{"latency", "throttle", "--by", "group,comm"}},
         .rule = {.load = Load::time, .limit = 0.02,
                  .finding = "CPU quotas stopped tasks for {load}, most of all {who}.",
                  .digs = {"latency", "throttle", "--by", "group,service,pid", "--format", "table"}}},
        {.name = "disk latency",
         .requests = {{"latency", "block", "--by", "disk,op"}},
         .rule = {.load = Load::time, .limit = 0.1, .slow = 20ms, .can_hang = true,
                  .finding = "Requests slower than 20 ms took {load}, most of all on {who}.",
                  .digs = {"latency", "block", "-f", "disk == \"{0}\"", "--by", "comm,op", "--worst", "10"}}},
        {.name = "disk request size",
         .requests = {{"block:block_rq_issue", "bytes", "--unit", "bytes", "--by", "disk"}}},
        {.name = "memory reclaim",
         .requests = {{"latency", "reclaim", "--by", "comm"}},
         .rule = {.load = Load::time, .limit = 0.01,
                  .finding = "Tasks spent {load} freeing memory, most of all {who}.",
                  .digs = {"latency", "reclaim", "--by", "comm,cgroup", "--worst", "3", "--show", "kstack"}}},
        {.name = "major faults",
         .requests = {{"counter:major-faults", "--by", "comm"}},
         .rule = {.load = Load::rate, .limit = 50, .fewest = 100,
                  .finding = "Page faults waited for a disk {load}, most of all in {who}.",
                  .digs = {"counter:major-faults", "--comm", "{0}", "--by", "pid,ustack", "--top", "5"}}},
    };
}

std::vector<Topic> network_topics() {
    return {
        {.name = packets_topic,
         .requests = {{"net:net_dev_xmit", "len", "--unit", "bytes", "--by", "name"}},
         .is_per_packet = true},
        {.name = "round-trip time",
         .requests = {{"tcp:tcp_probe", "srtt", "--unit", "us", "--by", "daddr"}},
         .is_per_packet = true},
        {.name = "connect time",
         .requests = {{"latency", "connect", "--by", "daddr,dport"}},
         .rule = {.load = Load::time, .limit = 0.1, .slow = 900ms, .can_hang = true,
                  .finding = "Connects that had to send their SYN again took {load}, most of all to {who}.",
                  .digs = {"latency", "connect", "-f", "daddr == {0}", "--by", "comm,dport,state", "--worst", "10"}}},
        // The first sees each connection that is turned away, and the second each that fills a queue.
        {.name = "full accept queue",
         .requests = {{"kfunc:tcp_conn_request", "-f", "sk->sk_ack_backlog > sk->sk_max_ack_backlog",
                       "--by", "sk->__sk_common.skc_num"},
                      {"sock:sk_data_ready", "-f",
                       "sk->__sk_common.skc_state == TCP_LISTEN && sk->sk_ack_backlog > sk->sk_max_ack_backlog",
                       "--by", "sk->__sk_common.skc_num"}},
         .rule = {.load = Load::rate,
                  .finding = "A server did not accept its connections in time, most of all on port {who}.",
                  .digs = {"latency", "syscall:accept,accept4", "--by", "comm,pid", "--format", "table"}}},
        {.name = "retransmits",
         .requests = {{"tcp:tcp_retransmit_skb", "--by", "daddr_v6,dport"}},
         .rule = {.load = Load::packet_rate, .limit = 0.005, .fewest = 5,
                  .finding = "TCP had to send {load} again, most of all to {who}.",
                  .digs = {"tcp:tcp_retransmit_skb", "-f", "daddr_v6 == {0}", "--by", "sport,dport,state"}}},
        // Most reasons are everyday ones, such as a duplicate or a closed port.
        {.name = "packet drops",
         .requests = {{"skb:kfree_skb", "--by", "reason"}},
         .rule = {.load = Load::packet_rate, .limit = 0.005, .fewest = 10,
                  .only_keys = "QDISC_* *BUFF *BACKLOG *OVERFLOW *MEM *_CSUM FULL_RING NEIGH_* *NOROUTES",
                  .finding = "The kernel dropped {load}, most of all for the reason {who}.",
                  .digs = {"skb:kfree_skb", "-f", "reason == {0}", "--by", "kstack", "--top", "3"}}},
        {.name = "interrupt time",
         .requests = {{"latency", "irq", "--by", "name"}},
         .rule = {.load = Load::time, .limit = 0.25, .fewest = 100,
                  .finding = "Interrupt handlers ran for {load}, most of all {who}.",
                  .digs = {"latency", "irq", "--by", "name,cpu", "--format", "table"}}},
        {.name = "softirq time",
         .requests = {{"latency", "softirq", "--by", "vec"}},
         .is_per_packet = true,
         .rule = {.load = Load::time, .limit = 0.7, .slow = 200us, .fewest = 100,
                  .finding = "Softirqs longer than 200 us ran for {load}, most of all {who}.",
                  .digs = {"latency", "softirq", "--by", "vec,cpu", "--format", "table"}}},
    };
}
// clang-format on

} // namespace

std::span<const Topic> topics() {
    static const std::vector<Topic> all = [] {
        std::vector<Topic> both = machine_topics();
        for (Topic& topic : network_topics())
            both.push_back(std::move(topic));
        return both;
    }();
    return all;
}

} // namespace khist
