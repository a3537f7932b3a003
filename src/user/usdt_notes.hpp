// The notes by which sys/sdt.h describes USDT probes.
#pragma once

#include "elf/elf_file.hpp"
#include "event/event.hpp"

namespace khist {

struct UsdtNote {
    std::string provider, name;
    uint64_t address = 0;
    std::string arguments;
    uint64_t semaphore = 0; ///< Its address, if the probe has one.
};

/// One for each place where a probe fires.
std::vector<UsdtNote> read_usdt_notes(const ElfFile& file);

/// Whether an earlier writable segment maps the semaphore's page of the file too, as lld and mold
/// may have it. In a starting process, the kernel then raises that copy and not the semaphore.
bool semaphore_is_shadowed(const ElfFile& file, const UsdtNote& probe);

/// The probe as a place to attach to.
Site usdt_site(const ElfFile& file, const UsdtNote& probe);

} // namespace khist
