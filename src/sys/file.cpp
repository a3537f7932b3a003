#include "sys/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <memory>

namespace khist {

Descriptor::~Descriptor() {
    if (fd_ < 0)
        return;
    const int pending = errno;
    close(fd_);
    errno = pending;
}

namespace {

std::optional<std::string> read_rest(const Descriptor& file) {
    std::string content;
    std::array<char, 16384> block{};
    for (;;) {
        const ssize_t got = read(file.get(), block.data(), block.size());
        if (got < 0)
            return std::nullopt;
        if (got == 0)
            return content;
        content.append(block.data(), static_cast<size_t>(got));
    }
}

} // namespace

std::optional<std::string> read_file(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return file ? read_rest(file) : std::nullopt;
}

std::optional<std::string> read_from_start(const Descriptor& file) {
    return lseek(file.get(), 0, SEEK_SET) == 0 ? read_rest(file) : std::nullopt;
}

FirstWords first_words(std::string_view line) {
    FirstWords words;
    for (std::string_view& word : words) {
        word = {line.begin(), std::find_if(line.begin(), line.end(),
                                           [](char c) { return c == ' ' || c == '\t'; })};
        line.remove_prefix(std::min(word.size() + 1, line.size()));
    }
    return words;
}

void for_each_line(const std::string& path, const std::function<void(const FirstWords&)>& visit) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);)
        visit(first_words(line));
}

std::vector<std::string> folder_entries(const std::string& path) {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr)
        if (const std::string name = entry->d_name; name != "." && name != "..")
            names.push_back(name);
    return names;
}

size_t raise_descriptor_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

} // namespace khist
