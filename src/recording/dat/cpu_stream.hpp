// The records in one CPU's ring-buffer pages, as events/header_page and header_event lay them out.
#pragma once

#include "recording/dat/layout.hpp"
#include "recording/recording.hpp"

namespace khist {

class CpuStream {
public:
    /// `long_size` is the kernel's.
    CpuStream(DatFile& file, const CpuExtent& extent, uint32_t long_size);

    /// Moves to the next record, which has at least the common fields. False at the end.
    bool next();

    [[nodiscard]] const CpuExtent& extent() const { return extent_; }
    [[nodiscard]] uint64_t time() const { return time_; }
    [[nodiscard]] std::string_view data() const { return data_; }
    [[nodiscard]] uint32_t type() const { return static_cast<uint32_t>(load(data_.data(), 2)); }
    /// Counts the records, from 1.
    [[nodiscard]] uint64_t number() const { return number_; }
    [[nodiscard]] uint64_t bytes_read() const { return offset_ - extent_.offset; }

    Gap gap; ///< What the pages read so far say they lost. The caller resets it.

private:
    [[nodiscard]] uint64_t load(const char* at, size_t bytes) const {
        return load_integer(at, bytes, file_->swapped);
    }
    bool next_block();
    bool next_page();
    const char* take(uint64_t bytes);
    [[noreturn]] void damaged() const;

    DatFile* file_;
    CpuExtent extent_;
    uint32_t long_size_;
    uint64_t offset_;
    uint64_t blocks_left_ = 0;
    std::string block_;
    size_t next_page_ = 0, at_ = 0, end_ = 0; ///< In the block.
    uint64_t time_ = 0, number_ = 0;
    std::string_view data_;
};

} // namespace khist
