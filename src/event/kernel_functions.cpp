#include "event/kernel_functions.hpp"

#include <map>

#include <fmt/format.h>

#include "event/call_fields.hpp"
#include "event/kernel_types.hpp"
#include "event/live_catalog.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// How often each matching name is in the kernel's list of functions that can be traced.
std::map<std::string, size_t> traceable_functions(const std::string& glob) {
    std::map<std::string, size_t> names;
    const auto list = read_file(tracefs_path() + "/available_filter_functions");
    for (const std::string& line : split(list.value_or(""), "\n")) {
        const std::string name = line.substr(0, line.find(' ')); // A module's name may follow.
        // The compiler's pieces of functions, such as f.isra.0, have arguments of their own.
        if (glob_matches(glob, name) && name.find('.') == std::string::npos &&
            !name.starts_with("__ftrace_invalid_address"))
            ++names[name];
    }
    return names;
}

std::vector<Site> find_sites(const std::string& glob, const KernelTypes& types) {
    const auto typed = types.functions(glob);
    std::map<std::string, uint32_t> ids(typed.begin(), typed.end());
    // The list is slow to read. It adds the functions of modules, and tells which of a glob's
    // matches were inlined or may not be traced.
    if (is_glob(glob) || typed.empty()) {
        const auto traceable = traceable_functions(glob);
        for (const auto& [name, copies] : traceable)
            ids.try_emplace(name, 0);
        if (!traceable.empty())
            std::erase_if(ids, [&](const auto& entry) { return !traceable.contains(entry.first); });
    }
    std::vector<Site> sites;
    sites.reserve(ids.size());
    for (const auto& [name, id] : ids)
        sites.push_back({name, id, static_cast<uint32_t>(sites.size())});
    return sites;
}

/// Arguments after one that is no integer are left out: which register holds them is not simple.
std::vector<Field> argument_fields(const Prototype& prototype) {
    std::vector<Field> fields;
    for (const Parameter& parameter : prototype.parameters) {
        if (!parameter.type || fields.size() == register_arguments)
            break;
        fields.push_back(argument_field(parameter.name, static_cast<uint32_t>(fields.size()),
                                        *parameter.type, parameter.type_name));
    }
    return fields;
}

std::vector<Field> result_fields(const Prototype& prototype) {
    if (!prototype.result.type)
        return {};
    return {hook_field("ret", *prototype.result.type, prototype.result.type_name)};
}

} // namespace

std::vector<Site> find_kernel_functions(const std::string& glob) {
    return find_sites(glob, KernelTypes());
}

Call find_kernel_call(const std::string& source) {
    const std::string glob = source.substr(source.find(':') + 1);
    const KernelTypes types;
    const std::vector<Site> sites = find_sites(glob, types);
    if (sites.empty()) {
        std::vector<std::string> names;
        for (auto& function : types.functions(glob.substr(0, 1) + "*"))
            names.push_back(std::move(function.first));
        reject(fmt::format("no kernel function that can be traced matches \"{}\"", glob),
               suggest(glob, names, "khist list 'kfunc:GLOB' shows them"));
    }
    Call call{.entry = {.kind = Event::Kind::kfunc_entry, .name = source, .sites = sites},
              .exit = {.kind = Event::Kind::kfunc_exit, .name = source, .sites = sites},
              .nests = true};
    auto count = register_arguments;
    for (const Site& site : sites) {
        std::vector<Field> arguments;
        std::vector<Field> result{hook_field("ret", {8, true}, "long")};
        if (site.offset != 0) {
            const Prototype prototype = types.prototype(static_cast<uint32_t>(site.offset));
            arguments = argument_fields(prototype);
            result = result_fields(prototype);
            count = std::min(count, static_cast<uint32_t>(arguments.size()));
        }
        if (site.func == 0) {
            call.entry.fields = arguments;
            call.exit.fields = result;
        }
        keep_common_fields(call.entry.fields, arguments);
        keep_common_fields(call.exit.fields, result);
    }
    add_numbered_arguments(call.entry.fields, count);
    for (Event* end : {&call.entry, &call.exit})
        end->fields.insert(end->fields.end(), {func_field(sites), frame_field()});
    return call;
}

} // namespace khist
