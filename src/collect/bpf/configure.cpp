#include "collect/bpf/configure.hpp"

#include <algorithm>

#include "catalog/live_catalog.hpp"
#include "collect/bpf/architecture.hpp"
#include "collect/bpf/block_letters.hpp"
#include "collect/bpf/cgroup_paths.hpp"
#include "collect/bpf/files.hpp"
#include "collect/bpf/placement.hpp"
#include "collect/bpf/user_stacks.hpp"
#include "collect/step/encode.hpp"
#include "event/syscalls.hpp"
#include "plan/pointers.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"

namespace khist {
namespace {

using Origin = Operand::Origin;

/// Fills in the parts of khist_kernel that a probe's operands turn out to need.
class Configurer {
public:
    Configurer(const RunFacts& run, const Probe& probe, const Placement& placement)
        : run_(run), probe_(probe), placement_(placement), hook_(placement.target.hook),
          kernel_(run.kernel), spec_{.target = placement.target,
                                     .config = std::make_unique<khist_config>()},
          out_(spec_.config->kernel), locator_(probe, placement, run.plan.scope, run.kernel),
          ops_([this](const Operand& operand) { return locate(operand); }, spec_.config->probe) {
        out_.result = hook_ == Hook::classic || hook_ == Hook::raw_syscalls ? 1 : 0;
    }

    ProgramSpec step() {
        encode_probe(run_.plan, probe_, run_.sizes, ops_);
        out_.subject_is_other = probe_.about ? 1 : 0;
        out_.scratch_mask = run_.maps.scratch_mask();
        out_.seen_mask = run_.maps.seen_mask();
        leave_out_others();
        for (const KeyPart& part : probe_.keys) {
            if (names_task(part.operand))
                prepare_blame(part.operand);
            if (part.kind == KHIST_PART_USER_STACK)
                prepare_user_stack();
        }
        if (run_.plan.break_at && probe_.about)
            out_.subject_tid = ops_.write(task_operand(Origin::thread));
        limit_frames();
        if (hook_ == Hook::uprobe && probe_.frame)
            describe_user_call();
        return std::move(spec_);
    }

    ProgramSpec fork() {
        spec_.function = ProgramSpec::Function::fork;
        out_.tgid_offset = kernel_.offset("task_struct", "tgid");
        const Field* child = probe_.event.field("child_pid");
        if (child == nullptr)
            fail("this kernel does not say which task a fork made");
        out_.child = ops_.write(field_operand(*child));
        return std::move(spec_);
    }

    ProgramSpec exec(pid_t command) {
        spec_.function = ProgramSpec::Function::exec;
        out_.tgid_offset = kernel_.offset("task_struct", "tgid");
        out_.command_pid = static_cast<__u32>(command);
        out_.running_pid = write_pid(true);
        return std::move(spec_);
    }

private:
    khist_fetch write_pid(bool of_current) {
        Operand pid = task_operand(Origin::pid);
        pid.of_current = of_current;
        return ops_.write(pid);
    }

    Located locate(const Operand& operand) {
        Located located = locator_.locate(operand);
        const auto uses = [&](unsigned kind, bool is_derived) {
            return located.value.has([&](const Operand& node) {
                return node.origin == Origin::hook && node.hook.kind == kind &&
                       node.inputs.empty() != is_derived;
            });
        };
        if (uses(KHIST_FROM_INTERRUPT, false))
            find_interrupt_state();
        if (uses(KHIST_TO_PID, true))
            describe_namespace();
        if (uses(KHIST_TO_IN_CGROUP, true) || uses(KHIST_TO_CGROUP_KEY, true) ||
            uses(KHIST_TO_CGROUP_HASH, true))
            describe_cgroups(kernel_, run_.plan.scope.cgroup, out_.cgroups);
        if (uses(KHIST_TO_FILE_KEY, true))
            describe_files(kernel_, out_.files);
        if (uses(KHIST_TO_RWBS, true))
            describe_block_letters(kernel_.types(), out_);
        return located;
    }

