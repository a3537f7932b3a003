#include <doctest/doctest.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recording/names.hpp"
#include "recording/text/line.hpp"
#include "recording/text/reader.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

using namespace khist;

namespace {

std::unique_ptr<Recording> text_of(const std::string& text, const std::string& event) {
    Descriptor file(memfd_create("trace", MFD_CLOEXEC));
    REQUIRE(pwrite(file.get(), text.data(), text.size(), 0) >= 0);
    auto recording = open_trace_text(std::make_unique<Input>(std::move(file), "sample"));
    const std::vector<const Event*> events{recording->find_event(event)};
    REQUIRE(events.front() != nullptr);
    recording->keep_quiet();
    recording->select(events);
    return recording;
}

/// At the first record. Each line gets a task and a time.
std::unique_ptr<Recording> events_of(const std::string& lines, const std::string& event) {
    std::string text;
    for (const std::string& line : split(lines, "\n"))
        text += "  dd-12  [001] ..... 5.000001: " + line + "\n";
    auto recording = text_of(text, event);
    REQUIRE(recording->next() != nullptr);
    return recording;
}

int64_t number(Recording& recording, std::string_view field) {
    return static_cast<int64_t>(recording.integer(field));
}

} // namespace

TEST_CASE("the columns of each tool") {
    constexpr uint32_t none = Record::unknown;
    using Context = Record::Context;
    struct Sample {
        std::string text, comm;
        uint32_t tid, pid, cpu;
        Context context;
    };
    for (const Sample& sample : std::vector<Sample>{
             {"   a-b c-12   [003] d.h2. 5.25: e: x", "a-b c", 12, none, 3, Context::interrupt},
             {"a-12 (   10) [003] ..s1 5.250000: e: x", "a", 12, 10, 3, Context::interrupt},
             {" a-12 (-----) [003] ...1 5.250000000: e: x", "a", 12, none, 3, Context::task},
             {"box:      kworker/0:1-12 [003]  5.25: e:   x", "kworker/0:1", 12, none, 3,
              Context::unknown},
             {"  1: 2: 3-12  [003] 5.25: (+7) e: x", "1: 2: 3", 12, none, 3, Context::unknown},
             {"    tail-12     3d..1.  5.25: e: x", "tail", 12, none, 3, Context::task},
             {"  Web Content    12 [003] 5.25:   e: x", "Web Content", 12, none, 3,
              Context::unknown},
             {"  sh 10/12   5.25:  1  e: x", "sh", 12, 10, none, Context::unknown},
             {"  :-1    -1 [003] 5.25: e: x", "", none, none, 3, Context::unknown},
         }) {
        CAPTURE(sample.text);
        TraceLine line;
        REQUIRE(parse_trace_line(sample.text, line));
        CHECK(trim(line.comm) == sample.comm);
        CHECK(line.tid == sample.tid);
        CHECK(line.pid == sample.pid);
        CHECK(line.cpu == sample.cpu);
        CHECK(line.context == sample.context);
        CHECK(line.time.count() == 5'250'000'000);
        CHECK(line.spelling == "e");
        CHECK(line.payload == "x");
    }
    TraceLine line;
    for (const char* other :
         {"", "cpus=6", "=> schedule (ffff)", "Jan 2 10:00:01: started", "1.5: x"})
        CHECK_FALSE(parse_trace_line(other, line));
}

TEST_CASE("every form of sched_switch gives the same fields") {
    for (const std::string payload :
         {"prev_comm=a:1 b prev_pid=7 prev_prio=-1 prev_state=D ==> next_comm=c next_pid=8 "
          "next_prio=9",
          "prev_comm=a:1 b prev_pid=7 prev_prio=-1 prev_state=2 next_comm=c next_pid=8 next_prio=9",
          "a:1 b:7 [-1] D ==> c:8 [9]"}) {
        CAPTURE(payload);
        const auto trace = events_of("sched_switch: " + payload, "sched:sched_switch");
        CHECK(trace->text("prev_comm") == "a:1 b");
        CHECK(number(*trace, "prev_pid") == 7);
        CHECK(number(*trace, "prev_prio") == -1);
        CHECK(number(*trace, "prev_state") == 2);
        CHECK(trace->text("next_comm") == "c");
        CHECK(number(*trace, "next_prio") == 9);
    }
}

TEST_CASE("a task's name cannot forge a field") {
    const auto trace = events_of("sched_wakeup: comm=a pid=1 x=2 pid=7 prio=120\n"
                                 "sched_wakeup: comm=123 pid=8 prio=120\n"
                                 "sched_wakeup: comm=c pid=9 prio=120",
                                 "sched:sched_wakeup");
    CHECK(trace->text("comm") == "a pid=1 x=2");
    CHECK(number(*trace, "pid") == 7);
    CHECK(trace->record().event->field("x") == nullptr);
}

TEST_CASE("syscall arguments as each kernel prints them") {
    for (const std::string line :
         {"sys_openat(dfd: ffffff9c, filename: 7f00, mode: 180)",
          "sys_openat(dfd: 0xffffffffffffff9c, filename: 0x7f00, mode: 0x180)",
          "sys_openat(dfd: 4294967196, filename: 32512 \"/a\", flags: O_RDWR, mode: 0600)",
          "sys_enter_openat: dfd: 0xffffff9c, filename: 0x00007f00, mode: 0x00000180",
          "sys_enter_openat: [FAILED TO PARSE] dfd=4294967196 filename=0x7f00 mode=384"}) {
        CAPTURE(line);
        const auto trace = events_of(line, "syscalls:sys_enter_openat");
        CHECK(number(*trace, "dfd") == -100);
        CHECK(number(*trace, "filename") == 0x7f00);
        CHECK(number(*trace, "mode") == 0600);
    }
    for (const char* line :
         {"sys_read -> 0xfffffffffffffff5", "sys_read -> 0xfffffff5", "sys_exit_read: ret=-11"})
        CHECK(number(*events_of(line, "syscalls:sys_exit_read"), "ret") == -11);
    CHECK(number(*events_of("sys_epoll_wait(epfd: 3, timeout: ffffffff)", "g:sys_enter_epoll_wait"),
                 "timeout") == -1);
    const auto seek = events_of("sys_lseek(fd: 3, offset: fffffffffffffffb)", "g:sys_enter_lseek");
    CHECK(seek->record().event->field("offset")->type.is_signed);
    const auto raw = events_of("sys_enter: NR 0 (3, 7f, 400, 0, 0, ff)", "raw_syscalls:sys_enter");
    CHECK(raw->integer(*raw->record().event->field("args"), 2) == 0x400);
    CHECK(raw->integer(*raw->record().event->field("args"), 5) == 0xff);
}

TEST_CASE("block, network and lock events get the kernel's fields") {
    for (const std::string priority : {"", "be,0,4 "}) {
        const auto block =
            events_of("block_rq_issue: 8,16 WS 4096 () 72 + 8 " + priority + "[jbd2 [1]]",
                      "block:block_rq_issue");
        CHECK(number(*block, "dev") == (8 << 20 | 16));
        CHECK(block->text("rwbs") == "WS");
        CHECK(number(*block, "bytes") == 4096);
        CHECK(number(*block, "sector") == 72);
        CHECK(number(*block, "nr_sector") == 8);
        CHECK(block->text("comm") == "jbd2 [1]");
    }
    const auto net =
        events_of("net_dev_xmit: dev=lo skbaddr=0000000012345678 len=60 rc=0", "net:net_dev_xmit");
    CHECK(net->text("name") == "lo");
    CHECK(number(*net, "skbaddr") == 0x12345678);
    const auto lock =
        events_of("contention_begin: ffff888001234560 (flags=SPIN|MUTEX)", "lock:contention_begin");
    CHECK(lock->integer("lock_addr") == 0xffff888001234560);
    CHECK(number(*lock, "flags") == 0x21);
}

TEST_CASE("what a line does not carry is an error, not zero") {
    std::string lines;
    for (int line = 0; line < 40; ++line)
        lines += "e: a=1 b=2\n";
    const auto trace =
        events_of(lines + "e: a=1\ne: a=1 b=x\ne: a=1 b=18446744073709551615", "g:e");
    for (int line = 1; line < 40; ++line)
        trace->next();
    for (const char* message :
         {"line 41 of sample does not carry the field b of e:e",
          "line 42 of sample has b=x, which is no s64",
          "line 43 of sample has b=18446744073709551615, which is no s64; read it as b:u64"}) {
        REQUIRE(trace->next() != nullptr);
        CHECK_THROWS_WITH(trace->integer("b"), message);
    }
}

TEST_CASE("every tool's word of lost events") {
    const auto trace = text_of("# entries-in-buffer/entries-written: 1/11   #P:2\n"
                               "CPU:0 [LOST 200 EVENTS]\nCPU:1 [3000 EVENTS DROPPED]\n"
                               " a 1 [000] 1.0: PERF_RECORD_LOST lost 40000\n"
                               " a-1 [000] 1.0: e: x=1\nCPU:1 [EVENTS DROPPED]\n",
                               "g:e");
    REQUIRE(trace->next() != nullptr);
    CHECK(trace->coverage().lost == 43210);
    CHECK(trace->coverage().uncounted_gaps == 0);
    CHECK(trace->next() == nullptr);
    CHECK(trace->coverage().uncounted_gaps == 1);
}

TEST_CASE("the states of old kernels") {
    const Field old{.symbols = {{1, "S"}, {2, "D"}, {64, "x"}, {128, "K"}, {512, "P"}}};
    CHECK(modern_task_state(0, old) == 0);
    CHECK(modern_task_state(130, old) == 2);
    CHECK(modern_task_state(64, old) == 0x10);
    CHECK(modern_task_state(512, old) == 0x40);
    CHECK(modern_task_state(1024, old) == 0x100);
    CHECK(modern_task_state(64, Field{}) == 0x10);
    CHECK(task_state_of("R+") == 0x100);
    CHECK_FALSE(task_state_of("?"));
}
