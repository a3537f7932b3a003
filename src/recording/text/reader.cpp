#include "recording/text/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <unordered_map>

#include "recording/names.hpp"
#include "recording/perf/reader.hpp"
#include "recording/text/call_chain.hpp"
#include "recording/text/foreign.hpp"
#include "recording/text/line.hpp"
#include "recording/text/lines.hpp"
#include "recording/text/numbers.hpp"
#include "recording/text/page.hpp"
#include "recording/text/payload.hpp"
#include "recording/text/remarks.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr size_t most_samples = 32, longest_sample = 4096, most_spellings = 20000;

/// Stands in for samples of an event that may come later than has been looked.
struct Specimen {
    std::string_view name, payload;
    bool is_rare; ///< A preset uses it where there is one, and a pipe's start may have none.
};

constexpr std::array<Specimen, 3> specimens{{
    {"sched_switch", "prev_comm=a prev_pid=1 next_comm=b next_pid=2", false},
    {"sched_wakeup_new", "comm=a pid=1 prio=1", true},
    {"block_rq_requeue", "8,0 R () 1 + 1 [0]", true},
}};

class TraceText final : public Recording {
public:
    explicit TraceText(std::unique_ptr<Input> input) : lines_(std::move(input)) {
        const std::string& path = facts_.path = lines_.input().name();
        // Telling the format has read the first bytes, which come by themselves.
        refuse_foreign_file(path, lines_.head(perf_data_head + 1));
        while (types_.empty() && survey_more()) {
        }
        if (types_.empty())
            fail(path + " holds no trace records that khist can read",
                 "give a perf.data, a trace.dat, a CTF folder, or the events that ftrace, "
                 "trace-cmd report, perf script or atrace prints");
        facts_.machine = remarks_.machine;
    }

    std::vector<std::string> event_names() override {
        while (survey_more()) {
        }
        if (!lines_.ended() && !std::exchange(told_of_prefix_, true))
            note(fmt::format("only the first {} MiB of a pipe are searched for events; a file is "
                             "searched to its end",
                             Lines::prefix_limit >> 20));
        std::vector<std::string> names;
        for (const Type& type : types_)
            if (!type.samples.empty())
                names.push_back(type.event.name);
        std::sort(names.begin(), names.end());
        return names;
    }

    const Event* find_event(const std::string& name) override {
        const auto is_seen = [&] {
            const Type* type = type_named(name);
            return type != nullptr && !type->samples.empty();
        };
        const Specimen* specimen = specimen_of(name);
        if (!is_seen() && lines_.is_pipe() && !lines_.ended() && specimen != nullptr &&
            specimen->is_rare)
            return expect_event(name);
        while (!is_seen())
            if (!survey_more())
                return nullptr;
        return expect_event(name);
    }

    const Event* expect_event(const std::string& name) override {
        Type* type = type_named(name);
        const Specimen* specimen = specimen_of(name);
        if (type == nullptr && specimen == nullptr)
            return nullptr;
        if (type == nullptr)
            type = &add_type(std::string(specimen->name));
        if (!type->payload) {
            type->payload.emplace(bare_name(type->event.name),
                                  type->samples.empty()
                                      ? std::vector{std::string(specimen->payload)}
                                      : type->samples);
            type->event.fields = type->payload->fields();
        }
        return &type->event;
    }

    void refuse_unlisted(const std::string& glob) override { refused_ = glob; }

    void find_silences() override {
        if (!lines_.is_pipe())
            read_silences(lines_, coverage_);
    }

    void select(std::span<const Event* const> events) override {
        for (const Event* event : events)
            types_.at(event->id).selected = true;
        lines_.rewind();
        page_ = {};
        remarks_ = {};
        is_reading_ = true;
    }

    Step advance() override {
        for (;;) {
            while (const std::optional<std::string_view> line = lines_.next())
                if (read_line(page_.trace_text(*line)))
                    return Step::record;
            if (lines_.ended()) {
                warn_of_missing_records();
                return Step::end;
            }
            is_paused_ = !is_paused_;
            if (is_paused_)
                return Step::pause;
            lines_.refill();
        }
    }

    uint64_t integer(const Field& field, uint32_t element) override {
        const std::optional<uint64_t> value = payload_->integer(field, element);
        if (value)
            return *value;
        const std::string_view text = bytes(field);
        fail(fmt::format("line {} of {} has {}={}, which is no {}", line_number_, facts_.path,
                         field.name, text.substr(0, 40),
                         field.kind == Field::Kind::text ? "number" : field.type_name),
             printed_number(text) ? "read it as " + field.name + ":u64" : "");
    }

