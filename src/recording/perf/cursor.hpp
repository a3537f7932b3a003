// Checked reading of the parts of a perf.data that are in memory.
#pragma once

#include "recording/raw_record.hpp"

namespace khist::perf_data {

/// What every part of the reader needs to know of the file.
struct Origin {
    std::string path;
    bool swapped = false; ///< Its byte order is not this machine's.

    [[noreturn]] void damaged(const std::string& how) const { fail_damaged(path, how); }
};

/// Its members run several times for each record, and the compiler would not inline them all.
class Cursor {
public:
    Cursor(const Origin& origin, std::string_view bytes) : origin_(&origin), rest_(bytes) {}

    [[gnu::always_inline]] std::string_view bytes(uint64_t size) {
        if (size > rest_.size())
            ends_early();
        const std::string_view taken(rest_.data(), size);
        rest_.remove_prefix(size);
        return taken;
    }
    /// For a count from the file, which a product could overflow.
    std::string_view items(uint64_t count, uint64_t size) {
        return bytes(count > rest_.size() ? UINT64_MAX : count * size);
    }
    [[gnu::always_inline]] uint64_t number(size_t size) {
        return load_integer(bytes(size).data(), size, origin_->swapped);
    }
    [[gnu::always_inline]] uint64_t u64() { return number(8); }
    [[gnu::always_inline]] uint32_t u32() { return static_cast<uint32_t>(number(4)); }
    /// Up to a terminator, which is passed.
    std::string_view text() {
        const std::string_view found = rest_.substr(0, rest_.find('\0'));
        bytes(found.size() + 1);
        return found;
    }
    /// A length, and a text that is padded to it.
    std::string_view padded_text() {
        const std::string_view padded = bytes(u32());
        return padded.substr(0, padded.find('\0'));
    }
    Cursor part(uint64_t size) { return {*origin_, bytes(size)}; }
    [[nodiscard]] size_t left() const { return rest_.size(); }

private:
    [[noreturn, gnu::noinline]] void ends_early() const {
        origin_->damaged("a record or a header ends early");
    }

    const Origin* origin_;
    std::string_view rest_;
};

} // namespace khist::perf_data
