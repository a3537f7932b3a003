#include "code/return_probe_bug.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "sys/machine.hpp"

namespace khist {
namespace {

/// Exits with 0 if the syscall gets past a filter that refuses it. The kernel then sends SIGILL,
/// since no probe has made the call.
[[noreturn]] void try_under_filter() {
    constexpr unsigned uretprobe = 335;
    std::array<sock_filter, 4> code{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, uretprobe, 0, 1),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog filter{code.size(), code.data()};
    std::signal(SIGILL, [](int) { _exit(0); });
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    syscall(uretprobe);
    _exit(1);
}

} // namespace

bool seccomp_sees_return_probes() {
#ifdef __x86_64__
    constexpr bool has_the_syscall = true;
#else
    constexpr bool has_the_syscall = false;
#endif
    // Some kernels in between have the fix, and their versions do not say so.
    if (!has_the_syscall || !kernel_is_at_least(6, 11) || kernel_is_at_least(6, 14))
        return false;
    const auto usual = std::signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child == 0)
        try_under_filter();
    int status = 1;
    if (child > 0)
        waitpid(child, &status, 0);
    std::signal(SIGCHLD, usual);
    return status != 0;
}

} // namespace khist
