#include "plan/disk_filter.hpp"

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {

Condition is_on_disk(const Event& event, const Operand& device, const std::string& name,
                     Catalog& catalog) {
    const std::optional<Disk> disk = catalog.find_disk(name);
    if (!disk)
        reject(fmt::format("no disk is named \"{}\"", name), "lsblk lists this machine's");
    if (!event.name.starts_with("block:") || device.field.name != "dev")
        return in_range(device, disk->number, disk->number);
    if (!disk->has_requests &&
        is_one_of(event.name, "block:block_rq_* block:block_io_* block:block_getrq"))
        reject(
            fmt::format("{} has no queue of requests, so {} never fires for it", name, event.name),
            disk->below.empty()
                ? fmt::format(
                      "count its bios: khist block:block_bio_queue nr_sector -f 'disk == {}'", name)
                : "name the disks below it: " + join(disk->below, ", "));
    std::vector<Condition> devices;
    for (const uint32_t number : disk->whole)
        devices.push_back(in_range(device, number, number));
    const Field* sector = event.field("sector");
    if (disk->sectors == 0)
        return any_of(std::move(devices));
    // An event about a buffer names the partition itself, and counts in blocks.
    if (sector == nullptr || event.field("nr_sector") == nullptr)
        return in_range(device, disk->number, disk->number);
    Operand place = field_operand(*sector);
    place.at_end = device.at_end;
    return all_of({any_of(std::move(devices)),
                   in_range(place, disk->first_sector, disk->first_sector + disk->sectors - 1)});
}

} // namespace khist
