// The bytes of a file or a pipe, unpacked if they are compressed.
#pragma once

#include "input/unpacker.hpp"
#include "sys/file.hpp"

namespace khist {

class Input {
public:
    /// `name` is for messages. Nothing is read yet.
    Input(Descriptor file, std::string name);
    Input(const Input&) = delete;
    Input& operator=(const Input&) = delete;

    /// Fills some of the room, and may block. It returns 0 only at the end.
    size_t read(char* into, size_t room);
    /// At least `size` of the bytes that read() will give next, if there are so many.
    std::string_view peek(size_t size);
    /// Goes back to the start. Not for a pipe.
    void rewind();
    /// A file that holds all the bytes and can be read at any offset: a temporary copy, unless
    /// they are in such a file already. Only before read().
    Descriptor as_plain_file();

    [[nodiscard]] const std::string& name() const { return name_; }
    /// A file of tracefs or /proc counts as a pipe, since it may not read the same twice.
    [[nodiscard]] bool is_pipe() const { return !size_; }
    /// A descriptor that is readable when read() would not block, or -1.
    [[nodiscard]] int awaited_descriptor() const;
    /// From 0 to 1, for a file.
    [[nodiscard]] std::optional<double> progress() const;

private:
    size_t read_stored(char* into, size_t room);
    size_t read_unpacked(char* into, size_t room);

    Descriptor file_;
    std::string name_;
    std::optional<uint64_t> size_; ///< Of a file.
    uint64_t start_ = 0, offset_ = 0;
    bool knows_format_ = false;
    std::string stored_ahead_, unpacked_ahead_; ///< What was looked at, and not yet given.
    ReadBytes unpacker_;
};

} // namespace khist