    /// Other syscalls, 32-bit calls and khist's own calls.
    void leave_out_others() {
        const Event& event = probe_.event;
        if (placement_.stands_in) {
            spec_.counts_its_misses = false;
            out_.checks = KHIST_ONLY_PASSED_OVER;
            out_.programs_running = kernel_.per_cpu_variable("bpf_prog_active");
            find_interrupt_state();
        }
        if (event.kind == Event::Kind::tracepoint || event.kind == Event::Kind::profile)
            return;
        out_.own_tgid = kernel_.identity().tgid;
        out_.checks = KHIST_SKIP_OWN;
        if (event.is_kernel_function()) {
            out_.checks |= KHIST_KEEP_INTERRUPTS;
            find_interrupt_state();
        } else if (event.is_syscall() && hook_ != Hook::classic && !event.sites.empty()) {
            select_syscalls();
        } else if (!event.is_syscall() || !kernel_is_at_least(7, 0) || !has_kernel_types()) {
            return; // Only such a kernel finds the running task faster than its number.
        }
        out_.tgid_offset = kernel_.offset("task_struct", "tgid");
    }

    void select_syscalls() {
        out_.checks |= KHIST_SKIP_32_BIT;
        out_.compat_offset = kernel_.offset("task_struct", architecture.compat_flags);
        out_.compat_mask = architecture.compat_mask;
        if (placement_.is_at_seccomp) {
            out_.checks |= KHIST_ONLY_DENIED;
            out_.is_denied = ops_.write(computed(
                Operation::bit_xor,
                converted(derived_operand(KHIST_TO_NUMBER, locator_.result()), {1, false}),
                constant_operand(find_seccomp_gate(kernel_).value_or(SeccompGate{}).permitted)));
        }
        const std::vector<Site>& sites = placement_.sites;
        const bool has_other_callers =
            std::any_of(sites.begin(), sites.end(),
                        [](const Site& site) { return is_called_without_syscall(site.name); });
        if (is_on_function(hook_) && !placement_.is_at_seccomp && !has_other_callers)
            return;
        out_.checks |= sites.size() == 1 ? KHIST_ONE_SYSCALL : KHIST_SOME_SYSCALLS;
        out_.syscall_number = ops_.write(locator_.syscall_number());
        out_.only_syscall = static_cast<__u32>(sites.front().offset);
        for (const Site& site : sites)
            out_.syscalls[site.offset / 64] |= 1ULL << site.offset % 64;
    }

    void prepare_blame(const Operand& operand) {
        const bool running = operand.of_current || !probe_.about;
        if (running && probe_.may_interrupt)
            find_interrupt_state();
        if (kernel_.identity().level != 0)
            (running ? out_.running_pid : out_.subject_pid) = write_pid(running);
    }

    void find_interrupt_state() {
        // Kernels that count nested disabling of interrupts do so where hardirqs used to be.
        const __u32 hardirq_or_nmi = kernel_.types().per_cpu_offset("local_interrupt_disable_state")
                                         ? 0x7f000000
                                         : 0x00ff0000;
        // A sample is always taken in the timer's interrupt. It is about what that interrupted.
        out_.interrupt_mask = KHIST_SERVING_SOFTIRQ | (hook_ == Hook::timer ? 0 : hardirq_or_nmi);
        if (kernel_.types()
                .find("struct task_struct")
                .value_or(CType{})
                .member("softirq_disable_cnt"))
            out_.softirq_offset = kernel_.offset("task_struct", "softirq_disable_cnt");
        out_.preempt_count = kernel_.preempt_count();
    }

