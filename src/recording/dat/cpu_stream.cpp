#include "recording/dat/cpu_stream.hpp"

#include <algorithm>

namespace khist {
namespace {

constexpr uint64_t entry_padding = 29, entry_time_extend = 30, entry_time_stamp = 31;
constexpr unsigned delta_bits = 27, type_bits = 5;
constexpr uint64_t delta_mask = (1 << delta_bits) - 1;
/// An absolute time stamp holds this many low bits.
constexpr uint64_t stamp_mask = (uint64_t{1} << 59) - 1;
constexpr uint64_t page_lost_events = 1U << 31, page_stores_lost = 1U << 30;
constexpr uint64_t pages_per_read = 16;

} // namespace

CpuStream::CpuStream(DatFile& file, const CpuExtent& extent, uint32_t long_size)
    : file_(&file), extent_(extent), long_size_(long_size), offset_(extent.offset) {
    if (extent.compressed) {
        blocks_left_ = DatCursor(file, offset_).number(4);
        offset_ += 4;
    }
}

void CpuStream::damaged() const {
    file_->damaged("a page of CPU " + std::to_string(extent_.cpu) + " is malformed");
}

bool CpuStream::next_block() {
    next_page_ = 0;
    const uint64_t end = extent_.offset + extent_.size;
    if (extent_.compressed && blocks_left_ > 0) {
        --blocks_left_;
        offset_ = file_->unpack(offset_, block_);
        return true;
    }
    if (offset_ >= end) {
        block_.clear();
        return false;
    }
    if (extent_.compressed)
        damaged();
    file_->read(offset_, std::min(end - offset_, pages_per_read * extent_.page_size), block_);
    offset_ += block_.size();
    return true;
}

bool CpuStream::next_page() {
    while (next_page_ == block_.size())
        if (!next_block())
            return false;
    at_ = next_page_;
    end_ = next_page_ = std::min<size_t>(at_ + extent_.page_size, block_.size());
    time_ = load(take(8), 8);
    const uint64_t commit = load(take(long_size_), long_size_);
    if (time_ == 0 && commit == 0)
        damaged(); // The kernel gives no such page. A copy that was cut short leaves them.
    const size_t first = at_;
    take(commit & delta_mask);
    const size_t last = at_;
    if ((commit & page_lost_events) != 0 && (commit & page_stores_lost) != 0)
        gap.lost += load(take(long_size_), long_size_);
    else if ((commit & page_lost_events) != 0)
        gap.is_uncounted = true;
    at_ = first;
    end_ = last;
    return true;
}

const char* CpuStream::take(uint64_t bytes) {
    if (bytes > end_ - at_)
        damaged();
    const char* taken = block_.data() + at_;
    at_ += bytes;
    return taken;
}

bool CpuStream::next() {
    for (;;) {
        while (at_ == end_)
            if (!next_page())
                return false;
        const uint64_t header = load(take(4), 4);
        const uint64_t type = file_->big_endian ? header >> delta_bits : header % (1 << type_bits);
        const uint64_t delta = file_->big_endian ? header & delta_mask : header >> type_bits;
        if (type == entry_time_stamp) {
            time_ = (time_ & ~stamp_mask) | (load(take(4), 4) << delta_bits | delta);
        } else if (type == entry_time_extend) {
            time_ += load(take(4), 4) << delta_bits | delta;
        } else if (type == entry_padding && delta == 0) {
            at_ = end_;
        } else {
            time_ += delta;
            // A stored length includes itself.
            const uint64_t size =
                type == 0 || type == entry_padding ? (load(take(4), 4) - 1) & ~3ULL : type * 4;
            data_ = {take(size), size};
            if (type == entry_padding)
                continue;
            if (size < common_fields_size)
                damaged();
            ++number_;
            return true;
        }
    }
}

} // namespace khist
