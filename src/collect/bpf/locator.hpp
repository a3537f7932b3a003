// Where a program on a given hook finds each operand.
#pragma once

#include <sys/types.h>

#include "bpf/config.h"
#include "collect/bpf/hook.hpp"
#include "event/kernel_types.hpp"

namespace khist {

/// The kernel's types, read when first needed: that takes time, and not every kernel has them.
class LazyTypes {
public:
    const KernelTypes* operator->() { return types_ ? &*types_ : &types_.emplace(); }
    void release() { types_.reset(); }

private:
    std::optional<KernelTypes> types_;
};

/// What a pid namespace hides from khist. In the first namespace, only `tgid` is set.
struct Identity {
    uint32_t tgid = 0;  ///< As the kernel numbers it.
    uint32_t level = 0; ///< Of khist's pid namespace.
    uint32_t inode = 0;
};

/// Follows `path` from what `root` reads. Without `copy`, the verifier must know root's type.
khist_fetch fetch_member(khist_fetch root, const MemberPath& path, bool copy = false);

/// Every method fails, with the reason, if the hook cannot serve the probe.
class Locator {
public:
    /// `site` is the only one that the program is for, if there is such.
    Locator(const Probe& probe, Hook hook, const Site* site, const Identity& identity,
            LazyTypes& types);

    /// For a typed hook, the type id to attach to.
    [[nodiscard]] uint32_t target() const { return target_; }
    [[nodiscard]] khist_fetch locate(const Operand& operand) const;
    /// The number of the syscall that the event belongs to.
    [[nodiscard]] khist_fetch syscall_number() const;

private:
    [[nodiscard]] khist_fetch argument(uint32_t number, std::string_view path = {}) const;
    [[nodiscard]] khist_fetch saved_register(std::string_view name) const;
    [[nodiscard]] khist_fetch function_number() const;
    [[nodiscard]] khist_fetch syscall_field(const Operand& operand) const;
    [[nodiscard]] khist_fetch function_field(const Field& field) const;
    [[nodiscard]] std::string raw_path(const std::string& name, bool supplied) const;
    [[nodiscard]] khist_fetch raw_field(const Operand& operand) const;
    [[nodiscard]] khist_fetch field(const Operand& operand) const;
    [[nodiscard]] khist_fetch task_member(const Operand& operand, std::string_view path,
                                          khist_then then = KHIST_THEN_NOTHING) const;
    [[nodiscard]] khist_fetch pid(const Operand& operand, bool of_process) const;
    void find_target();

    const Probe& probe_;
    const Event& event_;
    Hook hook_;
    const Site* site_;
    const Identity& identity_;
    LazyTypes& types_;
    uint32_t target_ = 0;
    Prototype prototype_;
    const struct RawEvent* raw_ = nullptr;
};

} // namespace khist
