// The fields of the kernel's records, as perf_event_open(2) lays them out.
#pragma once

#include "recording/perf/header.hpp"

namespace khist::perf_data {

/// What a sample begins with, and any other record may end with.
struct Stamp {
    const Attribute* attribute = nullptr;
    uint64_t time = 0;
    uint32_t pid = Record::unknown, tid = Record::unknown, cpu = Record::unknown;
};

struct Sample : Stamp {
    uint64_t ip = 0, address = 0, period = 0;
    std::string_view chain; ///< Words of 8 bytes, on any machine.
    std::string_view raw;
    std::string_view registers, stack_copy; ///< Of a user thread, with --call-graph dwarf.
    bool has_short_registers = false;       ///< The thread runs 32-bit code.
    unsigned mode = 0;                      ///< PERF_RECORD_MISC_KERNEL, and so on.
};

class SampleParser {
public:
    SampleParser(const Origin& origin, const Header& header) : origin_(origin), header_(header) {}

    [[nodiscard]] const Attribute& attribute_of_sample(std::string_view body) const;
    [[nodiscard]] Sample sample(const Attribute& attribute, const Packet& packet) const;
    /// Only the time and the CPU, which is quicker.
    [[nodiscard]] Stamp sample_stamp(std::string_view body) const;
    /// Of any other of the kernel's records. Those that perf makes up have the time 0.
    [[nodiscard]] Stamp trailer(std::string_view body) const;

private:
    const Origin& origin_;
    const Header& header_;
};

} // namespace khist::perf_data
