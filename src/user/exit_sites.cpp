#include "user/exit_sites.hpp"

#include <set>

#include "code/entries.hpp"

namespace khist {

Site site_at(const ElfFile& file, std::string name, uint64_t address) {
    constexpr size_t enough_to_tell = 4;
    return {.name = std::move(name),
            .offset = file.segments().offset_of(address).value_or(0),
            .is_stepped =
                !is_emulated(file.header().e_machine, file.code(address, enough_to_tell))};
}

void add_exit_sites(Call& call, const ElfFile& file, std::span<const ReturnProbes> probes) {
    std::set<std::pair<uint64_t, bool>> taken;
    for (size_t i = 0; i < probes.size(); ++i) {
        Site& entry = call.entry.sites[i];
        entry.reenters = probes[i].reenters;
        call.exit.shares_sites = call.exit.shares_sites || probes[i].is_shared;
        for (const ReturnProbes::Place& place : probes[i].places) {
            Site site = site_at(file, entry.name, place.address);
            site.func = entry.func;
            site.hijacks_return = place.hijacks;
            site.has_result = place.has_result;
            if (site.offset == entry.offset) {
                site.shortcut = entry.shortcut;
                site.is_stepped = false; // The entry pays for that.
            }
            if (taken.emplace(site.offset, place.hijacks).second)
                call.exit.sites.push_back(std::move(site));
        }
    }
}

} // namespace khist
