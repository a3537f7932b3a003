#include <fmt/format.h>

#include "explain/nesting.hpp"
#include "explain/timeline.hpp"

namespace khist::explain {
namespace {

class TaskFollower {
public:
    TaskFollower(Trace& trace, const Marker& marker) : trace_(trace), marker_(marker) {}

    Timeline follow() {
        while (trace_.next(marker_.time)) {
            nesting_.follow(trace_);
            take_event();
        }
        finish();
        return std::move(timeline_);
    }

private:
    [[nodiscard]] Nanoseconds now() const { return trace_.record().time; }
    [[nodiscard]] uint32_t cpu() const { return trace_.record().cpu; }
    [[nodiscard]] bool in(Stage stage) const { return open_ && open_->stage == stage; }
    [[nodiscard]] Nanoseconds window_start() const {
        return marker_.length ? marker_.time - *marker_.length : Nanoseconds::min();
    }

    void take_event() {
        const Happening happening = trace_.happening();
        // An exec changes the name between switches.
        if (trace_.record().tid == marker_.tid)
            timeline_.comm = trace_.comm();
        if (happening == Happening::task_switch) {
            if (trace_.id("prev_pid") == marker_.tid)
                switch_out();
            else if (trace_.id("next_pid") == marker_.tid)
                switch_in();
        } else if (happening == Happening::waking || happening == Happening::woken) {
            if (trace_.id("pid") == marker_.tid)
                wake(happening == Happening::waking);
        } else if (happening == Happening::migration && trace_.id("pid") == marker_.tid) {
            migrate();
        }
    }

    void add(Span span) {
        constexpr size_t most_spans = 200000;
        span.start = std::max(span.start, window_start());
        if (span.end < span.start)
            return;
        span.is_cpu_wait = span.stage == Stage::schedule;
        // From the moment the woken task has a CPU, all is the run stage.
        if (!marker_.length && has_run_)
            span.stage = Stage::run;
        has_run_ |= span.stage == Stage::run;
        if (timeline_.spans.size() == most_spans) {
            timeline_.spans.pop_front();
            cut_short_ = true;
        }
        timeline_.spans.push_back(span);
    }

    /// Ends a stage. If the task was not known to be in it, then it has been since the recording
    /// became complete, which gives a span only to a delay whose start is known.
    void close(Stage stage, Nanoseconds time, std::optional<uint32_t> where) {
        if (in(stage))
            add({stage, open_->start, time, where});
        else if (const Nanoseconds since = std::min(trace_.complete_since(), time);
                 marker_.length && (!open_ || open_->start < since))
            add({stage, since, time, where});
        open_.reset();
    }

    void switch_out() {
        timeline_.comm = trace_.text("prev_comm");
        close(Stage::run, now(), cpu());
        last_cpu_ = cpu();
        open_ = Span{stays_runnable(trace_) ? Stage::schedule : Stage::sleep, now()};
    }

    void switch_in() {
        timeline_.comm = trace_.text("next_comm");
        // A waker on another CPU may have found the task just before it left its own.
        if (in(Stage::sleep) && woken_on_cpu_)
            open_->stage = Stage::schedule;
        if (in(Stage::sleep) && now() >= window_start()) {
            wakeup_missing_ = true;
            if (!marker_.length)
                restart();
        }
        if (last_cpu_ && *last_cpu_ != cpu())
            note_move(*last_cpu_, cpu());
        if (in(Stage::sleep))
            close(Stage::sleep, now(), std::nullopt);
        else
            close(Stage::schedule, now(), cpu());
        open_ = Span{Stage::run, now()};
        woken_on_cpu_ = false;
    }

    void migrate() {
        const uint32_t from = trace_.id("orig_cpu");
        // A move in the middle of a wakeup only chooses the run queue.
        if (in(Stage::schedule) && !(being_woken_ && trace_.has_woken_events())) {
            close(Stage::schedule, now(), from);
            open_ = Span{Stage::schedule, now()};
        }
        last_cpu_ = trace_.id("dest_cpu");
        note_move(from, *last_cpu_);
    }

    void note_move(uint32_t from, uint32_t to) {
        if (from != to && now() >= window_start())
            move_ = fmt::format("The task migrated from CPU {} to CPU {}.", from, to);
    }

    void restart() {
        timeline_.spans.clear();
        has_run_ = cut_short_ = false;
        move_.clear();
    }

