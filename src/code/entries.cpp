#include "code/entries.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "code/branches.hpp"

namespace khist {
namespace {

// The kernel reports an instruction that it cannot probe only if a process has the file mapped
// already. In a process that starts later, it leaves the probe out without a word.
constexpr std::string_view unprobeable = "begins with an instruction that the kernel cannot probe";
constexpr std::string_view misread = "begins with an instruction that a probe would corrupt";

bool among(std::string_view bytes, uint8_t byte) {
    return bytes.find(static_cast<char>(byte)) != std::string_view::npos;
}

/// As arch/x86/kernel/uprobes.c decides. A kernel that does not know AVX takes the opcode of such
/// an instruction for the one-byte opcode of the same value, and so may emulate a jump in its
/// place.
std::string_view x86_obstacle(std::span<const uint8_t> code, bool kernel_knows_avx) {
    constexpr std::string_view harmless_prefixes = "\x64\x65\x66\x67\xf2\xf3";
    constexpr std::string_view lock_and_segment_prefixes = "\xf0\x26\x2e\x36\x3e";
    constexpr std::string_view refused_opcodes =
        "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x6c\x6d\x6e\x6f\x82\x9a\xcc\xcd"
        "\xce\xcf\xd4\xd5\xd6\xe4\xe5\xe6\xe7\xea\xec\xed\xee\xef\xf1\xf4\xfa\xfb";
    constexpr std::string_view emulated_opcodes = "\x90\x9d\xc2\xc3\xca\xcb\xe8\xe9\xeb\xff";
    while (!code.empty() && among(harmless_prefixes, code[0]))
        code = code.subspan(1);
    if (code.empty())
        return {};
    if (among(lock_and_segment_prefixes, code[0]))
        return unprobeable;
    const size_t avx_prefix = code[0] == 0xc5 ? 2 : code[0] == 0xc4 ? 3 : code[0] == 0x62 ? 4 : 0;
    if (avx_prefix >= code.size() || (avx_prefix != 0 && kernel_knows_avx))
        return {};
    const uint8_t opcode = code[avx_prefix];
    if (among(refused_opcodes, opcode))
        return unprobeable;
    const bool conditional_jump = opcode >> 4 == 7;
    return avx_prefix != 0 && (conditional_jump || among(emulated_opcodes, opcode)) ? misread : "";
}

/// As arch/arm64/kernel/probes/decode-insn.c decides.
std::string_view arm64_obstacle(std::span<const uint8_t> code) {
    uint32_t word = 0;
    if (code.size() < sizeof word)
        return {};
    std::memcpy(&word, code.data(), sizeof word);
    const bool exclusive = (word & 0x3f800000) == 0x08000000;
    const bool loads_literal = (word & 0x3b000000) == 0x18000000;
    const bool traps = (word & 0xff000000) == 0xd4000000;
    const bool sets_system_register = (word & 0xfff00000) == 0xd5100000;
    return exclusive || loads_literal || traps || sets_system_register ? unprobeable : "";
}

bool begins_with_loop(unsigned machine, std::span<const uint8_t> code) {
    const auto branches = decode_branches(machine, code, 0);
    return branches && std::any_of(branches->begin(), branches->end(), [](const Branch& branch) {
               return branch.kind == Branch::Kind::jump && branch.target == uint64_t{0};
           });
}

} // namespace

std::string_view entry_obstacle(unsigned machine, std::span<const uint8_t> code,
                                bool kernel_knows_avx) {
    const std::string_view obstacle =
        machine == EM_AARCH64 ? arm64_obstacle(code) : x86_obstacle(code, kernel_knows_avx);
    if (obstacle.empty() && begins_with_loop(machine, code))
        return "begins with a loop, each turn of which would count as a call";
    return obstacle;
}

std::string_view instruction_obstacle(unsigned machine, std::span<const uint8_t> code,
                                      size_t offset, bool kernel_knows_avx) {
    if (machine != EM_AARCH64)
        return x86_obstacle(code.subspan(offset), kernel_knows_avx);
    // A trap between an exclusive load and its store makes the store fail, each time that it is
    // tried.
    constexpr size_t longest_atomic_sequence = 32;
    for (size_t at = offset - std::min(offset, longest_atomic_sequence); at <= offset; at += 4)
        if (!arm64_obstacle(code.subspan(at)).empty())
            return "is at or just after an instruction that the kernel cannot probe";
    return {};
}

/// On x86-64, as branch_setup_xol_ops() and push_setup_xol_ops() have decided since Linux 4.16.
bool is_emulated(unsigned machine, std::span<const uint8_t> code) {
    if (machine == EM_AARCH64)
        return code.size() >= 4 &&
               !decode_branches(machine, code.first(4), 0).value_or(std::vector<Branch>{}).empty();
    const auto is_push = [](uint8_t opcode) { return opcode >> 3 == 0x50 >> 3; };
    if (code.size() >= 2 && (code[0] == 0x41 || code[0] == 0x0f))
        return code[0] == 0x41 ? is_push(code[1]) : code[1] >> 4 == 8;
    return !code.empty() &&
           (is_push(code[0]) || code[0] >> 4 == 7 || among("\x90\xe8\xe9\xeb", code[0]));
}

size_t go_stack_check_length(unsigned machine, std::span<const uint8_t> code) {
    const auto branches = decode_branches(machine, code, 0).value_or(std::vector<Branch>{});
    // The check jumps to code that calls the runtime, and then jumps back to the entry.
    const auto back = std::find_if(branches.rbegin(), branches.rend(), [](const Branch& branch) {
        return branch.kind == Branch::Kind::jump && branch.target == uint64_t{0};
    });
    if (branches.rend() - back < 3 || back[1].kind != Branch::Kind::call)
        return 0;
    size_t length = 0;
    for (const Branch& branch : branches) {
        if (!branch.is_conditional || branch.target <= back[2].address ||
            branch.target > back[1].address)
            break;
        length = branch.next;
    }
    return length;
}

} // namespace khist
