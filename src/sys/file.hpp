// Owned descriptors and small files.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace khist {

/// Owns a file descriptor. A negative number stands for none.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(long fd) : fd_(static_cast<int>(fd)) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor();

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

/// The whole of a small file, such as one in /proc or /sys. On failure, errno says why.
std::optional<std::string> read_file(const std::string& path);

/// The same for a file that is open already, however much of it has been read.
std::optional<std::string> read_from_start(const Descriptor& file);

/// The first four words of a line, and then empty ones. One space or tab follows each.
using FirstWords = std::array<std::string_view, 4>;
FirstWords first_words(std::string_view line);

/// For the kernel's long lists, such as /proc/kallsyms. One that cannot be read has no lines.
void for_each_line(const std::string& path, const std::function<void(const FirstWords&)>& visit);

/// In no order. Empty if the folder cannot be read.
std::vector<std::string> folder_entries(const std::string& path);

/// Raises the limit on open descriptors as far as it goes, and returns it.
size_t raise_descriptor_limit();

} // namespace khist
