// BPF instructions, as the specialiser sees them.
#pragma once

#include <linux/bpf.h>

#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace khist {

inline constexpr size_t bpf_registers = 11;
inline constexpr size_t frame_pointer = 10;
inline constexpr size_t stack_slots = 64;

/// Registers, and after them the 8-byte slots of the stack from its top down.
using Places = std::bitset<bpf_registers + stack_slots>;

template <typename Visit>
void for_each_place(const Places& places, Visit visit) {
    for (size_t place = 0, left = places.count(); left > 0; ++place) {
        if (places[place]) {
            visit(place);
            --left;
        }
    }
}

struct Instruction {
    bpf_insn code{};
    int32_t upper_half = 0; ///< Of a 64-bit immediate, which takes two bpf_insn.
    size_t target = 0;      ///< Of a jump, among the function's Instructions.

    [[nodiscard]] unsigned kind() const { return BPF_CLASS(code.code); }
    [[nodiscard]] unsigned operation() const { return BPF_OP(code.code); }
    [[nodiscard]] bool has_source() const { return BPF_SRC(code.code) == BPF_X; }
    [[nodiscard]] bool is_wide() const { return code.code == (BPF_LD | BPF_DW); }
    [[nodiscard]] bool is_arithmetic() const { return kind() == BPF_ALU || kind() == BPF_ALU64; }
    [[nodiscard]] bool is_call() const { return code.code == (BPF_JMP | BPF_CALL); }
    [[nodiscard]] bool is_exit() const { return code.code == (BPF_JMP | BPF_EXIT); }
    [[nodiscard]] bool is_goto() const { return code.code == BPF_JMP; }
    [[nodiscard]] bool is_jump() const {
        return (kind() == BPF_JMP || kind() == BPF_JMP32) && !is_call() && !is_exit();
    }
    [[nodiscard]] bool is_copy() const { return code.code == (BPF_ALU64 | BPF_MOV | BPF_X); }
    [[nodiscard]] bool is_store() const { return kind() == BPF_ST || kind() == BPF_STX; }
    [[nodiscard]] bool is_atomic() const {
        return kind() == BPF_STX && BPF_MODE(code.code) == BPF_ATOMIC;
    }
    [[nodiscard]] bool is_compare_and_swap() const {
        return is_atomic() && code.imm == BPF_CMPXCHG;
    }
    /// Whether dst_reg, or src_reg, names a register.
    [[nodiscard]] bool has_destination() const { return !is_call() && !is_exit() && !is_goto(); }
    [[nodiscard]] bool reads_source() const;
    /// Of arithmetic: whether its operands can change places.
    [[nodiscard]] bool commutes() const;
    /// Of a load or a store.
    [[nodiscard]] size_t bytes() const;
};

using Function = std::vector<Instruction>;

Instruction copying(size_t from, size_t to);

/// Fails at an instruction whose meaning the specialiser does not know.
Function decode_function(std::span<const bpf_insn> code);
/// Nothing if a jump does not reach.
std::optional<std::vector<bpf_insn>> encode_function(const Function& function);

/// The result of an arithmetic instruction, and whether a conditional jump is taken. `source` is
/// the source register's value or the immediate. Nothing for operations that are left to the
/// kernel.
std::optional<uint64_t> compute(const Instruction& instruction, uint64_t destination,
                                uint64_t source);
bool is_taken(const Instruction& instruction, uint64_t destination, uint64_t source);
/// A conditional jump that is taken when this one is not, if there is such.
std::optional<Instruction> inverted(Instruction jump);

} // namespace khist
