#include "collect/perf/clause.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "collect/perf/refusal.hpp"

namespace khist {
namespace {

constexpr size_t longest_quoted_text = 255; // The kernel's MAX_FILTER_STR_VAL, less its NUL.

/// All the bits below `bit`, which is a power of two, and that bit too.
uint64_t bits_from(uint64_t bit) {
    return bit | (bit - 1);
}

uint64_t width_mask(IntType type) {
    return ~uint64_t{0} >> (64 - 8 * type.bytes);
}

Clause any_bit(const StoredInteger& field, uint64_t mask) {
    if (mask == 0)
        return Clause(false);
    // For a signed field the kernel parses a signed constant.
    if (field.type.is_signed && static_cast<int64_t>(mask) < 0)
        return Clause::test(fmt::format("{}&{}", field.name, static_cast<int64_t>(mask)));
    return Clause::test(fmt::format("{}&{:#x}", field.name, mask));
}

Clause compare_whole(const StoredInteger& field, Value low, Value high) {
    const auto compare = [&](const char* how, Value bound) {
        return Clause::test(field.name + how + to_string(bound));
    };
    if (low == high)
        return compare("==", low);
    return (low == field.type.min() ? Clause(true) : compare(">=", low)) &
           (high == field.type.max() ? Clause(true) : compare("<=", high));
}

/// field & mask >= bound, where `mask` is a run of low bits that holds `bound`.
Clause low_bits_at_least(const StoredInteger& field, uint64_t mask, uint64_t bound) {
    if (bound == 0)
        return Clause(true);
    const uint64_t top = std::bit_floor(bound);
    return any_bit(field, mask & ~bits_from(top)) |
           (any_bit(field, top) & low_bits_at_least(field, top - 1, bound - top));
}

/// low <= field & mask <= high. The language cannot mask and then compare, so this tests bits.
Clause compare_low_bits(const StoredInteger& field, uint64_t mask, uint64_t low, uint64_t high) {
    const uint64_t varying = low == high ? 0 : bits_from(std::bit_floor(low ^ high));
    const uint64_t fixed = mask & ~varying;
    Clause clause = !any_bit(field, fixed & ~low);
    for (uint64_t ones = fixed & low; ones != 0; ones &= ones - 1)
        clause = clause & any_bit(field, ones & -ones);
    clause = clause & low_bits_at_least(field, varying, low & varying);
    if ((high & varying) != varying)
        clause = clause & !low_bits_at_least(field, varying, (high & varying) + 1);
    return clause;
}

Clause text_test(const std::string& field, const char* how, const std::string& text) {
    if (text.size() > longest_quoted_text)
        refuse_on_perf(
            fmt::format("compare {} with more than {} bytes of text", field, longest_quoted_text));
    const char quote = text.find('"') == std::string::npos ? '"' : '\'';
    if (text.find(quote) != std::string::npos)
        refuse_on_perf("compare " + field + " with text that holds both kinds of quote");
    return Clause::test(field + how + quote + text + quote);
}

} // namespace

Clause operator&(const Clause& left, const Clause& right) {
    if (left.never() || right.always())
        return left;
    if (right.never() || left.always())
        return right;
    const auto term = [](const Clause& clause) {
        return clause.shape_ == Clause::Shape::any ? "(" + clause.text_ + ")" : clause.text_;
    };
    return {Clause::Shape::all, term(left) + "&&" + term(right)};
}

Clause operator|(const Clause& left, const Clause& right) {
    if (left.always() || right.never())
        return left;
    if (right.always() || left.never())
        return right;
    return {Clause::Shape::any, left.text_ + "||" + right.text_};
}

Clause operator!(const Clause& clause) {
    if (clause.always() || clause.never())
        return Clause(clause.never());
    return Clause::test("!(" + clause.text_ + ")");
}

Clause range_clause(const StoredInteger& field, IntType as, Value low, Value high) {
    low = std::max(low, as.min());
    high = std::min(high, as.max());
    if (low == as.min() && high == as.max())
        return Clause(true);
    const bool narrows = as.bytes < field.type.bytes;
    const IntType seen = narrows ? IntType{as.bytes, false} : field.type;
    // Converting to `as` adds a multiple of its modulus, so the range may come from two places.
    const Value modulus = Value{1} << (8 * as.bytes);
    Clause clause(false);
    for (const Value shift : {Value{0}, modulus, -modulus}) {
        const Value from = std::max(low + shift, seen.min());
        const Value to = std::min(high + shift, seen.max());
        if (from > to)
            continue;
        clause =
            clause | (narrows ? compare_low_bits(field, width_mask(as), static_cast<uint64_t>(from),
                                                 static_cast<uint64_t>(to))
                              : compare_whole(field, from, to));
    }
    return clause;
}

Clause bits_clause(const StoredInteger& field, IntType as, uint64_t mask) {
    // The bits that widening adds are copies of the sign bit, or else 0.
    for (const IntType type : {as, field.type}) {
        const uint64_t inside = width_mask(type);
        const bool sees_sign = type.is_signed && (mask & ~inside) != 0;
        mask = (mask & inside) | (sees_sign ? std::bit_floor(inside) : 0);
    }
    return any_bit(field, mask);
}

Clause equals_clause(const std::string& field, const std::string& text) {
    return text_test(field, "==", text);
}

Clause glob_clause(const std::string& field, std::string pattern) {
    // The kernel's matcher has only one of the two ways to invert a class.
    for (size_t at = 0; at + 1 < pattern.size(); ++at) {
        if (pattern[at] == '[' && pattern[at + 1] == '^')
            pattern[at + 1] = '!';
        if (pattern[at] == '\\')
            ++at;
        else if (pattern[at] == '[')
            at = std::min(pattern.find(']', at + (pattern[at + 1] == '!' ? 3 : 2)), pattern.size());
    }
    if (pattern.find_first_of("*?[\\") == std::string::npos)
        return equals_clause(field, pattern);
    if (pattern.find_first_not_of('*') == std::string::npos)
        return Clause(true);
    // The kernel takes a leading '!' for negation and a leading digit for an index, and its short
    // cuts for "*text" and "*text*" look at the stale bytes after a string's end. A harmless
    // prefix sends each of these to its full matcher.
    const char first = pattern.front();
    const bool special = first == '!' || (first >= '0' && first <= '9');
    return text_test(field, "~", (first == '*' ? "*" : special ? "\\" : "") + pattern);
}

} // namespace khist
