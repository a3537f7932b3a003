// Which registers and stack slots are still needed, and the removal of what is not.
#pragma once

#include <functional>

#include "collect/specialise/instruction.hpp"

namespace khist {

class DataFlow {
public:
    /// How many arguments a call takes.
    using Arity = std::function<size_t(const bpf_insn& call)>;

    /// `function` is as the compiler made it.
    DataFlow(const Function& function, Arity arity);

    /// The place of the slot that a load or a store uses, if that is a spill slot. Those lie below
    /// every variable whose address is taken, so nothing else can reach them.
    [[nodiscard]] std::optional<size_t> spill_slot(const Instruction& instruction) const;
    [[nodiscard]] Places reads(const Instruction& instruction) const;
    /// The places that it overwrites whole.
    [[nodiscard]] Places writes(const Instruction& instruction) const;

    /// What is needed before each instruction.
    [[nodiscard]] std::vector<Places> live_places(const Function& function) const;
    /// Drops the instructions whose results nothing needs, and jumps and copies that change
    /// nothing.
    void remove_dead_code(Function& function) const;
    /// Its offset from the frame pointer.
    [[nodiscard]] int lowest_variable() const { return lowest_variable_; }

private:
    [[nodiscard]] bool is_dead(const Function& function, size_t number,
                               const Places& needed_after) const;

    Arity arity_;
    int lowest_variable_ = 0;
};

} // namespace khist
