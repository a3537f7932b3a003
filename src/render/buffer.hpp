// The text of a report, as it is being written.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <functional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "hist/value.hpp"

namespace khist {

/// A report is a million short pieces, and std::string::append is a call into a library for each.
class Buffer {
public:
    using Drain = std::function<void(std::string_view)>;

    /// Without a drain, it holds everything.
    explicit Buffer(Drain drain = {}) : drain_(std::move(drain)) {}

    Buffer& operator<<(std::string_view text) {
        std::copy(text.begin(), text.end(), room_for(text.size()));
        used_ += text.size();
        return *this;
    }
    Buffer& operator<<(char letter) { return *this << std::string_view(&letter, 1); }
    template <std::integral Integer>
    Buffer& operator<<(Integer number) {
        constexpr size_t longest = 40;
        char* start = room_for(longest);
        used_ += static_cast<size_t>(std::to_chars(start, start + longest, number).ptr - start);
        return *this;
    }
    Buffer& operator<<(Value number) {
        if (number >= 0 && number <= highest_value)
            return *this << static_cast<uint64_t>(number);
        return *this << to_string(number);
    }
    template <typename... Arguments>
    void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        // Not format_to: clang cannot link that against a libfmt 9 that g++ built.
        *this << fmt::format(format, std::forward<Arguments>(arguments)...);
    }

    /// Between histograms: keeps keys times rows from deciding how much memory is needed.
    void relieve() {
        if (used_ >= relief_size)
            drain();
    }
    void drain() {
        if (!drain_)
            return;
        drain_(text());
        used_ = 0;
    }
    void reserve(size_t size) { storage_.reserve(size); }
    [[nodiscard]] std::string_view text() const { return {storage_.data(), used_}; }
    [[nodiscard]] std::string take() {
        storage_.resize(std::exchange(used_, 0));
        return std::exchange(storage_, {});
    }

private:
    static constexpr size_t relief_size = 1 << 20;

    char* room_for(size_t size) {
        if (storage_.size() - used_ < size)
            grow(size);
        return storage_.data() + used_;
    }
    /// In steps small enough that the bytes it clears are still in the cache when they are written.
    [[gnu::noinline]] void grow(size_t size) {
        constexpr size_t step = 1 << 14;
        storage_.resize(used_ + size + std::min(used_, step));
    }

    std::string storage_;
    size_t used_ = 0;
    Drain drain_;
};

} // namespace khist
