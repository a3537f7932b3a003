#include "collect/replay/programs.hpp"

#include <fmt/format.h>

#include "elf/locate.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

std::string base_name(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

} // namespace

Programs::Programs(Recording& recording, const std::string& file) : recording_(recording) {
    for (const char* name : {"lttng_ust_statedump:bin_info", "lttng_ust_statedump:build_id",
                             "lttng_ust_lib:load", "lttng_ust_lib:build_id"})
        if (const Event* event = recording.find_event(name))
            events_.push_back(event);
    if (file == "*")
        return;
    chosen_ = locate_file(file, 0).path;
    const Binary* binary = binary_at(chosen_);
    if (binary == nullptr)
        fail(chosen_ + " is no program or library");
    if (!binary->is_fixed && events_.empty())
        fail(fmt::format("{} does not say where {} was loaded", recording.facts().path, file),
             "record 'lttng_ust_statedump:*' too, or use uprobe:'*':'*' for addresses");
}

void Programs::learn() {
    const Record& record = recording_.record();
    Load& load = loads_[{record.pid, recording_.integer("baddr")}];
    if (record.event->field("path") != nullptr) {
        load = {recording_.integer("memsz"), std::string(recording_.text("path"))};
        return;
    }
    load.build_id.clear();
    for (const char byte : recording_.text("build_id"))
        load.build_id += fmt::format("{:02x}", static_cast<unsigned char>(byte));
}

const Programs::Binary* Programs::binary_at(const std::string& path) {
    const auto [entry, is_new] = binaries_.try_emplace(path);
    if (is_new)
        if (const std::optional<ElfFile> file = ElfFile::open(open_regular(path)))
            entry->second = {file->build_id(), file->header().e_type == ET_EXEC,
                             FunctionTable(*file, open_debug_file(*file, {"", path, path}))};
    return entry->second ? &*entry->second : nullptr;
}

const Programs::Binary* Programs::binary_of(const Load& load) {
    const Binary* binary = binary_at(chosen_.empty() ? load.path : chosen_);
    if (binary != nullptr && !load.build_id.empty() && binary->build_id == load.build_id)
        return binary;
    if (chosen_.empty() || base_name(load.path) != base_name(chosen_))
        return nullptr;
    if (!load.build_id.empty())
        fail(fmt::format("{} is not the build of {} that was recorded", chosen_, load.path),
             "give the file whose build id is " + load.build_id);
    return binary;
}

std::optional<std::string> Programs::symbol_at(uint32_t pid, uint64_t address) {
    const Binary* binary = nullptr;
    uint64_t base = 0;
    auto above = loads_.upper_bound({pid, address});
    if (above != loads_.begin() && (--above)->first.first == pid &&
        address - above->first.second < above->second.size) {
        binary = binary_of(above->second);
        base = above->first.second;
    } else if (!chosen_.empty() && binary_at(chosen_)->is_fixed) {
        binary = binary_at(chosen_);
    }
    if (binary != nullptr) {
        const auto found = binary->functions.holding(binary->is_fixed ? address : address - base);
        if (!found.empty())
            return found.front().symbol;
    }
    // A chosen file that was stripped still has its functions, by address.
    const bool is_of_interest = chosen_.empty() || (binary != nullptr && base != 0);
    return is_of_interest ? std::optional<std::string>("") : std::nullopt;
}

} // namespace khist