    /// The kernel traces a wakeup twice: where it begins, and once the task is on a run queue.
    void wake(bool begins) {
        const bool repeated = std::exchange(being_woken_, begins) && !begins;
        if (repeated && !in(Stage::sleep))
            return;
        const Handler* handler = nesting_.handler(cpu());
        const Handler* timer = handler != nullptr && handler->kind == "timer" ? handler : nullptr;
        // cyclictest waits for its timer. Whatever it waits for afterwards is part of its run.
        const bool precise = timer != nullptr && timer->precise;
        if (!marker_.length && (precise || !timed_wakeup_)) {
            restart();
            timed_wakeup_ = precise;
            wakeup_missing_ = false;
            open_ = in(Stage::run) ? std::optional(Span{Stage::run, now()}) : std::nullopt;
        }
        if (now() >= window_start() && !repeated && (marker_.length || timeline_.spans.empty()))
            remember_waker(handler);
        woken_on_cpu_ = in(Stage::run);
        if (woken_on_cpu_ && (marker_.length || !precise))
            return;
        if (!in(Stage::schedule))
            end_sleep(timer);
        if (!open_)
            open_ = Span{Stage::schedule, now()};
    }

    void end_sleep(const Handler* timer) {
        const Nanoseconds asleep = in(Stage::sleep) ? open_->start : Nanoseconds::min();
        const Nanoseconds fired = std::max(asleep, timer != nullptr ? timer->entered : now());
        const Nanoseconds late =
            timer != nullptr ? timer->late.value_or(Nanoseconds(0)) : Nanoseconds(0);
        const Nanoseconds due = std::max(asleep, fired - late);
        if (!in(Stage::run))
            close(Stage::sleep, due, std::nullopt);
        if (timer == nullptr)
            return;
        if (timer->late)
            add({Stage::timer, due, fired, cpu()});
        add({Stage::wakeup, fired, now(), cpu()});
    }

    void remember_waker(const Handler* handler) {
        ++wakeups_;
        waker_cpu_ = cpu();
        waker_handler_ = handler != nullptr ? std::optional(*handler) : std::nullopt;
        waker_ = handler != nullptr
                     ? handler->kind + " " + handler->name
                     : fmt::format("{} (tid {})", trace_.comm(), trace_.record().tid);
    }

    void finish() {
        // The marker says that the task was running, unless it ends a wait for a CPU.
        const Story story = story_of(marker_.source);
        const bool waits = story == Story::wait || story == Story::cpu_wait;
        if (waits)
            std::erase_if(timeline_.spans,
                          [](const Span& span) { return span.stage == Stage::run; });
        if (!waits || !in(Stage::run))
            close(open_   ? open_->stage
                  : waits ? Stage::schedule
                          : Stage::run,
                  marker_.time, in(Stage::sleep) ? std::nullopt : std::optional(marker_.cpu));
        write_notes();
        write_missing();
    }

    void write_notes() {
        if (wakeups_ > 0)
            timeline_.notes.push_back(fmt::format(
                "The task was woken {}by {} on {}CPU {}.",
                marker_.length && wakeups_ > 1 ? fmt::format("{} times, last ", wakeups_) : "",
                waker_, waker_cpu_ != marker_.cpu ? "another CPU, " : "", waker_cpu_));
        if (waker_handler_ && waker_handler_->slack > Nanoseconds(0))
            timeline_.notes.push_back(
                fmt::format("Its timer slack let the timer fire up to {} late.",
                            readable(waker_handler_->slack)));
        if (!move_.empty())
            timeline_.notes.push_back(move_);
    }

    void write_missing() {
        std::vector<std::string>& missing = timeline_.missing;
        if (cut_short_)
            missing.emplace_back(
                "The task changed state too often: only the end of the delay is split.");
        if (wakeup_missing_ || (!marker_.length && wakeups_ == 0))
            missing.emplace_back(
                "The task's wakeup is not in the recording, so the timer, wakeup and "
                "schedule stages are unknown.");
        else if (waker_handler_ && waker_handler_->precise && !waker_handler_->late)
            missing.emplace_back(
                "The start of the task's timer is not in the recording, so the timer "
                "stage is unknown.");
    }

    Trace& trace_;
    const Marker& marker_;
    Nesting nesting_;
    Timeline timeline_;
    std::optional<Span> open_; ///< The stage that the task is in, if that is known.
    std::optional<uint32_t> last_cpu_;
    bool being_woken_ = false;  ///< Between the two events of a wakeup.
    bool woken_on_cpu_ = false; ///< The last wakeup found it still running.
    bool timed_wakeup_ = false, has_run_ = false, cut_short_ = false, wakeup_missing_ = false;
    uint64_t wakeups_ = 0;
    uint32_t waker_cpu_ = 0;
    std::optional<Handler> waker_handler_;
    std::string waker_, move_;
};

} // namespace

Timeline follow_task(Trace& trace, const Marker& marker) {
    return TaskFollower(trace, marker).follow();
}

} // namespace khist::explain
