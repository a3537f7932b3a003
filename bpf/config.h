// What user space tells the kernel side besides the probe: where things are in this kernel, and
// what the operations of an expression mean there. Offsets come from BTF at run time, so the
// program needs no relocation.
#pragma once

#include "frames.h"

// The kinds of KHIST_OP_SOURCE.
enum khist_source {
    KHIST_FROM_CONTEXT,   // Its 8-byte word number `at`, which is under KHIST_CONTEXT_WORDS.
    KHIST_FROM_CONTEXT32, // The same for 4-byte words.
    KHIST_FROM_RECORD,    // The context's address.
    KHIST_FROM_TASK,
    KHIST_FROM_CPU,
    KHIST_FROM_REGISTERS, // The address of the task's, from when it entered the kernel.
    KHIST_FROM_COOKIE,
    KHIST_FROM_INTERRUPT, // 1 in interrupt context.
};

enum { KHIST_CONTEXT_WORDS = 32 };

// The kinds of KHIST_OP_DERIVE.
enum khist_derivation {
    // What lies at the value plus `number`, in a struct that the verifier knows.
    KHIST_LOAD8,
    KHIST_LOAD16,
    KHIST_LOAD32,
    KHIST_LOAD64,
    // The `at` bytes that lie there, through a helper.
    KHIST_COPY_KERNEL,
    KHIST_COPY_USER,
    KHIST_TO_NUMBER,     // From a pointer that the verifier knows.
    KHIST_TO_THREAD,     // From a tid. For an idle task, it is something that differs by CPU.
    KHIST_TO_PID,        // From a struct pid, in khist's namespace; KHIST_NO_PID outside it.
    KHIST_TO_IN_CGROUP,  // From a struct cgroup.
    KHIST_TO_CGROUP_KEY, // Likewise.
    // Likewise: khist_hash_cgroup(), whose last three arguments are the bytes of `number`, lowest
    // first.
    KHIST_TO_CGROUP_HASH,
    KHIST_TO_FILE_KEY,   // From the address of a struct file.
    KHIST_TO_IN_COMMAND, // From a tgid.
    KHIST_TO_STACK,      // From a task that is not running: a hash of its kernel stack.
    KHIST_TO_RWBS,       // From a request's flags.
    // From an address: a pointer to the struct with the type id `number`, which the verifier then
    // knows. `at` is the type id of the kernel's function bpf_rdonly_cast, which costs nothing.
    KHIST_TO_STRUCT,
};

// The number of no helper. User space puts that function in its place.
enum { KHIST_CAST_CALL = 0xca57 };

#define KHIST_NO_PID 0xffffffffULL

enum {
    KHIST_MAX_SYSCALLS = 1024,
    KHIST_MAX_PIDS = 1 << 22,
    KHIST_MAX_FRAMES = 127,
    KHIST_MAX_CGROUP_DEPTH = 64,
    KHIST_CGROUP_NAME_BYTES = 256,
    KHIST_CGROUP_SEED = 1,
    KHIST_KNOWN_CGROUPS = 8192,
    KHIST_SEEN_TRIES = 8,        // The hashes in an entry of khist_seen.
    KHIST_BLOCK_OPERATIONS = 32, // Those above are a driver's own.
    KHIST_BLOCK_FLAGS = 5,
    KHIST_SERVING_SOFTIRQ = 0x100, // In preempt_count.
    KHIST_LEVEL_SHIFT = 24,        // The program `identify` returns level << this | tgid.
};

// Which events to turn away before the step. khist_kernel.checks has any of these.
enum khist_checks {
    KHIST_SKIP_OWN = 1,          // khist's own. Without `tgid_offset`, this asks a helper.
    KHIST_KEEP_INTERRUPTS = 2,   // But not those of an interrupt that came while khist ran.
    KHIST_SKIP_32_BIT = 4,       // Calls.
    KHIST_ONE_SYSCALL = 8,       // All but `only_syscall`.
    KHIST_SOME_SYSCALLS = 16,    // All but those in `syscalls`.
    KHIST_ONLY_DENIED = 32,      // At the return from seccomp: all but `is_denied`.
    KHIST_ONLY_PASSED_OVER = 64, // All but those for which the kernel has just skipped a kprobe.
};

// A variable of the present CPU's. A program can name one only with CONFIG_KALLSYMS_ALL. But the
// running task points to this CPU's run queue, and the variable lies at a known distance from that.
struct khist_per_cpu {
    __u32 cfs_rq_offset, rq_offset; // Both 0 for a member of the task itself.
    __s64 distance;
};

