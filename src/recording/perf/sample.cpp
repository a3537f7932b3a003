#include "recording/perf/sample.hpp"

#include <bit>

namespace khist::perf_data {
namespace {

/// Each of these fields takes 8 bytes.
uint64_t size_of(const Attribute& attribute, uint64_t fields) {
    // On baseline x86-64, std::popcount is a call into a library.
    uint64_t size = 0;
    for (fields &= attribute.sample_type; fields != 0; fields &= fields - 1)
        size += 8;
    return size;
}

void skip_counter_values(Cursor& at, uint64_t format) {
    constexpr uint64_t format_lost = 1 << 4; // Newer than some systems' headers.
    const auto words = [format](uint64_t fields) {
        return static_cast<uint64_t>(std::popcount(format & fields));
    };
    const uint64_t counters = (format & PERF_FORMAT_GROUP) != 0 ? at.u64() : 1;
    at.items(words(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING), 8);
    at.items(counters, 8 * (1 + words(PERF_FORMAT_ID | format_lost)));
}

void read_stack_copy(Cursor& at, Sample& sample) {
    const uint64_t abi = at.u64();
    sample.has_short_registers = abi == PERF_SAMPLE_REGS_ABI_32;
    if (abi != PERF_SAMPLE_REGS_ABI_NONE)
        sample.registers =
            at.items(static_cast<uint64_t>(std::popcount(sample.attribute->user_registers)), 8);
    // The room for the copy comes first, and then how much of it was filled.
    if (const std::string_view room = at.bytes(at.u64()); !room.empty())
        sample.stack_copy = room.substr(0, at.u64());
}

constexpr uint64_t fields_before_time = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
constexpr uint64_t id_fields = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;

} // namespace

// perf sees to it that the id is at the same place in the records of all its events.
const Attribute& SampleParser::attribute_of_sample(std::string_view body) const {
    const Attribute& first = header_.attributes.front();
    if (!first.has(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID) && header_.attributes.size() > 1)
        origin_.damaged("its samples do not say which event they are of");
    if (header_.attributes.size() == 1)
        return first;
    Cursor at(origin_, body);
    if (!first.has(PERF_SAMPLE_IDENTIFIER))
        at.bytes(size_of(first, fields_before_time | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
    const Attribute* found = header_.attribute_of(at.u64());
    if (found == nullptr)
        origin_.damaged("a sample is of none of its events");
    return *found;
}

Stamp SampleParser::sample_stamp(std::string_view body) const {
    const Attribute& attribute = attribute_of_sample(body);
    Stamp stamp{&attribute};
    Cursor at(origin_, body);
    at.bytes(size_of(attribute, fields_before_time));
    if (attribute.has(PERF_SAMPLE_TIME))
        stamp.time = at.u64();
    at.bytes(size_of(attribute, PERF_SAMPLE_ADDR | id_fields));
    if (attribute.has(PERF_SAMPLE_CPU))
        stamp.cpu = at.u32();
    return stamp;
}

Sample SampleParser::sample(const Attribute& attribute, const Packet& packet) const {
    Cursor at(origin_, packet.body);
    const auto word = [&](uint64_t field) { return attribute.has(field) ? at.u64() : 0; };
    Sample found{{&attribute}};
    word(PERF_SAMPLE_IDENTIFIER);
    found.ip = word(PERF_SAMPLE_IP);
    if (attribute.has(PERF_SAMPLE_TID)) {
        found.pid = at.u32();
        found.tid = at.u32();
    }
    found.time = word(PERF_SAMPLE_TIME);
    found.address = word(PERF_SAMPLE_ADDR);
    at.bytes(size_of(attribute, id_fields));
    if (attribute.has(PERF_SAMPLE_CPU))
        found.cpu = at.part(8).u32();
    found.period = attribute.has(PERF_SAMPLE_PERIOD) ? at.u64() : attribute.period;
    if (attribute.has(PERF_SAMPLE_READ))
        skip_counter_values(at, attribute.read_format);
    if (attribute.has(PERF_SAMPLE_CALLCHAIN))
        found.chain = at.items(at.u64(), 8);
    if (attribute.has(PERF_SAMPLE_RAW))
        found.raw = at.bytes(at.u32());
    if (attribute.copies_stacks())
        read_stack_copy(at, found);
    found.mode = packet.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return found;
}

Stamp SampleParser::trailer(std::string_view body) const {
    Stamp stamp{&header_.attributes.front()};
    if (!stamp.attribute->has_trailers)
        return stamp;
    const auto last = [&](uint64_t size) {
        Cursor at(origin_, body);
        at.bytes(body.size() - size);
        return at;
    };
    const bool ends_in_id = stamp.attribute->has(PERF_SAMPLE_IDENTIFIER);
    if (ends_in_id || stamp.attribute->has(PERF_SAMPLE_ID)) {
        const uint64_t from_end =
            ends_in_id ? 8 : size_of(*stamp.attribute, id_fields | PERF_SAMPLE_CPU);
        if (const Attribute* own = header_.attribute_of(last(from_end).u64()))
            stamp.attribute = own;
    }
    const Attribute& attribute = *stamp.attribute;
    Cursor at = last(size_of(attribute, PERF_SAMPLE_TIME | id_fields | PERF_SAMPLE_CPU |
                                            PERF_SAMPLE_IDENTIFIER));
    if (attribute.has(PERF_SAMPLE_TIME))
        stamp.time = at.u64();
    at.bytes(size_of(attribute, id_fields));
    if (attribute.has(PERF_SAMPLE_CPU))
        stamp.cpu = at.u32();
    return stamp;
}

} // namespace khist::perf_data
