#include <doctest/doctest.h>

#include "flight/events.hpp"
#include "sys/error.hpp"

using namespace khist;

namespace {

using Names = std::set<std::string>;

Names chosen_for(const Plan& plan, const std::vector<std::string>& more = {}) {
    const std::vector<std::string> available = {
        "block:block_rq_issue",   "kmem:kfree",
        "kmem:kmalloc",           "raw_syscalls:sys_enter",
        "sched:sched_switch",     "syscalls:sys_enter_read",
        "syscalls:sys_exit_read", "syscalls:sys_exit_newfstat"};
    Names chosen = choose_events(available, plan, more);
    CHECK(chosen.erase("sched:sched_switch") == 1);
    return chosen;
}

} // namespace

TEST_CASE("the subject's own tracepoints are recorded") {
    const auto syscall = [](std::vector<Site> sites) {
        return Plan{
            .probes = {{.event = {.kind = Event::Kind::syscall_exit, .sites = std::move(sites)}}}};
    };
    CHECK(chosen_for({.subject = {.source = "runq"}}).empty());
    CHECK(chosen_for({.subject = {.source = "block"}}) == Names{"block:block_rq_issue"});
    CHECK(chosen_for(syscall(std::vector<Site>(300))) == Names{"raw_syscalls:sys_enter"});
    CHECK(chosen_for(syscall({{"read"}, {"fstat"}})) ==
          Names{"syscalls:sys_enter_read", "syscalls:sys_exit_read", "syscalls:sys_exit_newfstat"});
    CHECK(chosen_for({.probes = {{.event = {.name = "kmem:kmalloc"}},
                                 {.event = {.name = "kmem:kfree"}}}}) ==
          Names{"kmem:kfree", "kmem:kmalloc"});
}

TEST_CASE("--record takes globs, groups and bare names") {
    CHECK(chosen_for({}, {"kmem:*free"}) == Names{"kmem:kfree"});
    CHECK(chosen_for({}, {"kmem"}) == Names{"kmem:kfree", "kmem:kmalloc"});
    CHECK(chosen_for({}, {"kmalloc"}) == Names{"kmem:kmalloc"});
    CHECK_THROWS_WITH_AS(chosen_for({}, {"kmem:kmaloc"}),
                         doctest::Contains("did you mean kmem:kmalloc"), Error);
}
