#include "code/shortcuts.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#ifdef KHIST_X86_DECODER
#include <Zydis/Zydis.h>
#endif

#include "code/entries.hpp"
#include "sys/machine.hpp"

namespace khist {
namespace {

#ifdef KHIST_X86_DECODER
bool only_computes(const ZydisDecodedInstruction& instruction) {
    constexpr std::array categories{
        ZYDIS_CATEGORY_DATAXFER, ZYDIS_CATEGORY_BINARY,     ZYDIS_CATEGORY_LOGICAL,
        ZYDIS_CATEGORY_SHIFT,    ZYDIS_CATEGORY_ROTATE,     ZYDIS_CATEGORY_CMOV,
        ZYDIS_CATEGORY_SETCC,    ZYDIS_CATEGORY_CONVERT,    ZYDIS_CATEGORY_BITBYTE,
        ZYDIS_CATEGORY_NOP,      ZYDIS_CATEGORY_WIDENOP,    ZYDIS_CATEGORY_SSE,
        ZYDIS_CATEGORY_AVX,      ZYDIS_CATEGORY_LOGICAL_FP, ZYDIS_CATEGORY_AVX2,
        ZYDIS_CATEGORY_BMI1,     ZYDIS_CATEGORY_BMI2,       ZYDIS_CATEGORY_BROADCAST};
    const ZydisMnemonic name = instruction.mnemonic;
    return name == ZYDIS_MNEMONIC_ENDBR64 || name == ZYDIS_MNEMONIC_LEA ||
           (name == ZYDIS_MNEMONIC_PUSH && instruction.operand_width == 64) ||
           (name != ZYDIS_MNEMONIC_DIV && name != ZYDIS_MNEMONIC_IDIV &&
            std::count(categories.begin(), categories.end(), instruction.meta.category) != 0);
}

/// False if it moves the stack pointer in a way that cannot be undone.
bool add_effects(const ZydisDecodedInstruction& instruction,
                 std::span<const ZydisDecodedOperand> operands, Prelude& prelude) {
    constexpr std::array<uint8_t, 16> places{10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0};
    if (instruction.mnemonic == ZYDIS_MNEMONIC_PUSH) { // Of a constant or of memory.
        prelude.frame_size += sizeof(uint64_t);
        return prelude.frame_size <= INT16_MAX;
    }
    for (const ZydisDecodedOperand& operand : operands) {
        if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0)
            continue;
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            prelude.writes_memory |= operand.mem.base != ZYDIS_REGISTER_RSP ||
                                     operand.mem.index != ZYDIS_REGISTER_NONE ||
                                     operand.mem.disp.value + operand.size / 8 > prelude.frame_size;
            continue;
        }
        const ZydisRegister whole =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value);
        if (whole == ZYDIS_REGISTER_RSP) {
            if (instruction.mnemonic != ZYDIS_MNEMONIC_SUB || operand.reg.value != whole ||
                operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
                operands[1].imm.value.u > INT16_MAX - prelude.frame_size)
                return false;
            prelude.frame_size += static_cast<uint32_t>(operands[1].imm.value.u);
        } else if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15) {
            prelude.changed_registers |= 1U << places.at(whole - ZYDIS_REGISTER_RAX);
        }
    }
    return true;
}
#endif

/// Before Linux 7.3, an emulated call leaves out the shadow stack, which ends a process with one.
bool emulates_calls_safely() {
    return kernel_is_at_least(7, 3) ||
           read_file("/proc/self/status").value_or("").find("x86_Thread_features") ==
               std::string::npos;
}

/// Those of the function that holds the address. For start-up code, whose symbols have no sizes,
/// those from the nearest symbol to just past the address.
std::optional<std::vector<Branch>> branches_around(const ElfFile& file,
                                                   const FunctionTable& functions,
                                                   const CodeMap& code, uint64_t address) {
    constexpr uint64_t longest_instruction = 15;
    constexpr uint64_t farthest_symbol = 256;
    const auto decode = [&](uint64_t start, uint64_t end) {
        return decode_branches(EM_X86_64, file.code(start, end - start), start);
    };
    if (const auto whole = code.extent_holding(address))
        return decode(whole->start, whole->end);
    for (uint64_t start = address; address - start < farthest_symbol; --start) {
        if (functions.holding(start).empty())
            continue;
        for (uint64_t past = 2; past <= longest_instruction; ++past)
            if (auto branches = decode(functions.holding(start).front().address, address + past))
                return branches;
        break;
    }
    return std::nullopt;
}

