// Reading a tracepoint's record, which is the context of a program on the classic hook.
#pragma once

#include "collect/step/ops.hpp"

namespace khist {

/// An integer field, or an element of an array.
Operand integer_in_record(const Operand& operand);
/// A text or an array.
Located bytes_in_record(const Field& field);

} // namespace khist
