#include "event/syscalls.hpp"

#include <asm/unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/format.h>

#include "event/call_fields.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// From here on, every architecture gives a new syscall the same number.
constexpr uint32_t first_shared_number = 451;
constexpr uint32_t number_limit = 512;
constexpr std::string_view shared_names =
    "cachestat fchmodat2 map_shadow_stack futex_wake futex_wait futex_requeue statmount listmount "
    "lsm_get_self_attr lsm_set_self_attr lsm_list_modules mseal";

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kernel_names{{
    {"stat", "newstat"},
    {"fstat", "newfstat"},
    {"lstat", "newlstat"},
    {"uname", "newuname"},
    {"sendfile", "sendfile64"},
    {"umount2", "umount"},
#ifdef __aarch64__
    {"fadvise64", "fadvise64_64"},
#else
    {"_sysctl", "sysctl"},
#endif
}};

std::vector<Site> all_syscalls() {
    struct Known {
        const char* name;
        uint32_t number;
    };
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): sized by its list.
    static constexpr Known in_headers[] = {
#include "syscall_list.inc"
    };
    std::vector<Site> sites;
    std::vector<std::string> shared = split(shared_names, " ");
    shared.resize(number_limit - first_shared_number);
    for (const auto& [name, number] : in_headers) {
        if (number < first_shared_number)
            sites.push_back({name, number, number});
        else if (number < number_limit)
            shared[number - first_shared_number] = name;
    }
    for (uint32_t number = first_shared_number; number < number_limit; ++number) {
        const std::string& name = shared[number - first_shared_number];
        sites.push_back({name.empty() ? fmt::format("syscall_{}", number) : name, number, number});
    }
    return sites;
}

std::vector<Field> named_arguments(const Event& tracepoint) {
    std::vector<Field> fields;
    for (const Field& field : tracepoint.fields) {
        if (field.name.starts_with("__") || field.storage != Field::Storage::record)
            continue;
        fields.push_back(field);
        fields.back().storage = Field::Storage::argument;
        fields.back().offset = static_cast<uint32_t>(fields.size() - 1);
    }
    return fields;
}

/// The named arguments that all the syscalls have, and argN.
std::vector<Field> common_arguments(const std::vector<Site>& sites, Catalog& catalog) {
    std::optional<std::vector<Field>> fields;
    size_t count = register_arguments;
    for (const Site& site : sites) {
        const auto entry =
            catalog.find_event("syscalls:sys_enter_" + kernel_name_of_syscall(site.name));
        const auto own = entry ? named_arguments(*entry) : std::vector<Field>{};
        if (entry && sites.size() == 1)
            count = own.size();
        keep_common_fields(fields ? *fields : fields.emplace(own), own);
        if (fields->empty())
            break;
    }
    add_numbered_arguments(*fields, static_cast<uint32_t>(count));
    return *fields;
}

[[noreturn]] void reject_syscall(const std::string& glob) {
    if (never_returns(glob))
        reject(fmt::format("{} does not return", glob), "trace syscalls:sys_enter_" + glob);
    std::vector<std::string> names;
    for (const Site& site : all_syscalls())
        names.push_back(site.name);
    reject(fmt::format("no syscall matches \"{}\"", glob),
           suggest(glob, names, "khist list 'syscall:*' shows them"));
}

} // namespace

std::string kernel_name_of_syscall(const std::string& name) {
    for (const auto& [usual, in_kernel] : kernel_names)
        if (usual == name)
            return std::string(in_kernel);
    return name;
}

std::string usual_name_of_syscall(const std::string& name) {
    for (const auto& [usual, in_kernel] : kernel_names)
        if (in_kernel == name)
            return std::string(usual);
    return name;
}

// rt_sigreturn does go on, but with another call's registers, and as no syscall at all.
bool never_returns(std::string_view name) {
    return name == "exit" || name == "exit_group" || name == "rt_sigreturn";
}

Field errno_field() {
    constexpr int past_last_errno = 256;
    Field field = hook_field("errno", {4, true}, "int");
    field.display = Field::Display::symbols;
    for (int code = 1; code < past_last_errno; ++code)
        if (const char* name = strerrorname_np(code))
            field.symbols.push_back({static_cast<uint64_t>(code), name});
    return field;
}

std::optional<Site> syscall_of_tracepoint(std::string_view name) {
    for (Site& site : all_syscalls())
        if (kernel_name_of_syscall(site.name) == name)
            return std::move(site);
    return std::nullopt;
}

std::vector<Site> find_syscalls(const std::string& glob) {
    std::vector<Site> sites = all_syscalls();
    std::erase_if(sites, [&](const Site& site) {
        return never_returns(site.name) ||
               !(glob_matches(glob, site.name) || glob == kernel_name_of_syscall(site.name));
    });
    return sites;
}

Call find_syscall_call(const std::string& source, Catalog& catalog) {
    const std::string glob = source.substr(source.find(':') + 1);
    const std::vector<Site> sites = find_syscalls(glob);
    if (sites.empty())
        reject_syscall(glob);
    const auto end = [&](Event::Kind kind, const std::string& tracepoint) {
        auto own = sites.size() == 1
                       ? catalog.find_event(fmt::format("syscalls:{}_{}", tracepoint,
                                                        kernel_name_of_syscall(sites[0].name)))
                       : std::nullopt;
        const auto event = own ? own : catalog.find_event("raw_syscalls:" + tracepoint);
        if (!event)
            fail("this kernel has no syscall tracepoints",
                 "use one built with CONFIG_FTRACE_SYSCALLS");
        Event result{.kind = kind,
                     .name = source,
                     .id = event->id,
                     .sites = sites,
                     .fires_for_every_syscall = !own};
        result.fields.push_back(func_field(sites));
        if (const Field* ret = event->field("ret"))
            result.fields.insert(result.fields.end(), {*ret, errno_field()});
        return result;
    };
    Call call{end(Event::Kind::syscall_entry, "sys_enter"),
              end(Event::Kind::syscall_exit, "sys_exit")};
    const std::vector<Field> arguments = common_arguments(sites, catalog);
    call.entry.fields.insert(call.entry.fields.begin(), arguments.begin(), arguments.end());
    // The registers still hold the arguments at the exit, unless the call has replaced the program.
    if (std::none_of(sites.begin(), sites.end(),
                     [](const Site& site) { return site.name.starts_with("execve"); }))
        call.exit.fields.insert(call.exit.fields.begin(), arguments.begin(), arguments.end());
    return call;
}

} // namespace khist
