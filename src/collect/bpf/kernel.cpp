#include "collect/bpf/kernel.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/format.h>

#include "collect/bpf/architecture.hpp"
#include "collect/bpf/program.hpp"
#include "collect/step/ops.hpp"
#include "event/tracefs.hpp"
#include "plan/pointers.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"

namespace khist {

bool has_kprobes() {
    return access("/sys/bus/event_source/devices/kprobe", F_OK) == 0;
}

RunningKernel::RunningKernel(const SharedMaps& maps) : maps_(maps), identity_(find_identity()) {}

const KernelTypes& RunningKernel::types() {
    return types_ ? *types_ : types_.emplace();
}

Operand RunningKernel::as_pointer_to(const std::string& struct_name, Operand pointer) {
    const auto type = types().find("struct " + struct_name);
    if (!type)
        fail("this kernel has no struct " + struct_name,
             "leave out the key or scope that needs it");
    return with_c_type(std::move(pointer), pointer_to(*type));
}

Operand RunningKernel::member(const std::string& struct_name, Operand pointer,
                              std::string_view path) {
    pointer = as_pointer_to(struct_name, std::move(pointer));
    try {
        return member_at(std::move(pointer), path);
    } catch (const Error&) {
        fail(fmt::format("this kernel's struct {} has no {}", struct_name, path),
             "leave out the key or scope that needs it");
    }
}

__u32 RunningKernel::offset(const std::string& struct_name, std::string_view path) {
    const Operand found = member(struct_name, {}, path);
    return static_cast<__u32>(
        (found.origin == Operand::Origin::memory ? found : found.inputs.at(0)).number);
}

khist_per_cpu RunningKernel::per_cpu_variable(std::string_view name, std::string_view member) {
    const auto variable = types().per_cpu_offset(name, member);
    const auto queue = types().per_cpu_offset("runqueues");
    if (!variable || !queue || !types().find("struct cfs_rq").value_or(CType{}).member("rq"))
        fail("khist cannot tell interrupts from tasks on this kernel",
             "use one built with CONFIG_FAIR_GROUP_SCHED, or leave out task keys and scopes");
    return {offset("task_struct", "se.cfs_rq"), offset("cfs_rq", "rq"),
            int64_t{*variable} - *queue};
}

khist_per_cpu RunningKernel::preempt_count() {
    if (!architecture.preempt_count.empty())
        return {.distance = offset("task_struct", architecture.preempt_count)};
    return types().per_cpu_offset("pcpu_hot", "preempt_count")
               ? per_cpu_variable("pcpu_hot", "preempt_count")
               : per_cpu_variable("__preempt_count");
}

Identity RunningKernel::find_identity() {
    const auto inode = child_pid_namespace();
    if (!inode)
        return {.tgid = static_cast<uint32_t>(getpid())};
    Operand pid = derived_operand(KHIST_LOAD64, hook_operand(KHIST_FROM_TASK));
    pid.number = offset("task_struct", "thread_pid");
    Operand level = derived_operand(KHIST_LOAD32, std::move(pid));
    level.number = offset("pid", "level");
    const auto config = std::make_unique<khist_config>();
    config->probe.value = OpWriter({}, config->probe).write(level);
    const uint32_t answer = Question(Question::Function::identify, maps_, *config).ask();
    return {answer % (1U << KHIST_LEVEL_SHIFT), answer >> KHIST_LEVEL_SHIFT, *inode};
}

bool RunningKernel::preempts() {
    if (!preempts_)
        preempts_ = kernel_preempts().value_or(true);
    return *preempts_;
}

/// Attaches a program, makes an event for it, and sees whether it ran with preemption off.
bool RunningKernel::observe_preemption(Hook hook, bool of_syscall) {
    ProgramSpec spec{.function = ProgramSpec::Function::observe,
                     .target = {.hook = hook, .name = "a tracepoint"},
                     .config = std::make_unique<khist_config>()};
    spec.target.id =
        hook == Hook::classic
            ? tracepoint_id("syscalls:sys_enter_getppid").value_or(0)
            : types().tracepoint(of_syscall ? "sys_enter" : "sched_process_wait").value_or(0);
    spec.config->kernel = {.own_tgid = identity_.tgid,
                           .result = hook == Hook::classic ? 1U : 0U,
                           .preempt_count = preempt_count()};
    const Program program(spec, maps_);
    volatile __u64& found = maps_.observations().preempt_count;
    found = 0;
    constexpr int most_tries = 100; // The kernel may skip this event too.
    for (int tries = 0; found == 0 && tries < most_tries; ++tries) {
        siginfo_t none{};
        if (of_syscall)
            syscall(SYS_getppid);
        else
            waitid(P_PID, static_cast<id_t>(getpid()), &none, WEXITED | WNOHANG | WNOWAIT);
    }
    constexpr __u64 disabling_bits = 0xff;
    return found == 0 || ((found - 1) & disabling_bits) == 0;
}

bool RunningKernel::preempts_programs(Hook hook, bool of_syscall) {
    // Perf builds the record of any other tracepoint in a buffer of the CPU's, with preemption off.
    if (!preempts() || (hook == Hook::classic && !of_syscall))
        return false;
    const auto [answer, is_new] = preempts_programs_.try_emplace({hook, of_syscall}, true);
    try {
        if (is_new)
            answer->second = observe_preemption(hook, of_syscall);
    } catch (const Error&) {
        // What cannot be ruled out is taken to be so.
    }
    return answer->second;
}

bool RunningKernel::has_kprobe_multi() {
    return !has_kernel_types() || types().find("struct bpf_kprobe_multi_link").has_value();
}

bool RunningKernel::has_few_returns() {
    return !has_kernel_types() ||
           types().find("struct fprobe").value_or(CType{}).member("rethook").has_value();
}

} // namespace khist
