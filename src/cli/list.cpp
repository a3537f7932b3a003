// khist list.
#include <algorithm>

#include <fmt/format.h>

#include "catalog/live_catalog.hpp"
#include "cli/commands.hpp"
#include "collect/replay/replay.hpp"
#include "event/call_fields.hpp"
#include "event/kernel_functions.hpp"
#include "event/samplers.hpp"
#include "event/syscalls.hpp"
#include "plan/binder.hpp"
#include "plan/presets.hpp"
#include "plan/sources.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"
#include "user/user_sources.hpp"

namespace khist {
namespace {

void print_line(const std::string& line) {
    std::puts(printable(line).c_str());
}

std::string reading_of(const Field& field) {
    if (field.kind == Field::Kind::text || (field.type_name.find("char") != std::string::npos &&
                                            field.c_type && field.c_type().is_string()))
        return "string";
    std::string type = short_type_name(field.type);
    if (field.kind == Field::Kind::integer)
        return type;
    const bool fixed = field.storage == Field::Storage::record && field.size != 0;
    return type + (fixed ? fmt::format("[{}]", field.size / field.type.bytes) : "[]");
}

Source source_named(const std::string& name, Catalog& catalog) {
    const SourceName parsed = parse_source(name);
    return parsed.kind == SourceName::Kind::uprobe && catalog.live()
               ? call_source(catalog.find_entries(parsed))
               : find_source({.durations = parsed.names_calls() || find_preset(name) != nullptr,
                              .source = name},
                             parsed, catalog);
}

void print_field(const std::string& name, const Field& field) {
    print_line(fmt::format("    {:<24} {:<8} {}", name, reading_of(field), field.type_name));
}

/// `path` is an expression, and then -> or a dot and the start of a name.
void print_members(const std::string& name, const std::string& path, Catalog& catalog) {
    const size_t operator_end = path.find_last_of(">.");
    if (operator_end == std::string::npos || operator_end == 0)
        reject("list takes one PATTERN, and then only a path to members, such as 'sk->'",
               "put quotes round a glob, so that the shell leaves it alone");
    const Request request{.source = name};
    Source source = source_named(name, catalog);
    const CType record =
        Binder(source, catalog, request)
            .record_at(path.substr(0, operator_end - (path[operator_end] == '>' ? 1 : 0)));
    for (const CMember& member : record.members())
        if (member.name.starts_with(path.substr(operator_end + 1)))
            print_line(fmt::format("    {:<32} {}", path.substr(0, operator_end + 1) + member.name,
                                   member.type().name));
}

void print_fields(const std::string& name, Catalog& catalog) {
    const Source source = source_named(name, catalog);
    print_line(name);
    std::vector<std::string> shown;
    for (const Probe& probe : source.probes) {
        for (const std::string& key : operand_names(probe.event, Use::key)) {
            const auto operand = find_name(probe.event, key, Use::key);
            if (!operand || operand->origin != Operand::Origin::field ||
                std::find(shown.begin(), shown.end(), key) != shown.end())
                continue;
            shown.push_back(key);
            print_field(key, operand->field);
        }
        for (const Operand& defined : probe.defined)
            if (std::find(shown.begin(), shown.end(), defined.field.name) == shown.end())
                print_field(shown.emplace_back(defined.field.name), defined.field);
    }
    const Event& event = source.probes.front().event;
    for (Field& argument :
         source.probes.size() == 1 ? catalog.find_arguments(event) : std::vector<Field>{}) {
        argument.type_name += " (argument)";
        if (std::find(shown.begin(), shown.end(), argument.name) == shown.end())
            print_field(argument.name, argument);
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

std::vector<std::string> matching_names(const std::string& typed, Catalog& catalog, pid_t pid) {
    using Kind = SourceName::Kind;
    const SourceName source = parse_source(typed);
    const std::string& pattern = source.text;
    const bool is_tracepoint = source.kind == Kind::tracepoint || source.kind == Kind::word;
    if (find_preset(pattern) != nullptr || source.kind == Kind::profile ||
        (!is_tracepoint && !catalog.live()))
        return {pattern};
    const std::string prefix = pattern.substr(0, pattern.find(':') + 1);
    const std::string glob = source.target.empty() ? "*" : source.target;
    if (source.kind == Kind::syscall)
        return prefixed(prefix, syscall_names(glob));
    if (source.kind == Kind::kfunc)
        return prefixed(prefix, find_kernel_functions(glob));
    if (source.kind == Kind::counter) {
        std::vector<std::string> names = counter_names();
        std::erase_if(names, [&](const std::string& name) { return !glob_matches(glob, name); });
        return prefixed(prefix, names);
    }
    if (source.kind == Kind::uprobe || source.kind == Kind::usdt)
        return list_user_sources(source, pid);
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
    if (settings.operands.size() > 2)
        reject("list takes one PATTERN",
               "put quotes round a glob, so that the shell leaves it alone");
    const std::string pattern = settings.operands.empty() ? "" : settings.operands.front();
    const pid_t pid = settings.request.scope.first_task();
    const std::unique_ptr<Catalog> catalog =
        settings.input ? open_replay(*settings.input) : open_live_catalog(pid);
    if (settings.operands.size() == 2) {
        print_members(pattern, settings.operands.back(), *catalog);
        return 0;
    }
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
