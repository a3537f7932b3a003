#include "recording/raw_record.hpp"

#include "sys/error.hpp"

namespace khist {

void fail_damaged(const std::string& path, const std::string& how) {
    fail(path + " is damaged: " + how, "copy or record it again");
}

uint64_t RawRecording::integer(const Field& field, uint32_t element) {
    const bool whole = field.kind == Field::Kind::integer;
    const std::string_view stored = stored_bytes(field);
    const size_t size = whole ? field.size : field.type.bytes;
    // An element past the end of a dynamic array is 0, as it is live.
    if ((element + size_t{1}) * size > stored.size())
        return 0;
    const uint32_t unused = 64 - field.type.bytes * 8;
    const uint64_t top = load_integer(&stored[element * size], size, is_swapped_) << unused;
    return field.type.is_signed ? static_cast<uint64_t>(static_cast<int64_t>(top) >> unused)
                                : top >> unused;
}

std::string_view RawRecording::bytes(const Field& field) {
    const std::string_view stored = stored_bytes(field);
    return field.kind == Field::Kind::text ? stored.substr(0, stored.find('\0')) : stored;
}

std::string_view RawRecording::stored_bytes(const Field& field) const {
    // An array may be cut short, as a kernel_stack's is; one of no size takes the rest.
    if (field.kind != Field::Kind::integer && field.storage == Field::Storage::record &&
        field.offset <= raw_.size())
        return raw_.substr(field.offset, field.size != 0 ? field.size : raw_.size());
    const auto part = [&](uint64_t offset, uint64_t size) {
        if (offset + size > raw_.size())
            fail_damaged(facts_.path, "a record of " + record_.event->name + " is too short");
        return raw_.substr(offset, size);
    };
    if (field.storage == Field::Storage::record)
        return part(field.offset, field.size);
    const uint64_t place = load_integer(part(field.offset, 4).data(), 4, is_swapped_);
    const uint64_t base = field.storage == Field::Storage::rel_loc ? field.offset + 4 : 0;
    return part(base + (place & 0xffff), place >> 16);
}

} // namespace khist
