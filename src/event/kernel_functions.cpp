#include "event/kernel_functions.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include <fmt/format.h>

#include "event/call_fields.hpp"
#include "event/kernel_types.hpp"
#include "event/tracefs.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

struct KernelFunction {
    uint64_t address; ///< 0 where the kernel hides it.
    std::string module;
};

using Functions = std::map<std::string, std::vector<KernelFunction>>;

uint64_t parse_address(std::string_view digits) {
    uint64_t address = 0;
    std::from_chars(digits.begin(), digits.end(), address, 16);
    return address;
}

/// Every function that matches, as /proc/kallsyms has it, less those that ran only at boot.
Functions symbols_matching(const std::vector<std::string>& globs) {
    const bool has_glob = std::any_of(globs.begin(), globs.end(), is_glob);
    Functions functions;
    uint64_t boot_begin = 0;
    uint64_t boot_end = 0;
    for_each_line("/proc/kallsyms", [&](const auto& words) {
        const auto& [address, kind, word, module] = words;
        const std::string_view name = word;
        if (name == "_sinittext" || name == "_einittext")
            (name == "_sinittext" ? boot_begin : boot_end) = parse_address(address);
        // The compiler's pieces of functions, such as f.isra.0, have arguments of their own.
        if (kind.find_first_of("tTwW") != 0 || name.find('.') != std::string_view::npos ||
            std::none_of(globs.begin(), globs.end(), [&](const std::string& glob) {
                return has_glob ? glob_matches(glob, std::string(name)) : glob == name;
            }))
            return;
        functions[std::string(name)].push_back(
            {parse_address(address),
             std::string(module.empty() ? "" : module.substr(1, module.size() - 2))});
    });
    for (auto& [name, copies] : functions)
        std::erase_if(copies, [&](const KernelFunction& function) {
            return function.address >= boot_begin && function.address < boot_end;
        });
    std::erase_if(functions, [](const auto& entry) { return entry.second.empty(); });
    return functions;
}

/// Leaves out the functions that the kernel's list says cannot be traced, if it has such a list.
void keep_traceable(Functions& functions) {
    std::set<std::string> names;
    std::set<uint64_t> calls; // Each function's call to ftrace is one of its first instructions.
    constexpr uint64_t first_instructions = 16;
    for_each_line(tracefs_path() + "/available_filter_functions_addrs", [&](const auto& words) {
        if (const std::string name(words[1]); functions.contains(name)) {
            names.insert(name);
            calls.insert(parse_address(words[0]));
        }
    });
    bool has_list = !names.empty();
    if (!has_list)
        for_each_line(tracefs_path() + "/available_filter_functions", [&](const auto& words) {
            has_list = true;
            if (const std::string name(words[0]); functions.contains(name))
                names.insert(name);
        });
    for (auto& [name, copies] : functions)
        std::erase_if(copies, [&](const KernelFunction& function) {
            const auto call = calls.lower_bound(function.address);
            return !calls.empty() && function.address != 0 &&
                   (call == calls.end() || *call - function.address >= first_instructions);
        });
    std::erase_if(functions, [&](const auto& entry) {
        return entry.second.empty() || (has_list && !names.contains(entry.first));
    });
}

Functions functions_matching(const std::vector<std::string>& globs) {
    Functions functions = symbols_matching(globs);
    // The list is slow to read. For one function, attaching says as much.
    if (std::any_of(globs.begin(), globs.end(), is_glob) ||
        std::any_of(functions.begin(), functions.end(),
                    [](const auto& entry) { return entry.second.size() > 1; }))
        keep_traceable(functions);
    return functions;
}

/// Finds functions in the kernel's types and in its modules'.
class Prototypes {
public:
    explicit Prototypes(std::vector<std::string> globs) : globs_(std::move(globs)) {}

