// Finding the CTF traces in a folder, such as the one that an LTTng session writes.
#pragma once

#include <string>
#include <vector>

namespace khist {

struct CtfFolders {
    std::vector<std::string> traces; ///< Each holds a metadata file. There is at least one.
    uint64_t stream_bytes = 0;
};

/// Fails if a stream is shorter than its index says, which libbabeltrace2 would let pass.
CtfFolders find_ctf_traces(const std::string& path);

} // namespace khist
