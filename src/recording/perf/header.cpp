#include "recording/perf/header.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>

#include "recording/dat/reader.hpp"
#include "recording/text/numbers.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist::perf_data {
namespace {

enum Feature : uint64_t {
    feature_tracing_data = 1,
    feature_build_id = 2,
    feature_host_name = 3,
    feature_release = 4,
    feature_machine = 6,
    feature_event_names = 12,
    feature_folder = 24,
};

constexpr std::array read_features{feature_tracing_data, feature_build_id,    feature_release,
                                   feature_machine,      feature_event_names, feature_folder};
constexpr size_t file_header_size = 104, section_place_size = 16;

class Sections {
public:
    Sections(const Origin& origin, int file) : origin_(origin), file_(file) {
        struct stat status {};
        size_ = fstat(file, &status) == 0 ? static_cast<uint64_t>(status.st_size) : 0;
    }

    void require(uint64_t offset, uint64_t size) const {
        if (offset > size_ || size > size_ - offset)
            fail(fmt::format("{} is truncated: it has {} bytes, and its header refers to more",
                             origin_.path, size_),
                 "copy or record it again");
    }

    std::string read(uint64_t offset, uint64_t size) {
        require(offset, size);
        // Sections do not overlap, so together they are no larger than the file.
        if (size > largest_section || (taken_ += size) > 2 * size_)
            origin_.damaged("a section has an impossible size");
        std::string bytes(size, '\0');
        if (pread(file_, bytes.data(), size, static_cast<off_t>(offset)) != std::ssize(bytes))
            fail("cannot read " + origin_.path);
        return bytes;
    }

    /// The one whose offset and size come next.
    std::string read(Cursor& place) {
        const uint64_t offset = place.u64();
        return read(offset, place.u64());
    }

private:
    const Origin& origin_;
    int file_;
    uint64_t size_ = 0, taken_ = 0;
};

/// The first 64 features. They are an array of the writer's longs, whose size the file does not
/// give. That matters only in big-endian order, where perf goes by a feature that every file has.
uint64_t feature_bits(uint64_t word, bool is_big_endian) {
    const bool has_short_longs = is_big_endian && (word >> feature_host_name & 1) == 0;
    return has_short_longs ? std::rotl(word, 32) : word;
}

bool is_big_endian(const Origin& origin) {
    return origin.swapped != (std::endian::native == std::endian::big);
}

/// What follows the label, to the end of its line or field.
std::string_view value_after(std::string_view text, std::string_view label) {
    const size_t at = text.find(label);
    if (at == std::string_view::npos)
        return {};
    text.remove_prefix(at + label.size());
    return trim(text.substr(0, text.find_first_of(";\n")));
}

} // namespace

void Header::add_attribute(Cursor fields, Cursor ids) {
    constexpr size_t most_attributes = 65536;
    if (attributes.size() == most_attributes)
        fail(fmt::format("{} has more than {} events", origin_.path, most_attributes));
    Attribute& added = attributes.emplace_back();
    added.index = attributes.size() - 1;
    added.type = fields.u32();
    fields.u32();
    added.config = fields.u64();
    added.period = fields.u64();
    added.sample_type = fields.u64();
    added.read_format = fields.u64();
    // Bit fields fill a big-endian word from its top.
    const auto flag = [bits = fields.u64(), reversed = is_big_endian(origin_)](unsigned place) {
        return (bits >> (reversed ? 63 - place : place) & 1) != 0;
    };
    constexpr unsigned freq = 10, sample_id_all = 18, exclude_callchain_user = 22,
                       defer_callchain = 38;
    added.has_frequency = flag(freq);
    added.has_trailers = flag(sample_id_all);
    added.lacks_user_frames = flag(exclude_callchain_user) || flag(defer_callchain);
    if (added.has(PERF_SAMPLE_REGS_USER)) {
        fields.bytes(offsetof(perf_event_attr, sample_regs_user) -
                     offsetof(perf_event_attr, wakeup_events));
        added.user_registers = fields.u64();
    }
    while (ids.left() > 0)
        by_id_[ids.u64()] = &added;
}

void Header::read_formats(Cursor& at, std::string_view group) {
    for (uint32_t count = at.u32(); count > 0; --count) {
        const std::string_view text = at.bytes(at.u64());
        const std::optional<uint64_t> id = printed_number(value_after(text, "\nID:"));
        if (!id)
            origin_.damaged("the format of a tracepoint has no number");
        formats[*id] = {std::string(group), std::string(value_after(text, "name:")),
                        std::string(text)};
    }
}

// It is laid out as the headers of a trace.dat are.
void Header::read_tracing_data(Cursor at) {
    if (at.bytes(trace_dat_magic.size()) != trace_dat_magic)
        origin_.damaged("its tracing data is not where its header says");
    at.text();   // The version.
    at.bytes(6); // The byte order, the size of perf's own long, and the size of a page.
    at.text();
    // A page's commit field is the kernel's long; perf itself may have been narrower.
    const std::string_view page = at.bytes(at.u64());
    const std::string_view commit = page.substr(std::min(page.find("commit;"), page.size()));
    long_size = value_after(commit, "size:") == "4" ? 4 : 8;
    at.text();
    at.bytes(at.u64());
    read_formats(at, "ftrace");
    for (uint32_t groups = at.u32(); groups > 0; --groups)
        read_formats(at, at.text());
}

