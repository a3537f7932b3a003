#include "user/allocators.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "elf/locate.hpp"
#include "elf/proc_maps.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

bool defines_malloc(const ElfFile& file) {
    // The dynamic loader has a private one, for use until the real one is there.
    for (const uint32_t table : {uint32_t{SHT_DYNSYM}, uint32_t{SHT_SYMTAB}})
        for (const auto& [name, symbol] : file.symbols(table))
            if (name == "malloc" && symbol.st_shndx != SHN_UNDEF &&
                GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
                (table == SHT_DYNSYM || file.library_names(DT_SONAME).empty()))
                return true;
    return false;
}

/// The files of these names that define malloc. With `follows`, the libraries that they need too.
std::vector<std::string> allocators_among(std::vector<std::string> names, uint32_t pid,
                                          bool follows) {
    std::set<std::string> seen;
    std::set<std::string> found;
    while (!names.empty()) {
        const std::string name = std::move(names.back());
        names.pop_back();
        try {
            const Location place = seen.insert(name).second ? locate_file(name, pid) : Location{};
            const auto file = ElfFile::open(place.path);
            if (file && file->native() && defines_malloc(*file))
                found.insert(place.inside);
            for (const std::string_view needed :
                 file&& follows ? file->library_names(DT_NEEDED) : std::vector<std::string_view>{})
                names.emplace_back(needed);
        } catch (const Error&) {
            // It is no file of its own, as the vDSO is not, or only the loader knows where it is.
        }
    }
    return {found.begin(), found.end()};
}

[[noreturn]] void reject_without_malloc(const std::string& program) {
    reject(program + " has no function malloc that khist can find",
           "a static program needs its symbols, and Go's allocator is not followed");
}

} // namespace

std::vector<std::string> allocators_of_processes(const std::vector<uint32_t>& pids) {
    std::set<std::string> files;
    for (const uint32_t pid : pids) {
        std::vector<std::string> paths;
        for (const CodeMapping& mapping : read_code_mappings(pid))
            if (mapping.inode != 0)
                paths.push_back(mapping.path);
        if (paths.empty())
            reject("there is no process " + std::to_string(pid) + " that khist may look at",
                   "ps -e lists them");
        const std::vector<std::string> found = allocators_among(paths, pid, false);
        if (found.empty())
            reject_without_malloc("process " + std::to_string(pid));
        files.insert(found.begin(), found.end());
    }
    return {files.begin(), files.end()};
}

std::vector<std::string> allocators_of_command(const std::string& program) {
    const char* preloaded = std::getenv("LD_PRELOAD");
    std::vector<std::string> names = split(preloaded != nullptr ? preloaded : "", ": ");
    names.insert(names.end(), {"libc", program});
    std::optional<ElfFile> file;
    try {
        file = ElfFile::open(locate_file(program, 0).path);
    } catch (const Error&) {
        // Running it will say what is wrong.
    }
    if (file && file->library_names(DT_NEEDED).empty() && !defines_malloc(*file))
        reject_without_malloc(program);
    return allocators_among(names, 0, true);
}

} // namespace khist
