#include "collect/bpf/collector.hpp"

#include <bpf/libbpf.h>

#include <algorithm>

#include <fmt/format.h>

#include "collect/bpf/architecture.hpp"
#include "collect/bpf/live_names.hpp"
#include "collect/bpf/program.hpp"
#include "collect/live_clock.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

class BpfCollector : public Collector {
public:
    BpfCollector(Plan plan, pid_t command)
        : plan_(std::move(plan)),
          sizes_(size_tables(plan_, cpu_numbers("possible").back() + 1, largest_map_entry())),
          maps_(plan_, sizes_), names_(plan_),
          store_(plan_, sizes_, maps_.tables(),
                 [this](Field::Display display, uint64_t number) {
                     return names_.name(display, number);
                 }),
          ring_(ring_buffer__new(maps_.notices(), on_notice, this, nullptr), ring_buffer__free) {
        if (!ring_)
            fail_system(errno, "cannot map the kernel's notices");
        attach(command);
    }

    [[nodiscard]] Method method() const override { return method_; }
    [[nodiscard]] std::optional<Outlier> outlier() const override { return outlier_; }

    void start() override {
        misses_ = misses();
        clock_.start();
        store_.open();
    }

    Wake wait(std::optional<Nanoseconds> deadline, std::span<const int> descriptors) override {
        std::vector<int> watched(descriptors.begin(), descriptors.end());
        const std::vector<int> own = names_.descriptors();
        watched.insert(watched.end(), own.begin(), own.end());
        watched.push_back(maps_.notices());
        while (!outlier_) {
            const auto ready = clock_.sleep(deadline, watched);
            if (!ready)
                return Wake::deadline;
            if (std::find(descriptors.begin(), descriptors.end(), *ready) != descriptors.end())
                return Wake::interrupted;
            read_notices();
            if (crowded_)
                drain(false);
            // A steady stream of notices must not put the deadline off.
            if (!outlier_ && deadline && clock_.elapsed() >= *deadline)
                return Wake::deadline;
        }
        return Wake::threshold;
    }

    Tally take(bool last) override {
        const Nanoseconds now = monotonic_now();
        Tally tally = clock_.lap();
        const uint64_t missed = misses() - misses_;
        misses_ += missed;
        tally.lost.missed = counts_misses_ || missed != 0 ? std::optional(missed) : std::nullopt;
        drain(last);
        store_.take(tally, now);
        return tally;
    }

private:
    void attach(pid_t command) {
        LazyTypes types;
        const RunFacts run{plan_, sizes_, find_identity(maps_, types),
                           plan_.scope.command ? command : 0};
        std::string refusal; // That of the last hook that was tried.
        for (const HookChoice& choice : hook_choices(plan_)) {
            method_.attach = hook_name(hook_for(plan_.probes.front().event, choice.hook));
            const std::string reason =
                choice.objection.empty() ? try_hook(run, choice.hook, types) : choice.objection;
            if (reason.empty())
                return;
            method_.passed_over.push_back(fmt::format("{}: {}", method_.attach, reason));
            if (choice.objection.empty())
                refusal = reason;
        }
        fail_to_attach(refusal);
    }

    /// Returns why the hook cannot serve, or nothing once all is attached.
    std::string try_hook(const RunFacts& run, Hook hook, LazyTypes& types) {
        try {
            const std::vector<ProgramSpec> specs = configure_programs(run, hook, types);
            if (hook == Hook::fentry)
                check_fentry(specs.front().target);
            types.release(); // It is most of khist's memory.
            counts_misses_ = std::all_of(specs.begin(), specs.end(), [](const ProgramSpec& spec) {
                return counts_misses(spec.hook);
            });
            for (const ProgramSpec& spec : specs)
                programs_.emplace_back(spec, maps_, plan_.scope,
                                       run.command != 0 && programs_.empty());
            return {};
        } catch (const Error& error) {
            if (error.status() != Status::failed)
                throw;
            programs_.clear();
            return error.what();
        }
    }

    [[noreturn]] void fail_to_attach(const std::string& refusal) const {
        const std::string all = join(method_.passed_over, "; ");
        if (plan_.attach != Attach::automatic)
            fail(fmt::format("--attach cannot be followed ({})", all),
                 "drop it to let khist choose");
        if (plan_.probes.front().event.is_kernel_function())
            fail(fmt::format("cannot trace kernel functions here ({})", all),
                 "use a tracepoint (khist list), or a kernel that allows function tracing");
        fail(refusal);
    }

    [[nodiscard]] uint64_t misses() const {
        uint64_t total = 0;
        for (const Program& program : programs_)
            total += program.misses();
        return total;
    }

    void drain(bool last) {
        crowded_ = false;
        store_.drain(last, [this] { read_notices(); });
        if (names_.age())
            maps_.forget_stacks();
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
        if (notice.kind == KHIST_NOTICE_STACK) {
            names_.add_stack(reinterpret_cast<const khist_stack_notice&>(notice),
                             (size - offsetof(khist_stack_notice, frames)) / sizeof(__u64));
        } else if (notice.kind == KHIST_NOTICE_OUTLIER) {
            outlier_ = {plan_.is_signed ? Value{static_cast<int64_t>(notice.value)}
                                        : Value{notice.value},
                        Nanoseconds(notice.time), notice.cpu, static_cast<uint32_t>(notice.task)};
        } else {
            crowded_ = true;
        }
    }

    Plan plan_;
    khist_sizes sizes_;
    SharedMaps maps_;
    LiveNames names_;
    Store store_;
    std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_;
    std::vector<Program> programs_;
    Method method_{.backend = "bpf"};
    LiveClock clock_;
    bool counts_misses_ = false;
    uint64_t misses_ = 0;
    bool crowded_ = false;
    std::optional<Outlier> outlier_;
    std::exception_ptr failure_;
};

} // namespace

std::unique_ptr<Collector> open_bpf_collector(const Plan& plan, pid_t command) {
    constexpr size_t usual_descriptors = 64;
    const size_t descriptors = raise_descriptor_limit();
    try {
        return std::make_unique<BpfCollector>(plan, command);
    } catch (const Error& error) {
        // Either of these shows in many ways. An old kernel may have the features from its vendor,
        // so it is tried all the same.
        if (error.status() == Status::failed && !kernel_is_at_least(5, architecture.oldest_minor))
            fail("this kernel lacks the BPF features that khist uses",
                 fmt::format("use Linux 5.{} or later", architecture.oldest_minor));
        if (error.status() == Status::failed && descriptors < usual_descriptors)
            fail(fmt::format("{} open files are too few for BPF", descriptors),
                 "raise the limit with ulimit -n");
        throw;
    }
}

} // namespace khist
