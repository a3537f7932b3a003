#include "event/tracefs.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/file.hpp"

// libtracefs 1.6's own header does not compile as C++.
extern "C" const char* tracefs_tracing_dir();

namespace khist {

std::optional<uint64_t> tracepoint_id(std::string name) {
    std::replace(name.begin(), name.end(), ':', '/');
    const auto id = read_file(fmt::format("{}/events/{}/id", tracefs_path(), name));
    return id ? std::optional(std::stoull(*id)) : std::nullopt;
}

std::string tracefs_path() {
    const char* path = tracefs_tracing_dir();
    if (path == nullptr)
        fail("tracefs is not mounted, and khist could not mount it",
             "run as root, or have root run: mount -t tracefs nodev /sys/kernel/tracing");
    return path;
}

} // namespace khist
