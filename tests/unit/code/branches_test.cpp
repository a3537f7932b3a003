#include <doctest/doctest.h>
#include <elf.h>

#include "code/branches.hpp"

using namespace khist;

namespace {

std::vector<Branch> arm64_branches(const std::vector<uint32_t>& words) {
    const std::span code(reinterpret_cast<const uint8_t*>(words.data()), words.size() * 4);
    return decode_branches(EM_AARCH64, code, 0x1000).value_or(std::vector<Branch>{});
}

} // namespace

TEST_CASE("arm64 branches") {
    // bl +8; cbz x0, -4; tbnz w0, #0, +12; b.ne +8; b -16; blr x1; retaa; ret
    const auto found = arm64_branches({0x94000002, 0xb4ffffe0, 0x37000060, 0x54000041, 0x17fffffc,
                                       0xd63f0020, 0xd65f0bff, 0xd65f03c0});
    REQUIRE(found.size() == 8);
    CHECK(found[0].kind == Branch::Kind::call);
    CHECK(found[0].target == 0x1008);
    CHECK(found[1].target == 0x1000);
    CHECK(found[2].target == 0x1014);
    CHECK(found[3].target == 0x1014);
    CHECK(found[4].kind == Branch::Kind::jump);
    CHECK(found[4].target == 0x1000);
    CHECK(found[5].kind == Branch::Kind::call);
    CHECK_FALSE(found[5].target);
    CHECK(found[6].kind == Branch::Kind::back);
    CHECK(found[7].address == 0x101c);
}

TEST_CASE("an arm64 linkage stub and a switch") {
    // adrp x16, +0x1f000; ldr x17, [x16, #24]; add x16, x16, #24; br x17
    CHECK(arm64_branches({0xf00000f0, 0xf9400e11, 0x91006210, 0xd61f0220}).at(0).slot == 0x20018);
    // add x0, x1, w0, sxtb #2; br x0
    CHECK(arm64_branches({0x8b208820, 0xd61f0000}).at(0).kind == Branch::Kind::table_jump);
}

#ifdef KHIST_X86_DECODER
TEST_CASE("x86-64 branches, and bytes that only look like a return") {
    const std::vector<uint8_t> code = {
        0xb8, 0xc3, 0xc3, 0xc3, 0xc3,       // mov $0xc3c3c3c3, %eax
        0xff, 0x15, 0x10, 0x00, 0x00, 0x00, // call *0x10(%rip)
        0x48, 0x01, 0xd0, 0xff, 0xe0,       // add %rdx, %rax; jmp *%rax
        0xff, 0xe0,                         // jmp *%rax
        0x75, 0xec,                         // jne to the start
        0xf3, 0xc3,                         // repz ret
    };
    const auto found = decode_branches(EM_X86_64, code, 0x1000).value_or(std::vector<Branch>{});
    REQUIRE(found.size() == 5);
    CHECK(found[0].slot == 0x101b);
    CHECK(found[1].kind == Branch::Kind::table_jump);
    CHECK(found[2].kind == Branch::Kind::jump);
    CHECK(found[3].target == 0x1000);
    CHECK(found[4].kind == Branch::Kind::back);
    CHECK(found[4].address == 0x1014);
    CHECK_FALSE(decode_branches(EM_X86_64, std::span(code).first(3), 0x1000));
}
#endif
