#include "elf/proc_maps.hpp"

#include <sys/sysmacros.h>

#include <cinttypes>
#include <cstdio>

#include <fmt/format.h>

#include "sys/file.hpp"
#include "sys/text.hpp"

namespace khist {

void CodeMapping::set_path(std::string_view shown) {
    constexpr std::string_view mark = " (deleted)";
    deleted = shown.ends_with(mark);
    path = shown.substr(0, shown.size() - (deleted ? mark.size() : 0));
}

std::string CodeMapping::link(uint32_t pid) const {
    return fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, start, end);
}

std::vector<CodeMapping> read_code_mappings(uint32_t pid) {
    std::vector<CodeMapping> found;
    const std::string text = read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
    for (const std::string& line : split(text, "\n")) {
        CodeMapping mapping;
        char executable = 0;
        unsigned major = 0;
        unsigned minor = 0;
        int used = 0;
        const int read = std::sscanf( // NOLINT(cert-err34-c): the kernel wrote these numbers
            line.c_str(), "%" SCNx64 "-%" SCNx64 " %*2c%c%*c %" SCNx64 " %x:%x %" SCNu64 " %n",
            &mapping.start, &mapping.end, &executable, &mapping.offset, &major, &minor,
            &mapping.inode, &used);
        if (read != 7 || executable != 'x')
            continue;
        mapping.device = makedev(major, minor);
        mapping.set_path(std::string_view(line).substr(static_cast<size_t>(used)));
        found.push_back(std::move(mapping));
    }
    return found;
}

} // namespace khist
