#include "collect/bpf/attachment.hpp"

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "collect/bpf/placement.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

std::vector<Program> load_all(const std::vector<ProgramSpec>& specs, const SharedMaps& maps) {
    std::vector<Program> programs;
    programs.reserve(specs.size());
    for (const ProgramSpec& spec : specs)
        programs.emplace_back(spec, maps);
    return programs;
}

uint64_t misses_of(const std::vector<Program>& programs) {
    uint64_t total = 0;
    for (const Program& program : programs)
        total += program.misses();
    return total;
}

/// A process passes its place in the family on only once it has it, so this looks until it finds
/// none that is new.
void add_descendants(const std::vector<uint32_t>& pids, const SharedMaps& maps) {
    std::set<uint32_t> family(pids.begin(), pids.end());
    for (const uint32_t pid : pids)
        static_cast<void>(maps.add_to_family(pid));
    for (bool looks_again = true; looks_again;) {
        looks_again = false;
        const auto parents = parents_of_processes();
        for (size_t known = 0; std::exchange(known, family.size()) != family.size();)
            for (const auto& [child, parent] : parents)
                if (family.contains(parent) && family.insert(child).second)
                    looks_again = maps.add_to_family(child) || looks_again;
    }
}

[[noreturn]] void fail_to_attach(const Plan& plan, const ProbeGroup& group,
                                 const HookChoice& choice) {
    const Event& event = group.front()->event;
    const std::string all = join(choice.passed_over, "; ");
    if (plan.attach != Attach::automatic)
        fail(fmt::format("--attach cannot be followed ({})", all), "drop it to let khist choose");
    const auto reads_both = [](const Probe* probe) {
        return reads_arguments(*probe) && probe->reads([](const Operand& operand) {
            return operand.origin == Operand::Origin::field &&
                   operand.field.storage < Field::Storage::argument;
        });
    };
    if (std::any_of(group.begin(), group.end(), reads_both))
        fail(fmt::format("khist cannot read both the arguments and the fields of {} ({})",
                         event.name, all),
             fmt::format("take all from its arguments, which khist list {} shows", event.name));
    if (event.is_kernel_function())
        fail(fmt::format("cannot trace kernel functions here ({})", all),
             "use a tracepoint (khist list), or a kernel that allows function tracing");
    fail(choice.refusal.empty() ? all : choice.refusal);
}

} // namespace

Attachment::Attachment(const Plan& plan, const SharedMaps& maps, const khist_sizes& sizes,
                       pid_t command)
    : maps_(maps) {
    const std::vector<ProbeGroup> groups = group_probes(plan);
    RunningKernel kernel(maps);
    const RunFacts run{plan, maps, sizes, kernel, measure_probe_costs(plan, maps, remover_)};
    for (const ProbeGroup& group : groups)
        attach_group(run, group);
    if (std::string dear = describe_dear_entries(plan); !dear.empty())
        method_.passed_over.push_back(std::move(dear));
    if (plan.scope.command && command != 0)
        follow_family(run, command);
    if (!plan.scope.children)
        return;
    if (kernel.identity().level != 0)
        fail("--children cannot find the present children from inside a pid namespace",
             "run khist outside it, or use --cgroup");
    follow_family(run, 0);
    add_descendants(plan.scope.pids, maps);
}

void Attachment::attach_group(const RunFacts& run, const ProbeGroup& group) {
    const HookChoice choice =
        choose_hook(run.plan, group, run.kernel, [&](Hook hook) -> std::string {
            try {
                const std::vector<ProgramSpec> specs = configure_programs(run, group, hook);
                for (Program& program : load_all(specs, maps_))
                    programs_.push_back(std::move(program));
                for (const ProgramSpec& spec : specs)
                    counts_misses_ = counts_misses_ && counts_misses(spec.target.hook);
                return {};
            } catch (const Error& error) {
                if (error.status() != Status::failed)
                    throw;
                return error.what();
            }
        });
    if (!choice.hook)
        fail_to_attach(run.plan, group, choice);
    if (const std::string name = hook_name(*choice.hook);
        !is_one_of(name, join(split(method_.attach, "+"), " ")))
        method_.attach += (method_.attach.empty() ? "" : "+") + name;
    for (const std::string& reason : choice.passed_over)
        if (std::count(method_.passed_over.begin(), method_.passed_over.end(), reason) == 0)
            method_.passed_over.push_back(reason);
}

// A fork that is skipped loses all the events of a process. Where the raw hook can skip one, the
// classic hook does the same job beside it, as it skips events only for other reasons.
void Attachment::follow_family(const RunFacts& run, pid_t command) {
    families_.push_back(load_all(configure_family(run, command, Hook::raw), maps_));
    if (!run.kernel.preempts_programs(Hook::raw, false))
        return;
    try {
        families_.push_back(load_all(configure_family(run, command, Hook::classic), maps_));
    } catch (const Error& error) {
        method_.passed_over.push_back(fmt::format("classic, for forks: {}", error.what()));
    }
}

void Attachment::set_attached(bool attached) {
    for (Program& program : programs_)
        program.set_attached(attached);
}

std::optional<uint64_t> Attachment::take_misses() {
    uint64_t total = misses_of(programs_);
    total -= std::min<uint64_t>(total, std::atomic_ref(maps_.observations().stood_in).load());
    uint64_t forks = families_.empty() ? 0 : UINT64_MAX;
    for (const std::vector<Program>& family : families_)
        forks = std::min(forks, misses_of(family));
    total = std::max(total + forks, misses_taken_);
    const uint64_t missed = total - std::exchange(misses_taken_, total);
    return counts_misses_ || missed != 0 ? std::optional(missed) : std::nullopt;
}

} // namespace khist
