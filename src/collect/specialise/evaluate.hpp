// Partial evaluation of a BPF function over its read-only data.
#pragma once

#include "collect/specialise/liveness.hpp"

namespace khist {

struct Constants {
    int map = -1; ///< The descriptor that the instructions name.
    std::span<const std::byte> bytes;
};

/// A function that does what `function` does while the map holds those bytes. Loads from the map
/// and all that follows from them are done now, so branches on them go, and loops over them are
/// laid out straight. Nothing if the result would be too large.
std::optional<Function> evaluate_function(const Function& function, const DataFlow& flow,
                                          const Constants& constants);

} // namespace khist
