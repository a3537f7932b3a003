#include <doctest/doctest.h>
#include <elf.h>

#include <vector>

#include "code/entries.hpp"

using namespace khist;

namespace {

bool x86_says(std::string_view words, const std::vector<uint8_t>& code) {
    return entry_obstacle(EM_X86_64, code, false).find(words) != std::string_view::npos;
}

std::string_view on_arm64(const std::vector<uint32_t>& words) {
    return entry_obstacle(
        EM_AARCH64, {reinterpret_cast<const uint8_t*>(words.data()), words.size() * 4}, false);
}

} // namespace

TEST_CASE("x86-64 instructions that the kernel leaves out or misreads") {
    CHECK(x86_says("cannot probe", {0xf0, 0xff, 0x07, 0xc3}));        // lock incl (%rdi)
    CHECK(x86_says("cannot probe", {0x66, 0xf0, 0xff, 0x07, 0xc3}));  // lock incw (%rdi)
    CHECK(x86_says("cannot probe", {0xc5, 0xf9, 0x6e, 0xc6, 0xc3}));  // vmovd %esi, %xmm0
    CHECK(x86_says("corrupt", {0xc4, 0xe2, 0x79, 0x78, 0xc0, 0xc3})); // vpbroadcastb %xmm0, %xmm0
    CHECK(x86_says("corrupt", {0x62, 0xe2, 0x7d, 0x28, 0x7a, 0xc6, 0xc3})); // The same from %esi
}

TEST_CASE("a kernel that knows AVX still refuses a lock prefix") {
    using Code = std::vector<uint8_t>;
    CHECK(entry_obstacle(EM_X86_64, Code{0xc4, 0xe2, 0x79, 0x78, 0xc0, 0xc3}, true).empty());
    CHECK_FALSE(entry_obstacle(EM_X86_64, Code{0xf0, 0xff, 0x07, 0xc3}, true).empty());
}

TEST_CASE("x86-64 functions that can be probed") {
    const std::vector<std::vector<uint8_t>> functions = {
        {0xf3, 0x0f, 0x1e, 0xfa, 0xc3}, // endbr64
        {0x66, 0x0f, 0x6e, 0xc6, 0xc3}, // movd %esi, %xmm0
        {0xc5, 0xfb, 0x58, 0xc1, 0xc3}, // vaddsd
        {0xeb, 0x00, 0xc3},             // jmp
        {0xe8, 0xfb, 0xff, 0xff, 0xff}, // A call of itself
        {0x66},
        {0xc4, 0xe2},
        {}};
    for (const auto& code : functions)
        CHECK(entry_obstacle(EM_X86_64, code, false).empty());
}

TEST_CASE("arm64 entries") {
    constexpr uint32_t ret = 0xd65f03c0;
    CHECK(on_arm64({0x885ffc01, ret}).ends_with("cannot probe"));          // ldaxr w1, [x0]
    CHECK(on_arm64({0x58000040, ret}).ends_with("cannot probe"));          // ldr x0, +8
    CHECK(on_arm64({0xf9400000, 0xb5ffffe0, ret}).ends_with("as a call")); // ldr; cbnz x0, -4
    CHECK(on_arm64({0xd503201f, 0xf9400000, 0xb5ffffe0, ret}).empty());    // The same after a nop
    CHECK(on_arm64({0x88dffc00, ret}).empty());                            // ldar w0, [x0]
}
