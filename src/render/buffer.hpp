// The text of a report, as it is being written.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <functional>
#include <iterator>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "hist/value.hpp"

namespace khist {

class Buffer {
public:
    using Drain = std::function<void(std::string_view)>;

    /// Without a drain, it holds everything.
    explicit Buffer(Drain drain = {}) : drain_(std::move(drain)) {}

    Buffer& operator<<(std::string_view text) {
        text_.append(text);
        return *this;
    }
    Buffer& operator<<(char letter) {
        text_.push_back(letter);
        return *this;
    }
    template <std::integral Integer>
    Buffer& operator<<(Integer number) {
        std::array<char, 24> digits; // NOLINT(*-member-init): hot, and written before it is read.
        const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
        text_.append(digits.data(), static_cast<size_t>(end - digits.data()));
        return *this;
    }
    Buffer& operator<<(Value number) {
        if (number >= 0 && number <= highest_value)
            return *this << static_cast<uint64_t>(number);
        return *this << to_string(number);
    }
    template <typename... Arguments>
    void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
    }

    /// Between histograms: keeps keys times rows from deciding how much memory is needed.
    void relieve() {
        if (text_.size() >= relief_size)
            drain();
    }
    void drain() {
        if (!drain_)
            return;
        drain_(text_);
        text_.clear();
    }
    void reserve(size_t size) { text_.reserve(size); }
    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] std::string take() { return std::move(text_); }

private:
    static constexpr size_t relief_size = 1 << 20;

    std::string text_;
    Drain drain_;
};

} // namespace khist
