#include "collect/replay/replay.hpp"

#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>

#include "collect/replay/counter.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// A few milliseconds' worth.
constexpr int records_between_polls = 1 << 14;

class ReplayCollector final : public Collector {
public:
    ReplayCollector(const Plan& plan, Recording& recording, const std::string& path,
                    CallReader* calls, const std::vector<const Event*>& events)
        : recording_(recording), counter_(plan, recording, path, calls, events) {
        if (plan.subject.durations)
            require_time("a duration");
    }

    [[nodiscard]] Method method() const override { return {"replay"}; }
    void start() override {}

    Wake wait(std::optional<Nanoseconds> deadline, std::span<const int> descriptors) override {
        if (deadline)
            require_time("an interval or SECONDS");
        // Intervals may be too short to reach the poll below, or have no record at all.
        if (step_ != Recording::Step::pause && is_interrupted(descriptors))
            return Wake::interrupted;
        for (int unpolled = 0; step_ != Recording::Step::end; ++unpolled) {
            if (step_ == Recording::Step::record) {
                if (!run_clock(recording_.record().time, deadline, true))
                    return Wake::deadline;
                counter_.count();
            }
            const bool has_paused =
                std::exchange(step_, Recording::Step::pause) != Recording::Step::record;
            if (has_paused || unpolled >= records_between_polls) {
                unpolled = 0;
                if (is_interrupted(descriptors))
                    return Wake::interrupted;
            }
            step_ = recording_.advance();
        }
        return run_clock(recording_.coverage().last, deadline, false) ? Wake::end : Wake::deadline;
    }

    Tally take(bool last) override {
        if (const auto share = recording_.progress(); last && was_interrupted_ && share)
            note("stopped after about " + std::to_string(static_cast<int>(*share * 100)) + "% of " +
                 recording_.facts().path);
        const ReadSoFar& coverage = recording_.coverage();
        Tally tally;
        if (recording_.facts().timed) {
            tally.start = origin() + taken_;
            tally.length = clock_ - std::exchange(taken_, clock_);
        }
        counter_.take(tally, origin() + clock_);
        tally.lost.missed = coverage.lost - std::exchange(lost_, coverage.lost);
        if (std::exchange(uncounted_gaps_, coverage.uncounted_gaps) != coverage.uncounted_gaps) {
            note(recording_.facts().path + " lost events and does not say how many" +
                 (*tally.lost.missed != 0 ? ": more than " + std::to_string(*tally.lost.missed)
                                          : ""));
            tally.lost.missed.reset();
        }
        return tally;
    }

    [[nodiscard]] std::optional<double> progress() const override { return recording_.progress(); }

private:
    void require_time(const std::string& what) const {
        if (!recording_.facts().timed)
            fail(recording_.facts().path + " has a clock that counts ticks, or none, and " + what +
                     " needs time",
                 "record with a clock such as local or mono");
    }

    Nanoseconds origin() {
        if (!origin_)
            origin_ = recording_.coverage().first;
        return origin_.value_or(Nanoseconds{0});
    }

    /// Moves the clock on to `time`, or to the deadline if that comes first: then it is false.
    /// A record at the very deadline belongs to the next interval.
    bool run_clock(Nanoseconds time, std::optional<Nanoseconds> deadline, bool is_record) {
        const Nanoseconds elapsed = time - origin();
        constexpr int most_empty_reports = 10'000;
        if (deadline && elapsed - clock_ > std::chrono::hours(1) &&
            (elapsed - clock_) / most_empty_reports > *deadline - taken_ && taken_ > Nanoseconds(0))
            fail(fmt::format(
                     "{} has no record for {} after {} s, which would make over {} empty reports",
                     recording_.facts().path, humanize((elapsed - clock_).count(), Unit::ns),
                     std::chrono::floor<std::chrono::seconds>(origin() + clock_).count(),
                     most_empty_reports),
                 "remove the record if its time is wrong, or give SECONDS or a longer --interval");
        const bool in_time =
            !deadline || elapsed < *deadline || (elapsed == *deadline && !is_record);
        clock_ = std::max(clock_, in_time ? elapsed : *deadline);
        return in_time;
    }

