// Where a USDT probe's arguments are, from the assembler's operands in its note.
#pragma once

#include <functional>

#include "event/event.hpp"

namespace khist {

enum class Assembler { x86_64, arm64 };

/// How far a symbol lies after the probe, if the file has it.
using SymbolDistance = std::function<std::optional<int64_t>(std::string_view name)>;

/// From a description such as "-4@%edi 8@[sp, 16]". Nothing for an argument that is no integer, or
/// that lies where khist cannot read it.
std::vector<std::optional<ArgumentPlace>> parse_usdt_arguments(std::string_view description,
                                                               Assembler assembler,
                                                               const SymbolDistance& distance);

} // namespace khist
