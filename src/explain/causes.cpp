#include "explain/causes.hpp"

#include <fmt/format.h>

namespace khist::explain {
namespace {

using namespace std::chrono_literals;
using Kind = Cause::Kind;

/// A wakeup takes a moment to reach a CPU, which may choose another task meanwhile.
constexpr Nanoseconds longest_handover = 1ms;
/// A task that has its time back waits for the next tick, and for another task's slice to end.
constexpr Nanoseconds longest_release = 15ms;
/// The scheduler gives no task so much while one that it favours as much is waiting.
constexpr Nanoseconds longest_fair_share = 12ms;

struct KindName {
    std::string_view name, summary;
};

constexpr std::array<KindName, 5> kind_names{{
    {"quota", "its cgroup's CPU quota stopped the task"},
    {"rt_throttling", "real-time throttling stopped the task"},
    {"deadline_throttling", "the task had used up its own deadline runtime"},
    {"affinity", "the task's affinity kept it off an idle CPU"},
    {"idle", "the CPU was idle, so no other task was in the way"},
}};

std::optional<Nanoseconds> last_in(const std::vector<Nanoseconds>& times, const Period& period) {
    const auto after = std::upper_bound(times.begin(), times.end(), period.end);
    return after != times.begin() && after[-1] > period.start ? std::optional(after[-1])
                                                              : std::nullopt;
}

/// The last of the times that is near enough to the period's end to have brought that about.
std::optional<Nanoseconds> release_of(const std::vector<Nanoseconds>& times, const Period& period) {
    const Nanoseconds reach = std::min(longest_release, period.length() / 2);
    return last_in(times, {period.end - reach, period.end});
}

/// A real-time task runs before any task of a lower class, unless it is throttled.
std::vector<Restraint> real_time_restraints(const History& history, int64_t priority, uint32_t cpu,
                                            const Period& wait) {
    const bool has_deadline = priority < 0;
    const auto is_lower = [&](const Turn& turn) {
        return turn.tid == 0 || turn.priority >= (has_deadline ? 0 : first_normal_priority);
    };
    const auto was_preferred = [&](const Turn& turn) {
        return turn.displaced_real_time || (turn.began_with_switch && turn.start >= wait.start);
    };
    std::vector<Restraint> found;
    const std::span<const Turn> turns = history.turns(cpu, wait);
    for (auto first = turns.begin();
         (first = std::find_if(first, turns.end(), is_lower)) != turns.end();) {
        const auto last = std::find_if_not(first, turns.end(), is_lower);
        const Period period = Period{first->start, last[-1].end}.within(wait);
        const bool is_shown = std::any_of(std::exchange(first, last), last, was_preferred);
        if (period.length() < longest_handover ||
            (!is_shown && !release_of(history.real_time_refills, period)))
            continue;
        found.push_back(
            {period,
             {has_deadline ? Kind::deadline_throttling : Kind::real_time_throttling,
              period.length(), is_shown,
              fmt::format(
                  "CPU {} was idle or ran tasks of a lower class while the task was runnable. {}",
                  cpu,
                  has_deadline ? "chrt -p shows its runtime and period."
                               : "The limit is kernel.sched_rt_runtime_us or the cgroup's "
                                 "cpu.rt_runtime_us; since Linux 6.12, ordinary tasks also "
                                 "get the share of the fair server.")}});
    }
    return found;
}

/// Whether a task that the scheduler favours no more than this one had more than its share, and
/// those of higher classes do not account for the wait.
bool was_passed_over(const History& history, int64_t priority, uint32_t cpu, const Period& wait) {
    std::map<uint32_t, Nanoseconds> shares;
    Nanoseconds greatest{0}, favoured{0};
    for (const Turn& turn : history.turns(cpu, wait)) {
        const Nanoseconds length = turn.within(wait).length();
        if (turn.tid != 0 && turn.priority < priority)
            favoured += length;
        else
            greatest = std::max(greatest, shares[turn.tid] += length);
    }
    return greatest > longest_fair_share && favoured < wait.length() / 2;
}

Restraint quota_restraint(const Period& period, bool is_certain, const std::string& evidence,
                          const Circumstances& circumstances) {
    const std::optional<CpuQuota>& quota = circumstances.quota;
    return {period,
            {Kind::quota, period.length(), is_certain,
             fmt::format("{}, until the timer that refills quotas fired. {}", evidence,
                         quota ? fmt::format("The cgroup {} may use {} of CPU time in every {}.",
                                             quota->cgroup, readable(quota->runtime),
                                             readable(quota->period))
                               : "See nr_throttled in the cgroup's cpu.stat.")}};
}

std::optional<Restraint> find_quota(const History& history, int64_t priority, uint32_t cpu,
                                    const Period& wait, const Circumstances& circumstances) {
    const std::vector<Nanoseconds>& refills = history.quota_refills;
    const auto is_borne_out = [&](Nanoseconds refill) {
        // The kernel's count of throttled time starts a little later than the wait does.
        return circumstances.quota && circumstances.quota->throttled >= (refill - wait.start) / 2;
    };
    const Turn* idle = nullptr;
    for (const Turn& turn : history.turns(cpu, wait))
        if (turn.tid == 0 && turn.within(wait).length() >= longest_handover)
            idle = &turn;
    if (idle != nullptr) {
        const Period unused = idle->within(wait);
        auto refill = release_of(refills, unused);
        if (const auto next = std::upper_bound(refills.begin(), refills.end(), unused.end);
            !refill && next != refills.end() && *next <= wait.end)
            refill = *next;
        // A CPU that was idle already may only have been slow to wake.
        const bool was_chosen =
            idle->began_with_switch && idle->start >= wait.start - longest_handover / 10;
        if (!refill || (!was_chosen && circumstances.knows_quota && !is_borne_out(*refill)))
            return std::nullopt;
        return quota_restraint({wait.start, *refill}, was_chosen || is_borne_out(*refill),
                               fmt::format("CPU {} was idle while the task was runnable", cpu),
                               circumstances);
    }
    const auto refill = release_of(refills, wait);
    if (!refill || (circumstances.knows_quota && !is_borne_out(*refill)) ||
        !was_passed_over(history, priority, cpu, {wait.start, *refill}))
        return std::nullopt;
    return quota_restraint(
        {wait.start, *refill}, is_borne_out(*refill),
        fmt::format("CPU {} passed the task over for others of no higher priority", cpu),
        circumstances);
}

void add_cause(std::vector<Cause>& causes, const Cause& added) {
    for (Cause& cause : causes) {
        if (cause.kind == added.kind && cause.is_certain == added.is_certain) {
            cause.total += added.total;
            return;
        }
    }
    causes.push_back(added);
}

/// What the CPUs did while the task waited and was free to run.
struct FreeWait {
    Nanoseconds total{0}, own_cpu_idle{0};
    std::map<uint32_t, Nanoseconds> others_idle;
    bool fits_affinity = true; ///< Else that was changed before it was looked up.
    bool ends_at_refill = false;

