#include "plan/keys.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {
namespace {

/// A socket address fits. Anything longer is hashed.
constexpr uint32_t most_inline_bytes = 32;

} // namespace

KeyPart part_for(Operand operand) {
    KeyPart part{.may_fail = may_fail(operand)};
    const uint32_t bytes = text_capacity(operand.field);
    const bool is_text = operand.field.kind == Field::Kind::text;
    if (is_stack(operand)) {
        part.kind = operand.origin == Operand::Origin::user_stack ? KHIST_PART_USER_STACK
                                                                  : KHIST_PART_KERNEL_STACK;
        part.words = operand.spans_kernel ? 2 : 1;
    } else if (operand.origin == Operand::Origin::cgroup ||
               operand.origin == Operand::Origin::file ||
               operand.origin == Operand::Origin::waiting_stack) {
        part.kind = KHIST_PART_HASH;
    } else if (!operand.is_integer() && bytes <= most_inline_bytes) {
        part.kind = is_text ? KHIST_PART_TEXT : KHIST_PART_BYTES;
        part.words = (bytes + 7) / 8;
    } else if (!operand.is_integer()) {
        part.kind = is_text ? KHIST_PART_LONG_TEXT : KHIST_PART_LONG_BYTES;
        part.words = is_text ? 2 : 1;
    }
    part.operand = std::move(operand);
    return part;
}

bool has_stack(const std::vector<KeyPart>& keys) {
    return std::any_of(keys.begin(), keys.end(),
                       [](const KeyPart& part) { return is_stack(part.operand); });
}

} // namespace khist