void Header::name_event(uint64_t id, std::string_view name) {
    if (const auto found = by_id_.find(id); found != by_id_.end())
        found->second->name = name;
}

void Header::read_event_names(Cursor at) {
    const uint32_t count = at.u32();
    const uint32_t attribute_size = at.u32();
    for (size_t index = 0; index < count; ++index) {
        at.bytes(attribute_size);
        const uint32_t id_count = at.u32();
        const std::string_view name = at.padded_text();
        Cursor ids(origin_, at.items(id_count, 8));
        if (id_count > 0)
            name_event(ids.u64(), name);
        else if (index < attributes.size())
            attributes[index].name = name;
    }
}

void Header::read_build_id(uint16_t misc, Cursor at) {
    constexpr uint16_t gives_size = 1 << 15;
    constexpr size_t longest = 20;
    at.u32(); // The machine, where guests were recorded too.
    const std::string_view id = at.bytes(longest + 4);
    const size_t size = (misc & gives_size) != 0 ? static_cast<uint8_t>(id[longest]) : longest;
    build_ids[std::string(at.text())] = id.substr(0, std::min(size, longest));
}

void Header::read_feature(uint64_t feature, Cursor at) {
    if (feature == feature_tracing_data)
        read_tracing_data(at);
    else if (feature == feature_release)
        release = at.padded_text();
    else if (feature == feature_machine)
        machine = at.padded_text();
    else if (feature == feature_event_names)
        read_event_names(at);
    else if (feature == feature_folder)
        fail(origin_.path + " is one part of a folder from perf record --threads",
             "pipe perf script -i FOLDER into khist --input -");
    while (feature == feature_build_id && at.left() > 0) {
        at.u32();
        const auto misc = static_cast<uint16_t>(at.number(2));
        read_build_id(misc, at.part(at.number(2) - sizeof(perf_event_header)));
    }
}

std::pair<uint64_t, uint64_t> Header::read_file(int file) {
    Sections sections(origin_, file);
    const std::string header = sections.read(0, file_header_size);
    Cursor at(origin_, header);
    at.bytes(8);
    const uint64_t header_size = at.u64();
    const uint64_t entry_size = at.u64();
    if (header_size < file_header_size || entry_size < PERF_ATTR_SIZE_VER0 + section_place_size)
        origin_.damaged("its header gives impossible sizes");
    const std::string entries = sections.read(at);
    for (Cursor entry(origin_, entries); entry.left() > 0;) {
        const Cursor fields = entry.part(entry_size - section_place_size);
        add_attribute(fields, {origin_, sections.read(entry)});
    }
    const uint64_t offset = at.u64();
    const uint64_t size = at.u64();
    if (size == 0)
        fail(origin_.path + " is unfinished: perf record is still running, or was killed",
             "end it with Ctrl-C, or record again");
    sections.require(offset, size);
    at.bytes(section_place_size);
    const uint64_t features = feature_bits(at.u64(), is_big_endian(origin_));
    const std::string places = sections.read(
        offset + size, static_cast<size_t>(std::popcount(features)) * section_place_size);
    Cursor place(origin_, places);
    for (uint64_t rest = features; rest != 0; rest &= rest - 1) {
        const auto feature = static_cast<uint64_t>(std::countr_zero(rest));
        const uint64_t start = place.u64();
        const uint64_t length = place.u64();
        sections.require(start, length);
        if (std::count(read_features.begin(), read_features.end(), feature) != 0)
            read_feature(feature, {origin_, sections.read(start, length)});
    }
    return {offset, size};
}

bool Header::read(const Packet& packet) {
    Cursor at(origin_, packet.body);
    if (packet.type == record_attribute) {
        Cursor ahead = at;
        ahead.u32();
        const Cursor fields = at.part(std::max<uint32_t>(ahead.u32(), PERF_ATTR_SIZE_VER0));
        add_attribute(fields, at);
    } else if (packet.type == record_tracing_data) {
        read_tracing_data(at);
    } else if (packet.type == record_build_id) {
        read_build_id(packet.misc, at);
    } else if (packet.type == record_feature) {
        const uint64_t feature = at.u64();
        // The last such record is empty, and has a number past those that its writer knew.
        if (at.left() > 0)
            read_feature(feature, at);
    } else if (packet.type == record_event_update) {
        constexpr uint64_t of_name = 2;
        const uint64_t kind = at.u64();
        const uint64_t id = at.u64();
        if (kind == of_name)
            name_event(id, at.text());
    } else {
        return false;
    }
    return true;
}

} // namespace khist::perf_data
