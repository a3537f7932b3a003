// usdt:FILE:PROVIDER:NAME
#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "event/call_fields.hpp"
#include "symbols/usdt_notes.hpp"
#include "symbols/user_file.hpp"
#include "symbols/user_sources.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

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

/// The narrowest type that holds the argument at every place, which may each declare their own.
std::optional<IntType> common_type(const std::vector<UsdtNote>& probes, size_t index) {
    Value low = 0;
    Value high = 0;
    for (const UsdtNote& probe : probes) {
        if (index >= probe.arguments.size())
            return std::nullopt;
        const std::optional<IntType> type = probe.arguments[index];
        if (!type)
            return std::nullopt;
        low = std::min(low, type->min());
        high = std::max(high, type->max());
    }
    IntType type{1, low < 0};
    while (type.bytes < sizeof(uint64_t) && (type.min() > low || type.max() < high))
        type.bytes *= 2;
    return type;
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

Event find_usdt(const std::string& source, pid_t pid) {
    const UserFile file = open_user_file(source, pid, usdt_form);
    if (split(file.pattern, ":").size() != 2)
        reject(source + " does not name a provider and a probe",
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

    Event event{.kind = Event::Kind::usdt, .name = source, .file = file.location.path};
    std::map<std::string, uint64_t> offsets;
    for (const UsdtNote& probe : probes)
        offsets.emplace(full_name(probe), file.elf.segments().offset_of(probe.address).value_or(0));
    for (const auto& [name, offset] : offsets)
        event.sites.push_back({name, offset});
    for (uint32_t i = 0; i < probes.front().arguments.size(); ++i)
        if (const auto type = common_type(probes, i))
            event.fields.push_back(
                argument_field(fmt::format("arg{}", i), i, *type, short_type_name(*type)));
    event.fields.push_back(number_sites(event.sites));
    return event;
}

std::vector<std::string> list_usdt(const std::string& pattern, pid_t pid) {
    const UserFile file = open_user_file(pattern, pid, usdt_form);
    std::vector<std::string> sources;
    for (const UsdtNote& probe : matching_probes(file))
        sources.push_back(fmt::format("usdt:{}:{}", file.name, full_name(probe)));
    return sources;
}

} // namespace khist