    std::string_view bytes(const Field& field) override {
        const std::optional<std::string_view> text = payload_->text(field);
        if (!text)
            fail(fmt::format("line {} of {} does not carry the field {} of {}", line_number_,
                             facts_.path, field.name, record_.event->name));
        return *text;
    }

    std::string_view comm() override {
        const std::string_view name = trim(line_.comm);
        return name == "<...>" ? "" : name;
    }

    void require_stacks(const Event& event, StackSide side) override {
        const Type& type = types_.at(event.id);
        while (!type.has_frames)
            if (!survey_more())
                refuse_stacks(event, side,
                              "give a perf.data or a trace.dat that has stacks, or "
                              "what perf script prints after perf record -g");
        reads_frames_ = true;
    }

    std::string stack(StackSide side) override { return chain_.stack(side); }

    [[nodiscard]] std::optional<double> progress() const override {
        return lines_.input().progress();
    }

    [[nodiscard]] int awaited_descriptor() const override {
        return is_paused_ ? lines_.input().awaited_descriptor() : -1;
    }

private:
    struct Type {
        Event event; ///< It has its fields once there is a payload.
        std::vector<std::string> samples;
        std::optional<Payload> payload;
        bool selected = false, has_frames = false;
    };

    static std::string bare_name(const std::string& name) {
        return name.substr(name.find(':') + 1);
    }

    static const Specimen* specimen_of(const std::string& name) {
        const auto* found =
            std::find_if(specimens.begin(), specimens.end(),
                         [&](const Specimen& one) { return one.name == bare_name(name); });
        return found != specimens.end() ? found : nullptr;
    }

    /// Only perf prints groups. Where the text has none, any group will do.
    Type* type_named(const std::string& name) {
        auto found = by_name_.find(name);
        if (found == by_name_.end())
            found = by_name_.find(bare_name(name));
        return found != by_name_.end() ? found->second : nullptr;
    }

    Type& add_type(const std::string& name) {
        Type& type = types_.emplace_back();
        type.event.name =
            name.find(':') != std::string::npos ? name : usual_group(name) + ":" + name;
        type.event.id = types_.size() - 1;
        if (name.starts_with(sample_prefix))
            type.event.kind = Event::Kind::profile;
        by_name_[name] = &type;
        return type;
    }

    Type& type_spelt(std::string_view spelling) {
        if (const auto found = by_spelling_.find(spelling); found != by_spelling_.end())
            return *found->second;
        if (spellings_.size() == most_spellings)
            fail(fmt::format("{} has more than {} kinds of event", facts_.path, most_spellings));
        const auto sample = line_.is_of_perf ? sample_event_name(spelling) : std::nullopt;
        const std::string name = sample.value_or(event_of_spelling(spelling));
        Type* type = type_named(name);
        if (type == nullptr && is_reading_ && glob_matches(refused_, bare_name(name)))
            fail(fmt::format("{} first comes at line {} of {}, too late in a pipe to be counted",
                             name, line_number_, facts_.path),
                 "save the text in a file, and give that");
        return *(by_spelling_[spellings_.emplace_back(spelling)] =
                     type != nullptr ? type : &add_type(name));
    }

    /// Reads on, to learn what events there are. False if nothing more can be learnt.
    bool survey_more() {
        if (is_reading_)
            return false;
        ReadSoFar ignored;
        bool has_read = false;
        while (const std::optional<std::string_view> whole = lines_.next()) {
            has_read = true;
            const std::string_view text = page_.trace_text(*whole);
            if (last_surveyed_ != nullptr && text.starts_with('\t') && CallChain::is_frame(text))
                last_surveyed_->has_frames = true;
            else if (!parse_trace_line(text, line_))
                remarks_.read(text, ignored);
            else if (!line_.spelling.empty())
                learn_from_line();
        }
        return has_read || lines_.refill();
    }

    void learn_from_line() {
        if (types_.empty()) {
            facts_.timed = line_.timed;
            facts_.has_tid = facts_.has_comm = true;
            facts_.has_cpu = line_.cpu != Record::unknown;
            facts_.has_pid = line_.has_pid_column;
            facts_.has_context = line_.context != Record::Context::unknown;
        }
        Type& type = type_spelt(line_.spelling);
        last_surveyed_ = &type;
        if (type.event.kind == Event::Kind::profile) { // It has a frame in place of fields.
            type.has_frames |= CallChain::is_frame(line_.payload);
            type.samples.resize(1);
        } else if (type.samples.size() < most_samples && (!lines_.is_cut() || is_whole(type)))
            type.samples.emplace_back(line_.payload.substr(0, longest_sample));
    }

