#include "recording/perf/reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "recording/perf/events.hpp"
#include "recording/perf/losses.hpp"
#include "recording/perf/order.hpp"
#include "recording/perf/stacks.hpp"
#include "sys/error.hpp"

namespace khist::perf_data {
namespace {

constexpr uint64_t perf_magic = 0x32454c4946524550; // "PERFILE2", as a little-endian word.

std::optional<timespec> time_written(const Descriptor& file) {
    struct stat status {};
    return fstat(file.get(), &status) == 0 ? std::optional(status.st_mtim) : std::nullopt;
}

bool tells_of_processes(uint32_t type) {
    return type == PERF_RECORD_COMM || type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT ||
           type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2;
}

class PerfData final : public RawRecording {
public:
    explicit PerfData(std::unique_ptr<Input> input)
        : origin_(origin_of(*input)), stream_(open_records(std::move(input))) {
        is_swapped_ = origin_.swapped;
        // A pipe describes its events in records of their own, which come before any sample.
        while (is_in_pipe_format_ && !has_samples_ && read_packets())
            has_ended_ = !has_samples_ && !stream_.refill();
        events_.emplace(origin_, header_);
        std::vector<const Attribute*> all;
        for (const Attribute& attribute : header_.attributes)
            all.push_back(&attribute);
        facts_ = facts_for(all);
        selected_.resize(all.size());
    }

    [[nodiscard]] Facts facts_of(const Event& event) const override {
        return facts_for(events_->attributes_of(event));
    }

    // The file says which events were enabled, so one without a record gives an empty histogram.
    std::vector<std::string> event_names() override { return events_->names(); }
    const Event* find_event(const std::string& name) override { return events_->find(name); }
    const Event* expect_event(const std::string& name) override { return events_->find(name); }

    void select(std::span<const Event* const> events) override {
        for (const Event* event : events) {
            if (facts_of(*event).is_thinned && !is_selected(*event))
                warn("holds only a sample of " + event->name + ", and khist counts what it holds");
            for (const Attribute* attribute : events_->attributes_of(*event))
                selected_[attribute->index] = event;
        }
        is_reading_ = true;
    }

    void find_silences() override {
        // Most files have no loss, and to see that takes no parsing.
        if (!file_ ||
            !any_packet([](const Packet& packet) { return packet.type == PERF_RECORD_LOST; }))
            return;
        Silences silences;
        any_packet([&](const Packet& packet) {
            if (packet.type == PERF_RECORD_SAMPLE)
                silences.add_sample(parser_.sample_stamp(packet.body));
            else if (packet.type == PERF_RECORD_LOST)
                silences.add_loss(parser_.trailer(packet.body), coverage_);
            return false;
        });
    }

    Step advance() override {
        for (;;) {
            while (const Order::Entry* entry = order_.next())
                if (take(*entry))
                    return Step::record;
            if (is_drained_) {
                coverage_.lost += totals_.take_unreported();
                return Step::end;
            }
            if (has_ended_) {
                order_.end_all();
                is_drained_ = true;
            } else if (read_packets()) {
                is_paused_ = !is_paused_;
                if (is_paused_)
                    return Step::pause;
                has_ended_ = !stream_.refill();
            }
        }
    }

    uint64_t integer(const Field& field, uint32_t element) override {
        return is_sample() ? Events::field_of(sample_, field)
                           : RawRecording::integer(field, element);
    }

    std::string_view comm() override {
        const Processes::Thread* thread = processes_.thread(record_.tid);
        return thread != nullptr ? thread->comm : std::string_view();
    }

    std::optional<uint32_t> process_of(uint32_t tid) override {
        const Processes::Thread* thread = processes_.thread(tid);
        return thread != nullptr ? std::optional(thread->pid) : std::nullopt;
    }

    void require_stacks(const Event& event, StackSide side) override {
        for (const Attribute* attribute : events_->attributes_of(event))
            if (const std::optional<std::string> remedy = stacks_.remedy_for(*attribute, side))
                refuse_stacks(event, side, *remedy);
    }

    uint64_t stack_hash(StackSide side) override { return stacks_.hash(sample_, side); }
    std::string stack(StackSide side) override { return stacks_.name(sample_, side); }

