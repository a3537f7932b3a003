#include <doctest/doctest.h>
#include <unistd.h>

#include "symbols/address_spaces.hpp"
#include "symbols/perf_maps.hpp"
#include "symbols/stacks.hpp"

using namespace khist;
using namespace std::chrono_literals;
using News = ProcessNews::Kind;

namespace {

// Above any real pid, so that nothing is read from /proc.
constexpr uint32_t parent_pid = 1U << 30;
constexpr uint32_t child_pid = parent_pid + 1;

ProcessNews mapped(uint32_t pid, Nanoseconds time, const std::string& path) {
    return {News::map, time, pid, 0, {0x1000, 0x2000, 0, 1, 1, "/nowhere/" + path}};
}

} // namespace

extern "C" __attribute__((noinline)) int khist_landmark(int number) {
    return number + 1;
}

TEST_CASE("kernel stacks") {
    const KernelSymbols symbols("ffff1000 T _stext\nffff1000 T entry\nffff2000 t vfs_read\n"
                                "ffff3000 T bpf_trace_run2\nffff4000 D data\n"
                                "ffff5000 t xfs_read\t[xfs]\nffff4800 t loaded_later\t[m]\n");
    CHECK(symbols.name(0xffff4810) == "loaded_later");
    CHECK(symbols.name(0xffff1000) == "entry");
    CHECK(symbols.name(0xffff5010) == "xfs_read");
    CHECK(symbols.name(0xffff4010) == "0xffff4010");
    CHECK(symbols.name(0x10) == "0x10");
    const std::vector<uint64_t> stack = {0xffff3010, 0xffff3000, 0xffff1010, 0};
    CHECK(symbols.name_stack(stack) == "entry;vfs_read");
    CHECK(KernelSymbols("0000 T hidden\n").name_stack(stack) == "0xffff1010;0xffff3000;0xffff3010");
}

TEST_CASE("an address means what was mapped at the time, through fork, exec, exit and reuse") {
    AddressSpaces spaces;
    spaces.apply({News::exec, 10ns, parent_pid});
    spaces.apply(mapped(parent_pid, 11ns, "shell"));
    spaces.apply({News::fork, 20ns, child_pid, parent_pid});
    spaces.apply(mapped(parent_pid, 25ns, "plugin"));
    spaces.apply({News::exec, 30ns, child_pid});
    spaces.apply(mapped(child_pid, 31ns, "tool"));
    spaces.apply({News::exit, 40ns, child_pid});
    spaces.apply({News::fork, 50ns, child_pid, parent_pid});
    CHECK(spaces.name(parent_pid, 15ns, 0x1800) == "shell+0x800");
    CHECK(spaces.name(parent_pid, 26ns, 0x1800) == "plugin+0x800");
    CHECK(spaces.name(child_pid, 26ns, 0x1800) == "shell+0x800");
    CHECK(spaces.name(child_pid, 35ns, 0x1800) == "tool+0x800");
    CHECK(spaces.name(child_pid, 55ns, 0x1800) == "plugin+0x800");
    CHECK_FALSE(spaces.name(child_pid, 35ns, 0x2000));
}

TEST_CASE("only the latest ended processes are kept") {
    AddressSpaces spaces(10);
    spaces.apply({News::exec, 1ns, parent_pid});
    for (uint32_t i = 0; i < 100; ++i) {
        spaces.apply({News::fork, 2ns, child_pid + i, parent_pid});
        spaces.apply({News::exit, 3ns, child_pid + i});
    }
    CHECK(spaces.knows(parent_pid));
    CHECK_FALSE(spaces.knows(child_pid + 89));
    CHECK(spaces.knows(child_pid + 90));
}

TEST_CASE("a running process is named from /proc") {
    AddressSpaces spaces;
    const auto self = static_cast<uint32_t>(getpid());
    spaces.read_process(self, {});
    CHECK(spaces.name(self, 1ns, reinterpret_cast<uint64_t>(&khist_landmark)) == "khist_landmark");
}

TEST_CASE("a later line of a perf map replaces those that it overlaps") {
    PerfMap map;
    const std::string_view text = "1000 100 old\nnonsense\n0x2000 0x10 LazyCompile:*f a.js:1\r\n"
                                  "ffffffffffffffff 10 wraps\n1080 10 new\n3000 10 unfinis";
    CHECK(map.add_lines(text) == text.rfind('\n') + 1);
    CHECK_FALSE(map.name(0x1000));
    CHECK(map.name(0x108f) == "new");
    CHECK_FALSE(map.name(0x1090));
    CHECK(map.name(0x2000) == "LazyCompile:*f a.js:1");
    map.add_lines("3000 10 unfinished\n");
    CHECK(map.name(0x3000) == "unfinished");
}
