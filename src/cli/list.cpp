// khist list.
#include <algorithm>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "collect/replay/replay.hpp"
#include "event/call_fields.hpp"
#include "event/kernel_functions.hpp"
#include "event/live_catalog.hpp"
#include "event/syscalls.hpp"
#include "plan/names.hpp"
#include "plan/presets.hpp"
#include "plan/sources.hpp"
#include "symbols/user_sources.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

void print_line(const std::string& line) {
    std::puts(printable(line).c_str());
}

std::string reading_of(const Field& field) {
    if (field.kind == Field::Kind::text)
        return "string";
    std::string type = short_type_name(field.type);
    if (field.kind == Field::Kind::integer)
        return type;
    const bool fixed = field.storage == Field::Storage::record && field.size != 0;
    return type + (fixed ? fmt::format("[{}]", field.size / field.type.bytes) : "[]");
}

void print_fields(const std::string& name, Catalog& catalog) {
    const bool pairs = names_calls(name) || find_preset(name) != nullptr;
    const Source source = name.starts_with("uprobe:") && catalog.live()
                              ? call_source(catalog.find_entries(name))
                              : find_source({.durations = pairs, .source = name}, catalog);
    print_line(name);
    std::vector<std::string> shown;
    for (const Probe& probe : source.probes) {
        for (const std::string& key : operand_names(probe.event, Use::key)) {
            const auto operand = find_name(probe.event, key, Use::key);
            if (!operand || operand->origin != Operand::Origin::field ||
                std::find(shown.begin(), shown.end(), key) != shown.end())
                continue;
            shown.push_back(key);
            print_line(fmt::format("    {:<24} {:<8} {}", key, reading_of(operand->field),
                                   operand->field.type_name));
        }
    }
}

std::vector<std::string> prefixed(const std::string& prefix, std::vector<std::string> names) {
    for (std::string& name : names)
        name.insert(0, prefix);
    std::sort(names.begin(), names.end());
    return names;
}

std::vector<std::string> syscall_names(const std::string& list) {
    std::vector<std::string> names;
    for (const Site& site : find_syscalls(list))
        if (!site.name.starts_with("syscall_")) // Numbers not yet in use.
            names.push_back(site.name);
    return names;
}

std::vector<std::string> matching_names(const std::string& pattern, Catalog& catalog, pid_t pid) {
    if (find_preset(pattern) != nullptr || (names_calls(pattern) && !catalog.live()) ||
        pattern.starts_with("profile:"))
        return {pattern};
    const size_t colon = pattern.find(':');
    const std::string prefix = pattern.substr(0, colon + 1);
    const std::string glob = pattern.size() > colon + 1 ? pattern.substr(colon + 1) : "*";
    if (prefix == "syscall:")
        return prefixed(prefix, syscall_names(glob));
    if (prefix == "kfunc:")
        return prefixed(prefix, find_kernel_functions(glob));
    if (catalog.live() && (prefix == "uprobe:" || prefix == "usdt:"))
        return list_user_sources(pattern, pid);
    std::vector<std::string> names = catalog.event_names();
    if (std::binary_search(names.begin(), names.end(), pattern))
        return {pattern};
    std::erase_if(names, [&](const std::string& name) {
        if (!is_glob(pattern))
            return name.find(pattern) == std::string::npos;
        return !glob_matches(pattern, name) &&
               !glob_matches(pattern, name.substr(name.find(':') + 1));
    });
    return names;
}

} // namespace

int run_list(const Settings& settings) {
    if (settings.operands.size() > 1)
        reject("list takes one PATTERN",
               "put quotes round a glob, so that the shell leaves it alone");
    const std::string pattern = settings.operands.empty() ? "" : settings.operands.front();
    const pid_t pid = settings.request.scope.first_task();
    const std::unique_ptr<Catalog> catalog =
        settings.input ? open_replay(*settings.input) : open_live_catalog(pid);
    const auto names = matching_names(pattern, *catalog, pid);
    if (names.empty() && !pattern.empty())
        reject(fmt::format("nothing matches \"{}\"", pattern),
               suggest(pattern, catalog->event_names(), "try a glob, such as 'net:*'"));
    if (names.size() == 1 && !pattern.empty()) {
        print_fields(names.front(), *catalog);
        return 0;
    }
    for (const std::string& name : names)
        print_line(name);
    return 0;
}

} // namespace khist
