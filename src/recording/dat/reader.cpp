#include "recording/dat/reader.hpp"

// trace-cmd.h includes tracefs.h, which it does not need and which is not valid C++ in 1.6.
#define _TRACE_FS_H // NOLINT(bugprone-reserved-identifier)
#include <sched.h>
#include <trace-cmd.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "event/format.hpp"
#include "recording/crash_guard.hpp"
#include "recording/dat/stack_finder.hpp"
#include "recording/frames.hpp"
#include "recording/merge.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

constexpr size_t event_types = 1 << 16;
constexpr std::array<const char*, 2> stack_events{"ftrace:kernel_stack", "ftrace:user_stack"};

class TraceDat final : public RawRecording {
public:
    TraceDat(Descriptor descriptor, const std::string& path)
        : file_(std::move(descriptor), path), layout_(read_layout(file_)) {
        facts_ = {.path = path,
                  .machine = layout_.machine,
                  .has_cpu = true,
                  .has_tid = true,
                  .has_comm = true,
                  .has_context = true};
        for (const char* ticking : {"counter", "uptime", "x86-tsc", "ppc-tb"})
            if (layout_.clock == ticking && layout_.time_multiplier == 0)
                facts_.timed = false;
        coverage_.lost = layout_.turned_away;
        is_swapped_ = file_.swapped;
        read_headers();
        for (const CpuExtent& extent : layout_.extents)
            streams_.emplace_back(file_, extent, tep_get_long_size(tep_));
        unsurveyed_ = streams_;
    }

    std::vector<std::string> event_names() override {
        while (survey_more()) {
        }
        std::vector<std::string> names;
        for (const Type& type : types_) {
            if (!type.recorded)
                continue;
            names.push_back(std::string(type.format->system) + ":" + type.format->name);
            if (type_named(names.back()) != &type)
                file_.damaged("an event's name is malformed, or is also another's");
        }
        std::sort(names.begin(), names.end());
        return names;
    }

    // A file has the formats of events that were never enabled, so only a record proves anything.
    const Event* find_event(const std::string& name) override {
        Type* type = type_named(name);
        if (type == nullptr)
            return nullptr;
        while (!type->recorded && survey_more()) {
        }
        return type->recorded ? describe(*type) : nullptr;
    }

    const Event* expect_event(const std::string& name) override {
        Type* type = type_named(name);
        return type != nullptr ? describe(*type) : nullptr;
    }

    void select(std::span<const Event* const> events) override {
        for (const Event* event : events)
            types_[type_numbers_.at(event->id)].selected = true;
        for (CpuStream& stream : streams_)
            if (seek_selected(stream))
                merge_.add(stream);
    }

    Step advance() override {
        current_ = merge_.next([this](CpuStream& stream) { return seek_selected(stream); });
        if (current_ == nullptr)
            return Step::end;
        coverage_.add(std::exchange(current_->gap, {}));
        const Type& type = types_[current_->type()];
        if (!type.selected)
            return Step::pause;
        fill_record(*type.event);
        return Step::record;
    }

    std::string_view comm() override {
        const auto [entry, is_new] = comms_.try_emplace(record_.tid);
        if (is_new) {
            const int tid = static_cast<int>(record_.tid);
            if (tep_is_pid_registered(tep_, tid))
                entry->second = tep_data_comm_from_pid(tep_, tid);
        }
        return entry->second;
    }

    void require_stacks(const Event& event, StackSide side) override {
        if (find_event(stack_events.at(static_cast<size_t>(side))) == nullptr)
            refuse_stacks(event, side,
                          side == StackSide::user ? "record with trace-cmd record -O userstacktrace"
                                                  : "record with trace-cmd record -T");
    }

    uint64_t stack_hash(StackSide side) override { return hash_of_frames(addresses(side)); }

    std::string stack(StackSide side) override {
        const std::span<const uint64_t> frames = addresses(side);
        // The file does not say what a process had mapped, so its frames stay addresses.
        if (side == StackSide::user || frames.empty())
            return KernelSymbols("").name_stack(frames);
        if (!symbols_)
            symbols_.emplace(kallsyms());
        return without_tracer_frames(symbols_->name_stack(frames));
    }

    std::string kallsyms() override { return read_kallsyms(file_, layout_); }

    [[nodiscard]] std::optional<double> progress() const override {
        uint64_t done = 0, all = 1;
        for (const CpuStream& stream : streams_) {
            done += std::min(stream.bytes_read(), stream.extent().size);
            all += stream.extent().size;
        }
        return static_cast<double>(done) / static_cast<double>(all);
    }

private:
    struct Type {
        tep_event* format = nullptr;
        const Event* event = nullptr;
        bool recorded = false, selected = false;
    };