// Paths begin at a top cgroup, which is the one that khist's mount shows.
struct khist_cgroups {
    __u32 node_offset, id_offset, name_offset, parent_offset, css_cgroup_offset;
    __u32 scope_depth;
    __u64 scope_hash; // Of its names, from the last to the first.
    __u64 scope_top_id, key_top_id;
};

// The offsets that lead from a struct file to its path, or to its socket's peer.
struct khist_files {
    __u32 file_path, file_inode, file_socket, inode_mode;
    __u32 task_fs, fs_root;
    __u32 dentry_parent, dentry_name, dentry_name_hash, dentry_sb, sb_type;
    __u32 mount_root, mount_parent, mount_point, mount_vfsmount;
    __u32 socket_sk, sk_family, sk_protocol, sk_port, sk_address, sk_address6, unused;
};

// For user stacks. Most are offsets, in the struct that their names begin with.
struct khist_unwinding {
    __u32 task_mm, task_tls, task_leader, task_birth;
    __u32 mm_code, mm_heap, mm_heap_end, mm_stack;
    // Of return probes. All are 0 in a kernel without uprobes.
    __u32 task_utask, utask_instances, instance_sp, instance_address, instance_next;
    __u32 mm_xol_area, xol_address;
    __u32 rule_mask;
    __u32 room_for_copies; // In the ring of meanings, in bytes.
    __u32 most_frames;
    __u32 is_at_entry; // Of a function.
    __u32 unused;
};

// The lower half of a function probe's cookie is the value of `func`. These are the bits at which
// the rest begins.
enum khist_cookie {
    // 16 bits with a sign: how far the stack pointer has risen since the function's entry.
    KHIST_COOKIE_RISE = 32,
    KHIST_COOKIE_STEPS = 48,      // 1 if the kernel single-steps the probed instruction.
    KHIST_COOKIE_HAS_RESULT = 49, // 1 unless the function has yet to make it.
};

struct khist_peer {
    __u64 family, protocol, port;
    __u64 address[2];
};

struct khist_kernel {
    __u32 checks;
    __u32 only_syscall;
    struct khist_fetch syscall_number, is_denied;
    __u32 compat_offset, compat_mask; // In the task.
    __u32 own_tgid;
    __u32 tgid_offset;

    __u32 interrupt_mask; // Of preempt_count. 0 where the event never fires in an interrupt.
    __u32 subject_is_other;
    __u32 softirq_offset; // In the task, where softirqs are threads. Else 0.
    // What the program returns. A classic program's 0 hides the event from perf, and a uprobe's 1
    // removes the probe.
    __u32 result;
    struct khist_per_cpu preempt_count, programs_running;

    // For a pid namespace other than the first.
    __u32 pid_level, pid_level_offset, upid_offset, upid_ns_offset, ns_inum_offset, ns_inum;
    struct khist_fetch subject_pid, running_pid, subject_tid;

    struct khist_cgroups cgroups;
    struct khist_files files;
    __u32 command_pid;
    __u32 exec_id_offset;
    struct khist_fetch child; // The tid of the task that a fork made.
    struct khist_unwinding unwinding;
    __u32 scratch_mask, seen_mask;

    // A block request's letters: for each operation, and for each flag with its bit.
    __u32 operation_letters[KHIST_BLOCK_OPERATIONS];
    __u8 preflush_bit, flag_bits[KHIST_BLOCK_FLAGS], flag_letters[KHIST_BLOCK_FLAGS], unused[5];
    __u64 syscalls[KHIST_MAX_SYSCALLS / 64];
};
KHIST_ASSERT_SIZE(struct khist_kernel, 648);

struct khist_config {
    struct khist_kernel kernel;
    struct khist_probe probe;
};

enum { KHIST_SYMBOL_BYTES = 512 }; // The kernel's KSYM_NAME_LEN.

// What the kernel side counts for itself.
struct khist_observations {
    __u64 stood_in;      // Events that a program with KHIST_ONLY_PASSED_OVER took.
    __u64 preempt_count; // What the program `observe` found, plus 1.
    // By pid. User space raises one when that process has put other code at an old address.
    __u64 epochs[KHIST_EPOCHS];
    char symbol[KHIST_SYMBOL_BYTES]; // The answer of the program `name_address`.
};
