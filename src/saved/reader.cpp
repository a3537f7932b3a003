#include "saved/reader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include <fmt/format.h>

#include "saved/parse.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr size_t block_size = 1 << 16;
constexpr size_t largest_report_mib = 1024;
constexpr size_t most_leading_lines = 10000;
constexpr const char* how_to_save = "khist report reads what --format json writes";

constexpr std::string_view report_opening = R"({"version":)";

/// Whether a report begins at this place in a line, as after `cat cut-off.json whole.json`.
bool is_restart(std::string_view text, size_t at) {
    if (!text.substr(at).starts_with(report_opening))
        return false;
    // A key may be called "version" too, but has no object inside it.
    return !trim(text.substr(0, at)).ends_with(R"("key":)") ||
           text.substr(at, text.find('}', at) - at).find(R"("lost":{)") != std::string_view::npos;
}

size_t find_restart(std::string_view text) {
    size_t at = text.find(report_opening);
    while (at != std::string_view::npos && !is_restart(text, at))
        at = text.find(report_opening, at + 1);
    return at;
}

/// Follows the braces of a JSON object, line by line.
class Braces {
public:
    /// How much of the text belongs to the object, which ends early where another report begins.
    size_t scan(std::string_view text) {
        for (size_t i = 0; i < text.size(); ++i) {
            const char letter = text[i];
            if (letter == '{' && i > 0 && is_restart(text, i))
                return i;
            if (std::exchange(escaped_, false))
                continue;
            if (letter == '"')
                in_string_ = !in_string_;
            else if (in_string_)
                escaped_ = letter == '\\';
            else if (letter == '{')
                ++depth_;
            else if (letter == '}' && --depth_ == 0)
                return i + 1;
        }
        return text.size();
    }
    [[nodiscard]] bool closed() const { return depth_ == 0; }
    [[nodiscard]] bool in_string() const { return in_string_; }

private:
    size_t depth_ = 0;
    bool in_string_ = false;
    bool escaped_ = false;
};

} // namespace

void ReportReader::Skipped::add(size_t line) {
    if (count++ == 0)
        first_line = line;
}

ReportReader::ReportReader(std::string name, Descriptor file)
    : name_(std::move(name)), input_(std::move(file), name_) {}

bool ReportReader::read_block() {
    block_.resize(block_size);
    block_used_ = 0;
    block_.resize(input_.read(block_.data(), block_.size()));
    if (line_number_ == 0 && block_.find('\0') < block_.find('\n'))
        fail(name_ + " is not UTF-8 text",
             std::string(how_to_save) + ", plain or compressed with gzip, zstd or xz");
    return !block_.empty();
}

bool ReportReader::read_line() {
    line_.clear();
    line_used_ = 0;
    while (!line_.ends_with('\n') && (block_used_ < block_.size() || read_block())) {
        const size_t end = std::min(block_.find('\n', block_used_), block_.size() - 1) + 1;
        line_.append(block_, block_used_, end - block_used_);
        block_used_ = end;
        if (line_.size() + json_.size() > largest_report_mib << 20)
            fail(fmt::format("{}, line {}: the report is larger than {} MiB", name_,
                             line_number_ + 1, largest_report_mib),
                 "save fewer keys with --top, or fewer rows");
    }
    ++line_number_;
    // Files that were joined have a byte order mark each.
    if (line_.starts_with("\xef\xbb\xbf"))
        line_used_ = 3;
    return !line_.empty();
}

void ReportReader::skip_text() {
    const std::string_view text = trim(std::string_view(line_).substr(line_used_));
    // What khist says on stderr is there after 2>&1.
    if (text.ends_with('}') && text.find("\":") != std::string_view::npos)
        cut_.add(line_number_);
    else if (!text.starts_with("Tracing ") && !text.starts_with("khist: "))
        foreign_.add(line_number_);
    line_used_ = line_.size();
}

bool ReportReader::find_report() {
    json_.clear();
    do {
        line_used_ = std::min(line_.find_first_not_of(" \t\r\n[,]", line_used_), line_.size());
        if (line_used_ < line_.size() && line_[line_used_] == '{')
            return true;
        const size_t restart = find_restart(std::string_view(line_).substr(line_used_));
        if (restart != std::string_view::npos) {
            // A prefix such as ^C, or a logger's.
            line_used_ += restart;
            return true;
        }
        if (line_used_ < line_.size())
            skip_text();
    } while ((reports_ > 0 || foreign_.count < most_leading_lines) && read_line());
    return false;
}

ReportReader::Frame ReportReader::gather() {
    report_line_ = line_number_;
    Braces braces;
    for (;;) {
        const std::string_view rest = std::string_view(line_).substr(line_used_);
        const std::string_view taken = rest.substr(0, braces.scan(rest));
        json_ += taken;
        line_used_ += taken.size();
        if (braces.closed())
            return Frame::whole;
        // The lines inside a report are indented, so a brace at the margin starts the next.
        if (taken.size() < rest.size() || braces.in_string() || !read_line() ||
            line_[line_used_] == '{')
            return Frame::cut;
    }
}

std::optional<Report> ReportReader::next() {
    while (find_report()) {
        if (gather() == Frame::cut) {
            cut_.add(report_line_);
            continue;
        }
        ++reports_;
        try {
            return parse_report(json_);
        } catch (const Error& error) {
            fail(place() + ": " + error.what());
        }
    }
    if (reports_ == 0 && foreign_.count > 0)
        fail(name_ + " holds no report", how_to_save);
    return std::nullopt;
}

std::string ReportReader::place() const {
    return fmt::format("{}, line {}", name_, report_line_);
}

std::vector<std::string> ReportReader::warnings() const {
    std::vector<std::string> lines;
    const auto tell = [&](const Skipped& skipped, std::string_view what) {
        if (skipped.count > 0)
            lines.push_back(fmt::format(
                "{}, line {}{}: {}", name_, skipped.first_line,
                skipped.count > 1 ? fmt::format(" and {} more", skipped.count - 1) : "", what));
    };
    tell(cut_, "the report is cut off (truncated), and only the whole ones are counted");
    tell(foreign_, "skipped text that is not a report");
    if (reports_ == 0 && cut_.count == 0)
        lines.push_back(name_ + " is empty");
    return lines;
}

Descriptor open_saved(const std::string& path) {
    Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file)
        fail_system(errno, "cannot open " + path, "name a file that --format json wrote, or -");
    return file;
}

} // namespace khist
