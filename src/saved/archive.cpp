#include "saved/archive.hpp"

#include <sys/stat.h>

#include <fmt/format.h>

#include "saved/likeness.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

/// By time, and then the broadest first. A cumulative report's news lies at its end.
std::pair<Nanoseconds, Value> turn_of(const Report& report) {
    Value breadth = 0;
    for (const Coverage& part : report.merged)
        breadth += part.last - part.first + 1;
    const Tally& tally = report.tally;
    return {report.cumulative ? tally.start + tally.length : tally.start, -breadth};
}

std::unique_ptr<ReportReader> make_reader(const std::string& path) {
    return std::make_unique<ReportReader>(path == "-" ? "stdin" : path, open_saved(path));
}

bool can_reopen(const std::string& path) {
    struct stat status {};
    return path != "-" && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

} // namespace

Archive::Archive(const std::vector<std::string>& paths, std::vector<std::string> by)
    : by_(std::move(by)) {
    raise_descriptor_limit();
    for (const std::string& path : paths)
        advance({path}, paths.size() == 1 || !can_reopen(path));
}

void Archive::advance(Input input, bool keep_open) {
    if (!input.reader)
        input.reader = make_reader(input.path);
    input.head = input.reader->next();
    if (!input.head) {
        for (const std::string& warning : input.reader->warnings())
            note("warning: " + warning);
        return;
    }
    const Turn turn = turn_of(*input.head);
    waiting_.emplace(turn, keep_open ? std::move(input) : Input{input.path});
}

void Archive::conform(Report& report, const std::string& place) {
    if (!by_.empty())
        regroup(report, by_);
    if (!subject_) {
        subject_ = report.subject;
        first_place_ = place;
    }
    if (report.subject == *subject_)
        return;
    if (const auto unlike = difference(*subject_, report.subject, Purpose::merge))
        fail(
            fmt::format("cannot merge {} with {}: they differ in {}", first_place_, place, *unlike),
            unlike->starts_with("keys") ? "choose keys that all have with --by, such as host"
                                        : "report on them separately");
    if (subject_->has_worst != report.subject.has_worst && !std::exchange(lacks_worst_, true))
        note(fmt::format("only one of {} and {} has its worst events, so their sum has none",
                         first_place_, place));
    for (const std::string& name : blur_details(*subject_, report.subject))
        note(fmt::format("merging reports that differ in {} ({} and {})", name, first_place_,
                         place));
    report.subject = *subject_;
}

std::optional<Saved> Archive::next() {
    for (;;) {
        // Reading on only now lets a report from a pipe be used before the next has come.
        if (auto used = std::exchange(current_, std::nullopt))
            advance(std::move(*used), true);
        if (waiting_.empty())
            break;
        Input& input = current_.emplace(std::move(waiting_.extract(waiting_.begin()).mapped()));
        if (!input.reader) {
            input.reader = make_reader(input.path);
            input.head = input.reader->next();
        }
        if (!input.head)
            fail(input.path + " changed while it was being read", "try again");
        Saved saved{std::move(*input.head)};
        const std::string place = input.reader->place();
        conform(saved.report, place);
        try {
            saved.news = ledger_.admit(saved.report);
        } catch (const Error& error) {
            fail(place + ": " + error.what());
        }
        if (!saved.news.empty()) {
            ++admitted_;
            cut_to_top_ = cut_to_top_ || events_under(saved.report.tally, other_key) > 0;
            return saved;
        }
        ++repeats_;
    }
    if (std::exchange(cut_to_top_, false) && admitted_ > 1)
        note("warning: some reports were saved with --top, so a key may have more events under "
             "[other]; the totals are exact");
    if (!subject_)
        fail("there is no whole report to read", "save some with khist --format json");
    if (const uint64_t repeats = std::exchange(repeats_, 0); repeats > 0)
        note(fmt::format("left out {} duplicate report{} whose events were counted already",
                         repeats, repeats == 1 ? "" : "s"));
    return std::nullopt;
}

MergedReport::MergedReport(const Subject& subject, size_t max_keys)
    : subject_(subject), totals_(subject.keys.size(), max_keys) {}

void MergedReport::add(const Saved& saved) {
    subject_.details = saved.report.subject.details;
    totals_.add(saved.report);
    origins_.add(saved.report);
    parts_.add(saved.news);
}

Report MergedReport::report() const {
    Report report = origins_.report();
    report.subject = subject_;
    report.tally = totals_.tally();
    report.merged = parts_.coverage();
    report.stretches = totals_.stretches();
    report.pending_by_host = totals_.pending_by_host();
    return report;
}

} // namespace khist
