#include "explain/locks.hpp"

#include <array>
#include <set>

#include <fmt/format.h>

namespace khist::explain {
namespace {

struct LockFamily {
    std::string_view take, attempt, give; ///< How the names of its functions begin.
    bool spins;                           ///< It belongs to a CPU, and not to a task.
};

constexpr auto lock_families = std::to_array<LockFamily>({
    {"_raw_spin_lock", "_raw_spin_trylock", "_raw_spin_unlock", true},
    {"_raw_read_lock", "_raw_read_trylock", "_raw_read_unlock", true},
    {"_raw_write_lock", "_raw_write_trylock", "_raw_write_unlock", true},
    {"rt_spin_lock", "rt_spin_trylock", "rt_spin_unlock", false},
    {"rt_read_lock", "rt_read_trylock", "rt_read_unlock", false},
    {"rt_write_lock", "rt_write_trylock", "rt_write_unlock", false},
    {"rt_mutex_lock", "rt_mutex_trylock", "rt_mutex_unlock", false},
    {"mutex_lock", "mutex_trylock", "mutex_unlock", false},
    {"down_read", "down_read_trylock", "up_read", false},
    {"down_write", "down_write_trylock", "up_write", false},
    {"__rcu_read_lock", "__rcu_read_lock", "__rcu_read_unlock", false},
    {"__srcu_read_lock", "__srcu_read_lock", "__srcu_read_unlock", false},
});

/// Idle tasks share a number, so their CPUs stand for them.
std::pair<bool, uint32_t> owner_of(const Record& record, bool spins) {
    const bool is_cpu = spins || record.tid == 0;
    return {is_cpu, is_cpu ? record.cpu : record.tid};
}

} // namespace

/// From the flags of contention_begin, in include/trace/events/lock.h.
std::string contended_kind(const Trace& trace) {
    const uint64_t flags = trace.number("flags");
    const bool spin = (flags & 1) != 0;
    if ((flags & 32) != 0)
        return "mutex";
    if ((flags & 6) != 0)
        return fmt::format("{} {}", spin ? "rwlock" : "rwsem", (flags & 2) != 0 ? "read" : "write");
    return spin ? "spinlock" : (flags & 8) != 0 ? "rt_mutex" : "semaphore";
}

void Locks::push(Owner owner, Claim claim) {
    // An attempt that failed looks like one that did not, and is never released.
    constexpr size_t deepest = 48;
    constexpr size_t most_owners = 10000;
    if (claims_.size() == most_owners)
        claims_.erase(claims_.begin());
    std::vector<Claim>& claims = claims_[owner];
    if (claims.size() == deepest)
        claims.erase(claims.begin());
    claims.push_back(std::move(claim));
}

/// The function tracer does not say which lock a call is for: a release ends the latest claim.
void Locks::release(Owner owner, const Record& record, const std::string& family,
                    std::string_view likely_suffix) {
    std::vector<Claim>& claims = claims_[owner];
    const auto latest = [&](std::string_view suffix) {
        return std::find_if(claims.rbegin(), claims.rend(), [&](const Claim& claim) {
            return claim.family == family && claim.use.function.ends_with(suffix);
        });
    };
    auto claim = latest(likely_suffix);
    if (claim == claims.rend())
        claim = latest("");
    if (claim != claims.rend()) {
        const LockUse& use = claim->use;
        // Another task's sleep on a lock takes nothing from the CPU that it slept on.
        const bool occupies_cpu =
            use.held || use.function == "spinlock" || use.function.starts_with("rwlock");
        if (const Period period{claim->since, record.time};
            period.within(history_.window).length() > Nanoseconds(0))
            (owner.first ? history_.cpus[owner.second].locks : history_.tasks[owner.second].locks)
                .push_back({period, use.held ? "lock held" : "lock wait", describe(use)});
        std::set<Stage> counted;
        timeline_.overlaps(claim->since, record.time, [&](const Span& span, Nanoseconds time) {
            if (!(occupies_cpu && span.cpu == record.cpu) && (use.held || record.tid != tid_))
                return;
            LockUse& sum = uses_.try_emplace({span.stage, use.held, use.caller, use.function}, use)
                               .first->second;
            sum.total += time;
            sum.count += counted.insert(span.stage).second ? 1U : 0U;
        });
        claims.erase(std::next(claim).base());
    }
    if (claims.empty())
        claims_.erase(owner);
}

void Locks::follow_call(Trace& trace) {
    const Record& record = trace.record();
    const std::string function = trace.symbol("ip");
    for (const LockFamily& family : lock_families) {
        const Owner owner = owner_of(record, family.spins);
        if (function.starts_with(family.give)) {
            has_calls_ = true;
            release(owner, record, std::string(family.take),
                    function.ends_with("_irqrestore") ? "_irqsave" : "");
        } else if (function.starts_with(family.take) || function.starts_with(family.attempt)) {
            push(owner, {{true, trace.symbol("parent_ip"), function},
                         std::string(family.take),
                         record.time});
        }
    }
}

void Locks::follow_wait(const Trace& trace) {
    const Record& record = trace.record();
    const Owner owner = owner_of(record, false);
    const std::string lock = fmt::format("lock {:#x}", trace.number("lock_addr"));
    if (trace.happening() == Happening::wait_end)
        return release(owner, record, lock, "");
    // A wait for a mutex begins twice: to spin, and then to sleep.
    const auto claims = claims_.find(owner);
    if (claims == claims_.end() || claims->second.back().family != lock)
        push(owner, {{false, lock, contended_kind(trace)}, lock, record.time});
}

void Locks::follow(Trace& trace) {
    if (trace.after_gap())
        claims_.clear();
    const Happening happening = trace.happening();
    if (happening == Happening::function) {
        follow_call(trace);
    } else if (happening == Happening::wait_begin || happening == Happening::wait_end) {
        follow_wait(trace);
    } else if (happening == Happening::task_switch) {
        // Only the run queue's lock, the latest, is held across a switch.
        if (const auto found = claims_.find(owner_of(trace.record(), true)); found != claims_.end())
            found->second.erase(found->second.begin(), found->second.end() - 1);
    }
}

std::vector<LockUse> Locks::of(Stage stage) const {
    std::vector<LockUse> found;
    for (const auto& [key, use] : uses_)
        if (std::get<Stage>(key) == stage && (use.held || !has_calls_ || stage == Stage::sleep))
            found.push_back(use);
    return found;
}

} // namespace khist::explain