    void describe_namespace() {
        out_.pid_level = kernel_.identity().level;
        out_.ns_inum = kernel_.identity().inode;
        out_.pid_level_offset = kernel_.offset("pid", "level");
        out_.upid_offset =
            kernel_.offset("pid", "numbers") +
            out_.pid_level * kernel_.types().find("struct upid").value_or(CType{}).size +
            kernel_.offset("upid", "nr");
        out_.upid_ns_offset = kernel_.offset("upid", "ns") - kernel_.offset("upid", "nr");
        out_.ns_inum_offset = kernel_.offset("pid_namespace", "ns.inum");
    }

    void prepare_user_stack() {
        out_.running_pid = write_pid(true);
        out_.tgid_offset = kernel_.offset("task_struct", "tgid");
        out_.exec_id_offset = kernel_.offset("task_struct", "self_exec_id");
        describe_unwinding(probe_, kernel_, run_.maps, out_.unwinding);
    }

    void describe_user_call() {
        khist_probe& step = ops_.probe();
        step.sweep = placement_.is_landing ? KHIST_INNER_FRAMES
                     : probe_.event.shares_sites || placement_.sites.front().reenters
                         ? KHIST_WHOLE_FRAME
                         : KHIST_OWN_CALL;
        if (run_.costs.half_a_call != 0)
            step.cost =
                ops_.write(computed(Operation::add,
                                    computed(Operation::multiply, cookie_bit(KHIST_COOKIE_STEPS),
                                             constant_operand(run_.costs.step)),
                                    constant_operand(run_.costs.half_a_call)));
    }

    void limit_frames() {
        constexpr __u64 user_stack_size = 8 << 20;
        constexpr __u64 half_a_kernel_stack = 8 << 10; // An interrupt's stack lies further away.
        constexpr __u64 hooked_returns = 64;           // The kernel's MAX_URETPROBE_DEPTH.
        khist_probe& step = ops_.probe();
        if (step.frame.ops != 0)
            step.frame_reach = hook_ == Hook::uprobe ? user_stack_size : half_a_kernel_stack;
        for (const Probe& other : run_.plan.probes)
            for (const Site& site : other.event.sites)
                if (other.event.kind == Event::Kind::uprobe_exit && site.hijacks_return)
                    step.max_depth = hooked_returns;
    }

    const RunFacts& run_;
    const Probe& probe_;
    const Placement& placement_;
    Hook hook_;
    RunningKernel& kernel_;
    ProgramSpec spec_;
    khist_kernel& out_;
    Locator locator_;
    OpWriter ops_;
};

} // namespace

std::vector<ProgramSpec> configure_programs(const RunFacts& run, const ProbeGroup& group,
                                            Hook hook) {
    std::vector<ProgramSpec> specs;
    for (const Probe* original : group) {
        Probe probe = *original;
        if (hook == Hook::fentry || hook == Hook::kprobe_multi)
            probe.frame.reset(); // These see every return, and not all of them the stack pointer.
        for (const Placement& placement : place_probe(run.plan, probe, hook, run.kernel)) {
            specs.push_back(Configurer(run, probe, placement).step());
            if (placement.stands_in)
                specs.push_back({ProgramSpec::Function::idle, placement.target,
                                 std::make_unique<khist_config>(), false});
        }
    }
    // Tracepoints run their programs in the order of attaching, and uprobes the newest first.
    if (hook == Hook::usdt || hook == Hook::uprobe)
        std::reverse(specs.begin(), specs.end());
    return specs;
}

std::vector<ProgramSpec> configure_family(const RunFacts& run, pid_t command, Hook hook) {
    std::vector<ProgramSpec> specs;
    for (const std::string name : {"sched:sched_process_fork", "sched:sched_process_exec"}) {
        const Probe probe{.event = open_live_catalog()->find_event(name).value_or(Event{})};
        const Placement placement = place_on_tracepoint(name, hook, run.kernel);
        Configurer configurer(run, probe, placement);
        specs.push_back(specs.empty() ? configurer.fork() : configurer.exec(command));
        if (command == 0)
            break;
    }
    return specs;
}

} // namespace khist
