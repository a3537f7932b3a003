#include "symbols/perf_maps.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "elf/locate.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

std::optional<uint64_t> take_hex(std::string_view& text) {
    text = trim(text);
    text.remove_prefix(text.starts_with("0x") ? 2 : 0);
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, 16);
    text.remove_prefix(static_cast<size_t>(end - text.data()));
    return error == std::errc() ? std::optional(number) : std::nullopt;
}

std::string read_part(const Descriptor& file, off_t from, size_t most) {
    std::string bytes(most, 0);
    bytes.resize(
        static_cast<size_t>(std::max<ssize_t>(pread(file.get(), bytes.data(), most, from), 0)));
    return bytes;
}

} // namespace

void PerfMap::add_line(std::string_view line) {
    constexpr size_t longest_name = 1024;
    constexpr size_t most_names = 1 << 20;
    const auto start = take_hex(line);
    const auto size = take_hex(line);
    const std::string_view name = trim(line).substr(0, longest_name);
    if (!start || !size || *start + *size <= *start || name.empty())
        return;
    auto first = ends_and_names_.lower_bound(*start);
    if (first != ends_and_names_.begin() && std::prev(first)->second.first > *start)
        --first;
    ends_and_names_.erase(first, ends_and_names_.lower_bound(*start + *size));
    if (ends_and_names_.size() < most_names)
        ends_and_names_[*start] = {*start + *size, std::string(name)};
}

size_t PerfMap::add_lines(std::string_view text) {
    size_t taken = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
    for (size_t end = 0; (end = text.find('\n', taken)) != std::string::npos; taken = end + 1)
        add_line(text.substr(taken, end - taken));
    add_line(text.substr(taken)); // If more of it comes, the whole line replaces it.
    return taken;
}

std::optional<std::string> PerfMap::name(uint64_t address) const {
    auto after = ends_and_names_.upper_bound(address);
    if (after == ends_and_names_.begin() || address >= (--after)->second.first)
        return std::nullopt;
    return after->second.second;
}

PerfMaps::Watched& PerfMaps::find(uint32_t pid) {
    constexpr size_t most_watched = 256;
    const auto known = std::find_if(watched_.begin(), watched_.end(),
                                    [&](const Watched& one) { return one.pid == pid; });
    if (known != watched_.end()) {
        watched_.splice(watched_.begin(), watched_, known);
        return watched_.front();
    }
    if (watched_.size() == most_watched)
        watched_.pop_back();
    Watched& added =
        watched_.emplace_front(Watched{pid,
                                       Descriptor(open(path_below(root_of(pid), "/tmp").c_str(),
                                                       O_PATH | O_DIRECTORY | O_CLOEXEC)),
                                       fmt::format("perf-{}.map", pid)});
    for (const std::string& line :
         split(read_file(fmt::format("/proc/{}/status", pid)).value_or(""), "\n")) {
        const std::vector<std::string> words = split(line, "\t");
        if (words.size() > 1 && words.front() == "NSpid:")
            added.file_name = fmt::format("perf-{}.map", words.back());
        else if (words.size() > 1 && words.front() == "Uid:")
            added.owner = static_cast<uid_t>(std::stoul(words.back()));
    }
    return added;
}

void PerfMaps::watch(uint32_t pid) {
    find(pid);
}

void PerfMaps::refresh(uint32_t pid) {
    constexpr size_t piece = 1 << 18;
    constexpr size_t compared = 256;
    constexpr off_t most_bytes = 1 << 30;
    Watched& one = find(pid);
    // Anyone can write to /tmp, so it must be a plain file of the process's own user, or of root.
    struct stat status {};
    if (fstatat(one.folder.get(), one.file_name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode) || (status.st_uid != one.owner && status.st_uid != 0) ||
        (status.st_size == one.last_read.st_size &&
         status.st_mtim.tv_nsec == one.last_read.st_mtim.tv_nsec))
        return;
    const Descriptor file(openat(one.folder.get(), one.file_name.c_str(),
                                 O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (fstat(file.get(), &one.last_read) != 0 || one.last_read.st_ino != status.st_ino)
        return;
    // Most runtimes add to the file, and Java writes it anew.
    if (read_part(file, one.length_read - std::ssize(one.last_bytes), one.last_bytes.size()) !=
        one.last_bytes) {
        one.length_read = 0;
        one.last_bytes.clear();
    }
    while (one.length_read < most_bytes) {
        const std::string text = read_part(file, one.length_read, piece);
        const size_t taken = one.map.add_lines(text);
        if (taken == 0)
            break;
        one.length_read += static_cast<off_t>(taken);
        one.last_bytes = text.substr(taken - std::min(taken, compared), std::min(taken, compared));
    }
}

std::optional<std::string> PerfMaps::name(uint32_t pid, uint64_t address) {
    return find(pid).map.name(address);
}

void PerfMaps::forget(uint32_t pid) {
    watched_.remove_if([&](const Watched& one) { return one.pid == pid; });
}

} // namespace khist
