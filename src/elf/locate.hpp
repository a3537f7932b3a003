// Finding programs, libraries and their debug files, as some process sees them.
#pragma once

#include "elf/elf_file.hpp"

namespace khist {

struct Location {
    std::string root;   ///< The process's "/", as a prefix. Empty where it is khist's own.
    std::string inside; ///< The absolute path below that root.
    std::string path;   ///< Opens the file from here.
};

/// FILE of a source: a path, a library's name or a name on PATH. `pid` 0 is khist itself.
Location locate_file(const std::string& name, uint32_t pid);

/// For Location::root.
std::string root_of(uint32_t pid);

/// A path that opens what the process whose root this is would find at `path`.
std::string path_below(const std::string& root, const std::string& path);

/// The separate debug file, by build id or debug link. Only local files are looked at.
std::optional<ElfFile> open_debug_file(const ElfFile& file, const Location& location);

} // namespace khist
