// Whether a return probe would kill the processes that have a seccomp filter.
#pragma once

namespace khist {

/// From Linux 6.11 on x86-64, a return probe makes the probed process call the syscall `uretprobe`.
/// Until the kernel's commit cf6cb56ef244, a filter that does not know that syscall refuses it.
bool seccomp_sees_return_probes();

} // namespace khist
