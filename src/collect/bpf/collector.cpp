#include "collect/bpf/collector.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "collect/bpf/architecture.hpp"
#include "collect/bpf/attachment.hpp"
#include "collect/bpf/live_names.hpp"
#include "collect/live_clock.hpp"
#include "collect/step/store.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// Most samples of a profile have a stack that is new, and waking for each costs more than
/// unwinding it. Their rate is known, so a safe number can be left to gather.
Nanoseconds time_to_gather(const Plan& plan) {
    constexpr int64_t most_samples = 64;
    constexpr Nanoseconds longest = std::chrono::milliseconds(50);
    const Sampling& sampling = plan.probes.front().event.sampling;
    if (!sampling.is_rate)
        return {};
    const auto rate = static_cast<int64_t>(sampling.period * cpu_numbers("online").size());
    return std::min(longest, Nanoseconds(std::chrono::seconds(most_samples)) / rate);
}

class BpfCollector : public Collector {
public:
    BpfCollector(Plan plan, pid_t command)
        : plan_(std::move(plan)), sizes_(size_live_tables(plan_)), maps_(plan_, sizes_),
          names_(plan_, maps_, command), store_(plan_, sizes_, maps_.tables(), names_.namer()),
          ring_(ring_buffer__new(maps_.alarms(), on_notice, this, nullptr), ring_buffer__free),
          attachment_(plan_, maps_, sizes_, command) {
        if (!ring_ || ring_buffer__add(ring_.get(), maps_.meanings(), on_notice, this) != 0)
            fail_system(errno, "cannot map the kernel's notices");
    }

    [[nodiscard]] Method method() const override { return attachment_.method(); }
    [[nodiscard]] std::optional<Outlier> outlier() const override { return outlier_; }

    void start() override {
        attachment_.take_misses();
        clock_.start();
        store_.open();
    }

    Wake wait(std::optional<Nanoseconds> deadline, std::span<const int> descriptors) override {
        std::vector<int> watched(descriptors.begin(), descriptors.end());
        const std::vector<int> own = names_.descriptors();
        watched.insert(watched.end(), own.begin(), own.end());
        watched.insert(watched.end(), {maps_.alarms(), maps_.meanings()});
        while (!outlier_) {
            const auto ready = clock_.sleep(deadline, watched);
            if (!ready)
                return Wake::deadline;
            if (std::find(descriptors.begin(), descriptors.end(), *ready) != descriptors.end())
                return Wake::interrupted;
            read_notices();
            if (crowded_)
                drain(Store::Occasion::crowded);
            if (*ready == maps_.meanings() && gathering_.count() != 0)
                static_cast<void>(clock_.sleep(
                    std::min(clock_.elapsed() + gathering_, deadline.value_or(Nanoseconds::max())),
                    std::span(watched).first(watched.size() - 1)));
            // A steady stream of notices must not put the deadline off.
            if (!outlier_ && deadline && clock_.elapsed() >= *deadline)
                return Wake::deadline;
        }
        return Wake::threshold;
    }

    void rest(bool resting) override {
        // The two ends of a pair come and go one at a time, and nothing may count meanwhile.
        drain(Store::Occasion::last);
        attachment_.set_attached(!resting);
        clock_.rest(resting);
        if (resting)
            store_.forget_starts();
        else
            store_.open();
    }

    Tally take(bool last) override {
        const Nanoseconds now = monotonic_now();
        Tally tally = clock_.lap();
        tally.lost.missed = attachment_.take_misses();
        drain(last ? Store::Occasion::last : Store::Occasion::report);
        store_.take(tally, now);
        for (WorstEvent& event : tally.worst.events)
            event.time = clock_.on_wall(event.time);
        return tally;
    }

private:
    void drain(Store::Occasion occasion) {
        crowded_ = false;
        store_.drain(occasion, [this] { read_all_meanings(); });
        if (names_.age())
            maps_.forget_meanings();
    }

    /// A notice that is still being written hides those after it, whose events may have counted.
    void read_all_meanings() {
        constexpr useconds_t longest_pause = 2'000'000;
        const uint64_t sent = maps_.bytes_of_meanings_sent();
        read_notices();
        for (useconds_t pause = 10; maps_.bytes_of_meanings_read() < sent && pause < longest_pause;
             pause *= 2) {
            usleep(pause);
            read_notices();
        }
        names_.settle();
    }

    void read_notices() {
        names_.follow_processes();
        ring_buffer__consume(ring_.get());
        if (failure_)
            std::rethrow_exception(std::exchange(failure_, nullptr));
    }

    static int on_notice(void* self, void* data, size_t size) {
        auto& collector = *static_cast<BpfCollector*>(self);
        try {
            collector.handle_notice(*static_cast<const khist_notice*>(data), size);
            return 0;
        } catch (...) {
            collector.failure_ = std::current_exception();
            return -1;
        }
    }

    void handle_notice(const khist_notice& notice, size_t size) {
        if (notice.kind == KHIST_NOTICE_OUTLIER) {
            outlier_ = {plan_.is_signed ? Value{static_cast<int64_t>(notice.value)}
                                        : Value{notice.value},
                        Nanoseconds(notice.time), notice.cpu, static_cast<uint32_t>(notice.task)};
        } else if (notice.kind == KHIST_NOTICE_CROWDED) {
            crowded_ = true;
        } else {
            names_.add_meaning(notice,
                               {reinterpret_cast<const char*>(&notice + 1), size - sizeof notice});
        }
    }

    Plan plan_;
    khist_sizes sizes_;
    SharedMaps maps_;
    LiveNames names_;
    Store store_;
    std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_;
    Attachment attachment_;
    LiveClock clock_;
    Nanoseconds gathering_ = time_to_gather(plan_);
    bool crowded_ = false;
    std::optional<Outlier> outlier_;
    std::exception_ptr failure_;
};

/// Whether the kernel turns down a program for using the newest helper and instruction that khist's
/// do. Its version would not tell, since vendors add features to old kernels.
bool lacks_features() {
    const std::array<bpf_insn, 7> code{{
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_task_btf},
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_task_pt_regs},
        {.code = BPF_ALU64 | BPF_MOV},
        {.code = BPF_STX | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = -8},
        {.code = BPF_STX | BPF_ATOMIC | BPF_DW, .dst_reg = BPF_REG_10, .off = -8, .imm = BPF_XCHG},
        {.code = BPF_JMP | BPF_EXIT},
    }};
    const Descriptor program(
        bpf_prog_load(BPF_PROG_TYPE_TRACEPOINT, nullptr, "GPL", code.data(), code.size(), nullptr));
    constexpr int not_compiled = 524; // The kernel's own ENOTSUPP.
    return !program && (errno == EINVAL || errno == not_compiled);
}

} // namespace

std::unique_ptr<Collector> open_bpf_collector(const Plan& plan, pid_t command) {
    constexpr size_t usual_descriptors = 64;
    const size_t descriptors = raise_descriptor_limit();
    try {
        return std::make_unique<BpfCollector>(plan, command);
    } catch (const Error& error) {
        // Either of these shows in many ways.
        if (error.status() == Status::failed && lacks_features())
            fail("this kernel lacks the BPF features that khist uses",
                 fmt::format("use Linux 5.{} or later", architecture.oldest_minor));
        if (error.status() == Status::failed && descriptors < usual_descriptors)
            fail(fmt::format("{} open files are too few for BPF", descriptors),
                 "raise the limit with ulimit -n");
        throw;
    }
}

} // namespace khist
