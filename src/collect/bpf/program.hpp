// Loading programs from the skeleton.
#pragma once

#include "collect/bpf/attach.hpp"
#include "collect/bpf/maps.hpp"

struct khist_bpf;

namespace khist {

/// A program in the kernel, attached for as long as this lives.
class Program {
public:
    /// With `follows_command`, it also keeps track of the command's descendants. Fails with a
    /// reason that users can read; KHIST_VERIFIER_LOG=1 shows developers the kernel's own.
    Program(const ProgramSpec& spec, const SharedMaps& maps, const Scope& scope,
            bool follows_command);

    /// How often the kernel did not run it, because it was running on that CPU already.
    [[nodiscard]] uint64_t misses() const;

private:
    std::unique_ptr<khist_bpf, void (*)(khist_bpf*)> skeleton_;
    Links links_;
};

Identity find_identity(const SharedMaps& maps, LazyTypes& types);

/// Fails if the kernel takes no fentry program at all. That is quicker to find out with an empty
/// one.
void check_fentry(uint32_t target);

} // namespace khist
