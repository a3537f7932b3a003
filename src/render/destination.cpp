#include "render/destination.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include "render/output.hpp"
#include "sys/error.hpp"
#include "sys/signals.hpp"

namespace khist {
namespace {

std::optional<int> whole_number(std::string_view text) {
    int number = 0;
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, number);
    return result.ec == std::errc() && result.ptr == end ? std::optional(number) : std::nullopt;
}

/// Opening such a name anew would empty a file that the shell opened with >>.
std::optional<int> named_descriptor(std::string_view path) {
    if (path == "-" || path == "/dev/stdout")
        return STDOUT_FILENO;
    for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"})
        if (path.starts_with(folder))
            return whole_number(path.substr(folder.size()));
    return std::nullopt;
}

std::string past_links(std::string path) {
    constexpr int most_links = 40;
    std::array<char, PATH_MAX> link{};
    for (int i = 0; i < most_links && !named_descriptor(path); ++i) {
        const ssize_t length = readlink(path.c_str(), link.data(), link.size());
        if (length <= 0)
            break;
        path = link[0] == '/' ? "" : folder_of(path);
        path.append(link.data(), static_cast<size_t>(length));
    }
    return path;
}

bool ends_mid_line(const std::string& path) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    char last = '\n';
    return lseek(file.get(), -1, SEEK_END) >= 0 && read(file.get(), &last, 1) == 1 && last != '\n';
}

/// Whether a file is, or would be, a part of a CTF trace in that folder.
bool is_in_trace(const std::string& file, const std::string& folder) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path place = fs::canonical(folder_of(past_links(file)), error);
    const fs::path trace = place.filename() == "index" ? place.parent_path() : place;
    return fs::is_directory(folder, error) && fs::exists(trace / "metadata", error) &&
           (trace / "").string().starts_with((fs::canonical(folder, error) / "").string());
}

} // namespace

void protect_input(const std::string& path, const OutputOptions& options) {
    if (options.path && !named_descriptor(*options.path) && is_in_trace(*options.path, path))
        reject(fmt::format("--output {} is inside the input, which would be spoilt", *options.path),
               "name a file outside " + path);
    struct stat input {};
    struct stat output {};
    if (options.path && stat(options.path->c_str(), &output) == 0 && S_ISREG(output.st_mode) &&
        (path == "-" ? fstat(STDIN_FILENO, &input) : stat(path.c_str(), &input)) == 0 &&
        input.st_dev == output.st_dev && input.st_ino == output.st_ino)
        reject(fmt::format("--output {} is also the input, which would be lost", *options.path),
               "name another file");
}

Destination::Destination(const std::optional<std::string>& path, Mode mode, bool is_private)
    : name_(path.value_or("stdout")), mode_(mode),
      new_file_mode_(is_private ? private_mode : DEFFILEMODE) {
    if (name_.empty())
        reject("--output is empty", "name a file");
    resolve(path.value_or("-"));
}

void Destination::resolve(const std::string& path) {
    const std::string end = past_links(path);
    if (const std::optional<int> number = named_descriptor(end)) {
        is_stdout_ = *number == STDOUT_FILENO;
        file_ = Descriptor(fcntl(*number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
        if (!file_)
            refuse(errno);
        return;
    }
    // The kernel follows the links here, and so applies fs.protected_symlinks to them.
    struct stat status {};
    const bool exists = stat(path.c_str(), &status) == 0;
    if (!exists && errno != ENOENT)
        refuse(errno);
    if (exists && !S_ISREG(status.st_mode)) {
        file_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
        if (!file_)
            refuse(errno);
        return;
    }
    target_ = end;
    check_access(exists);
}

void Destination::check_access(bool exists) const {
    if (exists && faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0)
        refuse(errno);
    if ((!exists || swaps()) &&
        faccessat(AT_FDCWD, folder_of(target_).c_str(), W_OK | X_OK, AT_EACCESS) != 0)
        fail_system(errno, fmt::format("cannot make {} in {}", name_, folder_of(target_)),
                    "give --output a file in a folder that exists and that you may write to");
}

void Destination::refuse(int code) const {
    const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    fail_system(code, "cannot write to " + name_,
                full ? "make room, or write elsewhere" : "choose another file with --output");
}

Screen Destination::screen() const {
    Screen screen;
    const auto variable = [](const char* name) {
        const char* value = std::getenv(name); // NOLINT(concurrency-mt-unsafe): nothing sets any.
        return std::string_view(value == nullptr ? "" : value);
    };
    if (const int columns = whole_number(variable("COLUMNS")).value_or(0); columns > 0)
        screen.columns = static_cast<size_t>(columns);
    winsize size{};
    if (ioctl(file_.get(), TIOCGWINSZ, &size) != 0)
        return screen;
    if (size.ws_col > 0)
        screen.columns = size.ws_col;
    screen.lines = size.ws_row;
    screen.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
    return screen;
}

std::string Destination::first_line() const {
    if (mode_ != Mode::append || target_.empty())
        return {};
    const Descriptor file(::open(target_.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 4096> block{};
    const ssize_t got = read(file.get(), block.data(), block.size());
    const std::string_view text(block.data(), got > 0 ? static_cast<size_t>(got) : 0);
    return std::string(text.substr(0, text.find_first_of("\r\n")));
}

void Destination::open() {
    if (file_ || swaps())
        return;
    const int how = mode_ == Mode::append ? 0 : O_TRUNC;
    constexpr int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
    file_ = Descriptor(::open(name_.c_str(), flags | O_EXCL, new_file_mode_));
    if (file_ && new_file_mode_ == private_mode)
        give_to_caller(file_.get());
    if (!file_)
        file_ = Descriptor(::open(name_.c_str(), flags | how, new_file_mode_));
    if (!file_)
        refuse(errno);
    // A run that was killed may have left half a line, which must not spoil the next.
    if (mode_ == Mode::append && ends_mid_line(target_))
        write("\n");
}

void Destination::open_draft() {
    const int file = draft_.emplace(target_, new_file_mode_).get();
    if (file < 0)
        refuse(errno);
    if (struct stat old{}; stat(target_.c_str(), &old) == 0) {
        // Only root may give a file away; anyone else becomes its owner, as with an editor.
        [[maybe_unused]] const int given = fchown(file, old.st_uid, old.st_gid);
        fchmod(file, old.st_mode & ACCESSPERMS);
    } else if (new_file_mode_ == private_mode) {
        give_to_caller(file);
    }
}

void Destination::write(std::string_view text) {
    if (swaps() && !draft_)
        open_draft();
    const size_t written = write_fully(draft_ ? draft_->get() : file_.get(), text);
    const int code = errno;
    unpublished_ += written;
    if (written == text.size())
        return;
    if (code == EPIPE)
        throw PipeClosed();
    if (code == ETIMEDOUT)
        fail(fmt::format("stopped by a signal while nothing read {}, so the last report is lost",
                         name_),
             "keep reading, or use --output");
    take_back();
    refuse(code);
}

void Destination::take_back() const {
    struct stat status {};
    const off_t end = lseek(file_.get(), 0, SEEK_CUR);
    // Where the file goes on past this point, the rest is another writer's.
    if (fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size != end)
        return;
    const off_t whole = end - static_cast<off_t>(unpublished_);
    if (ftruncate(file_.get(), whole) == 0)
        lseek(file_.get(), whole, SEEK_SET);
}

void Destination::publish() {
    unpublished_ = 0;
    if (draft_ && !draft_->replace(target_))
        refuse(errno);
    draft_.reset();
}

} // namespace khist
