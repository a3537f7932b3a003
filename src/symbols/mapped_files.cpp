#include "symbols/mapped_files.hpp"

#include <sys/auxv.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "elf/names.hpp"
#include "hist/report.hpp"

namespace khist {
namespace {

std::string label_of(const CodeMapping& mapping) {
    if (mapping.inode != 0)
        return mapping.path.substr(mapping.path.rfind('/') + 1);
    return mapping.path.starts_with('[') ? mapping.path : std::string(anonymous_frame);
}

/// Its section headers come last.
std::optional<ElfFile> open_own_vdso() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr)
        return std::nullopt;
    return ElfFile::from_bytes({reinterpret_cast<const char*>(header),
                                header->e_shoff + size_t{header->e_shnum} * header->e_shentsize});
}

} // namespace

MappedFile::MappedFile(const CodeMapping& mapping)
    : inode_(mapping.inode), label_(label_of(mapping)),
      is_own_vdso_(mapping.path == "[vdso]" && mapping.start > UINT32_MAX) {}

Descriptor MappedFile::open_if_same(const std::string& path) const {
    Descriptor file = open_regular(path);
    struct stat status {};
    // An overlay changes the device, and may change the upper half of the inode number.
    if (fstat(file.get(), &status) != 0 ||
        static_cast<uint32_t>(status.st_ino) != static_cast<uint32_t>(inode_))
        return {};
    return file;
}

void MappedFile::find(const CodeMapping& mapping, uint32_t pid, bool hold) {
    const std::string root = root_of(pid);
    for (const std::string& path : {root + mapping.path, mapping.link(pid)}) {
        if (Descriptor file = open_if_same(path)) {
            location_ = {root, mapping.path, path};
            if (hold)
                held_ = std::move(file);
            return;
        }
    }
}

const ElfFile* MappedFile::elf() {
    if ((found() || is_own_vdso_) && !std::exchange(has_opened_, true))
        elf_ = is_own_vdso_ ? open_own_vdso()
                            : ElfFile::open_for_long(held_ ? std::move(held_)
                                                           : open_if_same(location_.path));
    return elf_ ? &*elf_ : nullptr;
}

bool MappedFile::is_generated() {
    return elf() == nullptr && (inode_ == 0 || found());
}

std::string MappedFile::find_name(uint64_t offset) {
    const ElfFile* file = elf();
    const auto address = file != nullptr ? file->segments().address_at(offset) : std::nullopt;
    if (!address)
        return inode_ != 0 ? fmt::format("{}+{:#x}", label_, offset) : label_;
    if (!functions_)
        functions_.emplace(*file, open_debug_file(*file, location_));
    if ((rule_at(offset).flags & KHIST_SIGNAL_FRAME) != 0)
        return std::string(signal_frame);
    if (const auto aliases = functions_->holding(*address); !aliases.empty()) {
        const std::string& symbol = aliases.front().symbol;
        return bare_name(
            demangle(is_cold_part(symbol) ? symbol.substr(0, symbol.find(".cold")) : symbol));
    }
    if (!extents_)
        extents_.emplace(*file);
    return fmt::format("{}+{:#x}", label_,
                       extents_->holding(*address).value_or(Extent{*address, *address}).start);
}

std::string MappedFile::name_at(uint64_t offset) {
    if (elf() == nullptr)
        return find_name(offset);
    const auto [known, is_new] = names_.try_emplace(offset);
    if (is_new)
        known->second = find_name(offset);
    return known->second;
}

khist_rule MappedFile::rule_at(uint64_t offset) {
    const ElfFile* file = elf();
    const auto address =
        file != nullptr && file->native() ? file->segments().address_at(offset) : std::nullopt;
    if (!address)
        return frame_pointer_rule();
    if (!frame_rules_)
        frame_rules_.emplace(*file, location_);
    const auto [known, is_new] = rules_.try_emplace(offset);
    if (is_new)
        known->second = frame_rules_->at(*address);
    return known->second;
}

std::shared_ptr<MappedFile> MappedFiles::get(const CodeMapping& mapping, uint32_t pid) {
    if (files_.size() >= next_sweep_) {
        std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
        next_sweep_ = 2 * files_.size() + 1;
    }
    // A 32-bit process has a vDSO of its own kind.
    const uint64_t device = mapping.inode != 0           ? mapping.device
                            : mapping.start > UINT32_MAX ? 1
                                                         : 0;
    std::weak_ptr<MappedFile>& known = files_[{device, mapping.inode, mapping.path}];
    std::shared_ptr<MappedFile> file = known.lock();
    if (!file)
        known = file = std::make_shared<MappedFile>(mapping);
    if (!file->found() && mapping.inode != 0)
        file->find(mapping, pid, files_.size() <= most_held_);
    return file;
}

} // namespace khist
