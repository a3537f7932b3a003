#include "input/unpacker.hpp"

#include <boost/iostreams/concepts.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filter/zstd.hpp>
#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {
namespace {

namespace io = boost::iostreams;
using namespace std::string_view_literals;

constexpr std::streamsize packed_block = 64 << 10;

/// Boost takes the end of the input for the end of a zstd frame. So a frame of khist's own follows
/// the input, and that unpacks to its text only if the frame before it was whole. The text is one
/// repeated byte, which the frame holds only once.
struct Seal {
    std::string_view frame, text;
};
constexpr Seal zstd_seal{"\x28\xb5\x2f\xfd\x20\x08\x43\x00\x00\xfe"sv,
                         "\xfe\xfe\xfe\xfe\xfe\xfe\xfe\xfe"};

class PackedSource : public io::source {
public:
    PackedSource(ReadBytes read, std::string_view ending)
        : read_(std::move(read)), ending_(ending) {}

    std::streamsize read(char* into, std::streamsize room) {
        size_t got = has_ended_ ? 0 : read_(into, static_cast<size_t>(room));
        if (got == 0) {
            has_ended_ = true;
            got = ending_.copy(into, static_cast<size_t>(room));
            ending_.remove_prefix(got);
        }
        taken_ += got;
        return got == 0 ? -1 : static_cast<std::streamsize>(got);
    }
    [[nodiscard]] uint64_t taken() const { return taken_; }

private:
    ReadBytes read_;
    std::string_view ending_;
    uint64_t taken_ = 0;
    bool has_ended_ = false;
};

template <typename Filter>
class Unpacker {
public:
    Unpacker(Filter filter, std::string_view format, Seal seal, ReadBytes packed, std::string name)
        : filter_(std::move(filter)), format_(format), seal_(seal.text),
          source_(std::move(packed), seal.frame), name_(std::move(name)) {}

    size_t operator()(char* into, size_t room) {
        while (!has_ended_ && ready_.size() - given_ <= seal_.size())
            unpack_more();
        const size_t size = std::min(room, ready_.size() - given_ - seal_.size());
        given_ += ready_.copy(into, size, given_);
        return size;
    }

private:
    void unpack_more() {
        constexpr std::streamsize block = 128 << 10;
        const size_t kept = ready_.size() - given_;
        std::memmove(ready_.data(), ready_.data() + std::exchange(given_, 0), kept);
        ready_.resize(kept + block);
        std::streamsize got = 0;
        try {
            got = io::read(filter_, source_, &ready_[kept], block);
        } catch (const std::ios_base::failure&) {
            damaged();
        }
        has_ended_ = got <= 0;
        ready_.resize(kept + (has_ended_ ? 0 : static_cast<size_t>(got)));
        if (has_ended_ && !ready_.ends_with(seal_))
            damaged();
        made_ += ready_.size() - kept;
        limit_expansion(name_, source_.taken(), made_);
    }

    [[noreturn]] void damaged() const {
        fail(fmt::format("{} is truncated or damaged: its {} data does not unpack", name_, format_),
             "copy it again");
    }

    Filter filter_;
    std::string_view format_, seal_;
    PackedSource source_;
    std::string name_;
    std::string ready_; ///< Its last bytes are held back, in case they are the seal.
    size_t given_ = 0;
    uint64_t made_ = 0;
    bool has_ended_ = false;
};

} // namespace

ReadBytes make_unpacker(std::string_view head, ReadBytes packed, const std::string& name) {
    if (head.starts_with("\x1f\x8b"))
        return Unpacker(io::gzip_decompressor(io::gzip::default_window_bits, packed_block), "gzip",
                        {}, std::move(packed), name);
    // pzstd begins with a frame that is to be skipped.
    if (head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("\x50\x2a\x4d\x18"))
        return Unpacker(io::zstd_decompressor(packed_block), "zstd", zstd_seal, std::move(packed),
                        name);
    if (head.starts_with("\xfd\x37zXZ\0"sv))
        return Unpacker(io::lzma_decompressor(packed_block), "xz", {}, std::move(packed), name);
    return {};
}

void limit_expansion(const std::string& name, uint64_t packed_bytes, uint64_t unpacked_bytes) {
    constexpr uint64_t free_mib = 256, greatest_ratio = 1000;
    if (unpacked_bytes > free_mib << 20 && unpacked_bytes / greatest_ratio > packed_bytes)
        fail(fmt::format("{} unpacks to more than {} MiB and {} times its size", name, free_mib,
                         greatest_ratio),
             "if you trust it, unpack it and give the result");
}

} // namespace khist
