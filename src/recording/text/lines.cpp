#include "recording/text/lines.hpp"

#include <algorithm>

namespace khist {
namespace {

/// Small enough to stay in the processor's cache.
constexpr size_t read_size = 128 << 10;

} // namespace

Lines::Lines(std::unique_ptr<Input> input)
    : input_(std::move(input)), buffer_(read_size), keeps_all_(is_pipe()) {}

std::optional<std::string_view> Lines::next_indented() {
    do {
        if (at_ < end_ && buffer_[at_] != '\t')
            break;
        if (const std::optional<std::string_view> line = next())
            return line;
    } while (refill());
    return std::nullopt;
}

std::optional<std::string_view> Lines::unterminated() {
    if (at_ == end_ || (!ended_ && end_ - at_ < longest_line))
        return std::nullopt;
    const std::string_view rest(buffer_.data() + at_, end_ - at_);
    cut_at_ = at_ = end_;
    return rest;
}

bool Lines::refill() {
    if (ended_ || (keeps_all_ && end_ >= prefix_limit))
        return false;
    cut_at_ = SIZE_MAX;
    if (!keeps_all_) {
        std::memmove(buffer_.data(), buffer_.data() + at_, end_ - at_);
        end_ -= std::exchange(at_, 0);
    }
    buffer_.resize(std::max(buffer_.size(), end_ + read_size));
    const size_t got = input_->read(&buffer_[end_], read_size);
    end_ += got;
    ended_ = got == 0;
    return true;
}

void Lines::rewind() {
    at_ = 0;
    cut_at_ = SIZE_MAX;
    keeps_all_ = false;
    if (!is_pipe()) {
        end_ = 0;
        input_->rewind();
        ended_ = false;
    }
}

std::string_view Lines::head(size_t size) {
    while (end_ < size && refill()) {
    }
    return {buffer_.data(), end_};
}

} // namespace khist
