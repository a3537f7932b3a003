#include "recording/ctf/folders.hpp"

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "sys/error.hpp"
#include "sys/file.hpp"

namespace khist {
namespace {

namespace fs = std::filesystem;

/// SESSION/archives/CHUNK/ust/uid/1000/64-bit is the deepest that LTTng goes, but for a relay.
constexpr int deepest_trace = 8;

/// Where the last packet in one of LTTng's index files ends. 0 if that cannot be told.
uint64_t indexed_size(const fs::path& index) {
    const Descriptor file(open(index.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::array<uint32_t, 4> header{}; // Magic, major and minor version, size of an entry.
    std::array<uint64_t, 2> entry{};  // Offset in bytes, size in bits.
    if (pread(file.get(), header.data(), sizeof header, 0) != sizeof header)
        return 0;
    const uint64_t entry_size = std::max<uint64_t>(be32toh(header[3]), sizeof entry);
    const uint64_t entries = (fs::file_size(index) - sizeof header) / entry_size;
    const auto last = static_cast<off_t>(sizeof header + (entries - 1) * entry_size);
    if (entries == 0 || pread(file.get(), entry.data(), sizeof entry, last) != sizeof entry)
        return 0;
    return be64toh(entry[0]) + be64toh(entry[1]) / 8;
}

/// babeltrace waits for ever for the rest of a packet of metadata.
void check_metadata(const fs::path& path) {
    constexpr uint32_t magic = 0x75d11d57;
    constexpr uint64_t header_bytes = 37;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const uint64_t size = fs::file_size(path);
    for (uint64_t at = 0; at < size;) {
        std::array<uint32_t, 8>
            header{}; // The last two are the bits of the content and the packet.
        if (pread(file.get(), header.data(), sizeof header, static_cast<off_t>(at)) < 0)
            fail_system(errno, "cannot read " + path.string());
        const bool is_swapped = header[0] == __builtin_bswap32(magic);
        if (at == 0 && header[0] != magic && !is_swapped)
            return; // It is plain text.
        const auto bytes = [&](uint32_t bits) {
            return (is_swapped ? __builtin_bswap32(bits) : bits) / 8;
        };
        if (bytes(header[7]) < header_bytes || at + bytes(header[6]) > size)
            fail(path.string() + " is truncated", "copy it again");
        at += bytes(header[7]);
    }
}

void add_trace(const fs::path& folder, CtfFolders& found) {
    check_metadata(folder / "metadata");
    found.traces.push_back(folder);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder))
        found.stream_bytes += entry.is_regular_file() ? entry.file_size() : 0;
    if (!fs::is_directory(folder / "index"))
        return;
    for (const fs::directory_entry& index : fs::directory_iterator(folder / "index")) {
        const fs::path stream = folder / index.path().stem();
        if (index.path().extension() == ".idx" &&
            indexed_size(index) > (fs::exists(stream) ? fs::file_size(stream) : 0))
            fail(stream.string() + " is truncated or missing: its index lists more packets",
                 "copy it again, or remove " + index.path().string() + " to read what is there");
    }
}

void search_folder(const fs::path& folder, int depth, CtfFolders& found) {
    if (fs::is_regular_file(folder / "metadata")) {
        add_trace(folder, found);
        return;
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(folder))
        if (depth < deepest_trace && entry.is_directory() && !entry.is_symlink())
            search_folder(entry, depth + 1, found);
}

} // namespace

CtfFolders find_ctf_traces(const std::string& path) {
    CtfFolders found;
    try {
        search_folder(path, 0, found);
    } catch (const fs::filesystem_error& error) {
        fail_system(error.code().value(), "cannot read " + error.path1().string());
    }
    if (found.traces.empty())
        fail(path + " is a folder with no CTF trace in it",
             "give a folder that holds a file called metadata, or a trace.dat or text file");
    std::sort(found.traces.begin(), found.traces.end());
    return found;
}

} // namespace khist
