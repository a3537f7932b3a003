// The code that a running process has mapped.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace khist {

struct CodeMapping {
    uint64_t start = 0, end = 0, offset = 0;
    uint64_t device = 0, inode = 0;
    std::string path; ///< As the process sees it. No file is behind it where the inode is 0.
    bool deleted = false;

    /// Takes a path as the kernel writes it, which marks a deleted file.
    void set_path(std::string_view shown);
    /// A path that opens the very file, even a deleted one, while the process has it mapped.
    [[nodiscard]] std::string link(uint32_t pid) const;
};

/// Empty if the process has gone, or may not be looked at.
std::vector<CodeMapping> read_code_mappings(uint32_t pid);

} // namespace khist
