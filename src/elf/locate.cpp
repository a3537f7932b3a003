#include "elf/locate.hpp"

#include <elfutils/libdwelf.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <set>

#include <fmt/format.h>

#include "elf/proc_maps.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

std::optional<std::string> link_target(const std::string& path) {
    std::array<char, PATH_MAX> target{};
    const ssize_t length = readlink(path.c_str(), target.data(), target.size());
    if (length < 0)
        return std::nullopt;
    return std::string(target.data(), static_cast<size_t>(length));
}

/// Follows links by hand, since the kernel would take an absolute one out of `root`.
Location below(const std::string& root, const std::string& path) {
    constexpr int most_links = 40;
    std::vector<std::string> ahead = split(path, "/");
    std::string inside;
    for (int links = 0; !ahead.empty();) {
        const std::string part = std::move(ahead.front());
        ahead.erase(ahead.begin());
        if (part == "..") {
            inside.resize(inside.empty() ? 0 : inside.rfind('/'));
        } else if (const auto target = link_target(fmt::format("{}{}/{}", root, inside, part))) {
            if (++links > most_links)
                return {};
            if (target->starts_with('/'))
                inside.clear();
            const std::vector<std::string> parts = split(*target, "/");
            ahead.insert(ahead.begin(), parts.begin(), parts.end());
        } else if (part != ".") {
            inside += "/" + part;
        }
    }
    return {root, inside, root + inside};
}

