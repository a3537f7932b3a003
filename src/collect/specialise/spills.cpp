#include "collect/specialise/spills.hpp"

#include <map>

namespace khist {
namespace {

/// A plain load or store of the lower half of a slot.
bool takes_lower_half(const bpf_insn& code) {
    return code.off % 8 == 0 &&
           (code.code == (BPF_LDX | BPF_MEM | BPF_W) || code.code == (BPF_STX | BPF_MEM | BPF_W));
}

/// Before each instruction, the slots whose last store may have been to their lower half.
std::vector<Places> half_written(const Function& function, const DataFlow& flow) {
    std::vector<Places> halves(function.size() + 1);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t number = 0; number < function.size(); ++number) {
            const Instruction& instruction = function[number];
            Places after = halves[number];
            if (const auto slot = flow.spill_slot(instruction); slot && instruction.is_store())
                after.set(*slot, instruction.bytes() != 8);
            if (!instruction.is_goto() && !instruction.is_exit())
                halves[number + 1] |= after;
            if (instruction.is_jump() && (after & ~halves[instruction.target]).any()) {
                halves[instruction.target] |= after;
                changed = changed || instruction.target <= number;
            }
        }
    }
    return halves;
}

} // namespace

Function widen_spills(const Function& function, const DataFlow& flow) {
    const std::vector<Places> halves = half_written(function, flow);
    Places unchanged;
    for (size_t number = 0; number < function.size(); ++number) {
        const Instruction& instruction = function[number];
        if (const auto slot = flow.spill_slot(instruction);
            slot && !takes_lower_half(instruction.code) &&
            (instruction.bytes() != 8 || (!instruction.is_store() && halves[number][*slot])))
            unchanged.set(*slot);
    }
    Function result;
    std::vector<size_t> numbers;
    for (const Instruction& instruction : function) {
        numbers.push_back(result.size());
        result.push_back(instruction);
        const auto slot = flow.spill_slot(instruction);
        if (!slot || unchanged[*slot] || !takes_lower_half(instruction.code))
            continue;
        result.back().code.code |= BPF_DW;
        if (const uint8_t loaded = instruction.code.dst_reg; !instruction.is_store()) {
            result.push_back(copying(loaded, loaded));
            result.back().code.code = BPF_ALU | BPF_MOV | BPF_X; // It clears the upper half.
        }
    }
    for (Instruction& instruction : result)
        instruction.target = numbers[instruction.target];
    return result;
}

void pack_spills(Function& function, const DataFlow& flow) {
    std::map<size_t, int> offsets; // By slot.
    for (Instruction& instruction : function) {
        if (const auto slot = flow.spill_slot(instruction)) {
            const int next =
                (flow.lowest_variable() & ~7) - 8 * static_cast<int>(offsets.size() + 1);
            instruction.code.off = static_cast<int16_t>(
                offsets.try_emplace(*slot, next).first->second + (instruction.code.off & 7));
        }
    }
}

} // namespace khist
