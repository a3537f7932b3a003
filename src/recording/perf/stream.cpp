#include "recording/perf/stream.hpp"

#include <zstd.h>

#include "sys/error.hpp"

namespace khist::perf_data {
namespace {

/// Small enough to stay in the processor's cache.
constexpr size_t stream_block = 128 << 10;

} // namespace

Stream::Stream(const Origin& origin, std::unique_ptr<Input> input, std::optional<uint64_t> size)
    : origin_(&origin), input_(std::move(input)), left_(size) {}

char* Stream::Window::make_room(size_t room) {
    if (at != 0)
        std::memmove(bytes.data(), bytes.data() + at, end - at);
    end -= std::exchange(at, 0);
    bytes.resize(std::max(bytes.size(), end + room));
    return &bytes[end];
}

bool Stream::take(Window& window, Packet& packet) {
    const std::string_view unread = window.unread();
    if (unread.size() < sizeof(perf_event_header))
        return false;
    Cursor header(*origin_, unread);
    packet.type = header.u32();
    packet.misc = static_cast<uint16_t>(header.number(2));
    const uint64_t size = header.number(2);
    // New types are added one by one, and are passed over. Anything further off is no record.
    constexpr uint32_t highest_type = 127;
    if (size < sizeof(perf_event_header) || packet.type == 0 || packet.type > highest_type)
        origin_->damaged("a record has an impossible type or size");
    if (size > unread.size())
        return false;
    packet.body = header.bytes(size - sizeof(perf_event_header));
    window.at += size;
    return true;
}

bool Stream::take_tracing_data(Packet& packet) {
    const uint64_t size = tracing_data_.value_or(0);
    if (size > largest_section)
        origin_->damaged("its tracing data has an impossible size");
    if (size > stored_.unread().size())
        return false;
    packet = {record_tracing_data, 0, stored_.unread().substr(0, size)};
    stored_.at += size;
    tracing_data_.reset();
    return true;
}

// All compressed records together are one zstd stream, and a record inside may span two of them.
bool Stream::unpack_more() {
    if (!is_unpacking_)
        return false;
    if (!zstd_)
        zstd_.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
    ZSTD_inBuffer from{packed_.data(), packed_.size(), 0};
    ZSTD_outBuffer to{unpacked_.make_room(stream_block), stream_block, 0};
    if (!zstd_ || ZSTD_isError(ZSTD_decompressStream(zstd_.get(), &to, &from)) != 0)
        origin_->damaged("a compressed record does not unpack");
    packed_.remove_prefix(from.pos);
    unpacked_.end += to.pos;
    is_unpacking_ = !packed_.empty() || to.pos == to.size;
    limit_expansion(origin_->path, packed_bytes_ += from.pos, unpacked_bytes_ += to.pos);
    return true;
}

bool Stream::next(Packet& packet) {
    for (;;) {
        if (take(unpacked_, packet))
            return true;
        if (unpack_more())
            continue;
        if (tracing_data_)
            return take_tracing_data(packet);
        const uint64_t skipped = std::min<uint64_t>(to_skip_, stored_.end - stored_.at);
        stored_.at += skipped;
        to_skip_ -= skipped;
        if (!take(stored_, packet))
            return false;
        Cursor body(*origin_, packet.body);
        if (packet.type == record_compressed || packet.type == record_compressed_aligned) {
            packed_ = packet.type == record_compressed ? packet.body : body.bytes(body.u64());
            is_unpacking_ = true;
        } else if (packet.type == record_tracing_data) {
            tracing_data_ = body.u32();
        } else if (packet.type == record_auxtrace) {
            to_skip_ = body.u64();
        } else {
            return true;
        }
    }
}

bool Stream::refill() {
    const size_t room = std::min<uint64_t>(stream_block, left_.value_or(stream_block));
    const size_t got = room == 0 ? 0 : input_->read(stored_.make_room(room), room);
    stored_.end += got;
    if (left_)
        *left_ -= got;
    if (got == 0 && (left_.value_or(0) != 0 || to_skip_ != 0 || tracing_data_ ||
                     !stored_.unread().empty() || !unpacked_.unread().empty()))
        fail(origin_->path + " is truncated or damaged: it ends within a record",
             "copy or record it again");
    return got != 0;
}

} // namespace khist::perf_data
