// Where a program on a given hook finds each operand.
#pragma once

#include "collect/bpf/kernel.hpp"
#include "collect/step/ops.hpp"
#include "plan/plan.hpp"

namespace khist {

/// One program's part in a probe.
struct Placement {
    Target target;
    std::vector<Site> sites;           ///< The event's, that the program serves.
    std::vector<Parameter> parameters; ///< Of the tracepoint or function, where the hook gets them.
    bool is_at_seccomp = false; ///< It stands for the exits of the calls that seccomp denies.
    bool stands_in = false;     ///< See KHIST_ONLY_PASSED_OVER.
    bool is_landing = false;    ///< It is on the event's Landing.
};

Operand cookie_bit(khist_cookie bit);

/// Every method fails, with the reason, if the hook cannot serve the probe.
class Locator {
public:
    Locator(const Probe& probe, const Placement& placement, const Scope& scope,
            RunningKernel& kernel);

    /// See Locate.
    [[nodiscard]] Located locate(const Operand& operand) const;
    /// The number of the syscall that the event belongs to.
    [[nodiscard]] Operand syscall_number() const;
    /// What the function returned.
    [[nodiscard]] Operand result() const;
    /// A field of a tracepoint, as it follows from the arguments. Nothing if it does not.
    [[nodiscard]] std::optional<Operand> from_arguments(const Field& field) const;

private:
    /// The operand in simpler terms, which may be a pointer that the verifier knows the type of.
    [[nodiscard]] Operand resolve(const Operand& operand) const;
    [[nodiscard]] Operand argument(uint32_t number) const;
    [[nodiscard]] std::optional<Operand> named_argument(std::string_view name) const;
    [[nodiscard]] std::optional<Operand> formula(std::string_view text) const;
    [[nodiscard]] Operand saved_register(std::string_view name) const;
    [[nodiscard]] Operand function_number() const;
    [[nodiscard]] Operand syscall_field(const Operand& operand) const;
    [[nodiscard]] Operand call_field(const Field& field) const;
    [[nodiscard]] Operand field(const Operand& operand) const;
    [[nodiscard]] Operand subject(const Operand& operand) const;
    /// The address of a struct file, or 0.
    [[nodiscard]] Operand file_of(const Operand& holder) const;
    [[nodiscard]] Operand task_fact(const Operand& operand) const;
    [[nodiscard]] Operand base_of(const Operand& memory) const;
    [[nodiscard]] Operand load(const Operand& memory) const;
    [[nodiscard]] Located bytes_in_memory(const Operand& memory) const;

    const Probe& probe_;
    const Event& event_;
    const Placement& placement_;
    const Scope& scope_;
    Hook hook_;
    RunningKernel& kernel_;
};

} // namespace khist
