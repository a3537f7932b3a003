#include "user/user_file.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "event/call_fields.hpp"
#include "sys/error.hpp"
#include "user/user_sources.hpp"

namespace khist {

UserFile open_user_file(const SourceName& source, pid_t pid, std::string_view form) {
    const std::string& rest = source.target;
    const size_t colon = rest.find(':');
    const std::string name = rest.substr(0, colon);
    if (name.empty())
        reject(source.text + " names no file", fmt::format("write {}", form));
    Location location = locate_file(name, static_cast<uint32_t>(pid));
    Descriptor descriptor = open_regular(location.path);
    if (!descriptor)
        fail_system(errno, "cannot open " + location.path, "run khist as a user who can read it");
    auto elf = ElfFile::open(std::move(descriptor));
    if (!elf)
        reject(location.inside + " is not an ELF program or library",
               "if it is a script, name the program that it runs");
    if (!elf->native())
        fail(location.inside + " is 32-bit code or is for another processor",
             "khist probes only this machine's 64-bit programs");
    return {name, colon == std::string::npos ? "" : rest.substr(colon + 1), std::move(location),
            std::move(*elf)};
}

Field number_sites(std::vector<Site>& sites) {
    std::map<std::string_view, uint32_t> numbers;
    std::vector<Site> distinct;
    for (Site& site : sites) {
        const auto [entry, added] = numbers.emplace(site.name, numbers.size());
        site.func = entry->second;
        if (added)
            distinct.push_back(site);
    }
    return func_field(distinct);
}

std::vector<std::string> list_user_sources(const SourceName& pattern, pid_t pid) {
    std::vector<std::string> sources = pattern.kind == SourceName::Kind::usdt
                                           ? list_usdt(pattern, pid)
                                           : list_functions(pattern, pid);
    std::sort(sources.begin(), sources.end());
    sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
    return sources;
}

} // namespace khist
