#include "recording/perf/binaries.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>

#include <fmt/format.h>

#include "recording/text/numbers.hpp"
#include "sys/text.hpp"

namespace khist::perf_data {
namespace {

constexpr std::string_view kernel_path = "[kernel.kallsyms]";

std::string in_hex(std::string_view bytes) {
    std::string digits;
    for (const char byte : bytes)
        digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return digits;
}

/// Where perf record and perf archive leave a copy. Empty if there can be none.
std::string cached_copy(const std::string& build_id, std::string_view name) {
    const char* home = std::getenv("HOME");
    if (home == nullptr || build_id.size() < 3)
        return {};
    return fmt::format("{}/.debug/.build-id/{}/{}/{}", home, build_id.substr(0, 2),
                       build_id.substr(2), name);
}

/// 0 if there is no such symbol, or its address is hidden.
uint64_t address_of(std::string_view kallsyms, const std::string& symbol) {
    const size_t name = kallsyms.find(' ' + symbol + '\n');
    if (name == std::string_view::npos)
        return 0;
    const std::string_view line = kallsyms.substr(kallsyms.rfind('\n', name) + 1);
    return printed_number(line.substr(0, line.find(' ')), 16).value_or(0);
}

/// For the same kernel in another boot. Modules are loaded anywhere, so theirs are left out.
std::string shifted_symbols(std::string_view kallsyms, uint64_t shift) {
    std::string shifted;
    for (const std::string& line : split(kallsyms, "\n")) {
        const std::string_view digits = std::string_view(line).substr(0, line.find(' '));
        if (const auto address = printed_number(digits, 16); address && !line.ends_with(']'))
            shifted += fmt::format("{:x}{}\n", *address + shift, &line[digits.size()]);
    }
    return shifted;
}

} // namespace

std::shared_ptr<Binary> Binaries::get(const Identity& identity) {
    std::shared_ptr<Binary>& known = binaries_[identity];
    if (!known)
        known = std::make_shared<Binary>(Binary{identity});
    return known;
}

std::string Binaries::build_id_of(const Identity& identity) const {
    const auto listed = header_.build_ids.find(identity.path);
    return in_hex(!identity.build_id.empty() || listed == header_.build_ids.end()
                      ? identity.build_id
                      : listed->second);
}

bool Binaries::is_recorded_file(const Identity& identity, const std::string& path) const {
    const std::optional<ElfFile> file = ElfFile::open(open_regular(path));
    struct stat status {};
    if (!file || stat(path.c_str(), &status) != 0)
        return false;
    // Old versions of perf pad a short id with zeros.
    if (const std::string id = build_id_of(identity); !id.empty())
        return !file->build_id().empty() && id.starts_with(file->build_id());
    // A new build often gets the inode that the old one had.
    return static_cast<uint32_t>(status.st_ino) == static_cast<uint32_t>(identity.inode) &&
           (!written_ || std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) <=
                             std::pair(written_->tv_sec, written_->tv_nsec));
}

MappedFile& Binaries::open(Binary& binary) const {
    if (binary.file)
        return *binary.file;
    const Identity& identity = binary.identity;
    const bool is_file = identity.path.starts_with('/') && !identity.path.starts_with("//");
    CodeMapping mapping{.inode = is_file ? 1U : 0U};
    mapping.set_path(identity.path);
    for (const std::string& path : {is_file ? mapping.path : "",
                                    cached_copy(build_id_of(identity), is_file ? "elf" : "vdso")}) {
        if (struct stat status{};
            is_recorded_file(identity, path) && stat(path.c_str(), &status) == 0) {
            // Code without a symbol is named after the recorded file, and not after its copy.
            binary.file
                .emplace(
                    CodeMapping{.inode = status.st_ino, .path = is_file ? mapping.path : "vdso"})
                .find({.inode = status.st_ino, .path = path}, static_cast<uint32_t>(getpid()),
                      false);
            binary.path = path;
            return *binary.file;
        }
    }
    return binary.file.emplace(mapping);
}

void Binaries::add_kernel_mapping(const Identity& identity, uint64_t address) {
    if (!identity.path.starts_with(kernel_path))
        return;
    kernel_ = {std::string(kernel_path), identity.build_id};
    anchor_ = identity.path.substr(kernel_path.size());
    anchor_address_ = address;
}

std::string Binaries::kallsyms() const {
    const std::string build_id = build_id_of(kernel_);
    utsname system{};
    uname(&system);
    const bool is_running_build =
        build_id.empty() ? header_.release == system.release
                         : in_hex(read_file("/sys/kernel/notes").value_or("")).find(build_id) !=
                               std::string::npos;
    for (const std::string& path : {std::string(is_running_build ? "/proc/kallsyms" : ""),
                                    cached_copy(build_id, "kallsyms")}) {
        std::string symbols = read_file(path).value_or("");
        const uint64_t address = address_of(symbols, anchor_);
        if (address == 0 || anchor_address_ == 0)
            continue;
        if (address == anchor_address_)
            return symbols;
        if (!build_id.empty())
            return shifted_symbols(symbols, anchor_address_ - address);
    }
    return {};
}

} // namespace khist::perf_data
