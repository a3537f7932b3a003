#include "input/input.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "sys/error.hpp"

namespace khist {
namespace {

size_t give_from(std::string& ahead, char* into, size_t room) {
    const size_t size = ahead.copy(into, room);
    ahead.erase(0, size);
    return size;
}

/// `start`, and what follows it up to `size` bytes in all.
std::string read_up_to(size_t size, std::string start, const ReadBytes& read) {
    for (size_t got = 1; got != 0 && start.size() < size;) {
        const size_t before = start.size();
        start.resize(size);
        got = read(&start[before], size - before);
        start.resize(before + got);
    }
    return start;
}

} // namespace

Input::Input(Descriptor file, std::string name) : file_(std::move(file)), name_(std::move(name)) {
    struct stat status {};
    if (fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        size_ = static_cast<uint64_t>(status.st_size);
        start_ = offset_ = static_cast<uint64_t>(lseek(file_.get(), 0, SEEK_CUR));
    }
}

size_t Input::read_stored(char* into, size_t room) {
    if (!stored_ahead_.empty())
        return give_from(stored_ahead_, into, room);
    ssize_t got = -1;
    do {
        got = is_pipe() ? ::read(file_.get(), into, room)
                        : pread(file_.get(), into, room, static_cast<off_t>(offset_));
    } while (got < 0 && errno == EINTR);
    if (got < 0)
        fail_system(errno, "cannot read " + name_);
    offset_ += static_cast<uint64_t>(got);
    return static_cast<size_t>(got);
}

size_t Input::read_unpacked(char* into, size_t room) {
    if (!std::exchange(knows_format_, true)) {
        const ReadBytes stored = [this](char* to, size_t size) { return read_stored(to, size); };
        stored_ahead_ = read_up_to(longest_packed_magic, {}, stored);
        unpacker_ = make_unpacker(stored_ahead_, stored, name_);
    }
    return unpacker_ ? unpacker_(into, room) : read_stored(into, room);
}

size_t Input::read(char* into, size_t room) {
    return unpacked_ahead_.empty() ? read_unpacked(into, room)
                                   : give_from(unpacked_ahead_, into, room);
}

std::string_view Input::peek(size_t size) {
    return unpacked_ahead_ = read_up_to(size, unpacked_ahead_, [this](char* into, size_t room) {
               return read_unpacked(into, room);
           });
}

void Input::rewind() {
    offset_ = start_;
    knows_format_ = false;
    stored_ahead_.clear();
    unpacked_ahead_.clear();
}

Descriptor Input::as_plain_file() {
    peek(1);
    if (!is_pipe() && !unpacker_ && start_ == 0)
        return Descriptor(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0));
    const std::unique_ptr<FILE, int (*)(FILE*)> copy(std::tmpfile(), std::fclose);
    std::string block(1 << 16, '\0');
    size_t got = 1;
    while (copy && (got = read(block.data(), block.size())) > 0 &&
           std::fwrite(block.data(), got, 1, copy.get()) == 1) {
    }
    if (got != 0 || std::fseek(copy.get(), 0, SEEK_SET) != 0)
        fail_system(errno, "cannot copy " + name_ + " to a temporary file",
                    "save it, unpacked, in a file and give that");
    return Descriptor(fcntl(fileno(copy.get()), F_DUPFD_CLOEXEC, 0));
}

int Input::awaited_descriptor() const {
    const bool has_some = unpacker_ || !stored_ahead_.empty() || !unpacked_ahead_.empty();
    return is_pipe() && !has_some ? file_.get() : -1;
}

std::optional<double> Input::progress() const {
    if (!size_)
        return std::nullopt;
    return std::min(1.0, static_cast<double>(offset_) / static_cast<double>(*size_));
}

} // namespace khist
