#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "collect/perf/counters.hpp"
#include "sys/cgroups.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// The kernel's announcements of devices, CPUs among them. Where they cannot be had, a CPU that
/// has come online is found at the next report.
Descriptor listen_for_devices() {
    Descriptor listener(
        socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT));
    const sockaddr_nl from_kernel{.nl_family = AF_NETLINK, .nl_groups = 1};
    const auto* address = reinterpret_cast<const sockaddr*>(&from_kernel);
    return bind(listener.get(), address, sizeof(from_kernel)) == 0 ? std::move(listener)
                                                                   : Descriptor();
}

/// A kernel that distrusts the processor's counter has a clock that moves only at each timer tick,
/// so two readings can be the same for a counter that runs. Only a wait of several ticks tells.
bool keeps_running(const CounterGroup& counter) {
    constexpr useconds_t several_ticks = 50'000;
    const uint64_t before = counter.time_running();
    for (useconds_t pause = 1000; counter.time_running() == before; pause *= 2) {
        if (pause > several_ticks)
            return false;
        usleep(pause);
    }
    return true;
}

/// When a CPU goes offline the kernel stops its counters for good, and tells nobody.
class CpuCounters final : public Counters {
public:
    CpuCounters(const perf_event_attr& what, const Scope& scope, std::vector<RowFilter> rows)
        : what_(what), ranges_(scope.cpus), rows_(std::move(rows)), retired_(rows_.size()),
          cgroup_folder_(scope.cgroup.value_or("")) {
        if (scope.cgroup && !open_cgroup())
            fail_system(errno, "cannot open the cgroup " + *scope.cgroup);
        for (const uint32_t cpu : uncovered())
            cover(cpu);
    }

    void start() override {
        running_ = true;
        for (auto& entry : cpus_)
            entry.second.rows.enable();
    }

    void stop() override {
        running_ = false;
        for (auto& entry : cpus_)
            entry.second.rows.disable();
    }

    void add_counts(std::span<uint64_t> totals) const override {
        for (size_t i = 0; i < totals.size(); ++i)
            totals[i] += retired_[i];
        for (const auto& entry : cpus_)
            entry.second.rows.add_counts(totals);
    }

    [[nodiscard]] std::vector<int> changes() const override { return {announcements_.get()}; }

    void adapt() override {
        constexpr std::string_view wanted = "online@/devices/system/cpu/";
        std::array<char, wanted.size()> head{};
        bool cpu_came = false;
        while (recv(announcements_.get(), head.data(), head.size(), 0) > 0)
            cpu_came = cpu_came || std::string_view(head.data(), head.size()) == wanted;
        if (cpu_came || errno == ENOBUFS || has_new_cgroup())
            review();
    }

    bool had_gap() override {
        review();
        return std::exchange(gap_, !uncovered().empty());
    }

private:
    struct OnCpu {
        CounterGroup rows;
        /// Counts nothing, but unlike `rows` it runs whatever the cgroup, until the CPU goes.
        CounterGroup sentinel;
    };

    bool open_cgroup() {
        cgroup_id_ = cgroup_id(cgroup_folder_);
        Descriptor folder(open(cgroup_folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (!folder)
            return false;
        cgroup_ = std::move(folder);
        return true;
    }

    /// A service that restarts gets a new one, and counters keep to the old.
    [[nodiscard]] bool has_new_cgroup() const {
        const uint64_t id = cgroup_ ? cgroup_id(cgroup_folder_) : 0;
        return id != 0 && id != cgroup_id_;
    }

    /// The CPUs of the scope that are online and have no counters.
    [[nodiscard]] std::vector<uint32_t> uncovered() const {
        std::vector<uint32_t> cpus = cpu_numbers("online");
        std::erase_if(cpus, [&](uint32_t cpu) {
            const auto holds = [&](CpuRange range) {
                return range.first <= cpu && cpu <= range.last;
            };
            return cpus_.contains(cpu) ||
                   (!ranges_.empty() && std::none_of(ranges_.begin(), ranges_.end(), holds));
        });
        return cpus;
    }

    void cover(uint32_t cpu) {
        const int number = static_cast<int>(cpu);
        const perf_event_attr nothing{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
        auto sentinel = CounterGroup::open(nothing, {.cpu = number}, std::array<RowFilter, 1>{});
        auto rows = CounterGroup::open(what_, {.cpu = number, .cgroup = cgroup_.get()}, rows_);
        if (!sentinel || !rows)
            return;
        sentinel->enable();
        if (running_)
            rows->enable();
        cpus_.emplace(cpu, OnCpu{std::move(*rows), std::move(*sentinel)});
    }

    void review() {
        std::vector<std::string> changes;
        const bool starts_again = has_new_cgroup() && open_cgroup();
        if (starts_again)
            changes.push_back(cgroup_folder_ + " was made again");
        for (auto entry = cpus_.begin(); entry != cpus_.end();) {
            if (!starts_again && keeps_running(entry->second.sentinel)) {
                ++entry;
                continue;
            }
            if (!starts_again)
                changes.push_back(fmt::format("CPU {} went offline", entry->first));
            entry->second.rows.add_counts(retired_);
            entry = cpus_.erase(entry);
        }
        for (const uint32_t cpu : uncovered()) {
            if (!starts_again)
                changes.push_back(fmt::format("CPU {} came online", cpu));
            try {
                cover(cpu);
            } catch (const Error& error) {
                // The other CPUs' counts still stand, and every report shows the gap.
                if (!std::exchange(said_why_, true))
                    note(fmt::format("CPU {} is not being counted: {}", cpu, error.what()));
            }
        }
        if (!changes.empty() && !std::exchange(gap_, true))
            note(join(changes, ", ") +
                 ", so the perf counters missed an unknown number of events there; the "
                 "BPF backend misses none");
    }

    perf_event_attr what_;
    std::vector<CpuRange> ranges_;
    std::vector<RowFilter> rows_;
    std::vector<uint64_t> retired_; ///< The last counts of stopped counters.
    std::string cgroup_folder_;
    Descriptor cgroup_;
    uint64_t cgroup_id_ = 0;
    Descriptor announcements_ = listen_for_devices();
    std::map<uint32_t, OnCpu> cpus_;
    bool running_ = false;
    bool gap_ = false;
    bool said_why_ = false;
};

} // namespace

std::unique_ptr<Counters> open_cpu_counters(const perf_event_attr& what, const Scope& scope,
                                            std::vector<RowFilter> rows) {
    return std::make_unique<CpuCounters>(what, scope, std::move(rows));
}

} // namespace khist
