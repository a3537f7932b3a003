// This machine's disks, and the numbers by which events name them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace khist {

/// The kernel's dev_t is major << 20 | minor, unlike user space's.
inline constexpr unsigned kernel_minor_bits = 20;

struct Disk {
    uint32_t number = 0; ///< As the events of file systems have it.
    /// As those of the block layer have it: the whole disk, and for NVMe each path to it.
    std::vector<uint32_t> whole;
    uint64_t first_sector = 0, sectors = 0; ///< Of a partition; else 0.
    bool has_requests = true;       ///< Those of md, zram and most of device mapper have only bios.
    std::vector<std::string> below; ///< The disks that it is made of.
};

/// A path to an NVMe disk has that disk's name.
std::optional<std::string> disk_name(uint64_t number);
/// By a name as lsblk shows it, or by a path under /dev.
std::optional<Disk> find_disk(const std::string& name);

} // namespace khist
