// What khist finds out about the running kernel in order to choose and configure programs. Each
// fact is looked up when it is first needed, since that takes time and not every kernel has BTF.
#pragma once

#include <map>

#include "bpf/config.h"
#include "collect/bpf/hook.hpp"
#include "event/kernel_types.hpp"
#include "plan/operand.hpp"

namespace khist {

class SharedMaps;

/// What a pid namespace hides from khist. In the first namespace, only `tgid` is set.
struct Identity {
    uint32_t tgid = 0;  ///< As the kernel numbers it.
    uint32_t level = 0; ///< Of khist's pid namespace.
    uint32_t inode = 0;
};

class RunningKernel {
public:
    /// Some facts take a program to find out, which uses these maps.
    explicit RunningKernel(const SharedMaps& maps);

    const KernelTypes& types();
    /// The types are most of khist's memory. They are read again if need be.
    void release_types() { types_.reset(); }
    /// `pointer`, as one to the kernel's struct of this name.
    Operand as_pointer_to(const std::string& struct_name, Operand pointer);
    /// The member at `path` of what as_pointer_to() gives. Fails if there is none.
    Operand member(const std::string& struct_name, Operand pointer, std::string_view path);
    /// For a path that follows no pointer.
    __u32 offset(const std::string& struct_name, std::string_view path);
    /// Fails if the kernel's types do not lead to it.
    khist_per_cpu preempt_count();
    khist_per_cpu per_cpu_variable(std::string_view name, std::string_view member = {});

    [[nodiscard]] const Identity& identity() const { return identity_; }
    /// Whether kernel code can be preempted. True where the kernel does not say.
    bool preempts();
    /// Whether a task can be preempted inside a program on the raw or the classic hook, at a
    /// tracepoint where it could be otherwise. The kernel then skips the events of all other tasks
    /// on that CPU until it has finished.
    bool preempts_programs(Hook hook, bool of_syscall);
    bool has_kprobe_multi();
    /// Whether kprobe_multi follows only a few calls for each CPU to their returns at once.
    bool has_few_returns();

private:
    Identity find_identity();
    bool observe_preemption(Hook hook, bool of_syscall);

    const SharedMaps& maps_;
    std::optional<KernelTypes> types_;
    Identity identity_;
    std::optional<bool> preempts_;
    std::map<std::pair<Hook, bool>, bool> preempts_programs_;
};

bool has_kprobes();

} // namespace khist
