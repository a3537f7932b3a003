// The files that processes have mapped, kept so that their code can be named later.
#pragma once

#include <map>

#include "elf/functions.hpp"
#include "elf/locate.hpp"
#include "elf/proc_maps.hpp"

namespace khist {

class MappedFile {
public:
    explicit MappedFile(const CodeMapping& mapping);

    /// Looks for the file, as that process sees it. With `hold` it stays open, in case it is
    /// deleted.
    void find(const CodeMapping& mapping, uint32_t pid, bool hold);
    [[nodiscard]] bool found() const { return !location_.path.empty(); }
    /// The function at that offset, else "[the file's name]". Symbols are read at the first call.
    std::string name_at(uint64_t offset);

private:
    [[nodiscard]] Descriptor open_if_same(const std::string& path) const;

    uint64_t inode_;
    std::string label_;
    Location location_;
    Descriptor held_;
    CodeSegments segments_;
    std::optional<FunctionTable> functions_;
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
