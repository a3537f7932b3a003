#include "recording/perf/events.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "event/format.hpp"
#include "recording/crash_guard.hpp"
#include "recording/names.hpp"

namespace khist::perf_data {
namespace {

struct SampleField {
    std::string_view name;
    uint64_t Sample::*member;
    uint64_t needs; ///< In the sample type. Without a period, each sample has the event's.
    Field::Display display;
};

constexpr std::array<SampleField, 3> sample_fields{{
    {"ip", &Sample::ip, PERF_SAMPLE_IP, Field::Display::hex},
    {"addr", &Sample::address, PERF_SAMPLE_ADDR, Field::Display::hex},
    {"period", &Sample::period, 0, Field::Display::plain},
}};

} // namespace

Events::Events(const Origin& origin, const Header& header) : origin_(origin), header_(header) {
    if (header.attributes.empty())
        origin.damaged("it describes no event");
    for (const Attribute& attribute : header.attributes)
        // perf adds an event that counts nothing, to follow processes. And one without a period is
        // only read when its group's leader is sampled.
        if (attribute.period != 0 &&
            (attribute.type != PERF_TYPE_SOFTWARE || attribute.config != PERF_COUNT_SW_DUMMY))
            kinds_[name_of(attribute)].attributes.push_back(&attribute);
}

std::string Events::name_of(const Attribute& attribute) const {
    if (attribute.type != PERF_TYPE_TRACEPOINT) {
        const auto name = attribute.name.empty() ? std::nullopt : sample_event_name(attribute.name);
        return name.value_or(
            fmt::format("{}type{}-{:#x}", sample_prefix, attribute.type, attribute.config));
    }
    const auto format = header_.formats.find(attribute.config);
    if (format == header_.formats.end())
        origin_.damaged(fmt::format("it has tracepoint {} but not its format", attribute.config));
    return format->second.group + ':' + format->second.name;
}

std::vector<std::string> Events::names() const {
    std::vector<std::string> found;
    found.reserve(kinds_.size());
    for (const auto& entry : kinds_)
        found.push_back(entry.first);
    return found;
}

Event Events::describe(const std::string& name, const Kind& kind) const {
    const auto all_have = [&](uint64_t fields) {
        return std::all_of(kind.attributes.begin(), kind.attributes.end(),
                           [&](const Attribute* one) { return fields == 0 || one->has(fields); });
    };
    if (kind.attributes.front()->type == PERF_TYPE_TRACEPOINT) {
        const TracepointFormat& format = header_.formats.at(kind.attributes.front()->config);
        const CrashGuard guard(origin_.path);
        Event event = parse_format(format.group, format.text, header_.long_size);
        event.name = name;
        if (!all_have(PERF_SAMPLE_RAW))
            event.fields.clear();
        return event;
    }
    Event event{.kind = Event::Kind::profile, .name = name};
    for (uint32_t index = 0; index < sample_fields.size(); ++index)
        if (const SampleField& field = sample_fields.at(index); all_have(field.needs))
            event.fields.push_back({.name = std::string(field.name),
                                    .type_name = "u64",
                                    .offset = index,
                                    .size = 8,
                                    .display = field.display});
    return event;
}

const Event* Events::find(const std::string& name) {
    const auto found = kinds_.find(name);
    if (found == kinds_.end())
        return nullptr;
    std::optional<Event>& event = found->second.event;
    if (!event)
        event.emplace(describe(name, found->second)).id = described_++;
    return &*event;
}

uint64_t Events::field_of(const Sample& sample, const Field& field) {
    return sample.*sample_fields.at(field.offset).member;
}

} // namespace khist::perf_data
