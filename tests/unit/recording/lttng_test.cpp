#ifdef KHIST_RECORDINGS
#include "recording/ctf/lttng.hpp"

#include <doctest/doctest.h>

using namespace khist;

TEST_CASE("LTTng's names become the kernel's") {
    for (const auto& names : std::vector<std::pair<std::string, std::string>>{
             {"sched_switch", "sched:sched_switch"},
             {"irq_softirq_entry", "irq:softirq_entry"},
             {"softirq_entry", "irq:softirq_entry"},
             {"irq_handler_exit", "irq:irq_handler_exit"},
             {"kmem_kmalloc", "kmem:kmalloc"},
             {"kmem_cache_alloc", "kmem:kmem_cache_alloc"},
             {"kmem_mm_page_alloc", "kmem:mm_page_alloc"},
             {"timer_hrtimer_start", "timer:hrtimer_start"},
             {"timer_start", "timer:timer_start"},
             {"net_if_receive_skb", "net:netif_receive_skb"},
             {"skb_kfree", "skb:kfree_skb"},
             {"x86_irq_vectors_local_timer_entry", "irq_vectors:local_timer_entry"},
             {"syscall_entry_read", "syscalls:sys_enter_read"},
             {"sys_read", "syscalls:sys_enter_read"},
             {"syscall_exit_read", "syscalls:sys_exit_read"},
             {"shop:order", "shop:order"}})
        CHECK(usual_event_name(names.first) == names.second);
}

TEST_CASE("LTTng's bits become rwbs letters") {
    CHECK(rwbs_letters(0x004 | 0x008) == "RA");
    CHECK(rwbs_letters(0x001 | 0x400 | 0x200 | 0x020) == "FWFS");
    CHECK(rwbs_letters(0x100 | 0x400) == "FF");
    CHECK(rwbs_letters(0) == "N");
}
#endif
