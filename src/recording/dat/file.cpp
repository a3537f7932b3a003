#include "recording/dat/file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>

#include "sys/error.hpp"

namespace khist {
namespace {

/// trace-cmd packs ten pages to a block, and a large kernel has 20 MB of symbols.
constexpr uint64_t largest_block = 64 << 20;
constexpr size_t longest_name = 4096;

} // namespace

DatFile::DatFile(Descriptor descriptor, std::string path)
    : descriptor_(std::move(descriptor)), path_(std::move(path)),
      zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
    struct stat status {};
    if (fstat(descriptor_.get(), &status) != 0)
        fail_system(errno, "cannot read " + path_);
    size_ = static_cast<uint64_t>(status.st_size);
}

void DatFile::require(uint64_t offset, uint64_t size) const {
    if (offset > size_ || size > size_ - offset)
        fail(fmt::format("{} is truncated: it has {} bytes, and its headers refer to more", path_,
                         size_),
             "copy or record it again");
}

void DatFile::read(uint64_t offset, uint64_t size, std::string& into) const {
    require(offset, size);
    if (size > largest_block)
        damaged("a block has an impossible size");
    into.resize(size);
    const ssize_t got = pread(descriptor_.get(), into.data(), size, static_cast<off_t>(offset));
    if (got < 0)
        fail_system(errno, "cannot read " + path_);
    if (static_cast<uint64_t>(got) != size)
        fail(path_ + " was truncated while it was read");
}

uint64_t DatFile::unpack(uint64_t offset, std::string& into) {
    read(offset, 8, packed_);
    const uint64_t packed_size = load_integer(packed_.data(), 4, swapped);
    const uint64_t size = load_integer(&packed_[4], 4, swapped);
    if (size > largest_block)
        damaged("a block has an impossible size");
    read(offset + 8, packed_size, packed_);
    into.resize(size);
    if (ZSTD_decompressDCtx(zstd_.get(), into.data(), size, packed_.data(), packed_size) != size)
        damaged(fmt::format("the block at byte {} does not unpack", offset));
    return offset + 8 + packed_size;
}

void DatFile::damaged(const std::string& how) const {
    fail_damaged(path_, how);
}

std::string DatCursor::bytes(uint64_t size) {
    std::string result;
    if (!section_)
        file_.read(offset_, size, result);
    else if (size <= section_->size() - offset_)
        result = section_->substr(offset_, size);
    else
        file_.damaged("a section ends early");
    offset_ += size;
    return result;
}

uint64_t DatCursor::number(size_t size) {
    return load_integer(bytes(size).data(), size, file_.swapped);
}

std::string DatCursor::text() {
    std::string result;
    while (!section_ || offset_ < section_->size()) {
        const char next = bytes(1).front();
        if (next == '\0')
            break;
        result += next;
        if (result.size() > longest_name)
            file_.damaged("a name has no end");
    }
    return result;
}

void DatCursor::skip_block(size_t size) {
    const uint64_t length = number(size);
    file_.require(offset_, length);
    offset_ += length;
}

} // namespace khist
