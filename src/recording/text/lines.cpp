#include "recording/text/lines.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "sys/error.hpp"

namespace khist {
namespace {

/// Small enough to stay in the processor's cache.
constexpr size_t read_size = 128 << 10;

} // namespace

Lines::Lines(Descriptor file, std::string path)
    : file_(std::move(file)), path_(std::move(path)), buffer_(read_size) {
    struct stat status {};
    // A file of tracefs or /proc claims to be empty, and may not read the same twice.
    if (fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        size_ = static_cast<uint64_t>(status.st_size);
        start_ = offset_ = static_cast<uint64_t>(lseek(file_.get(), 0, SEEK_CUR));
    }
    keeps_all_ = is_pipe();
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
    ssize_t got = -1;
    do {
        got = is_pipe()
                  ? read(file_.get(), &buffer_[end_], read_size)
                  : pread(file_.get(), &buffer_[end_], read_size, static_cast<off_t>(offset_));
    } while (got < 0 && errno == EINTR);
    if (got < 0)
        fail_system(errno, "cannot read " + path_);
    end_ += static_cast<size_t>(got);
    offset_ += static_cast<uint64_t>(got);
    ended_ = got == 0;
    return true;
}

void Lines::rewind() {
    at_ = 0;
    cut_at_ = SIZE_MAX;
    keeps_all_ = false;
    if (!is_pipe()) {
        end_ = 0;
        offset_ = start_;
        ended_ = false;
    }
}

std::string_view Lines::head(size_t size) {
    while (end_ < size && refill()) {
    }
    return {buffer_.data(), end_};
}

std::optional<double> Lines::progress() const {
    if (!size_)
        return std::nullopt;
    return std::min(1.0, static_cast<double>(offset_) / static_cast<double>(*size_));
}

} // namespace khist
