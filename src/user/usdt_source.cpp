// usdt:FILE:PROVIDER:NAME
#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "event/call_fields.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"
#include "user/usdt_notes.hpp"
#include "user/user_file.hpp"
#include "user/user_sources.hpp"

namespace khist {
namespace {

constexpr std::string_view usdt_form = "usdt:FILE:PROVIDER:NAME";

std::string full_name(const UsdtNote& probe) {
    return probe.provider + ":" + probe.name;
}

std::vector<UsdtNote> matching_probes(const UserFile& file) {
    std::string pattern = file.pattern.empty() ? "*" : file.pattern;
    if (pattern.find(':') == std::string::npos)
        pattern += ":";
    if (pattern.ends_with(':'))
        pattern += "*";
    std::vector<UsdtNote> probes = read_usdt_notes(file.elf);
    std::erase_if(probes,
                  [&](const UsdtNote& probe) { return !glob_matches(pattern, full_name(probe)); });
    return probes;
}

/// It has the narrowest type that holds it at every place, which may each declare their own.
std::optional<Field> common_argument(const std::vector<Site>& sites, uint32_t index) {
    Value low = 0;
    Value high = 0;
    bool in_memory = false;
    for (const Site& site : sites) {
        const auto place = index < site.arguments.size() ? site.arguments[index] : std::nullopt;
        if (!place)
            return std::nullopt;
        low = std::min(low, place->type.min());
        high = std::max(high, place->type.max());
        in_memory = in_memory || place->in_memory;
    }
    IntType type{1, low < 0};
    while (type.bytes < sizeof(uint64_t) && (type.min() > low || type.max() < high))
        type.bytes *= 2;
    Field field = argument_field(fmt::format("arg{}", index), index, type, short_type_name(type));
    field.may_fail = in_memory;
    field.points_to_user = true;
    return field;
}

[[noreturn]] void reject_unknown_probe(const UserFile& file) {
    std::vector<std::string> names;
    for (const UsdtNote& probe : read_usdt_notes(file.elf))
        names.push_back(full_name(probe));
    if (names.empty())
        reject(file.name + " has no USDT probes",
               fmt::format("add one with sys/sdt.h, or see its functions: khist list uprobe:{}",
                           file.name));
    std::sort(names.begin(), names.end());
    names.erase(std::unique(names.begin(), names.end()), names.end());
    reject(fmt::format("{} has no USDT probe {}", file.name, file.pattern),
           suggest(file.pattern, names, fmt::format("see khist list usdt:{}", file.name)));
}

} // namespace

Event find_usdt(const SourceName& source, pid_t pid) {
    const UserFile file = open_user_file(source, pid, usdt_form);
    if (split(file.pattern, ":").size() != 2)
        reject(source.text + " does not name a provider and a probe",
               fmt::format("write {}; khist list usdt:{} shows them", usdt_form, file.name));
    const std::vector<UsdtNote> probes = matching_probes(file);
    if (probes.empty())
        reject_unknown_probe(file);
    for (const UsdtNote& probe : probes)
        if (pid == 0 && semaphore_is_shadowed(file.elf, probe))
            fail(fmt::format(
                     "as {} is linked, the kernel cannot turn {} on in a process that starts later",
                     file.name, full_name(probe)),
                 "start the program first and give -p PID, or link it with "
                 "-Wl,-z,separate-loadable-segments");

    Event event{.kind = Event::Kind::usdt, .name = source.text, .file = file.location.path};
    // A linker that drops or merges a function leaves the notes of its probes.
    std::set<uint64_t> offsets{0};
    for (const UsdtNote& probe : probes)
        if (Site site = usdt_site(file.elf, probe); offsets.insert(site.offset).second)
            event.sites.push_back(std::move(site));
    if (event.sites.empty())
        reject(fmt::format("the code of {} was left out of {}", file.pattern, file.name));
    for (uint32_t i = 0; i < event.sites.front().arguments.size(); ++i)
        if (auto field = common_argument(event.sites, i))
            event.fields.push_back(std::move(*field));
    event.fields.push_back(number_sites(event.sites));
    return event;
}

std::vector<std::string> list_usdt(const SourceName& pattern, pid_t pid) {
    const UserFile file = open_user_file(pattern, pid, usdt_form);
    std::vector<std::string> sources;
    for (const UsdtNote& probe : matching_probes(file))
        sources.push_back(fmt::format("usdt:{}:{}", file.name, full_name(probe)));
    return sources;
}

} // namespace khist
