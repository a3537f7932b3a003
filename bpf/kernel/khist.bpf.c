// The kernel side's programs. User space loads `khist` once for each probe.
#include "../step.h"
#include "stack.h"

char LICENSE[] SEC("license") = "GPL";

KHIST_INLINE __u64 khist_now(struct khist_env* env) {
    return bpf_ktime_get_ns();
}

KHIST_INLINE __u32 khist_lane_number(struct khist_env* env) {
    return bpf_get_smp_processor_id();
}

KHIST_INLINE __u64 khist_blame(struct khist_env* env, enum khist_task task) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    const bool running = task == KHIST_RUNNING || !kernel->subject_is_other;
    if (running && khist_in_interrupt())
        return KHIST_BLAME_INTERRUPT;
    if (kernel->pid_level &&
        (__u32)khist_read_rare(env, running ? &kernel->running_pid : &kernel->subject_pid) ==
            KHIST_NO_PID)
        return KHIST_BLAME_OUTSIDE;
    return 0;
}

KHIST_OUTLINE void khist_notify(struct khist_env* env, enum khist_notice_kind kind, __u64 value) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    __u64 tid = 0;
    if (kind == KHIST_NOTICE_OUTLIER)
        tid = kernel->subject_tid.ops ? khist_read_rare(env, &kernel->subject_tid)
                                      : (__u32)bpf_get_current_pid_tgid();
    struct khist_notice* notice = bpf_ringbuf_reserve(&khist_alarms, sizeof *notice, 0);
    if (!notice)
        return;
    notice->kind = kind;
    notice->cpu = bpf_get_smp_processor_id();
    notice->task = tid;
    notice->time = bpf_ktime_get_ns();
    notice->value = value;
    bpf_ringbuf_submit(notice, BPF_RB_FORCE_WAKEUP);
}

KHIST_GLOBAL __u64 khist_digest_globally(__u64 address, __u64 size, __u64 access, __u64 purpose) {
    return khist_digest(KHIST_NULL, &khist_config()->probe, address, size, access, purpose);
}

KHIST_GLOBAL __u64 khist_match_words_globally(const struct khist_scratch* text, __u64 glob) {
    return khist_match_words(KHIST_NULL, &khist_config()->probe, text, glob);
}

KHIST_GLOBAL __u64 khist_advance_glob_globally(__u64 glob, __u64 state, __u64 word) {
    return khist_advance_glob(KHIST_NULL, &khist_config()->probe, glob, state, word);
}

KHIST_GLOBAL __u64 khist_claim_reserve_globally(__u64 bank, __u64 tag) {
    return khist_claim_reserve(KHIST_NULL, &khist_config()->probe, bank, tag);
}

KHIST_GLOBAL __u64 khist_spill_globally(__u64 bank, __u64 name) {
    return khist_spill(KHIST_NULL, &khist_config()->probe, bank, name);
}

KHIST_GLOBAL __u64 khist_has_key_globally(__u64 tag, __u64 key_hash) {
    return khist_has_key(KHIST_NULL, &khist_config()->probe, tag, key_hash);
}

KHIST_GLOBAL __u64 khist_drop_call_globally(__u64 tag, __u64 frame, __u64 func) {
    return khist_drop_call(KHIST_NULL, &khist_config()->probe, tag, frame, func);
}

KHIST_GLOBAL __u64 khist_drop_calls_globally(__u64 thread_tag, __u64 depth, __u64 frame,
                                             __u64 func) {
    return khist_drop_calls(KHIST_NULL, &khist_config()->probe, thread_tag, depth, frame, func);
}

KHIST_GLOBAL __u64 khist_is_inner_globally(__u64 thread_tag, __u64 depth, __u64 key_hash) {
    return khist_is_inner(KHIST_NULL, &khist_config()->probe, thread_tag, depth, key_hash);
}

KHIST_GLOBAL __u64 khist_search_starts_globally(__u64 tag) {
    return khist_search_starts(KHIST_NULL, &khist_config()->probe, tag);
}

KHIST_GLOBAL __u64 khist_claim_elsewhere_globally(__u64 tag) {
    return khist_claim_elsewhere(KHIST_NULL, &khist_config()->probe, tag);
}

KHIST_GLOBAL __u64 khist_scan_worst_globally(__u64 first, __u64 wanted) {
    return khist_scan_worst(KHIST_NULL, &khist_config()->probe, first, wanted);
}

KHIST_GLOBAL __u64 khist_claim_worst_globally(__u64 lane_number, __u64 bank, __u64 ordered) {
    return khist_claim_worst(KHIST_NULL, &khist_config()->probe, lane_number, bank, ordered);
}

KHIST_GLOBAL __u64 khist_seek_block_globally(__u64 tag, __u64 wanted) {
    return khist_seek_block(KHIST_NULL, &khist_config()->probe, tag, wanted);
}

