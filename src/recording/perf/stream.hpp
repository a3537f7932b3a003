// The records of a perf.data, in the order in which they were written.
#pragma once

#include <linux/perf_event.h>

#include "input/input.hpp"
#include "recording/perf/cursor.hpp"

struct ZSTD_DCtx_s;

namespace khist::perf_data {

/// The records that perf adds to the kernel's.
enum ToolRecord : uint32_t {
    record_attribute = 64,
    record_tracing_data = 66,
    record_build_id = 67,
    record_finished_round = 68,
    record_auxtrace = 71,
    record_event_update = 78,
    record_feature = 80,
    record_compressed = 81,
    record_compressed_aligned = 83,
};

/// Formats of every tracepoint, with all of printk's, take a few megabytes.
inline constexpr uint64_t largest_section = 256 << 20;

struct Packet {
    uint32_t type = 0;
    uint16_t misc = 0;
    std::string_view body; ///< For tracing data, the data that follows the record.
};

class Stream {
public:
    /// The records fill `size` bytes from where `input` is, or else all the rest of it.
    Stream(const Origin& origin, std::unique_ptr<Input> input, std::optional<uint64_t> size);

    /// The next record that is in memory. It holds until the next call.
    bool next(Packet& packet);
    /// Reads more, and may block. False at the end.
    bool refill();
    [[nodiscard]] const Input& input() const { return *input_; }

private:
    struct Window {
        std::string bytes;
        size_t at = 0, end = 0;

        [[nodiscard]] std::string_view unread() const { return {bytes.data() + at, end - at}; }
        /// Drops what has been read, and returns where `room` more bytes can go.
        char* make_room(size_t room);
    };

    bool take(Window& window, Packet& packet);
    bool take_tracing_data(Packet& packet);
    bool unpack_more();

    const Origin* origin_;
    std::unique_ptr<Input> input_;
    std::optional<uint64_t> left_;
    Window stored_, unpacked_;
    uint64_t to_skip_ = 0;
    std::optional<uint64_t> tracing_data_; ///< The size of what comes next, if that is such data.
    std::shared_ptr<ZSTD_DCtx_s> zstd_;
    std::string_view packed_; ///< What is left of a compressed record.
    bool is_unpacking_ = false;
    uint64_t packed_bytes_ = 0, unpacked_bytes_ = 0;
};

} // namespace khist::perf_data
