#include "flight/recorder.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "event/tracefs.hpp"
#include "explain/explanation.hpp"
#include "flight/dat_writer.hpp"
#include "flight/events.hpp"
#include "flight/instance.hpp"
#include "flight/lookup.hpp"
#include "plan/presets.hpp"
#include "recording/recording.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// 8 MiB for each CPU, less where that would pass 128 MiB in all, but at least 1 MiB.
long buffer_kib_per_cpu() {
    return std::clamp(128 * 1024 / std::ssize(cpu_numbers("possible")), 1024L, 8192L);
}

std::optional<Nanoseconds> as_time(Value value, Unit unit) {
    const Value scale = unit == Unit::ns   ? 1
                        : unit == Unit::us ? 1000
                        : unit == Unit::ms ? 1000000
                                           : 0;
    constexpr Value longest = Value{1} << 59;
    if (scale == 0 || value < 0 || value * scale > longest)
        return std::nullopt;
    return Nanoseconds(static_cast<int64_t>(value * scale));
}

class InstanceRecorder final : public FlightRecorder {
public:
    InstanceRecorder(const Subject& subject, std::string path, const std::set<std::string>& events)
        : source_(subject.source), unit_(subject.unit), path_(std::move(path)), events_(events),
          marker_(instance_.open("trace_marker")), switch_(instance_.open("tracing_on")) {
        // A new instance takes its options from the top-level one, which anyone may have changed.
        for (const char* option :
             {"disable_on_free", "overwrite", "markers", "nostacktrace", "nouserstacktrace"})
            instance_.write("trace_options", option);
        // The clock that khist's own times are on, and the same on every CPU.
        instance_.write("trace_clock", "mono");
        instance_.write("buffer_size_kb", std::to_string(buffer_kib_per_cpu()));
        for (std::string event : events) {
            std::replace(event.begin(), event.end(), ':', '/');
            instance_.write("events/" + event + "/enable", "1");
        }
        // A stack costs about a microsecond, so it is taken only where a task goes to sleep.
        if (may_sleep())
            instance_.write("events/sched/sched_switch/trigger", "stacktrace if prev_state & 3");
        instance_.write("tracing_on", "1");
    }

    void freeze(const Outlier& outlier) override {
        const std::string text = explain::format_marker({outlier.time, outlier.cpu, outlier.tid,
                                                         as_time(outlier.value, unit_), source_,
                                                         humanize(outlier.value, unit_)});
        if (write(marker_.get(), text.data(), text.size()) < 0 || write(switch_.get(), "0", 1) < 0)
            fail_system(errno, "cannot mark the outlier in the flight recorder",
                        "something else has stopped its tracefs instance: run again");
        // The buffers stand still meanwhile, so that this costs none of their oldest events.
        const std::vector<std::string> markers =
            look_up_task(outlier.tid, may_sleep()).to_markers();
        instance_.write("tracing_on", "1");
        for (const std::string& marker : markers)
            if (write(marker_.get(), marker.data(), marker.size()) < 0)
                break; // The explanation does without them.
        instance_.write("tracing_on", "0");
    }

    std::string save() override {
        NewFile file(path_);
        write_trace_dat(file, instance_.path(), events_);
        const std::string saved = file.publish();
        const std::string heading =
            fmt::format("Saved the events before the outlier in {}\n", printable(saved));
        if (!reads_trace_dat())
            return heading +
                   "This build reads no trace.dat: run khist explain on it with one that does.\n";
        try {
            return heading + explain::to_text(explain::explain_recording(saved));
        } catch (const Error& error) {
            fail(fmt::format("saved {}, but cannot explain it: {}", saved, error.what()));
        }
    }

private:
    [[nodiscard]] bool may_sleep() const {
        return story_of(source_) == Story::task || story_of(source_) == Story::wait;
    }

    std::string source_;
    Unit unit_;
    std::string path_;
    std::set<std::string> events_;
    Instance instance_;
    Descriptor marker_, switch_;
};

} // namespace

std::unique_ptr<FlightRecorder> start_flight_recorder(const Plan& plan, const std::string& path,
                                                      const std::vector<std::string>& more_events) {
    const std::vector<std::string> available =
        split(read_file(tracefs_path() + "/available_events").value_or(""), "\n");
    const std::set<std::string> events = choose_events(available, plan, more_events);
    NewFile::check(path);
    return std::make_unique<InstanceRecorder>(plan.subject, path, events);
}

} // namespace khist