    std::string kallsyms() override {
        std::string symbols = binaries_.kallsyms();
        if (symbols.empty() && !std::exchange(told_of_symbols_, true))
            warn("has kernel addresses that khist cannot name; read it as root on the kernel that "
                 "recorded it, or unpack what perf archive makes there into ~/.debug");
        return symbols;
    }

    [[nodiscard]] std::optional<double> progress() const override {
        return stream_.input().progress();
    }

    [[nodiscard]] int awaited_descriptor() const override {
        return is_paused_ ? stream_.input().awaited_descriptor() : -1;
    }

private:
    static Origin origin_of(Input& input) {
        const std::string_view head = input.peek(perf_data_head);
        return {input.name(), load_integer(head.data(), 8, false) != perf_magic};
    }

    Stream open_records(std::unique_ptr<Input> input) {
        Cursor head(origin_, input->peek(perf_data_head));
        head.u64();
        is_in_pipe_format_ = head.u64() == perf_data_head;
        if (is_in_pipe_format_ && input->is_pipe()) {
            for (std::array<char, 1> byte{}; records_.first < perf_data_head; ++records_.first)
                input->read(byte.data(), byte.size());
            return {origin_, std::move(input), std::nullopt};
        }
        file_ = input->as_plain_file();
        binaries_.set_time_written(time_written(file_));
        if (is_in_pipe_format_)
            records_.first = perf_data_head;
        else
            records_ = header_.read_file(file_.get());
        return records_of_file();
    }

    /// An Input reads from the offset that its descriptor had, and leaves that offset alone.
    Stream records_of_file() {
        lseek(file_.get(), static_cast<off_t>(records_.first), SEEK_SET);
        auto input = std::make_unique<Input>(Descriptor(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)),
                                             origin_.path);
        lseek(file_.get(), 0, SEEK_SET);
        return {origin_, std::move(input), records_.second};
    }

    /// Gives `visit` each record of a file, and stops with true when it returns that.
    template <typename Visit>
    bool any_packet(Visit visit) {
        for (Stream stream = records_of_file(); stream.refill();)
            for (Packet packet; stream.next(packet);)
                if (visit(packet))
                    return true;
        return false;
    }

    [[nodiscard]] Facts facts_for(const std::vector<const Attribute*>& attributes) const {
        uint64_t fields = UINT64_MAX;
        bool is_thinned = false;
        for (const Attribute* one : attributes) {
            fields &= one->sample_type;
            const bool is_tracepoint = one->type == PERF_TYPE_TRACEPOINT;
            // The kernel ignores a tracepoint's fixed period where samples carry their own.
            is_thinned |= is_tracepoint && (one->has_frequency ||
                                            (one->period > 1 && !one->has(PERF_SAMPLE_PERIOD)));
        }
        const bool has_task = (fields & PERF_SAMPLE_TID) != 0;
        return {.path = origin_.path,
                .machine = header_.machine,
                .timed = (fields & PERF_SAMPLE_TIME) != 0,
                .has_cpu = (fields & PERF_SAMPLE_CPU) != 0,
                .has_tid = has_task,
                .has_pid = has_task,
                .has_comm = has_task,
                .has_context = true,
                .is_thinned = is_thinned};
    }

    [[nodiscard]] bool is_selected(const Event& event) const {
        return selected_[events_->attributes_of(event).front()->index] != nullptr;
    }
    [[nodiscard]] bool is_sample() const { return record_.event->kind == Event::Kind::profile; }

    /// Reads what is in memory, until some records are in order. True if it has read it all.
    bool read_packets() {
        if (has_ended_)
            return false;
        if (first_sample_)
            queue(*std::exchange(first_sample_, {}));
        for (Packet packet; !order_.has_ready();) {
            if (!stream_.next(packet))
                return true;
            if (packet.type == PERF_RECORD_SAMPLE && !is_reading_) {
                first_sample_ = packet;
                return has_samples_ = true;
            }
            if (packet.type < record_attribute)
                queue(packet);
            else if (packet.type == record_finished_round && is_reading_)
                order_.end_round();
            else if (packet.type == record_attribute && is_reading_)
                fail(origin_.path + " describes an event after its first sample",
                     "pipe perf script into khist --input -");
            else
                header_.read(packet);
        }
        return false;
    }

