// Names for the numbers in keys, from the running machine.
#pragma once

#include <unordered_map>

#include "bpf/config.h"
#include "plan/plan.hpp"
#include "symbols/stacks.hpp"

namespace khist {

class LiveNames {
public:
    explicit LiveNames(const Plan& plan);

    /// See NameNumber.
    std::optional<std::string> name(Field::Display display, uint64_t number);

    /// When one of these is readable, call follow_processes().
    [[nodiscard]] std::vector<int> descriptors() const;
    void follow_processes();
    /// Names a stack at once, while its process and its files are likely to be there.
    void add_stack(const khist_stack_notice& stack, size_t frames);
    /// Call it after each drain. True if the kernel must now send each stack again, because the
    /// names that it has sent so far will be forgotten.
    bool age();

private:
    using Names = std::unordered_map<uint64_t, std::string>;

    const KernelSymbols& kernel_symbols();
    std::optional<std::string> cgroup(uint64_t id);

    std::optional<KernelSymbols> kernel_symbols_;
    std::unique_ptr<UserSymbols> user_symbols_;
    Names stacks_, older_stacks_, cgroups_, users_;
    bool cgroups_are_fresh_ = false;
};

} // namespace khist