bool is_file(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

/// The kernel follows the path, so that one through /proc/PID/root keeps its meaning.
Location own_file(const std::string& path) {
    const std::string absolute =
        path.starts_with('/') ? path : link_target("/proc/self/cwd").value_or("") + "/" + path;
    return {"", below("", absolute).inside, absolute};
}

std::vector<std::string> expand(const std::string& pattern) {
    glob_t found{};
    glob(pattern.c_str(), 0, nullptr, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

/// Whether `name` is the file's own name, or that of a library without its version.
bool goes_by(std::string_view path, const std::string& name) {
    const std::string file(path.substr(path.rfind('/') + 1));
    return file == name || glob_matches(name + ".so*", file) ||
           glob_matches(name + "-[0-9]*.so", file) ||
           (name.find(".so") != std::string::npos && file.starts_with(name + "."));
}

/// The value of a variable in the environment that the process began with.
std::string variable_of(uint32_t pid, const std::string& name) {
    const std::string path = pid != 0 ? fmt::format("/proc/{}/environ", pid) : "/proc/self/environ";
    for (const std::string& entry : split(read_file(path).value_or(""), {"\0", 1}))
        if (entry.starts_with(name + "="))
            return entry.substr(name.size() + 1);
    return {};
}

/// The path of the program of that name that is running, if there is just one and it is among
/// khist's own files.
std::optional<std::string> running_program(const std::string& name) {
    std::set<std::string> paths;
    for (const std::string& entry : folder_entries("/proc")) {
        const auto path =
            std::isdigit(entry[0]) != 0 ? link_target("/proc/" + entry + "/exe") : std::nullopt;
        if (path && path->ends_with('/' + name) &&
            root_of(static_cast<uint32_t>(std::stoul(entry))).empty())
            paths.insert(*path);
    }
    return paths.size() == 1 ? std::optional(*paths.begin()) : std::nullopt;
}

class FileSearch {
public:
    explicit FileSearch(uint32_t pid) : pid_(pid), root_(root_of(pid)) {
        if (pid == 0)
            return;
        // Anyone may read a process's mounts, whose numbers differ from one namespace to another.
        const std::string process = fmt::format("/proc/{}", pid);
        if (!link_target(process + "/root") && errno == EACCES &&
            read_file(process + "/mountinfo") != read_file("/proc/self/mountinfo"))
            fail(fmt::format("process {} has files of its own, as in a container, and khist may "
                             "not see them",
                             pid),
                 "run as root, or with CAP_SYS_PTRACE");
        mappings_ = read_code_mappings(pid);
    }

    [[nodiscard]] std::optional<Location> by_path(const std::string& path) const {
        std::vector<Location> candidates = {own_file(path)};
        if (pid_ != 0) {
            const std::string folder = link_target(fmt::format("/proc/{}/cwd", pid_)).value_or("");
            candidates.insert(root_.empty() ? candidates.end() : candidates.begin(),
                              below(root_, path.starts_with('/') ? path : folder + "/" + path));
        }
        for (const Location& candidate : candidates) {
            for (const CodeMapping& mapping : mappings_)
                if (mapping.deleted && mapping.path == candidate.inside)
                    return mapped(mapping);
            if (is_file(candidate.path))
                return candidate;
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Location> by_name(const std::string& name) const {
        for (const CodeMapping& mapping : mappings_)
            if (mapping.inode != 0 && goes_by(mapping.path, name))
                return mapped(mapping);
        for (const std::string& folder : split(variable_of(pid_, "PATH"), ":"))
            if (auto found = by_path(fmt::format("{}/{}", folder, name)))
                return found;
        for (const std::string& folder : library_folders())
            if (auto found = library_in(below(root_, folder), name))
                return found;
        return by_path(name);
    }

private:
    /// After an upgrade, the process still runs the file that was replaced.
    [[nodiscard]] Location mapped(const CodeMapping& mapping) const {
        const std::string path = root_ + mapping.path;
        return {root_, mapping.path, mapping.deleted || !is_file(path) ? mapping.link(pid_) : path};
    }

    [[nodiscard]] std::vector<std::string> library_folders() const {
        std::vector<std::string> folders = split(variable_of(pid_, "LD_LIBRARY_PATH"), ":");
        std::vector<std::string> lists = expand(root_ + "/etc/ld.so.conf.d/*.conf");
        lists.push_back(root_ + "/etc/ld.so.conf");
        for (const std::string& list : lists)
            for (const std::string& line :
                 split(is_file(list) ? read_file(list).value_or("") : "", "\n"))
                if (line.starts_with('/'))
                    folders.emplace_back(trim(line));
        // The loader has these built in, and a small container may have no list.
        for (const char* parent : {"/lib", "/usr/lib"})
            folders.push_back(fmt::format("{}/{}", parent, KHIST_MULTIARCH));
        folders.insert(folders.end(), {"/lib64", "/usr/lib64", "/lib", "/usr/lib"});
        return folders;
    }

    [[nodiscard]] std::optional<Location> library_in(const Location& folder,
                                                     const std::string& name) const {
        std::optional<Location> found;
        for (const std::string& path : expand(folder.path + "/" + name + "*")) {
            if (!goes_by(path, name))
                continue;
            const Location candidate = below(root_, path.substr(root_.size()));
            const auto file = ElfFile::open(candidate.path);
            if (!file || !file->native())
                continue;
            if (found && found->inside != candidate.inside)
                reject(fmt::format("{} may be {} or {}", name, found->inside, candidate.inside),
                       "give its path, or -p with a process that uses it");
            found = candidate;
        }
        return found;
    }

    uint32_t pid_;
    std::string root_;
    std::vector<CodeMapping> mappings_;
};

} // namespace

std::string root_of(uint32_t pid) {
    const std::string process = fmt::format("/proc/{}", pid);
    const auto differs = [&](const char* entry) {
        struct stat theirs {};
        struct stat ours {};
        return stat((process + entry).c_str(), &theirs) == 0 &&
               stat((std::string("/proc/self") + entry).c_str(), &ours) == 0 &&
               (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
    };
    return differs("/ns/mnt") || differs("/root") ? process + "/root" : "";
}

std::string path_below(const std::string& root, const std::string& path) {
    return below(root, path).path;
}

Location locate_file(const std::string& name, uint32_t pid) {
    const FileSearch search(pid);
    const bool is_path = name.find('/') != std::string::npos;
    if (auto found = is_path ? search.by_path(name) : search.by_name(name))
        return *found;
    if (const auto running = is_path || pid != 0 ? std::nullopt : running_program(name))
        return own_file(*running);
    if (is_path && access(name.c_str(), F_OK) != 0 && errno == EACCES)
        fail_system(errno, "cannot open " + name, "run khist as a user who can read it");
    reject(is_path ? "there is no file " + name
                   : "no program on PATH and no library is called " + name,
           pid == 0 ? "give the file's path; for a file in a container, add -p PID"
                    : fmt::format("/proc/{}/maps lists the files that the process uses", pid));
}

std::optional<ElfFile> open_debug_file(const ElfFile& file, const Location& location) {
    const std::string id = file.build_id();
    std::vector<std::string> paths;
    if (id.size() > 2)
        paths.push_back(
            fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2)));
    GElf_Word checksum = 0;
    if (const char* link = dwelf_elf_gnu_debuglink(file.handle(), &checksum)) {
        const std::string folder = location.inside.substr(0, location.inside.rfind('/'));
        for (const std::string& place : {folder, folder + "/.debug", "/usr/lib/debug" + folder})
            paths.push_back(place + "/" + link);
    }
    const auto belongs = [&](const ElfFile& debug) {
        if (!id.empty())
            return debug.build_id() == id;
        const std::string_view bytes = debug.bytes();
        return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) == checksum;
    };
    for (const std::string& path : paths)
        for (const std::string& root : {location.root, std::string()})
            if (const Location place = below(root, path); place.inside != location.inside)
                if (auto debug = ElfFile::open(place.path); debug && belongs(*debug))
                    return debug;
    return std::nullopt;
}

} // namespace khist
