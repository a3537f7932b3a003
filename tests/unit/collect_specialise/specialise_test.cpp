// The specialiser on small programs. tests/workloads/oracle holds it to the kernel on random ones.
#include <doctest/doctest.h>

#include "collect/specialise/specialise.hpp"
#include "sys/error.hpp"
#include "tests/unit/collect_specialise/assemble.hpp"

using namespace khist;

TEST_CASE("an instruction of a later instruction set is refused") {
    constexpr unsigned sign_extending = 0x80;
    constexpr unsigned may_goto = 0xe0;
    for (const bpf_insn& unknown :
         {make(BPF_LDX | sign_extending | BPF_W, 0, 1), make(BPF_ALU64 | BPF_MOV | BPF_X, 0, 1, 8),
          make(BPF_ALU64 | BPF_DIV | BPF_X, 0, 1, 1), make(BPF_JMP32 | BPF_JA, 0, 0),
          make(BPF_JMP | may_goto, 0, 0), make(BPF_ALU64 | BPF_END, 0, 0, 0, 32),
          make(BPF_STX | BPF_ATOMIC | BPF_DW, 1, 0, 0, 0x100)})
        CHECK_THROWS_WITH_AS(specialise({{unknown, make(BPF_JMP | BPF_EXIT, 0, 0)}, {{}}}, {}),
                             doctest::Contains("does not know"), Error);
}

TEST_CASE("a spilled value moves to a free register, and its copies go") {
    const LinkedProgram before{{make(BPF_LDX | BPF_MEM | BPF_DW, 6, 1),
                                make(BPF_STX | BPF_MEM | BPF_DW, frame_pointer, 6, -8),
                                make(BPF_LDX | BPF_MEM | BPF_DW, 6, 1, 8),
                                make(BPF_LDX | BPF_MEM | BPF_DW, 7, frame_pointer, -8),
                                make(BPF_ALU64 | BPF_ADD | BPF_X, 7, 6),
                                make(BPF_ALU64 | BPF_MOV | BPF_X, 0, 7),
                                make(BPF_JMP | BPF_EXIT, 0, 0)},
                               {{}}};
    const LinkedProgram after = specialise(before, {});
    CHECK(after.code.size() == 4);
    for (const bpf_insn& code : after.code)
        CHECK(std::max(+code.dst_reg, +code.src_reg) <= BPF_REG_5);
}

TEST_CASE("a rare branch is moved out of the way") {
    const bpf_insn leave = make(BPF_JMP | BPF_EXIT, 0, 0);
    const LinkedProgram before{{make(BPF_LDX | BPF_MEM | BPF_DW, 0, 1),
                                make(BPF_JMP | BPF_JLT, 0, 0, 2, 9), make(BPF_JMP | BPF_JA, 0, 0),
                                make(BPF_ALU64 | BPF_ADD, 0, 0, 0, 5), leave},
                               {{}}};
    const Function after = decode_function(specialise(before, {}).code);
    CHECK(after.at(1).operation() == BPF_JGE);
    CHECK(after.at(2).is_exit());
}

TEST_CASE("arithmetic follows BPF's widths and signs") {
    const auto result = [](unsigned code, uint64_t left, uint64_t right) {
        return compute({make(code, 0, 0)}, left, right);
    };
    CHECK(result(BPF_ALU | BPF_ADD, ~0ULL, 2) == 1U);
    CHECK(result(BPF_ALU | BPF_ARSH, 0x80000000, 33) == 0xc0000000U);
    CHECK(result(BPF_ALU64 | BPF_ARSH, 1ULL << 63, 63) == ~0ULL);
    CHECK(is_taken({make(BPF_JMP32 | BPF_JSLT, 0, 0)}, 0xffffffff, 0));
    CHECK_FALSE(is_taken({make(BPF_JMP | BPF_JSLT, 0, 0)}, 0xffffffff, 0));
}

TEST_CASE("only the functions that are still called remain") {
    const bpf_insn leave = make(BPF_JMP | BPF_EXIT, 0, 0);
    const auto call = [](int distance) {
        return make(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, distance);
    };
    const LinkedProgram before{{make(BPF_JMP | BPF_JA, 0, 0, 1), call(2), call(3), leave,
                                make(BPF_ALU64 | BPF_MOV, 0, 0, 0, 1), leave,
                                make(BPF_ALU64 | BPF_MOV, 0, 0, 0, 2), leave},
                               {{0, 10}, {4, 11}, {6, 12}}};
    const LinkedProgram after = specialise(before, {});
    REQUIRE(after.functions.size() == 2);
    CHECK(after.functions[1].type_id == 12);
    CHECK(after.code.at(static_cast<size_t>(after.code[0].imm) + 1).imm == 2);
}