    /// Whether a line with no newline has all the fields that its event's other lines have.
    [[nodiscard]] bool is_whole(const Type& type) const {
        if (type.samples.empty())
            return true;
        Payload payload(bare_name(type.event.name), type.samples);
        payload.load(line_.payload);
        return std::all_of(
            payload.fields().begin(), payload.fields().end(), [&](const Field& field) {
                return field.kind == Field::Kind::text ? payload.text(field).has_value()
                                                       : payload.integer(field, 0).has_value();
            });
    }

    /// True for a selected record.
    bool read_line(std::string_view text) {
        ++line_number_;
        if (!parse_trace_line(text, line_)) {
            read_other_line(text);
            return false;
        }
        ++records_;
        coverage_.add(line_.time);
        if (line_.spelling.empty()) {
            read_other_line(text);
            return false;
        }
        Type& type = type_spelt(line_.spelling);
        if (lines_.is_cut() && !accept_cut_line(type))
            return false;
        if (!type.selected)
            return false;
        record_ = {&type.event, line_.time, line_.cpu, line_.tid, line_.pid, line_.context};
        if (reads_frames_)
            read_frames(text);
        payload_ = &*type.payload;
        payload_->load(line_.payload);
        return true;
    }

    void read_frames(std::string_view record) {
        // Reading on may move the record's own line.
        parse_trace_line(held_line_.assign(record), line_);
        chain_.clear();
        for (; const auto frame = lines_.next_indented(); ++line_number_) {
            if (lines_.is_cut())
                warn("may be truncated: its last call chain has no newline");
            chain_.add(*frame);
        }
        if (chain_.empty() && record_.event->kind == Event::Kind::profile)
            chain_.add(line_.payload);
    }

    bool accept_cut_line(const Type& type) const {
        if (!lines_.ended())
            fail(fmt::format("line {} of {} is longer than {} bytes", line_number_, facts_.path,
                             Lines::longest_line));
        const bool whole = is_whole(type);
        warn(fmt::format("may be truncated: its last line has no newline, and {}",
                         whole ? "was read as it stands" : "was left out for lack of a field"));
        return whole;
    }

    /// Stack traces and titles are passed over, but not what looks like a record that is wanted.
    void read_other_line(std::string_view text) {
        if (remarks_.read(text, coverage_))
            return;
        if (lines_.is_cut() && lines_.ended())
            warn("may be truncated: its last line is no record and has no newline");
        for (size_t colon = text.find(": "); colon < text.size();
             colon = text.find(": ", colon + 1)) {
            const size_t start = text.rfind(' ', colon) + 1;
            const auto found = by_spelling_.find(text.substr(start, colon - start));
            if (found != by_spelling_.end() && found->second->selected)
                fail(fmt::format("line {} of {} is damaged: it names {} and lacks a task or a time",
                                 line_number_, facts_.path, found->second->event.name),
                     "mend or remove that line");
        }
    }

    void warn_of_missing_records() {
        if (std::exchange(has_ended_, true))
            return;
        if (page_.is_open())
            warn("is truncated: its trace has no closing tag");
        else if (records_ < remarks_.announced)
            warn(fmt::format("is truncated or was filtered: its header announces {} records, "
                             "and it has {}",
                             remarks_.announced, records_));
    }

    Lines lines_;
    Page page_;
    Remarks remarks_;
    std::deque<Type> types_;
    std::unordered_map<std::string, Type*> by_name_;
    std::deque<std::string> spellings_;
    std::unordered_map<std::string_view, Type*> by_spelling_;
    std::string refused_;
    TraceLine line_;
    Payload* payload_ = nullptr;
    Type* last_surveyed_ = nullptr;
    std::string held_line_;
    CallChain chain_;
    bool reads_frames_ = false;
    uint64_t line_number_ = 0, records_ = 0;
    bool is_reading_ = false, is_paused_ = false, has_ended_ = false, told_of_prefix_ = false;
};

} // namespace

std::unique_ptr<Recording> open_trace_text(std::unique_ptr<Input> input) {
    return std::make_unique<TraceText>(std::move(input));
}

} // namespace khist
