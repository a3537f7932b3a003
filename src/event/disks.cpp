#include "event/disks.hpp"

#include <algorithm>
#include <filesystem>

#include "sys/file.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

namespace fs = std::filesystem;

struct Listed {
    uint32_t number;
    std::string name;
    bool is_path;
};

/// Only /proc/diskstats has the numbers of the hidden paths, such as nvme0c1n1 to nvme0n1.
std::vector<Listed> listed_disks() {
    std::vector<Listed> disks;
    for (const std::string& line : split(read_file("/proc/diskstats").value_or(""), "\n")) {
        const auto words = split(line, " ");
        std::string name = words.at(2);
        const bool is_path = glob_matches("nvme[0-9]*c[0-9]*n[0-9]*", name);
        if (is_path)
            name.erase(name.find('c'), name.rfind('n') - name.find('c'));
        disks.push_back({static_cast<uint32_t>(std::stoul(words[0]) << kernel_minor_bits |
                                               std::stoul(words[1])),
                         name, is_path});
    }
    return disks;
}

uint64_t number_in(const fs::path& file) {
    return std::stoull(read_file(file).value_or("0"));
}

} // namespace

std::optional<std::string> disk_name(uint64_t number) {
    for (Listed& disk : listed_disks())
        if (disk.number == number)
            return std::move(disk.name);
    return std::nullopt;
}

std::optional<Disk> find_disk(const std::string& name) {
    std::error_code error;
    fs::path device = fs::weakly_canonical("/dev" / fs::path(name), error);
    if (const fs::path mapped = fs::canonical("/dev/mapper" / fs::path(name), error); !error)
        device = mapped;
    const fs::path folder = fs::canonical("/sys/class/block" / device.filename(), error);
    const auto numbers = split(read_file(folder / "dev").value_or(""), ":");
    if (error || numbers.size() != 2)
        return std::nullopt;
    const bool is_partition = fs::exists(folder / "partition", error);
    const fs::path whole = is_partition ? folder.parent_path() : folder;
    Disk disk{.number = static_cast<uint32_t>(std::stoul(numbers[0]) << kernel_minor_bits |
                                              std::stoul(numbers[1])),
              .first_sector = is_partition ? number_in(folder / "start") : 0,
              .sectors = is_partition ? number_in(folder / "size") : 0,
              .has_requests = fs::exists(whole / "mq", error),
              .below = folder_entries(whole / "slaves")};
    std::string whole_name = whole.filename();
    std::replace(whole_name.begin(), whole_name.end(), '!', '/');
    for (const Listed& listed : listed_disks()) {
        if (listed.name == whole_name) {
            disk.whole.push_back(listed.number);
            disk.has_requests = disk.has_requests || listed.is_path;
        }
    }
    return disk;
}

} // namespace khist
