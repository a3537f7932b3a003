// A tracepoint's record as the kernel wrote it, which trace.dat and perf.data both hold.
#pragma once

#include <cstring>

#include "recording/recording.hpp"

namespace khist {

/// An unsigned integer of 1, 2, 4 or 8 bytes.
[[gnu::always_inline]] inline uint64_t load_integer(const char* at, size_t bytes, bool swapped) {
    const auto load = [at](auto value) {
        std::memcpy(&value, at, sizeof value);
        return value;
    };
    const uint64_t value = bytes == 4   ? load(uint32_t{})
                           : bytes == 8 ? load(uint64_t{})
                           : bytes == 2 ? load(uint16_t{})
                                        : load(uint8_t{});
    return swapped ? __builtin_bswap64(value) >> (64 - 8 * bytes) : value;
}

[[noreturn]] void fail_damaged(const std::string& path, const std::string& how);

/// Every kernel begins a record with its type, flags, preemption count and task.
inline constexpr size_t common_fields_size = 8;

/// From 0 in a task, through a softirq and an interrupt, to 3 in an NMI.
inline unsigned interrupt_level(std::string_view record) {
    constexpr unsigned hard = 0x08, soft = 0x10, nmi = 0x40;
    const auto flags = static_cast<unsigned char>(record[2]);
    return (flags & nmi) != 0 ? 3 : (flags & hard) != 0 ? 2 : (flags & soft) != 0 ? 1 : 0;
}

inline Record::Context context_of_record(std::string_view record) {
    return interrupt_level(record) != 0 ? Record::Context::interrupt : Record::Context::task;
}

/// Reads the fields of its current record from `raw_`.
class RawRecording : public Recording {
public:
    uint64_t integer(const Field& field, uint32_t element) override;
    std::string_view bytes(const Field& field) override;

protected:
    std::string_view raw_;
    bool is_swapped_ = false; ///< Its byte order is not this machine's.

private:
    [[nodiscard]] std::string_view stored_bytes(const Field& field) const;
};

} // namespace khist
