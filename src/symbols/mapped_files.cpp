#include "symbols/mapped_files.hpp"

#include <sys/stat.h>

#include "elf/names.hpp"

namespace khist {
namespace {

std::string label_of(const CodeMapping& mapping) {
    if (mapping.inode != 0)
        return "[" + mapping.path.substr(mapping.path.rfind('/') + 1) + "]";
    return mapping.path.starts_with('[') ? mapping.path : "[anonymous]";
}

} // namespace

MappedFile::MappedFile(const CodeMapping& mapping)
    : inode_(mapping.inode), label_(label_of(mapping)) {}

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

std::string MappedFile::name_at(uint64_t offset) {
    if (!functions_ && found()) {
        functions_.emplace();
        if (const auto file =
                ElfFile::open(held_ ? std::move(held_) : open_if_same(location_.path))) {
            segments_ = file->segments();
            functions_.emplace(*file, open_debug_file(*file, location_));
        }
    }
    const auto address = segments_.address_at(offset);
    if (!functions_ || !address)
        return label_;
    const auto aliases = functions_->holding(*address);
    if (aliases.empty())
        return label_;
    const std::string& symbol = aliases.front().symbol;
    return bare_name(
        demangle(is_cold_part(symbol) ? symbol.substr(0, symbol.find(".cold")) : symbol));
}

std::shared_ptr<MappedFile> MappedFiles::get(const CodeMapping& mapping, uint32_t pid) {
    if (files_.size() >= next_sweep_) {
        std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
        next_sweep_ = 2 * files_.size() + 1;
    }
    std::weak_ptr<MappedFile>& known = files_[{mapping.device, mapping.inode, mapping.path}];
    std::shared_ptr<MappedFile> file = known.lock();
    if (!file)
        known = file = std::make_shared<MappedFile>(mapping);
    if (!file->found() && mapping.inode != 0)
        file->find(mapping, pid, files_.size() <= most_held_);
    return file;
}

} // namespace khist