    /// Waits for a pipe to have more.
    bool is_interrupted(std::span<const int> descriptors) {
        std::vector<pollfd> watched{{recording_.awaited_descriptor(), POLLIN, 0}};
        for (const int descriptor : descriptors)
            watched.push_back({descriptor, POLLIN, 0});
        while (poll(watched.data(), watched.size(), watched.front().fd < 0 ? 0 : -1) < 0)
            if (errno != EINTR)
                fail_system(errno, "cannot wait for " + recording_.facts().path);
        was_interrupted_ = std::any_of(watched.begin() + 1, watched.end(),
                                       [](const pollfd& entry) { return entry.revents != 0; });
        return was_interrupted_;
    }

    Recording& recording_;
    Counter counter_;
    Recording::Step step_ = Recording::Step::pause; ///< A record here is yet to be counted.
    bool was_interrupted_ = false;
    std::optional<Nanoseconds> origin_;
    Nanoseconds clock_{0}, taken_{0};
    uint64_t lost_ = 0, uncounted_gaps_ = 0;
};

class RecordedCatalog final : public Replay {
public:
    explicit RecordedCatalog(const std::string& path) : recording_(open_recording(path)) {
        struct stat status {};
        if (path != "-" && stat(path.c_str(), &status) == 0 && status.st_size > 0 &&
            (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
            path_again_ = path;
    }

    std::vector<std::string> event_names() override { return recording_->event_names(); }

    std::optional<Event> find_event(const std::string& name) override {
        const Event* event = recording_->find_event(name == "profile" ? sampled_event() : name);
        if (event == nullptr)
            return std::nullopt;
        events_.resize(std::max<size_t>(events_.size(), event->id + 1));
        events_[event->id] = event;
        return *event;
    }

    Event find_source(const SourceName& source) override {
        if (source.kind == SourceName::Kind::profile)
            reject(source.text + " needs the live kernel, since a recording has its own rate",
                   "write profile alone for the samples that it holds");
        if (source.kind != SourceName::Kind::counter)
            refuse_live(source.text);
        if (std::optional<Event> event = find_event(source.text))
            return std::move(*event);
        reject(recording_->facts().path + " has no samples of " + source.text,
               "khist list --input shows what a recording has");
    }

    std::vector<Call> find_calls(const SourceName& source) override {
        if (source.needs_kernel())
            refuse_live(source.text);
        calls_ = source.kind == SourceName::Kind::syscall ? read_syscalls(*recording_, source)
                 : source.kind == SourceName::Kind::slice ? read_slices(*recording_, source)
                                                          : read_functions(*recording_, source);
        return calls_->calls();
    }

    std::vector<Call> find_calls_between(const SourceName& start, const SourceName& end) override {
        if (!start.text.ends_with(":func_entry") || !end.text.ends_with(":func_exit"))
            return {};
        calls_ = read_functions(*recording_, start, end);
        return calls_->calls();
    }

    std::unique_ptr<Collector> open_collector(const Plan& plan) override {
        if (plan.break_at)
            reject("--break-at needs the live kernel", "leave out --input");
        return std::make_unique<ReplayCollector>(plan, *recording_, path_again_, calls_.get(),
                                                 events_);
    }

private:
    /// What "profile" stands for.
    std::string sampled_event() {
        std::vector<std::string> names = recording_->event_names();
        std::erase_if(names, [](const auto& name) { return !name.starts_with(sample_prefix); });
        if (names.empty())
            reject(recording_->facts().path + " has no samples for a profile",
                   "record them with: perf record -g COMMAND");
        if (names.size() > 1)
            reject(recording_->facts().path + " has samples of several events",
                   "name one in place of profile: " + join(names, " or "));
        return names.front();
    }

    [[noreturn]] static void refuse_live(const std::string& source) {
        reject(source + " needs the live kernel", "khist list --input shows what a recording has");
    }

    std::unique_ptr<Recording> recording_;
    std::string path_again_;
    std::vector<const Event*> events_; ///< Those that were asked for, by Event::id.
    std::unique_ptr<CallReader> calls_;
};

} // namespace

std::unique_ptr<Replay> open_replay(const std::string& path) {
    return std::make_unique<RecordedCatalog>(path);
}

} // namespace khist
