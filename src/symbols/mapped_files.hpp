// The files that processes have mapped, kept so that their code can be named later.
#pragma once

#include <map>
#include <unordered_map>

#include "elf/extents.hpp"
#include "elf/functions.hpp"
#include "elf/locate.hpp"
#include "elf/proc_maps.hpp"
#include "symbols/frame_rules.hpp"

namespace khist {

class MappedFile {
public:
    explicit MappedFile(const CodeMapping& mapping);

    /// Looks for the file, as that process sees it. With `hold` it stays open, in case it is
    /// deleted.
    void find(const CodeMapping& mapping, uint32_t pid, bool hold);
    [[nodiscard]] bool found() const { return !location_.path.empty(); }
    /// Whether it is no program or library, but memory that a process has written code into.
    bool is_generated();
    /// The function at that offset. One without a name is "FILE+0xADDRESS", by where it begins.
    /// Symbols are read at the first call.
    std::string name_at(uint64_t offset);
    khist_rule rule_at(uint64_t offset);

private:
    [[nodiscard]] Descriptor open_if_same(const std::string& path) const;
    /// Null if there is none to be read.
    const ElfFile* elf();
    std::string find_name(uint64_t offset);

    uint64_t inode_;
    std::string label_;
    bool is_own_vdso_; ///< It is the same code as khist has mapped.
    Location location_;
    Descriptor held_;
    bool has_opened_ = false;
    std::optional<ElfFile> elf_;
    std::optional<FunctionTable> functions_;
    std::optional<UnwindExtents> extents_;
    std::optional<FrameRules> frame_rules_;
    std::unordered_map<uint64_t, std::string> names_;
    std::unordered_map<uint64_t, khist_rule> rules_;
};

/// Shares one MappedFile among all the mappings of a file.
class MappedFiles {
public:
    std::shared_ptr<MappedFile> get(const CodeMapping& mapping, uint32_t pid);

private:
    std::map<std::tuple<uint64_t, uint64_t, std::string>, std::weak_ptr<MappedFile>> files_;
    size_t next_sweep_ = 0;
    size_t most_held_ = raise_descriptor_limit() / 4;
};

} // namespace khist
