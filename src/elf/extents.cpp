#include "elf/extents.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace khist {

UnwindExtents::UnwindExtents(const ElfFile& file) {
    const ElfFile::Section* section = file.section(".eh_frame");
    Elf_Data* data = section != nullptr ? elf_rawdata(section->handle, nullptr) : nullptr;
    if (data == nullptr || data->d_buf == nullptr)
        return;
    std::set<Dwarf_Off> usual; // The CIEs that give addresses as compilers do: 32 bits, relative.
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next = 0;
         dwarf_next_cfi(file.header().e_ident, data, true, at, &next, &entry) == 0; at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            const Dwarf_CIE& cie = entry.cie;
            if (std::string_view(cie.augmentation).ends_with('R') &&
                cie.augmentation_data_size > 0 &&
                cie.augmentation_data[cie.augmentation_data_size - 1] ==
                    (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
                usual.insert(at);
        } else if (usual.contains(entry.fde.CIE_pointer) && entry.fde.end - entry.fde.start >= 8) {
            struct {
                int32_t distance;
                uint32_t size;
            } range{};
            std::memcpy(&range, entry.fde.start, sizeof range);
            const ptrdiff_t place = entry.fde.start - static_cast<const uint8_t*>(data->d_buf);
            const uint64_t start =
                section->header.sh_addr + static_cast<uint64_t>(place + range.distance);
            extents_.push_back({start, start + range.size});
        }
    }
    std::sort(extents_.begin(), extents_.end(),
              [](const Extent& a, const Extent& b) { return a.start < b.start; });
}

std::optional<Extent> UnwindExtents::holding(uint64_t address) const {
    const auto after = std::partition_point(
        extents_.begin(), extents_.end(), [&](const Extent& one) { return one.start <= address; });
    if (after == extents_.begin() || !after[-1].holds(address))
        return std::nullopt;
    return after[-1];
}

} // namespace khist
