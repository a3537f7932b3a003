// khist report: merges saved reports, or compares two sets of them.
#include "cli/commands.hpp"
#include "cli/verdict.hpp"
#include "render/diff.hpp"
#include "saved/likeness.hpp"
#include "saved/windows.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

/// Reads saved reports, and adds them up.
class SavedTotal {
public:
    SavedTotal(const Settings& settings, const std::vector<std::string>& paths)
        : settings_(settings), archive_(paths, settings.request.by), saved_(archive_.next()),
          subject_(saved_.value().report.subject), total_(subject_, settings.request.max_keys),
          verdict_(settings.fail_if, subject_) {
        if (settings.request.worst != 0 && !subject_.has_worst)
            reject("the reports were saved without their worst events",
                   "give --worst to the run that saves them");
    }

    [[nodiscard]] const Subject& subject() const { return subject_; }
    [[nodiscard]] Report named(Report report) const {
        report.host = settings_.host.value_or(report.host);
        if (const size_t most = settings_.request.worst; most != 0)
            report.tally.worst.cut(most);
        return report;
    }

    /// Shows each report to `visit`, which may take it, and returns their sum.
    template <typename Visit>
    Report read(Visit visit) {
        for (; saved_; saved_ = archive_.next()) {
            total_.add(*saved_);
            visit(*saved_);
        }
        Report sum = named(total_.report());
        warn_of_losses(sum.subject, sum.tally);
        return sum;
    }
    Report read() {
        return read([](const Saved&) {});
    }

    [[nodiscard]] const Verdict& verdict() const { return verdict_; }

    /// Has `write` show the sum, and returns the exit status even if nobody reads on.
    template <typename Write>
    int conclude(const Report& sum, Write write) const {
        try {
            write();
        } catch (const PipeClosed&) {
        }
        return static_cast<int>(verdict_.holds(sum.tally) ? Status::condition : Status::ok);
    }

private:
    const Settings& settings_;
    Archive archive_;
    std::optional<Saved> saved_;
    Subject subject_;
    MergedReport total_;
    Verdict verdict_;
};

int compare_saved(const Settings& settings, const OutputOptions& options) {
    const std::vector<std::string>& paths = settings.operands;
    if (paths.size() != 2)
        reject("--diff takes two files, BEFORE and AFTER",
               "merge several into one with khist report --format json");
    if (settings.interval)
        reject("--diff compares whole files, and has no intervals", "leave out --interval");
    DiffOutput output(options);
    const Report before = SavedTotal(settings, {paths[0]}).read();
    SavedTotal later(settings, {paths[1]});
    if (const auto unlike = difference(before.subject, later.subject(), Purpose::compare))
        fail("cannot compare " + paths[0] + " with " + paths[1] + ": they differ in " + *unlike,
             "measure both in the same way");
    const Report after = later.read();
    return later.conclude(after, [&] { output.write(before, after); });
}

/// Writes the reports one by one, or joined into windows, and returns their sum.
Report write_over_time(const Settings& settings, SavedTotal& total, Output& output) {
    const Format::Takes takes = settings.output.format->takes;
    const bool joins = settings.interval || takes == Format::Takes::windows;
    const auto write = [&](Report report) { output.write(total.named(std::move(report))); };
    Windows windows(settings.interval, settings.request.max_keys, write);
    Increments increments;
    Report sum = total.read([&](Saved& saved) {
        Report& report = saved.report;
        if (report.cumulative && (joins || takes != Format::Takes::reports)) {
            report.tally = increments.of(report);
            report.cumulative = false;
        }
        if (joins)
            windows.add(saved);
        else
            write(std::move(report));
    });
    windows.flush();
    return sum;
}

} // namespace

int run_report(const Settings& settings) {
    if (settings.operands.empty())
        reject("khist report needs a file", "name those that --format json wrote, or - for stdin");
    // A running total is the one report that may replace a file that it came from.
    if (!settings.output.format->is_read_back || settings.output.append || settings.diff)
        for (const std::string& path : settings.operands)
            protect_input(path, settings.output);
    OutputOptions options = settings.output;
    options.batch = true;
    options.max_keys = settings.request.max_keys;
    if (settings.diff)
        return compare_saved(settings, options);

    options.intervals = settings.interval || options.format->takes != Format::Takes::sum;
    SavedTotal total(settings, settings.operands);
    const std::unique_ptr<Output> output = make_output(options, total.subject());
    output->open();
    Report sum;
    try {
        sum = options.intervals ? write_over_time(settings, total, *output) : total.read();
    } catch (const PipeClosed&) {
        total.verdict().cut_short();
    }
    return total.conclude(sum, [&] {
        if (!options.intervals)
            output->write(sum);
        output->finish();
    });
}

} // namespace khist
