// A file that appears whole or not at all, and replaces nothing.
#pragma once

#include <cstdint>

#include "sys/file.hpp"

namespace khist {

class NewFile {
public:
    explicit NewFile(const std::string& path);
    NewFile(const NewFile&) = delete;
    NewFile& operator=(const NewFile&) = delete;
    ~NewFile();

    /// Fails if the path is taken or cannot be written. It leaves nothing behind.
    static void check(const std::string& path);

    void write_at(uint64_t offset, std::string_view bytes) const;
    /// Gives the file its name and returns that: another, if something has taken it meanwhile.
    [[nodiscard]] std::string publish() const;

private:
    std::string path_, draft_;
    Descriptor file_;
};

} // namespace khist
