// The symbols for a perf.data, which has none of its own. They come from this machine's files or
// from perf's cache in ~/.debug, and only from what is shown to be the recorded build.
#pragma once

#include <tuple>

#include "recording/perf/header.hpp"
#include "symbols/mapped_files.hpp"

namespace khist::perf_data {

/// What the recording says of a mapped file.
struct Identity {
    std::string path;
    std::string build_id; ///< Its bytes.
    uint64_t inode = 0;

    bool operator<(const Identity& other) const {
        return std::tie(path, build_id, inode) < std::tie(other.path, other.build_id, other.inode);
    }
};

struct Binary {
    Identity identity;
    // From when it is first needed:
    std::optional<MappedFile> file;
    std::string path; ///< Of that very build on this machine. Empty if there is none.
};

class Binaries {
public:
    explicit Binaries(const Header& header) : header_(header) {}

    /// A file that has changed since the recording is not the one whose inode was recorded.
    void set_time_written(std::optional<timespec> written) { written_ = written; }

    std::shared_ptr<Binary> get(const Identity& identity);
    /// Looks for its file, once, and returns what names its code.
    MappedFile& open(Binary& binary) const;

    void add_kernel_mapping(const Identity& identity, uint64_t address);
    /// As /proc/kallsyms was at the time. Empty if that cannot be had.
    [[nodiscard]] std::string kallsyms() const;

private:
    /// In hex. Empty if it was not recorded.
    [[nodiscard]] std::string build_id_of(const Identity& identity) const;
    [[nodiscard]] bool is_recorded_file(const Identity& identity, const std::string& path) const;

    const Header& header_;
    std::optional<timespec> written_;
    std::map<Identity, std::shared_ptr<Binary>> binaries_;
    Identity kernel_;
    std::string anchor_; ///< A symbol of the kernel's, whose address shows where it was loaded.
    uint64_t anchor_address_ = 0;
};

} // namespace khist::perf_data
