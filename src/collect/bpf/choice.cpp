#include "collect/bpf/choice.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "collect/bpf/architecture.hpp"
#include "collect/bpf/placement.hpp"
#include "collect/bpf/raw_table.hpp"
#include "collect/bpf/return_probe.hpp"
#include "event/syscalls.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using Kind = Event::Kind;

/// On some hooks each site takes a program or a probe of its own, which is slow to add and remove.
constexpr size_t most_single_sites = 16;

/// Says, for each hook, why it cannot serve the probes, why it may miss events, and why it would
/// cost more than it need. An empty answer means that it has no such fault.
class Judge {
public:
    Judge(const Plan& plan, const ProbeGroup& group, RunningKernel& kernel)
        : plan_(plan), group_(group), event_(group.front()->event), kernel_(kernel) {}

    /// Cheapest first.
    [[nodiscard]] std::vector<Hook> candidates() const {
        using enum Hook;
        if (event_.is_syscall() && event_.sites.empty())
            return {raw, classic};
        if (event_.is_syscall() && shares_tracepoint(event_) && plan_.attach != Attach::classic)
            return {fentry, kprobe_multi, kprobe, raw, raw_syscalls};
        if (event_.is_syscall())
            return {fentry, kprobe_multi, kprobe, raw, classic, raw_syscalls};
        if (event_.is_kernel_function())
            return {fentry, kprobe_multi, kprobe};
        if (event_.kind == Kind::tracepoint)
            return {raw, classic, iterator};
        return {event_.kind == Kind::usdt ? usdt : event_.kind == Kind::profile ? timer : uprobe};
    }

    std::string objection(Hook hook) {
        if (is_on_function(hook))
            return function_objection(hook);
        if (!event_.is_syscall())
            return hook == Hook::classic && needs_arguments()
                       ? fmt::format("the record of {} lacks what is needed", event_.name)
                   : hook == Hook::iterator && !kernel_.has_kprobe_multi()
                       ? "the kernel is built without fprobe"
                       : "";
        const bool needs_numbers = hook != Hook::classic || shares_tracepoint(event_);
        return needs_numbers && any_site([](const Site& site) { return !site.has_number; })
                   ? "khist does not know this syscall's number"
                   : "";
    }

    std::string doubt(Hook hook) {
        if (hook == Hook::fentry && kernel_.preempts())
            return "it skips events under kernel preemption, which is on or may be";
        if (is_on_function(hook))
            return event_.is_syscall() ? syscall_function_doubt(hook) : "";
        if (is_preemptible(hook) && kernel_.preempts_programs(hook, event_.is_syscall()))
            return "this kernel skips events there while a task is preempted inside the program";
        return {};
    }

    [[nodiscard]] std::string waste(Hook hook) const {
        if (!event_.is_syscall())
            return {};
        // On older kernels, a syscall's classic hook has no registers to begin a stack from.
        const bool suits_raw =
            shares_tracepoint(event_) || has_stack(plan_.parts()) ||
            any_site([](const Site& site) { return is_frequent_syscall(site.name); });
        if (hook == Hook::kprobe && architecture.kprobes_trap && suits_raw)
            return "each call would take a trap";
        if ((hook == Hook::raw && !suits_raw) || hook == Hook::raw_syscalls)
            return "it would add to the cost of every other syscall";
        return {};
    }

private:
    template <typename Test>
    [[nodiscard]] bool any_site(Test test) const {
        return std::any_of(event_.sites.begin(), event_.sites.end(), test);
    }

    template <typename Test>
    [[nodiscard]] bool any_probe(Test test) const {
        return std::any_of(group_.begin(), group_.end(),
                           [&](const Probe* probe) { return test(*probe); });
    }

    [[nodiscard]] bool has_return() const {
        return any_probe([](const Probe& probe) { return probe.event.is_exit(); });
    }

    /// A preset may need the kernel's own objects, which no record has.
    [[nodiscard]] bool needs_arguments() const {
        return any_probe([](const Probe& probe) {
            const auto& fields = probe.event.fields;
            return probe.about || reads_arguments(probe) ||
                   std::any_of(fields.begin(), fields.end(), [](const Field& field) {
                       return field.storage == Field::Storage::formula;
                   });
        });
    }

    [[nodiscard]] bool is_preemptible(Hook hook) const {
        if (event_.is_syscall())
            return hook == Hook::raw || (hook == Hook::classic && !shares_tracepoint(event_));
        const RawEvent* row = find_raw_event(event_.name);
        const Preemption preemption = row != nullptr ? row->preemption : Preemption::possible;
        return hook == Hook::raw &&
               (preemption == Preemption::possible ||
                (preemption == Preemption::if_real_time && kernel_is_real_time()));
    }

