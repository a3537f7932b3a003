// The sites of a user function's exit.
#pragma once

#include "code/returns.hpp"
#include "event/event.hpp"

namespace khist {

Site site_at(const ElfFile& file, std::string name, uint64_t address);

/// `probes` has those of each of the entry's sites, or is empty.
void add_exit_sites(Call& call, const ElfFile& file, std::span<const ReturnProbes> probes);

} // namespace khist
