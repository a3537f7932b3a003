#include "collect/specialise/instruction.hpp"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {
namespace {

template <typename Word>
std::optional<uint64_t> compute_in(unsigned operation, Word left, Word right) {
    const Word shift = right % (sizeof(Word) * 8);
    switch (operation) {
    case BPF_MOV:
        return right;
    case BPF_ADD:
        return Word{left + right};
    case BPF_SUB:
        return Word{left - right};
    case BPF_MUL:
        return Word{left * right};
    case BPF_AND:
        return left & right;
    case BPF_OR:
        return left | right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return Word{left << shift};
    case BPF_RSH:
        return left >> shift;
    case BPF_ARSH:
        return static_cast<Word>(static_cast<std::make_signed_t<Word>>(left) >> shift);
    case BPF_NEG:
        return Word{0 - left};
    default:
        return std::nullopt;
    }
}

template <typename Word>
bool compare_in(unsigned operation, Word left, Word right) {
    constexpr Word sign = Word{1} << (sizeof(Word) * 8 - 1);
    switch (operation) {
    case BPF_JEQ:
        return left == right;
    case BPF_JNE:
        return left != right;
    case BPF_JSET:
        return (left & right) != 0;
    case BPF_JGT:
        return left > right;
    case BPF_JGE:
        return left >= right;
    case BPF_JLT:
        return left < right;
    case BPF_JLE:
        return left <= right;
    case BPF_JSGT:
        return (left ^ sign) > (right ^ sign);
    case BPF_JSGE:
        return (left ^ sign) >= (right ^ sign);
    case BPF_JSLT:
        return (left ^ sign) < (right ^ sign);
    case BPF_JSLE:
        return (left ^ sign) <= (right ^ sign);
    default: // BPF_JA
        return true;
    }
}

bool is_among(unsigned value, std::initializer_list<unsigned> known) {
    return std::find(known.begin(), known.end(), value) != known.end();
}

/// Version 3 of the instruction set, less the loads from packets. Later versions give new meanings
/// to the offset of arithmetic and to other modes of a load.
bool is_known(const Instruction& instruction) {
    const bpf_insn& code = instruction.code;
    if (code.dst_reg >= bpf_registers || code.src_reg >= bpf_registers)
        return false;
    if (instruction.is_arithmetic())
        return code.off == 0 &&
               (instruction.operation() <= BPF_ARSH ||
                (instruction.operation() == BPF_END && instruction.kind() == BPF_ALU));
    if (instruction.is_call())
        return code.src_reg <= BPF_PSEUDO_CALL;
    if (instruction.is_jump())
        return instruction.is_goto() ||
               (instruction.operation() <= BPF_JSLE &&
                !is_among(instruction.operation(), {BPF_JA, BPF_CALL, BPF_EXIT}));
    if (instruction.is_atomic())
        return is_among(static_cast<unsigned>(code.imm), {BPF_XCHG, BPF_CMPXCHG}) ||
               is_among(static_cast<unsigned>(code.imm & ~BPF_FETCH),
                        {BPF_ADD, BPF_AND, BPF_OR, BPF_XOR});
    if (instruction.kind() == BPF_LD)
        return instruction.is_wide() && code.src_reg <= BPF_PSEUDO_MAP_VALUE;
    return instruction.is_exit() || BPF_MODE(code.code) == BPF_MEM;
}

} // namespace

bool Instruction::reads_source() const {
    if (is_arithmetic())
        return has_source() && operation() != BPF_END;
    return is_jump() ? has_source() : kind() == BPF_LDX || kind() == BPF_STX;
}

bool Instruction::commutes() const {
    return operation() == BPF_ADD || operation() == BPF_MUL || operation() == BPF_AND ||
           operation() == BPF_OR || operation() == BPF_XOR;
}

size_t Instruction::bytes() const {
    const unsigned size = BPF_SIZE(code.code);
    return size == BPF_DW ? 8 : size == BPF_W ? 4 : size == BPF_H ? 2 : 1;
}

Instruction copying(size_t from, size_t to) {
    Instruction copy{{.code = BPF_ALU64 | BPF_MOV | BPF_X}};
    copy.code.src_reg = from & 15;
    copy.code.dst_reg = to & 15;
    return copy;
}

Function decode_function(std::span<const bpf_insn> code) {
    Function function;
    std::vector<size_t> numbers(code.size());
    for (size_t at = 0; at < code.size(); ++at) {
        numbers[at] = function.size();
        Instruction& instruction = function.emplace_back(Instruction{code[at]});
        if (!is_known(instruction))
            fail(fmt::format("khist's specialiser does not know the BPF instruction {:#04x} "
                             "(offset {}, immediate {})",
                             +code[at].code, +code[at].off, +code[at].imm),
                 "build khist with a clang that keeps to -mcpu=v3, and report this");
        if (instruction.is_jump())
            instruction.target = at + 1 + static_cast<size_t>(instruction.code.off);
        if (instruction.is_wide())
            instruction.upper_half = code[++at].imm;
    }
    for (Instruction& instruction : function)
        instruction.target = numbers.at(instruction.target);
    return function;
}

std::optional<std::vector<bpf_insn>> encode_function(const Function& function) {
    std::vector<bpf_insn> code;
    std::vector<long> positions;
    for (const Instruction& instruction : function) {
        positions.push_back(static_cast<long>(code.size()));
        code.push_back(instruction.code);
        if (instruction.is_wide())
            code.push_back({.imm = instruction.upper_half});
    }
    for (size_t number = 0; number < function.size(); ++number) {
        if (!function[number].is_jump())
            continue;
        const long distance = positions.at(function[number].target) - positions[number] - 1;
        if (distance != static_cast<int16_t>(distance))
            return std::nullopt;
        code[static_cast<size_t>(positions[number])].off = static_cast<int16_t>(distance);
    }
    return code;
}

std::optional<uint64_t> compute(const Instruction& instruction, uint64_t destination,
                                uint64_t source) {
    if (instruction.kind() == BPF_ALU64)
        return compute_in(instruction.operation(), destination, source);
    return compute_in(instruction.operation(), static_cast<uint32_t>(destination),
                      static_cast<uint32_t>(source));
}

bool is_taken(const Instruction& instruction, uint64_t destination, uint64_t source) {
    if (instruction.kind() == BPF_JMP)
        return compare_in(instruction.operation(), destination, source);
    return compare_in(instruction.operation(), static_cast<uint32_t>(destination),
                      static_cast<uint32_t>(source));
}

std::optional<Instruction> inverted(Instruction jump) {
    constexpr std::array<std::pair<unsigned, unsigned>, 5> opposites{{{BPF_JEQ, BPF_JNE},
                                                                      {BPF_JGT, BPF_JLE},
                                                                      {BPF_JGE, BPF_JLT},
                                                                      {BPF_JSGT, BPF_JSLE},
                                                                      {BPF_JSGE, BPF_JSLT}}};
    for (const auto& [one, other] : opposites) {
        if (jump.operation() == one || jump.operation() == other) {
            jump.code.code ^= static_cast<uint8_t>(one ^ other);
            return jump;
        }
    }
    return std::nullopt;
}

} // namespace khist