    void queue(const Packet& packet) {
        if (header_.attributes.empty())
            origin_.damaged("it describes no event");
        if (packet.type == PERF_RECORD_SAMPLE) {
            const Stamp stamp = parser_.sample_stamp(packet.body);
            if (stamp.time > INT64_MAX)
                origin_.damaged("a sample has an impossible time");
            coverage_.add(Nanoseconds(stamp.time));
            silences_.add_sample(stamp);
            if (selected_[stamp.attribute->index] != nullptr)
                order_.add(packet, stamp.attribute, stamp.time);
        } else if (tells_of_processes(packet.type) || packet.type == PERF_RECORD_LOST ||
                   packet.type == PERF_RECORD_LOST_SAMPLES || packet.type == PERF_RECORD_THROTTLE) {
            const Stamp stamp = parser_.trailer(packet.body);
            if (packet.type == PERF_RECORD_LOST)
                silences_.add_loss(stamp, coverage_);
            // A record without a time of its own keeps its place among the samples.
            order_.add(packet, stamp.attribute,
                       stamp.attribute->has_trailers
                           ? (stamp.time > INT64_MAX ? 0 : stamp.time)
                           : static_cast<uint64_t>(coverage_.last.count()));
        }
    }

    /// True for a selected sample.
    bool take(const Order::Entry& entry) {
        const Packet packet = order_.packet_of(entry);
        if (packet.type != PERF_RECORD_SAMPLE) {
            if (tells_of_processes(packet.type))
                processes_.follow(packet);
            else
                take_loss(entry, packet);
            return false;
        }
        sample_ = parser_.sample(*entry.attribute, packet);
        const Nanoseconds time(sample_.time);
        // What came too late to be put in order was missing from its place, like a loss.
        if (time < record_.time)
            coverage_.add(Gap{.is_counted_elsewhere = true});
        record_ = {selected_[entry.attribute->index],
                   time,
                   sample_.cpu,
                   sample_.tid,
                   sample_.pid,
                   Record::Context::task};
        raw_ = sample_.raw;
        if (!is_sample() && raw_.size() >= common_fields_size) {
            if (load_integer(raw_.data(), 2, is_swapped_) != entry.attribute->config)
                origin_.damaged("a sample holds another tracepoint's record");
            record_.context = context_of_record(raw_);
        }
        return true;
    }

    void take_loss(const Order::Entry& entry, const Packet& packet) {
        constexpr uint16_t was_filtered = 1 << 15; // perf record --filter counts its drops so.
        Cursor at(origin_, packet.body);
        if (packet.type == PERF_RECORD_THROTTLE) {
            coverage_.add(Gap{.is_uncounted = selected_[entry.attribute->index] != nullptr});
        } else if (packet.type == PERF_RECORD_LOST) {
            at.u64();
            const uint64_t lost = at.u64();
            totals_.add_reported(lost);
            coverage_.add(Gap{lost});
        } else if ((packet.misc & was_filtered) == 0 && entry.time == 0) {
            totals_.add_final(at.u64());
        } else if ((packet.misc & was_filtered) == 0) {
            coverage_.add(Gap{at.u64()});
        }
    }

    // open_records() fills in those before stream_.
    Origin origin_;
    Header header_{origin_};
    Binaries binaries_{header_};
    bool is_in_pipe_format_ = false;
    Descriptor file_;                                      ///< None for what can be read only once.
    std::pair<uint64_t, std::optional<uint64_t>> records_; ///< Their offset and size.
    Stream stream_;

    SampleParser parser_{origin_, header_};
    Processes processes_{origin_, binaries_};
    std::optional<Events> events_;
    std::vector<const Event*> selected_; ///< By Attribute::index.
    std::optional<Packet> first_sample_; ///< It waits for select().
    Order order_;
    Silences silences_;
    LossTotals totals_;
    Sample sample_;
    Stacks stacks_{origin_, header_, processes_, binaries_, [this] { return kallsyms(); }};
    bool has_samples_ = false, is_reading_ = false, is_paused_ = false;
    bool has_ended_ = false, is_drained_ = false, told_of_symbols_ = false;
};

} // namespace
} // namespace khist::perf_data

namespace khist {

bool is_perf_data(std::string_view head) {
    return head.starts_with("PERFILE2") || head.starts_with("2ELIFREP");
}

std::unique_ptr<Recording> open_perf_data(std::unique_ptr<Input> input) {
    return std::make_unique<perf_data::PerfData>(std::move(input));
}

} // namespace khist
