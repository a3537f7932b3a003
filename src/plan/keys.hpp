// How the parts of a key lie among its 64-bit words.
#pragma once

#include "bpf/plan.h"
#include "plan/operand.hpp"

namespace khist {

struct KeyPart {
    Operand operand;
    khist_part_kind kind = KHIST_PART_NUMBER;
    uint32_t first_word = 0;
    uint32_t words = 1;
    bool may_fail = false; ///< See khist_part.
    /// See khist_sizes::early_words.
    enum class Region { key, early, late } region = Region::key;
    bool is_noted = false; ///< A probe of Role::note supplies it.

    [[nodiscard]] uint32_t end() const { return first_word + words + (may_fail ? 1 : 0); }
    /// Whether the key may hold a hash in its place.
    [[nodiscard]] bool is_hashed() const { return kind >= KHIST_PART_LONG_TEXT; }
};

/// A part that begins at the first word.
KeyPart part_for(Operand operand);
bool has_stack(const std::vector<KeyPart>& keys);

} // namespace khist
