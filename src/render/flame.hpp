// The flame graph and the top functions of the HTML page.
#pragma once

#include "render/renderer.hpp"

namespace khist {

/// About the most bytes that the function below writes.
size_t flame_budget(const Subject& subject);

/// Sections with their own style and script. Nothing without a stack key
/// or callers.
void write_flame_graph(Buffer& out, const Subject& subject, const Tally& tally, const Figure& sort);

} // namespace khist
