// The lines of a file or a pipe, in bounded memory.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "input/input.hpp"

namespace khist {

class Lines {
public:
    /// How much of a pipe is kept so that it can be read again.
    static constexpr size_t prefix_limit = 32 << 20;
    /// A longer line comes in pieces of at least this size.
    static constexpr size_t longest_line = 1 << 20;

    explicit Lines(std::unique_ptr<Input> input);

    /// The next line that is already in memory, without its newline. It holds until refill().
    std::optional<std::string_view> next() {
        const char* start = buffer_.data() + at_;
        const void* newline = std::memchr(start, '\n', end_ - at_);
        if (newline == nullptr)
            return unterminated();
        const std::string_view line(start, static_cast<const char*>(newline));
        at_ += line.size() + 1;
        return line;
    }
    /// The next line if it is indented by a tab. It may refill, and so block.
    std::optional<std::string_view> next_indented();
    /// Reads more, and may block. False if nothing more will come from next().
    bool refill();
    /// Goes back to the start. A pipe can do that once, and is then read to its end and not kept.
    void rewind();

    /// The first bytes: at least `size` of them, if there are so many. Only before next().
    std::string_view head(size_t size);
    /// Whether the last line from next() had no newline.
    [[nodiscard]] bool is_cut() const { return at_ == cut_at_; }
    [[nodiscard]] bool ended() const { return ended_; }
    [[nodiscard]] bool is_pipe() const { return input_->is_pipe(); }
    [[nodiscard]] const Input& input() const { return *input_; }

private:
    std::optional<std::string_view> unterminated();

    std::unique_ptr<Input> input_;
    std::vector<char> buffer_;
    size_t at_ = 0, end_ = 0, cut_at_ = SIZE_MAX;
    bool keeps_all_ = false, ended_ = false;
};

} // namespace khist