    std::string function_objection(Hook hook) {
        if (hook == Hook::kprobe && !has_kprobes())
            return "the kernel is built without kprobes";
        if (hook == Hook::kprobe_multi && !kernel_.has_kprobe_multi())
            return "the kernel is built without fprobe";
        if (group_.size() > 1 && group_[0]->event.kind == group_[1]->event.kind)
            return "it runs the programs on one function in no set order";
        if (event_.is_syscall() && any_site([](const Site& site) { return !site.is_implemented; }))
            return "not all of these syscalls have a function";
        if (hook == Hook::fentry && any_site([](const Site& site) { return site.has_namesake; }))
            return "it takes only one of the functions that have this name";
        const bool has_few_returns =
            hook == Hook::kprobe_multi && has_return() && kernel_.has_few_returns();
        if (has_few_returns && !event_.is_syscall())
            return "in this kernel it follows only a few calls at once to their returns";
        // A syscall's return then takes a kprobe.
        const bool is_single = hook == Hook::fentry || has_few_returns ||
                               (hook == Hook::kprobe && event_.is_syscall());
        if (is_single && event_.sites.size() > most_single_sites)
            return fmt::format("it takes at most {} functions here", most_single_sites);
        return {};
    }

    std::string syscall_function_doubt(Hook hook) {
        // None of a command's calls can have begun before the run.
        const bool has_exit_tracepoint = any_probe(
            [](const Probe& probe) { return probe.event.is_tracepoint && probe.event.is_exit(); });
        if (has_exit_tracepoint && !plan_.scope.command)
            return "it does not see the exits of calls that are already under way";
        if (has_exit_tracepoint &&
            any_site([](const Site& site) { return exits_elsewhere(site.name); }))
            return "this syscall's function does not return each time that its tracepoint fires";
        const bool has_pool =
            hook == Hook::kprobe || (hook == Hook::kprobe_multi && kernel_.has_few_returns());
        if (has_pool && has_return() && thread_count() > ReturnProbe::most_calls / 2)
            return fmt::format("it follows {} calls at once, and this machine has many threads",
                               ReturnProbe::most_calls);
        return {};
    }

    const Plan& plan_;
    const ProbeGroup& group_;
    const Event& event_;
    RunningKernel& kernel_;
};

Hook hook_named(Attach attach, const Event& event) {
    static_assert(static_cast<int>(Attach::raw_syscalls) - 1 ==
                  static_cast<int>(Hook::raw_syscalls));
    const auto hook = static_cast<Hook>(static_cast<int>(attach) - 1);
    return hook == Hook::classic && event.is_kernel_function() ? Hook::kprobe : hook;
}

} // namespace

std::vector<ProbeGroup> group_probes(const Plan& plan) {
    std::vector<ProbeGroup> groups;
    for (const Probe& probe : plan.probes) {
        const auto same = std::find_if(groups.begin(), groups.end(), [&](const ProbeGroup& group) {
            return group.front()->event.name == probe.event.name;
        });
        (same == groups.end() ? groups.emplace_back() : *same).push_back(&probe);
    }
    const bool has_choice =
        std::any_of(plan.probes.begin(), plan.probes.end(),
                    [](const Probe& probe) { return probe.event.is_in_kernel(); });
    if (!has_choice && plan.attach != Attach::automatic)
        reject(fmt::format("{} has only one hook", plan.subject.source), "drop --attach");
    return groups;
}

HookChoice choose_hook(const Plan& plan, const ProbeGroup& group, RunningKernel& kernel,
                       const std::function<std::string(Hook)>& attach) {
    Judge judge(plan, group, kernel);
    std::vector<Hook> hooks = judge.candidates();
    HookChoice choice;
    std::set<Hook> explained;
    const auto pass_over = [&](Hook hook, const std::string& reason) {
        if (explained.insert(hook).second)
            choice.passed_over.push_back(fmt::format("{}: {}", hook_name(hook), reason));
    };
    enum class Standard { cheapest, exact, any };
    std::vector standards{Standard::cheapest, Standard::exact, Standard::any};
    if (const Event& event = group.front()->event;
        plan.attach != Attach::automatic && event.is_in_kernel()) {
        const Hook named = hook_named(plan.attach, event);
        if (std::erase_if(hooks, [&](Hook hook) { return hook != named; }); hooks.empty())
            pass_over(named, "it does not serve " + event.name);
        standards = {Standard::any};
    }
    for (const Standard standard : standards) {
        for (auto hook = hooks.begin(); hook != hooks.end();) {
            std::string reason = judge.objection(*hook);
            std::string fault = standard == Standard::cheapest ? judge.waste(*hook) : "";
            if (reason.empty() && fault.empty() && standard != Standard::any)
                fault = judge.doubt(*hook);
            if (reason.empty() && !fault.empty()) {
                pass_over(*hook++, fault);
                continue;
            }
            if (reason.empty() && (reason = choice.refusal = attach(*hook)).empty()) {
                const std::string own = hook_name(*(choice.hook = *hook)) + ':';
                std::erase_if(choice.passed_over,
                              [&](const std::string& line) { return line.starts_with(own); });
                return choice;
            }
            pass_over(*hook, reason);
            hook = hooks.erase(hook);
        }
    }
    return choice;
}

} // namespace khist
