// Where each architecture keeps what khist reads.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace khist {

struct Architecture {
    unsigned oldest_minor;           ///< Of the first Linux 5 that can run the program.
    std::string_view syscall_prefix; ///< Of the functions that syscalls enter through.
    bool kprobes_trap;               ///< Even at a function's entry, where ftrace could serve.
    // Members of the kernel's struct pt_regs.
    std::string_view syscall_number, syscall_result;
    std::array<std::string_view, 6> syscall_arguments;
    // Members of struct task_struct.
    std::string_view compat_flags;
    uint32_t compat_mask;           ///< Set during a 32-bit call.
    std::string_view preempt_count; ///< Empty where it is a per-CPU variable.
    std::string_view thread_pointer;
    // Places in the array of registers that a probe gets. These are part of the kernel's ABI.
    std::array<uint32_t, 6> arguments, go_arguments;
    uint32_t result, stack_pointer;
    uint32_t link_register; ///< 0 where a call pushes its return address.
};

#if defined(__x86_64__)
inline constexpr Architecture architecture{
    .oldest_minor = 15,
    .syscall_prefix = "__x64_sys_",
    .kprobes_trap = false,
    .syscall_number = "orig_ax",
    .syscall_result = "ax",
    .syscall_arguments = {"di", "si", "dx", "r10", "r8", "r9"},
    .compat_flags = "thread_info.status",
    .compat_mask = 0x2, // TS_COMPAT
    .preempt_count = "",
    .thread_pointer = "thread.fsbase",
    .arguments = {14, 13, 12, 11, 9, 8},
    .go_arguments = {10, 5, 11, 14, 13, 9},
    .result = 10,
    .stack_pointer = 19,
    .link_register = 0,
};
#elif defined(__aarch64__)
inline constexpr Architecture architecture{
    .oldest_minor = 18,
    .syscall_prefix = "__arm64_sys_",
    .kprobes_trap = true,
    .syscall_number = "syscallno",
    .syscall_result = "regs[0]",
    .syscall_arguments = {"orig_x0", "regs[1]", "regs[2]", "regs[3]", "regs[4]", "regs[5]"},
    .compat_flags = "thread_info.flags",
    .compat_mask = 1 << 22, // TIF_32BIT
    .preempt_count = "thread_info.preempt.count",
    .thread_pointer = "thread.uw.tp_value",
    .arguments = {0, 1, 2, 3, 4, 5},
    .go_arguments = {0, 1, 2, 3, 4, 5},
    .result = 0,
    .stack_pointer = 31,
    .link_register = 30,
};
#else
#error "The BPF backend knows x86-64 and arm64"
#endif

/// How far a return moves the stack pointer from where it was at the function's entry.
inline constexpr uint32_t return_address_size = architecture.link_register == 0 ? 8 : 0;

} // namespace khist