    void add(const History& history, const Period& wait, uint32_t own,
             const Circumstances& circumstances) {
        total += wait.length();
        fits_affinity &= circumstances.allows(own);
        ends_at_refill |= release_of(history.quota_refills, wait).has_value();
        for (const auto& entry : history.cpus)
            for (const Turn& turn : history.turns(entry.first, wait))
                if (turn.tid == 0)
                    (entry.first == own ? own_cpu_idle : others_idle[entry.first]) +=
                        turn.within(wait).length();
    }
};

void judge_free_wait(const FreeWait& wait, const Circumstances& circumstances,
                     std::vector<Cause>& causes, std::vector<std::string>& notes) {
    if (wait.own_cpu_idle > wait.total / 2) {
        causes.push_back({Kind::idle, wait.own_cpu_idle, true,
                          "A CPU can be slow to leave a deep idle state, and a hypervisor can be "
                          "slow to run a virtual one."});
        return;
    }
    if (wait.total < longest_handover)
        return;
    if (wait.ends_at_refill && circumstances.quota && circumstances.quota->throttled > 0ns)
        notes.push_back(fmt::format("The CPU quota of {} may have stopped the task too: a quota "
                                    "was refilled just before it ran.",
                                    circumstances.quota->cgroup));
    // A CPU that the task could have used comes first, since affinity then explains nothing.
    const auto rank = [&](const std::pair<const uint32_t, Nanoseconds>& cpu) {
        return std::tuple(cpu.second > wait.total / 2, circumstances.allows(cpu.first), cpu.second);
    };
    const auto idlest =
        std::max_element(wait.others_idle.begin(), wait.others_idle.end(),
                         [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    if (idlest == wait.others_idle.end() || idlest->second <= wait.total / 2)
        return;
    const std::string fact =
        fmt::format("CPU {} was idle for {} of the wait", idlest->first, readable(idlest->second));
    if (!wait.fits_affinity)
        notes.push_back(fact + "; the task's affinity at the time is not known.");
    else if (circumstances.allows(idlest->first))
        notes.push_back(fact + " and the task may run there, but the scheduler did not move it.");
    else
        causes.push_back({Kind::affinity, idlest->second, true,
                          fmt::format("{}, but the task may run only on CPU {}.", fact,
                                      circumstances.allowed_cpus)});
}

} // namespace

std::string_view Cause::name() const {
    return kind_names.at(static_cast<size_t>(kind)).name;
}

std::string Cause::summary() const {
    return (is_certain ? "" : "most likely ") +
           std::string(kind_names.at(static_cast<size_t>(kind)).summary);
}

std::vector<Restraint> find_restraints(const History& history, uint32_t tid, uint32_t cpu,
                                       const Period& wait, const Circumstances& circumstances) {
    const int64_t priority = history.task(tid).priority;
    if (priority < first_normal_priority)
        return real_time_restraints(history, priority, cpu, wait);
    if (auto quota = find_quota(history, priority, cpu, wait, circumstances))
        return {std::move(*quota)};
    return {};
}

std::vector<Cause> find_causes(const History& history, uint32_t tid,
                               const Circumstances& circumstances, Timeline& timeline) {
    std::vector<Cause> causes;
    FreeWait free_wait;
    for (Span span : std::exchange(timeline.spans, {})) {
        if (!span.is_cpu_wait || !span.cpu) {
            timeline.spans.push_back(span);
            continue;
        }
        const uint32_t cpu = *span.cpu;
        const auto cut_at = [&](Nanoseconds end, bool is_restrained) {
            if (!is_restrained)
                free_wait.add(history, {span.start, end}, cpu, circumstances);
            timeline.spans.push_back(
                {span.stage, std::exchange(span.start, end), end, cpu, true, is_restrained});
        };
        for (const Restraint& restraint :
             find_restraints(history, tid, cpu, {span.start, span.end}, circumstances)) {
            cut_at(restraint.start, false);
            cut_at(restraint.end, true);
            add_cause(causes, restraint.cause);
        }
        cut_at(span.end, false);
    }
    // Every wakeup, and every end of throttling, has a short wait that explains nothing.
    if (free_wait.total > history.window.length() / 10)
        judge_free_wait(free_wait, circumstances, causes, timeline.notes);
    std::stable_sort(causes.begin(), causes.end(),
                     [](const Cause& a, const Cause& b) { return a.total > b.total; });
    return causes;
}

} // namespace khist::explain