/// Short jumps cannot be told from other bytes without decoding the code around them.
bool has_short_jump_into(const ElfFile& file, const FunctionTable& functions, const CodeMap& code,
                         Extent inside) {
    constexpr uint64_t reach = 130;
    for (uint64_t at = inside.start - std::min(inside.start, reach); at < inside.end + reach;
         ++at) {
        const auto bytes = file.code(at, 2);
        if (bytes.empty() ||
            (bytes[0] >> 4 != 7 && bytes[0] != 0xeb && bytes[0] >> 2 != 0xe0 >> 2) ||
            !inside.holds(at + 2 + static_cast<uint64_t>(static_cast<int8_t>(bytes[1]))))
            continue;
        const auto branches = branches_around(file, functions, code, at);
        if (!branches || std::any_of(branches->begin(), branches->end(), [&](const Branch& branch) {
                return branch.target && inside.holds(*branch.target);
            }))
            return true;
    }
    return false;
}

/// Calls `visit` with the target of all that could be a long jump or a call, anywhere in the file.
/// Assembly code shares the tails of its functions.
template <typename Visit>
void visit_far_targets(const ElfFile& file, Visit visit) {
    for (const GElf_Phdr& segment : file.segments().all()) {
        const auto bytes = file.code(segment.p_vaddr, segment.p_filesz);
        for (size_t at = 1; at + 5 <= bytes.size(); ++at) {
            if (bytes[at] >> 1 != 0xe8 >> 1 && (bytes[at - 1] != 0x0f || bytes[at] >> 4 != 8))
                continue;
            int32_t distance = 0;
            std::memcpy(&distance, &bytes[at + 1], sizeof distance);
            visit(segment.p_vaddr + at + 5 + static_cast<uint64_t>(distance));
        }
    }
}

/// A computed jump cannot lead to where the stack is in another state than at the jump.
bool may_jump_into(const Body& body, const CodeMap& code, const Prelude& prelude) {
    return !body.decoded ||
           std::any_of(body.computed_jumps.begin(), body.computed_jumps.end(), [&](uint64_t jump) {
               return prelude.frame_size != 0 || code.has_frame_at(jump) != true;
           });
}

} // namespace

std::optional<Prelude> decode_prelude([[maybe_unused]] unsigned machine,
                                      [[maybe_unused]] std::span<const uint8_t> code,
                                      [[maybe_unused]] bool may_end_at_call) {
#ifdef KHIST_X86_DECODER
    constexpr size_t longest = 128;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (Prelude prelude;
         machine == EM_X86_64 && prelude.length < std::min(longest, code.size());) {
        const auto rest = code.subspan(prelude.length);
        if (is_emulated(machine, rest))
            return prelude.length != 0 && (may_end_at_call || rest[0] != 0xe8)
                       ? std::optional(prelude)
                       : std::nullopt;
        ZydisDecodedInstruction instruction;
        std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, rest.data(), rest.size(), &instruction,
                                                 operands.data())) ||
            !only_computes(instruction) ||
            !add_effects(instruction, {operands.data(), instruction.operand_count}, prelude))
            break;
        prelude.length += instruction.length;
    }
#endif
    return std::nullopt;
}

std::vector<std::optional<Prelude>> find_preludes(const ElfFile& file,
                                                  const FunctionTable& functions, CodeMap& code,
                                                  std::span<const uint64_t> entries) {
    const bool may_end_at_call = emulates_calls_safely();
    std::vector<std::optional<Prelude>> preludes(entries.size());
    struct Candidate {
        uint64_t start; ///< Of the addresses that no jump may lead to.
        size_t index;
    };
    std::map<uint64_t, Candidate> by_end;
    for (size_t i = 0; i < entries.size(); ++i) {
        const uint64_t entry = entries[i];
        const auto whole = code.extent_holding(entry);
        const auto prelude =
            whole ? decode_prelude(file.header().e_machine, file.code(entry, whole->end - entry),
                                   may_end_at_call)
                  : std::nullopt;
        if (!prelude)
            continue;
        const Extent inside{entry + 1, entry + prelude->length + 1};
        const auto next = std::partition_point(
            functions.all().begin(), functions.all().end(),
            [&](const Function& function) { return function.address <= entry; });
        if ((next == functions.all().end() || !inside.holds(next->address)) &&
            !may_jump_into(code.body(entry), code, *prelude) &&
            !has_short_jump_into(file, functions, code, inside) &&
            by_end.emplace(inside.end, Candidate{inside.start, i}).second)
            preludes[i] = prelude;
    }
    if (by_end.empty())
        return preludes;
    const Extent all{by_end.begin()->second.start, by_end.rbegin()->first};
    visit_far_targets(file, [&](uint64_t target) {
        if (!all.holds(target))
            return;
        if (const Candidate& nearest = by_end.upper_bound(target)->second; target >= nearest.start)
            preludes[nearest.index].reset();
    });
    return preludes;
}

} // namespace khist
