#include "collect/specialise/liveness.hpp"

#include <algorithm>
#include <utility>

namespace khist {
namespace {

Places needed_after(const Function& function, const std::vector<Places>& live, size_t number) {
    const Instruction& instruction = function[number];
    Places needed;
    if (instruction.is_jump())
        needed = live[instruction.target];
    if (!instruction.is_goto() && !instruction.is_exit())
        needed |= live.at(number + 1);
    return needed;
}

} // namespace

DataFlow::DataFlow(const Function& function, Arity arity) : arity_(std::move(arity)) {
    // The compiler takes an address by copying the frame pointer and then adding to the copy.
    for (size_t number = 0; number + 1 < function.size(); ++number) {
        const bpf_insn& copy = function[number].code;
        const bpf_insn& add = function[number + 1].code;
        if (function[number].kind() == BPF_LDX || copy.src_reg != frame_pointer)
            continue;
        const bool usual = function[number].is_copy() && add.code == (BPF_ALU64 | BPF_ADD) &&
                           add.dst_reg == copy.dst_reg;
        lowest_variable_ = std::min(lowest_variable_, usual ? add.imm : -int{stack_slots} * 8);
    }
}

std::optional<size_t> DataFlow::spill_slot(const Instruction& instruction) const {
    const bpf_insn& code = instruction.code;
    const bool on_stack = instruction.kind() == BPF_LDX
                              ? code.src_reg == frame_pointer
                              : instruction.is_store() && code.dst_reg == frame_pointer;
    // The slot must lie wholly below the variables.
    if (!on_stack || (code.off | 7) >= lowest_variable_)
        return std::nullopt;
    return bpf_registers + static_cast<size_t>(-code.off - 1) / 8;
}

Places DataFlow::reads(const Instruction& instruction) const {
    const bpf_insn& code = instruction.code;
    Places places;
    if (instruction.is_call()) {
        for (size_t argument = arity_(code); argument > 0; --argument)
            places.set(argument);
    } else if (instruction.is_exit()) {
        places.set(0);
    } else if (instruction.kind() == BPF_LDX) {
        places.set(spill_slot(instruction).value_or(+code.src_reg));
    } else if (!instruction.is_wide() && !instruction.is_goto()) {
        if (!instruction.is_arithmetic() || instruction.operation() != BPF_MOV)
            places.set(code.dst_reg);
        if (instruction.reads_source())
            places.set(code.src_reg);
        if (instruction.is_compare_and_swap())
            places.set(0);
    }
    return places;
}

Places DataFlow::writes(const Instruction& instruction) const {
    constexpr unsigned lost_in_calls = 0b111111;
    const bpf_insn& code = instruction.code;
    Places places;
    if (instruction.is_call())
        places = lost_in_calls;
    else if (instruction.is_atomic() && (code.imm & BPF_FETCH) != 0)
        places.set(code.imm == BPF_CMPXCHG ? 0 : code.src_reg);
    else if (instruction.is_arithmetic() || instruction.is_wide() || instruction.kind() == BPF_LDX)
        places.set(code.dst_reg);
    else if (const auto slot = spill_slot(instruction); slot && instruction.bytes() == 8)
        places.set(*slot);
    return places;
}

bool DataFlow::is_dead(const Function& function, size_t number, const Places& needed_after) const {
    const Instruction& instruction = function[number];
    if (instruction.is_jump())
        return instruction.target == number + 1;
    if (instruction.is_copy() && instruction.code.src_reg == instruction.code.dst_reg)
        return true;
    const Places results = writes(instruction);
    return !instruction.is_call() && !instruction.is_atomic() && results.any() &&
           (results & needed_after).none();
}

std::vector<Places> DataFlow::live_places(const Function& function) const {
    std::vector<Places> live(function.size());
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t number = function.size(); number-- > 0;) {
            Places needed = needed_after(function, live, number);
            if (!is_dead(function, number, needed))
                needed = (needed & ~writes(function[number])) | reads(function[number]);
            changed = std::exchange(live[number], needed) != needed || changed;
        }
    }
    return live;
}

void DataFlow::remove_dead_code(Function& function) const {
    for (size_t before = 0; before != function.size();) {
        before = function.size();
        const std::vector<Places> live = live_places(function);
        Function kept;
        std::vector<size_t> numbers;
        for (size_t number = 0; number < function.size(); ++number) {
            numbers.push_back(kept.size());
            if (!is_dead(function, number, needed_after(function, live, number)))
                kept.push_back(function[number]);
        }
        for (Instruction& instruction : kept)
            instruction.target = numbers[instruction.target];
        function = std::move(kept);
    }
}

} // namespace khist
