// A file that appears whole or not at all, replaces nothing, and is its owner's alone.
#pragma once

#include <cstdint>

#include "sys/draft.hpp"

namespace khist {

class NewFile {
public:
    explicit NewFile(const std::string& path);

    /// Fails if the path is taken or cannot be written. It leaves nothing behind.
    static void check(const std::string& path);

    void write_at(uint64_t offset, std::string_view bytes) const;
    /// Gives the file its name and returns that: another, if something has taken it meanwhile.
    [[nodiscard]] std::string publish();

private:
    std::string path_;
    Draft file_;
};

} // namespace khist
