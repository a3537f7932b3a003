// The forms of a function's name.
#pragma once

#include <string>

namespace khist {

/// "int shop::total<long>(long) const" for a C++ symbol, and "shop::total" for one of Rust's. Any
/// other stays as it is.
std::string demangle(const std::string& symbol);

/// "shop::total<long>": a demangled name without return type, parameters and ABI tags.
std::string bare_name(std::string name);

/// Whether `typed` is the demangled name: with or without its return type, parameters and template
/// arguments, however it is spaced.
bool names_function(std::string_view typed, const std::string& demangled);

/// Whether the symbol is the rarely run part that a compiler has split off a function.
bool is_cold_part(std::string_view symbol);

} // namespace khist
