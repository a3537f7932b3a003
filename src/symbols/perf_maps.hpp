// Names for generated code, from the files /tmp/perf-PID.map that runtimes write for profilers.
#pragma once

#include <sys/stat.h>

#include <list>
#include <map>

#include "sys/file.hpp"

namespace khist {

/// Lines of "START SIZE NAME", with both numbers in hex. A later line replaces what it overlaps.
class PerfMap {
public:
    /// Takes the whole lines, and returns their length.
    size_t add_lines(std::string_view text);
    [[nodiscard]] std::optional<std::string> name(uint64_t address) const;

private:
    void add_line(std::string_view line);

    std::map<uint64_t, std::pair<uint64_t, std::string>> ends_and_names_; ///< By start.
};

class PerfMaps {
public:
    /// Opens the process's /tmp, which may be a container's and go with it.
    void watch(uint32_t pid);
    /// Reads what has been written since the last call.
    void refresh(uint32_t pid);
    std::optional<std::string> name(uint32_t pid, uint64_t address);
    /// The number has gone to another process or program.
    void forget(uint32_t pid);

private:
    struct Watched {
        uint32_t pid;
        Descriptor folder;
        std::string file_name; ///< With the pid that the process knows itself by.
        uid_t owner = 0;
        struct stat last_read {};
        off_t length_read = 0;
        std::string last_bytes; ///< Those before `length_read`.
        PerfMap map;
    };

    Watched& find(uint32_t pid);

    std::list<Watched> watched_; ///< The most recently used first.
};

} // namespace khist