    std::optional<Prototype> find(const std::string& name, const std::string& module) {
        const auto [entry, is_new] = by_module_.try_emplace(module);
        auto& [types, ids] = entry->second;
        if (is_new && (types = module.empty() ? kernel_ : kernel_.of_module(module)))
            ids = types->functions(globs_);
        const auto id = ids.find(name);
        return types && id != ids.end() ? std::optional(types->prototype(id->second))
                                        : std::nullopt;
    }

private:
    std::vector<std::string> globs_;
    KernelTypes kernel_;
    std::map<std::string, std::pair<std::optional<KernelTypes>, std::map<std::string, uint32_t>>>
        by_module_;
};

std::vector<Field> result_fields(const Prototype& prototype) {
    const auto type = prototype.result.as_integer();
    return type ? std::vector{with_declared_type(result_field(*type, prototype.result.name),
                                                 prototype.result)}
                : std::vector<Field>{};
}

void require_match(const std::string& glob, const Functions& functions) {
    for (const auto& [name, copies] : functions)
        if (glob_matches(glob, name))
            return;
    std::vector<std::string> names;
    for (const auto& [name, copies] : symbols_matching({glob.substr(0, 1) + '*'}))
        names.push_back(name);
    std::erase(names, glob);
    reject(fmt::format("no kernel function that can be traced matches \"{}\"", glob),
           suggest(glob, names, "khist list 'kfunc:GLOB' shows them"));
}

} // namespace

std::vector<Field> argument_fields(const std::vector<Parameter>& parameters) {
    std::vector<Field> fields;
    for (const Parameter& parameter : parameters) {
        const auto type = parameter.type.as_integer();
        if (!type || fields.size() == register_arguments)
            break;
        fields.push_back(
            with_declared_type(argument_field(parameter.name, static_cast<uint32_t>(fields.size()),
                                              *type, parameter.type.name),
                               parameter.type));
    }
    return fields;
}

std::vector<std::string> find_kernel_functions(const std::string& list) {
    std::vector<std::string> names;
    for (const auto& [name, copies] : functions_matching(split_list(list)))
        names.push_back(name);
    return names;
}

Call find_kernel_call(const SourceName& source) {
    std::vector<std::string> globs = split_list(source.target);
    globs.resize(std::max<size_t>(globs.size(), 1));
    Prototypes prototypes(globs);
    const Functions functions = functions_matching(globs);
    for (const std::string& glob : globs)
        require_match(glob, functions);

    Call call{.entry = {.kind = Event::Kind::kfunc_entry, .name = source.text},
              .exit = {.kind = Event::Kind::kfunc_exit, .name = source.text},
              .nests = true};
    std::vector<Site> sites;
    std::vector<Site> distinct;
    auto count = register_arguments;
    for (const auto& [name, copies] : functions) {
        distinct.push_back({.name = name, .func = static_cast<uint32_t>(distinct.size())});
        for (const KernelFunction& function : copies) {
            if (copies.size() > 1 && function.address == 0)
                fail(fmt::format(
                         "{} kernel functions are named {}, and the kernel hides their addresses",
                         copies.size(), name),
                     "run with CAP_SYSLOG, and with the sysctl kernel.kptr_restrict at 1 or less");
            const auto prototype = prototypes.find(name, function.module);
            const auto arguments =
                prototype ? argument_fields(prototype->parameters) : std::vector<Field>{};
            const auto result = prototype ? result_fields(*prototype)
                                          : std::vector{result_field({8, true}, "long")};
            count = std::min(count, prototype ? static_cast<uint32_t>(arguments.size()) : count);
            if (sites.empty()) {
                call.entry.fields = arguments;
                call.exit.fields = result;
            }
            keep_common_fields(call.entry.fields, arguments);
            keep_common_fields(call.exit.fields, result);
            sites.push_back(distinct.back());
            sites.back().address = function.address;
            sites.back().has_namesake = copies.size() > 1;
        }
    }
    add_numbered_arguments(call.entry.fields, count);
    for (Event* end : {&call.entry, &call.exit}) {
        end->sites = sites;
        end->fields.insert(end->fields.end(), {func_field(distinct), frame_field()});
    }
    return call;
}

} // namespace khist
