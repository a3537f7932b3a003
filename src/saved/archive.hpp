// The reports of many files as one stream: alike, and with no event twice.
#pragma once

#include <memory>

#include "hist/runs.hpp"
#include "saved/ledger.hpp"
#include "saved/reader.hpp"

namespace khist {

/// A report, and the part of it that no earlier one had.
struct Saved {
    Report report;
    std::vector<Coverage> news;
};

class Archive {
public:
    /// `by` is for regroup(); without it the saved keys stay.
    Archive(const std::vector<std::string>& paths, std::vector<std::string> by);

    /// Takes the earliest of the files' next reports. A merged report thus comes before its parts,
    /// which are then left out. At the end it says on stderr what was left out. Fails if there was
    /// no report at all, and at one that is unlike the first.
    std::optional<Saved> next();

private:
    /// Only the files whose time has come are open, so there may be any number.
    struct Input {
        std::string path;
        std::unique_ptr<ReportReader> reader;
        std::optional<Report> head;
    };
    using Turn = std::pair<Nanoseconds, Value>;

    void advance(Input input, bool keep_open);
    void conform(Report& report, const std::string& place);

    std::vector<std::string> by_;
    std::multimap<Turn, Input> waiting_;
    std::optional<Input> current_;
    Ledger ledger_;
    std::optional<Subject> subject_;
    std::string first_place_;
    uint64_t admitted_ = 0, repeats_ = 0;
    bool lacks_worst_ = false;
    bool cut_to_top_ = false;
};

/// Adds saved reports up into one, which remembers what it was made of.
class MergedReport {
public:
    MergedReport(const Subject& subject, size_t max_keys);

    void add(const Saved& saved);
    [[nodiscard]] Report report() const;

private:
    Subject subject_;
    RunTotals totals_;
    Origins origins_;
    Ledger parts_;
};

} // namespace khist
