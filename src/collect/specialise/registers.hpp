// Making use of the registers that evaluation has freed.
#pragma once

#include "collect/specialise/liveness.hpp"

namespace khist {

/// The compiler chose registers for the whole function, and keeps much on the stack for the sake
/// of code that is gone now. This moves such values into registers, and drops the copies that it
/// can. A value that finds no register stays where it is.
void allocate_registers(Function& function, const DataFlow& flow);

} // namespace khist
