// C types, as the kernel's BTF or a program's DWARF describes them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hist/value.hpp"

namespace khist {

struct IntType {
    uint32_t bytes = 8;
    bool is_signed = false;

    [[nodiscard]] Value min() const { return is_signed ? -(Value{1} << (bytes * 8 - 1)) : 0; }
    [[nodiscard]] Value max() const { return min() + (Value{1} << (bytes * 8)) - 1; }
    [[nodiscard]] bool holds(IntType other) const {
        return min() <= other.min() && other.max() <= max();
    }
    bool operator==(const IntType&) const = default;
};

/// A name for a value or for a flag.
struct Symbol {
    uint64_t value;
    std::string name;
};

struct CType;
/// Types refer to each other in cycles, so each is looked up only when it is wanted.
using LazyType = std::function<CType()>;

struct CMember {
    std::string name;
    uint32_t bit_offset = 0;
    uint32_t bit_size = 0; ///< 0 unless it is a bit field.
    /// It lies in a union, and not in its first alternative, which is the one the verifier sees.
    bool is_overlaid = false;
    LazyType type;
};

struct CType {
    enum class Kind { integer, pointer, array, record, other };

    Kind kind = Kind::other;
    std::string name; ///< As declared.
    uint32_t size = 0;
    bool is_const = false;
    // Of an integer.
    bool is_signed = false;
    bool is_big_endian = false;
    bool is_char = false;        ///< Plain char, which is neither signed nor unsigned.
    std::vector<Symbol> symbols; ///< Of an enum.

    LazyType target; ///< Of a pointer or an array.
    /// Of a struct or a union, with those of its anonymous members.
    std::function<std::vector<CMember>()> members;

    [[nodiscard]] std::optional<CMember> member(std::string_view member_name) const;
    /// Nothing unless a register can hold it as a number.
    [[nodiscard]] std::optional<IntType> as_integer() const;
    /// Whether it is a pointer that C programs take for a string, and not for a buffer.
    [[nodiscard]] bool is_string() const;
};

/// The kernel keeps these in plain integers.
std::vector<Symbol> tcp_states();

CType integer_c_type(IntType type, std::string name);
CType pointer_to(CType target);

/// The type of a declaration such as "const unsigned long" or "pid_t", if it is an integer or a
/// pointer that every kernel defines alike.
std::optional<IntType> declared_integer(std::string_view declared, uint32_t long_bytes = 8);
/// The words of a declaration, without qualifiers and array bounds.
std::vector<std::string> type_words(std::string_view declared);
bool is_integer_size(uint32_t bytes);

} // namespace khist
