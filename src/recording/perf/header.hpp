// What a perf.data says of its events and its machine. A file has that in sections around its
// records, and a pipe in records of their own.
#pragma once

#include <array>
#include <deque>
#include <unordered_map>

#include "recording/perf/stream.hpp"

namespace khist::perf_data {

/// What khist needs of a perf_event_attr.
struct Attribute {
    uint32_t type = 0;
    uint64_t config = 0, period = 0, sample_type = 0, read_format = 0;
    bool has_frequency = false;
    bool has_trailers = false;      ///< Its other records end in some of a sample's fields.
    bool lacks_user_frames = false; ///< In its call chains.
    uint64_t user_registers = 0;    ///< A bit for each that its samples have.
    std::string name;               ///< As perf prints it. It may be empty.
    size_t index = 0;

    [[nodiscard]] bool has(uint64_t field) const { return (sample_type & field) != 0; }
    /// Whether its samples have the registers and the top of the stack, at a known place.
    [[nodiscard]] bool copies_stacks() const {
        return has(PERF_SAMPLE_REGS_USER) && has(PERF_SAMPLE_STACK_USER) &&
               !has(PERF_SAMPLE_BRANCH_STACK);
    }
};

struct TracepointFormat {
    std::string group, name, text;
};

class Header {
public:
    explicit Header(const Origin& origin) : origin_(origin) {}

    /// Reads the sections of a file, and returns the offset and the size of its records.
    std::pair<uint64_t, uint64_t> read_file(int file);
    /// Takes in a record that stands for a section. False for any other.
    bool read(const Packet& packet);

    /// The event that a record's id stands for; null if there is none.
    [[nodiscard]] const Attribute* attribute_of(uint64_t id) const {
        auto& [known, attribute] = recent_.at(id % recent_.size());
        if (known != id || attribute == nullptr) {
            const auto found = by_id_.find(known = id);
            attribute = found != by_id_.end() ? found->second : nullptr;
        }
        return attribute;
    }

    std::deque<Attribute> attributes;
    std::map<uint64_t, TracepointFormat> formats; ///< By Attribute::config.
    int long_size = 8;                            ///< The kernel's.
    std::string machine, release;
    std::map<std::string, std::string> build_ids; ///< The bytes, by path.

private:
    void add_attribute(Cursor fields, Cursor ids);
    void read_feature(uint64_t feature, Cursor at);
    void read_tracing_data(Cursor at);
    void read_formats(Cursor& at, std::string_view group);
    void read_event_names(Cursor at);
    void read_build_id(uint16_t misc, Cursor at);
    void name_event(uint64_t id, std::string_view name);

    const Origin& origin_;
    std::unordered_map<uint64_t, Attribute*> by_id_;
    /// The kernel numbers events in a row, so this seldom misses, and it needs no division.
    mutable std::array<std::pair<uint64_t, const Attribute*>, 256> recent_{};
};

} // namespace khist::perf_data