    void read_headers() {
        const CrashGuard guard(facts_.path);
        tep_set_loglevel(TEP_LOG_NONE);
        tracecmd_set_loglevel(TEP_LOG_NONE);
        const std::string reopened = "/proc/self/fd/" + std::to_string(file_.descriptor());
        headers_.reset(tracecmd_open_head(reopened.c_str(), TRACECMD_FL_LOAD_NO_PLUGINS));
        if (!headers_)
            file_.damaged("its headers cannot be read");
        tep_ = tracecmd_get_tep(headers_.get());
        // A page's commit field is the kernel's long; trace-cmd itself may have been narrower.
        const int long_size = tep_get_header_page_size(tep_);
        if (long_size != 4 && long_size != 8)
            file_.damaged("it does not describe its pages");
        tep_set_long_size(tep_, long_size);
        for (int index = 0; index < tep_get_events_count(tep_); ++index) {
            tep_event* format = tep_get_event(tep_, index);
            if (static_cast<size_t>(format->id) < event_types)
                types_[static_cast<size_t>(format->id)].format = format;
        }
    }

    Type* type_named(const std::string& name) {
        const size_t colon = name.find(':');
        if (colon == std::string::npos)
            return nullptr;
        const tep_event* format =
            tep_find_event_by_name(tep_, name.substr(0, colon).c_str(), &name[colon + 1]);
        if (format == nullptr || static_cast<size_t>(format->id) >= event_types)
            return nullptr;
        return &types_[static_cast<size_t>(format->id)];
    }

    const Event* describe(Type& type) {
        if (type.event == nullptr) {
            Event& event = events_.emplace_back(event_from_format(*type.format));
            event.id = type_numbers_.size();
            type_numbers_.push_back(static_cast<size_t>(type.format->id));
            type.event = &event;
        }
        return type.event;
    }

    Type& type_of(const CpuStream& stream) {
        Type& type = types_[stream.type()];
        if (type.format == nullptr)
            file_.damaged("it has records of event " + std::to_string(stream.type()) +
                          " but not the format of that event");
        return type;
    }

    /// Looks at some more records of each CPU. False once there are none.
    bool survey_more() {
        std::erase_if(unsurveyed_, [this](CpuStream& stream) {
            for (int count = 0; count < 4096; ++count) {
                if (!stream.next())
                    return true;
                type_of(stream).recorded = true;
            }
            return false;
        });
        return !unsurveyed_.empty();
    }

    [[nodiscard]] Nanoseconds time_of(const CpuStream& stream) const {
        uint64_t time = stream.time();
        if (layout_.time_multiplier != 0)
            time =
                static_cast<uint64_t>(Value{time} * layout_.time_multiplier >> layout_.time_shift);
        return Nanoseconds(static_cast<int64_t>(time + layout_.time_offset));
    }

    /// Also stops at the first record after a loss, so that the loss is seen at its time, and now
    /// and then for a pause.
    bool seek_selected(CpuStream& stream) {
        Nanoseconds before = time_of(stream);
        for (int skipped = 0; stream.next(); ++skipped) {
            const Nanoseconds time = time_of(stream);
            coverage_.add(time);
            if (stream.gap)
                coverage_.silences.emplace(before, time);
            if (type_of(stream).selected || stream.gap || skipped == 1 << 16)
                return true;
            before = time;
        }
        coverage_.add(std::exchange(stream.gap, {}));
        return false;
    }

    void fill_record(const Event& event) {
        raw_ = current_->data();
        record_.event = &event;
        record_.time = time_of(*current_);
        record_.cpu = current_->extent().cpu;
        record_.instance = current_->extent().instance;
        record_.tid = static_cast<uint32_t>(load_integer(&raw_[4], 4, is_swapped_));
        record_.context = context_of_record(raw_);
    }

    StackFinder::Formats stack_formats() {
        StackFinder::Formats formats;
        for (size_t side = 0; side < formats.size(); ++side) {
            const Event* event = expect_event(stack_events.at(side));
            if (const Field* callers = event != nullptr ? event->field("caller") : nullptr)
                formats.at(side) = {type_numbers_[event->id], callers->offset,
                                    static_cast<size_t>(tep_get_long_size(tep_))};
        }
        return formats;
    }

    std::span<const uint64_t> addresses(StackSide side) {
        auto finder = stack_finders_.find(current_);
        if (finder == stack_finders_.end())
            finder =
                stack_finders_.try_emplace(current_, *current_, stack_formats(), is_swapped_).first;
        return finder->second.find(current_->number(), side);
    }

    DatFile file_;
    DatLayout layout_;
    std::unique_ptr<tracecmd_input, decltype(&tracecmd_close)> headers_{nullptr, tracecmd_close};
    tep_handle* tep_ = nullptr;
    std::vector<Type> types_{event_types};
    std::deque<Event> events_;
    std::vector<size_t> type_numbers_; ///< By Event::id.
    std::unordered_map<uint32_t, std::string_view> comms_;
    std::vector<CpuStream> streams_, unsurveyed_;
    Merge<CpuStream> merge_;
    CpuStream* current_ = nullptr;
    std::unordered_map<const CpuStream*, StackFinder> stack_finders_;
    std::optional<KernelSymbols> symbols_;
};

} // namespace

std::unique_ptr<Recording> open_trace_dat(Descriptor file, const std::string& path) {
    return std::make_unique<TraceDat>(std::move(file), path);
}

} // namespace khist
