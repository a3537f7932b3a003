// The reports in one file.
#pragma once

#include "hist/report.hpp"
#include "input/input.hpp"

namespace khist {

/// It holds one report at a time. Reports may be a line each, indented over many lines, or in a
/// JSON list.
class ReportReader {
public:
    ReportReader(std::string name, Descriptor file);

    /// Nothing at the end. It passes over a report that was cut off, and fails at one that is
    /// whole and wrong, or if the file has text and no report.
    std::optional<Report> next();
    /// "FILE, line N", of the report that next() returned last.
    [[nodiscard]] std::string place() const;
    /// What was passed over so far, for the user.
    [[nodiscard]] std::vector<std::string> warnings() const;

private:
    enum class Frame { whole, cut };
    struct Skipped {
        size_t count = 0;
        size_t first_line = 0;
        void add(size_t line);
    };

    bool read_block();
    bool read_line();
    bool find_report();
    void skip_text();
    Frame gather();

    std::string name_;
    Input input_;
    std::string block_;
    size_t block_used_ = 0;
    std::string line_;
    size_t line_used_ = 0;
    size_t line_number_ = 0;
    size_t report_line_ = 0;
    std::string json_;
    size_t reports_ = 0;
    Skipped cut_, foreign_;
};

/// "-" is stdin.
Descriptor open_saved(const std::string& path);

} // namespace khist
