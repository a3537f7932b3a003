// Rearranging the slots in which the compiler has spilled registers.
#pragma once

#include "collect/specialise/liveness.hpp"

namespace khist {

/// Makes the spills of 32-bit values take whole slots, which is the only kind that the other passes
/// follow. A slot stays as it is if its upper half may matter.
Function widen_spills(const Function& function, const DataFlow& flow);

/// Moves the slots that are still in use up against the variables. The verifier counts a frame down
/// to its lowest slot, and all frames of a chain of calls share 512 bytes.
void pack_spills(Function& function, const DataFlow& flow);

} // namespace khist