KHIST_GLOBAL __u64 khist_track_globally(__u64 role, __u64 former, __u64 tag, __u64 size) {
    return khist_track(KHIST_NULL, &khist_config()->probe, role, former, tag, size);
}

KHIST_INLINE struct khist_observations* khist_observations(void) {
    return (struct khist_observations*)khist_sole_entry(&khist_observed);
}

KHIST_INLINE bool khist_is_wanted_syscall(struct khist_env* env,
                                          KHIST_FIXED struct khist_kernel* kernel) {
    const __u32 number = (__u32)khist_read(env, &kernel->syscall_number);
    if (kernel->checks & KHIST_ONE_SYSCALL)
        return number == kernel->only_syscall;
    return number < KHIST_MAX_SYSCALLS &&
           kernel->syscalls[khist_below_limit(number / 64, KHIST_MAX_SYSCALLS / 64)] >>
                   (number & 63) &
               1;
}

KHIST_INLINE bool khist_concerns_probe(struct khist_env* env,
                                       KHIST_FIXED struct khist_kernel* kernel) {
    const __u32 checks = kernel->checks;
    if (checks & KHIST_ONLY_DENIED && !khist_read(env, &kernel->is_denied))
        return false;
    if (checks & (KHIST_ONE_SYSCALL | KHIST_SOME_SYSCALLS) && !khist_is_wanted_syscall(env, kernel))
        return false;
    if (checks & KHIST_ONLY_PASSED_OVER) {
        if (!khist_in_interrupt() || !khist_per_cpu(&kernel->programs_running, khist_task()))
            return false;
        khist_add(&khist_observations()->stood_in, 1ULL);
    }
    if (!(checks & KHIST_SKIP_OWN))
        return true;
    if (!kernel->tgid_offset)
        return bpf_get_current_pid_tgid() >> 32 != kernel->own_tgid;
    const __u64 task = khist_task();
    if (checks & KHIST_SKIP_32_BIT &&
        KHIST_MEMBER(__u32, task, kernel->compat_offset) & kernel->compat_mask)
        return false;
    return KHIST_MEMBER(__u32, task, kernel->tgid_offset) != kernel->own_tgid ||
           (checks & KHIST_KEEP_INTERRUPTS && khist_in_interrupt());
}

// Every kind of hook hands over an array of words, so each of these programs serves them all: user
// space sets its type.
SEC("any_hook")
int khist(struct khist_env* env) {
    KHIST_FIXED struct khist_config* config = khist_config();
    // A loop around the whole step would be too much for the verifier. This goes round 33 times.
    if (khist_concerns_probe(env, &config->kernel) && khist_step(env, &config->probe))
        bpf_tail_call(env, &khist_itself, 0);
    return (int)config->kernel.result;
}

// The bit is written for every new task, since its number may have been a descendant's before.
SEC("any_hook")
int khist_fork(struct khist_env* env) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    khist_set_in_command(khist_read_rare(env, &kernel->child),
                         khist_in_command(KHIST_MEMBER(__u32, khist_task(), kernel->tgid_offset)));
    return (int)kernel->result;
}

SEC("any_hook")
int khist_exec(struct khist_env* env) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    if (khist_read_rare(env, &kernel->running_pid) == kernel->command_pid)
        khist_set_in_command(KHIST_MEMBER(__u32, khist_task(), kernel->tgid_offset), true);
    return (int)kernel->result;
}

// khist makes an event for this one, to learn whether programs on a hook can be preempted.
SEC("any_hook")
int khist_observe(struct khist_env* env) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    if (bpf_get_current_pid_tgid() >> 32 == kernel->own_tgid)
        khist_observations()->preempt_count =
            khist_per_cpu(&kernel->preempt_count, khist_task()) + 1ULL;
    return (int)kernel->result;
}

// It does nothing; see Hook::iterator.
SEC("any_hook")
int khist_idle(struct khist_env* env) {
    return 0;
}

// khist runs this itself, to learn what a pid namespace hides from it.
SEC("raw_tp")
int khist_identify(struct khist_env* env) {
    const __u64 level = khist_read_rare(env, &khist_config()->probe.value);
    return (int)(level << KHIST_LEVEL_SHIFT | bpf_get_current_pid_tgid() >> 32);
}

// khist runs this for each new address in a kernel stack. A few hundred such runs take far less
// time than the kernel needs to print /proc/kallsyms.
SEC("raw_tp")
int khist_name_address(const __u64* address) {
    static const char format[] = "%ps";
    __u64 argument = *address;
    struct khist_observations* shared = khist_lookup(&khist_observed, 0);
    return !shared ||
           bpf_snprintf(shared->symbol, KHIST_SYMBOL_BYTES, format, &argument, sizeof argument) < 0;
}
