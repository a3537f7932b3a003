#include "event/syscalls.hpp"

#include <asm/unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include <fmt/format.h>

#include "event/call_fields.hpp"
#include "event/tracefs.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// From here on, every architecture gives a new syscall the same number.
constexpr uint32_t first_shared_number = 451;
constexpr uint32_t number_limit = 512;
constexpr std::string_view shared_names =
    "cachestat fchmodat2 map_shadow_stack futex_wake futex_wait futex_requeue statmount listmount "
    "lsm_get_self_attr lsm_set_self_attr lsm_list_modules mseal setxattrat getxattrat listxattrat "
    "removexattrat open_tree_attr file_getattr file_setattr listns rseq_slice_yield fchroot";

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
#if defined(__x86_64__) && !defined(__NR_uprobe)
    sites.push_back({"uprobe", 336, 336});
#endif
#if defined(__x86_64__) && !defined(__NR_uretprobe)
    sites.push_back({"uretprobe", 335, 335});
#endif
    for (uint32_t number = first_shared_number; number < number_limit; ++number) {
        const std::string& name = shared[number - first_shared_number];
        sites.push_back({name.empty() ? fmt::format("syscall_{}", number) : name, number, number});
    }
    return sites;
}

bool is_placeholder(const Site& site) {
    return site.name.starts_with("syscall_");
}

/// A syscall that is newer than khist. Its own function and tracepoints still serve it.
Site numberless_syscall(std::string name, size_t index) {
    return {.name = std::move(name),
            .func = number_limit + static_cast<uint32_t>(index),
            .has_number = false};
}

/// Of the syscalls that this kernel has, and whose names may match.
std::set<std::string> kernel_names_for(const std::vector<std::string>& globs) {
    constexpr std::string_view prefix = "sys_enter_";
    std::set<std::string> names;
    if (std::any_of(globs.begin(), globs.end(), is_glob))
        for (const std::string& event : folder_entries(tracefs_path() + "/events/syscalls"))
            if (event.starts_with(prefix))
                names.insert(event.substr(prefix.size()));
    for (const std::string& glob : globs)
        if (const std::string name = kernel_name_of_syscall(glob);
            name.find_first_of("/.") == std::string::npos &&
            tracepoint_id(fmt::format("syscalls:{}{}", prefix, name)))
            names.insert(name);
    return names;
}

bool matches_syscall(const std::string& glob, const Site& site) {
    return !never_returns(site.name) &&
           (glob_matches(glob, site.name) || glob == kernel_name_of_syscall(site.name));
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

/// The kernel declares strings and buffers alike, and a few strings without const. Their names
/// differ.
bool points_to_string(const Event& event, const Field& field) {
    if (field.type_name == "const char *")
        return !is_one_of(field.name, "buf u_msg_ptr msg_ptr");
    return field.type_name == "char *" && is_one_of(event.name, "*_mount *_umount");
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

bool makes_task(const std::string& name) {
    return is_one_of(name, "clone clone3 fork vfork");
}

bool replaces_program(const std::string& name) {
    return is_one_of(name, "execve execveat");
}

bool exits_elsewhere(const std::string& name) {
    return makes_task(name) || never_returns(name) || replaces_program(name);
}

bool is_called_without_syscall(const std::string& name) {
    return is_one_of(name, "time gettimeofday getcpu");
}

bool is_frequent_syscall(const std::string& name) {
    return is_one_of(name,
                     "read write pread64 pwrite64 readv writev sendto recvfrom sendmsg recvmsg "
                     "sendmmsg recvmmsg");
}

bool shares_tracepoint(const Event& event) {
    constexpr size_t most_own_tracepoints = 4; // Each takes a program, and is slow to remove.
    const auto& sites = event.sites;
    const auto all = [&](bool Site::*property) {
        return std::all_of(sites.begin(), sites.end(), std::mem_fn(property));
    };
    return sites.empty() || !all(&Site::is_implemented) ||
           (sites.size() > most_own_tracepoints && all(&Site::has_number));
}

Field errno_field() {
    constexpr int past_last_errno = 256;
    Field field = hook_field("errno", Field::Storage::error, {4, true}, "int");
    field.display = Field::Display::symbols;
    for (int code = 1; code < past_last_errno; ++code)
        if (const char* name = strerrorname_np(code))
            field.symbols.push_back({static_cast<uint64_t>(code), name});
    return field;
}

void describe_user_pointers(Event& event) {
    for (Field& field : event.fields) {
        field.points_to_user = true;
        if (points_to_string(event, field))
            field.c_type = [] {
                return pointer_to({.kind = CType::Kind::integer,
                                   .name = "char",
                                   .size = 1,
                                   .is_const = true,
                                   .is_char = true});
            };
    }
    // Newer kernels add a copy of what some arguments point to, as __NAME_val.
    for (Field& field : event.fields) {
        for (const Field& original : event.fields) {
            if (original.c_type && field.name == "__" + original.name + "_val") {
                field.copy_of = original.name;
                field.may_fail = true;
            }
        }
    }
}

std::optional<int> error_named(std::string_view name) {
    if (name.starts_with('E'))
        for (const Symbol& symbol : errno_field().symbols)
            if (symbol.name == name)
                return static_cast<int>(symbol.value);
    return std::nullopt;
}

Site syscall_of_tracepoint(std::string_view name) {
    for (Site& site : all_syscalls())
        if (kernel_name_of_syscall(site.name) == name)
            return std::move(site);
    return numberless_syscall(std::string(name), 0);
}

std::vector<Site> find_syscalls(const std::string& list) {
    const std::vector<std::string> globs = split_list(list);
    const auto matches = [&](const Site& site) {
        return std::any_of(globs.begin(), globs.end(),
                           [&](const std::string& glob) { return matches_syscall(glob, site); });
    };
    std::set<std::string> unclaimed = kernel_names_for(globs);
    const bool has_tracepoints = !unclaimed.empty();
    std::vector<Site> sites = all_syscalls();
    for (Site& site : sites)
        site.is_implemented = unclaimed.erase(kernel_name_of_syscall(site.name)) != 0;
    std::erase_if(sites, [&](const Site& site) { return !matches(site); });
    // A glob that takes in every number has the newer syscalls among those.
    if (std::any_of(sites.begin(), sites.end(), is_placeholder))
        return sites;
    // A call that the kernel lacks is wanted only if it is named: it then counts as ENOSYS.
    std::erase_if(sites, [&](const Site& site) {
        return has_tracepoints && !site.is_implemented &&
               std::count(globs.begin(), globs.end(), site.name) == 0;
    });
    for (const std::string& name : unclaimed)
        if (Site site = numberless_syscall(name, sites.size()); matches(site))
            sites.push_back(std::move(site));
    return sites;
}

Call find_syscall_call(const SourceName& source, Catalog& catalog) {
    const std::string& list = source.target;
    const std::vector<Site> sites = find_syscalls(list);
    if (sites.empty() && split_list(list).empty())
        reject_syscall(list);
    for (const std::string& glob : split_list(list))
        if (std::none_of(sites.begin(), sites.end(),
                         [&](const Site& site) { return matches_syscall(glob, site); }))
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
                     .name = source.text,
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
                     [](const Site& site) { return replaces_program(site.name); }))
        call.exit.fields.insert(call.exit.fields.begin(), arguments.begin(), arguments.end());
    return call;
}

} // namespace khist
