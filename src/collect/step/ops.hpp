// Compiling operands to the operations that the step evaluates.
#pragma once

#include <map>

#include "bpf/plan.h"
#include "plan/operand.hpp"

namespace khist {

/// Where a collector finds an operand.
struct Located {
    /// The number, before it is converted to the operand's type; else the bytes or their address.
    /// It may be made of other operands that are yet to be located.
    Operand value;
    // For a text or an array:
    khist_access access = KHIST_IN_VALUE;
    uint32_t capacity = 0;
    std::optional<Operand> length; ///< Where that varies.
};

/// Takes any operand but a constant, a computed one or a hook. It throws if the collector cannot
/// read that operand.
using Locate = std::function<Located(const Operand&)>;

/// An operand of Origin::hook, for KHIST_OP_SOURCE. Its values lie within `type`.
Operand hook_operand(unsigned kind, uint32_t at = 0, IntType type = {});
/// The same for KHIST_OP_DERIVE.
Operand derived_operand(unsigned kind, Operand input, IntType type = {});

/// Adds expressions to a probe. Those that are the same share their operations.
class OpWriter {
public:
    OpWriter(Locate locate, khist_probe& out) : locate_(std::move(locate)), out_(out) {}

    /// Rejects an operand for which the probe has no room.
    khist_fetch write(const Operand& operand);
    khist_probe& probe() { return out_; }

private:
    /// The operand, made of nothing but constants, computations, hooks and carried words.
    Operand expand(const Operand& operand);

    Locate locate_;
    khist_probe& out_;
    std::map<std::string, __u16> written_; ///< By the bytes of their operations.
    size_t used_ = 0;
};

} // namespace khist
