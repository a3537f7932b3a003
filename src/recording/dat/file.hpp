// Checked access to the bytes of a trace.dat.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "recording/raw_record.hpp"
#include "sys/file.hpp"

struct ZSTD_DCtx_s;

namespace khist {

class DatFile {
public:
    DatFile(Descriptor descriptor, std::string path);

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] int descriptor() const { return descriptor_.get(); }

    /// Fails unless the file has these bytes.
    void require(uint64_t offset, uint64_t size) const;
    void read(uint64_t offset, uint64_t size, std::string& into) const;
    /// Unpacks the compressed block at `offset`, and returns the offset of what follows it.
    uint64_t unpack(uint64_t offset, std::string& into);
    [[noreturn]] void damaged(const std::string& how) const;

    bool big_endian = false;
    bool swapped = false; ///< Its byte order is not this machine's.

private:
    Descriptor descriptor_;
    std::string path_;
    uint64_t size_ = 0;
    std::shared_ptr<ZSTD_DCtx_s> zstd_;
    std::string packed_;
};

/// Reads one thing after another, from the file or from a section that was unpacked.
class DatCursor {
public:
    DatCursor(const DatFile& file, uint64_t offset) : file_(file), offset_(offset) {}
    DatCursor(const DatFile& file, std::string section)
        : file_(file), section_(std::move(section)) {}

    std::string bytes(uint64_t size);
    uint64_t number(size_t size);
    /// Up to a terminator, or to the end of a section.
    std::string text();
    /// Skips a length of `size` bytes, and as many bytes as that says.
    void skip_block(size_t size);
    [[nodiscard]] uint64_t offset() const { return offset_; }

private:
    const DatFile& file_;
    std::optional<std::string> section_;
    uint64_t offset_ = 0;
};

} // namespace khist
