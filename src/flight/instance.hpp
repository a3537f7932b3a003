// A tracefs instance that lasts no longer than khist does.
#pragma once

#include <sys/types.h>

#include "sys/file.hpp"

namespace khist {

/// A run keeps a file of its instance open, and the kernel refuses to remove an instance in use.
/// So whatever can be removed is dead, in any pid namespace and whoever has its pid now.
class Instance {
public:
    Instance();
    Instance(const Instance&) = delete;
    Instance& operator=(const Instance&) = delete;
    ~Instance();

    [[nodiscard]] const std::string& path() const { return path_; }
    /// One of its files, for writing.
    [[nodiscard]] Descriptor open(const std::string& file) const;
    void write(const std::string& file, std::string_view text) const;

private:
    std::string path_;
    Descriptor hold_;
    pid_t sweeper_ = -1;
};

} // namespace khist
