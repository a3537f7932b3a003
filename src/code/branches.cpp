#include "code/branches.hpp"

#include <elf.h>

#include <array>
#include <cstring>

#ifdef KHIST_X86_DECODER
#include <Zydis/Zydis.h>
#endif

namespace khist {
namespace {

using Branches = std::optional<std::vector<Branch>>;

/// `width` bits of an instruction from bit `low` up, with their sign extended.
uint64_t signed_bits(uint32_t word, int low, int width) {
    return static_cast<uint64_t>(static_cast<int32_t>(word << (32 - low - width)) >> (32 - width));
}

/// The address that "adrp x16, page; ldr x17, [x16, offset]" reads, as in a linkage stub.
std::optional<uint64_t> arm64_stub_slot(uint32_t adrp, uint32_t ldr, uint64_t address) {
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return std::nullopt;
    const uint64_t pages = signed_bits(adrp, 5, 19) << 2 | (adrp >> 29 & 3);
    return (address & ~uint64_t{0xfff}) + (pages << 12) + uint64_t{ldr >> 10 & 0xfff} * 8;
}

Branches decode_arm64(std::span<const uint8_t> code, uint64_t start) {
    if (code.size() % 4 != 0)
        return std::nullopt;
    std::vector<uint32_t> words(code.size() / 4);
    std::memcpy(words.data(), code.data(), code.size());
    std::vector<Branch> found;
    for (size_t i = 0; i < words.size(); ++i) {
        const uint32_t word = words[i];
        const uint64_t address = start + i * 4;
        const auto relative = [&](Branch::Kind kind, int low, int width) {
            constexpr int unconditional_width = 26;
            found.push_back({kind,
                             address,
                             address + signed_bits(word, low, width) * 4,
                             {},
                             width != unconditional_width,
                             address + 4});
        };
        if ((word & 0x7c000000) == 0x14000000) { // b, bl
            relative(word >> 31 != 0 ? Branch::Kind::call : Branch::Kind::jump, 0, 26);
        } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
            relative(Branch::Kind::jump, 5, 19);        // b.cond, cbz, cbnz
        } else if ((word & 0x7e000000) == 0x36000000) { // tbz, tbnz
            relative(Branch::Kind::jump, 5, 14);
        } else if ((word & 0xfeff0000) == 0xd65f0000) { // ret, retaa, retab
            found.push_back({Branch::Kind::back, address, {}, {}});
        } else if ((word & 0xfeff0000) == 0xd63f0000) { // blr
            found.push_back({Branch::Kind::call, address, {}, {}});
        } else if ((word & 0xfeff0000) == 0xd61f0000) { // br
            // A switch adds a register to the table's base, and jumps to the sum.
            const bool table =
                i > 0 && (words[i - 1] & 0xff00001f) == (0x8b000000 | (word >> 5 & 31));
            found.push_back(
                {table ? Branch::Kind::table_jump : Branch::Kind::jump,
                 address,
                 {},
                 i < 3 ? std::nullopt : arm64_stub_slot(words[i - 3], words[i - 2], address - 12)});
        }
    }
    return found;
}

#ifdef KHIST_X86_DECODER
/// `sum` is the register that the instruction before has added another to, as a switch does.
Branch x86_branch(const ZydisDecodedInstruction& instruction, const ZydisDecodedOperand& operand,
                  uint64_t address, ZydisRegister sum) {
    const bool is_call = instruction.meta.category == ZYDIS_CATEGORY_CALL;
    Branch branch{is_call ? Branch::Kind::call : Branch::Kind::jump,
                  address,
                  {},
                  {},
                  instruction.meta.category == ZYDIS_CATEGORY_COND_BR,
                  address + instruction.length};
    if (ZyanU64 fixed = 0;
        ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction, &operand, address, &fixed)))
        (operand.type == ZYDIS_OPERAND_TYPE_MEMORY ? branch.slot : branch.target) = fixed;
    else if (!is_call &&
             ((instruction.attributes & ZYDIS_ATTRIB_HAS_NOTRACK) != 0 ||
              (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value == sum)))
        branch.kind = Branch::Kind::table_jump;
    return branch;
}

Branches decode_x86(std::span<const uint8_t> code, uint64_t address) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    std::vector<Branch> found;
    ZydisRegister sum = ZYDIS_REGISTER_NONE;
    while (!code.empty()) {
        ZydisDecodedInstruction instruction;
        std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction,
                                                 operands.data())))
            return std::nullopt;
        if (instruction.meta.category == ZYDIS_CATEGORY_RET)
            found.push_back({Branch::Kind::back, address, {}, {}});
        else if (instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
            found.push_back(x86_branch(instruction, operands[0], address, sum));
        const bool adds = instruction.mnemonic == ZYDIS_MNEMONIC_ADD &&
                          operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                          operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
        sum = adds ? operands[0].reg.value : ZYDIS_REGISTER_NONE;
        code = code.subspan(instruction.length);
        address += instruction.length;
    }
    return found;
}
#endif

using Decoder = Branches (*)(std::span<const uint8_t>, uint64_t);

Decoder decoder_for(unsigned machine) {
#ifdef KHIST_X86_DECODER
    if (machine == EM_X86_64)
        return decode_x86;
#endif
    return machine == EM_AARCH64 ? decode_arm64 : nullptr;
}

} // namespace

bool can_decode(unsigned machine) {
    return decoder_for(machine) != nullptr;
}

Branches decode_branches(unsigned machine, std::span<const uint8_t> code, uint64_t address) {
    const Decoder decoder = decoder_for(machine);
    return decoder != nullptr && !code.empty() ? decoder(code, address) : std::nullopt;
}

} // namespace khist
