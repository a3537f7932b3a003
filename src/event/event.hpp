// What a source offers: events, their fields and the fields' types.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "event/c_type.hpp"

namespace khist {

struct Field {
    enum class Kind { integer, text, array };
    /// Where the field's bytes are.
    enum class Storage {
        record,   ///< `size` bytes at `offset`.
        data_loc, ///< A u32 at `offset`: length << 16 | position in the record.
        rel_loc,  ///< The same, with the position counted from the end of that u32.
        argument, ///< Argument number `offset` of a call or of a USDT probe.
        result,   ///< What a function returned.
        error,    ///< The error number in a syscall's `ret`.
        function, ///< Which of the event's sites it was.
        frame,    ///< See Call.
        formula,  ///< It follows from the tracepoint's arguments by `formula`.
        none,     ///< It describes an operand that is no field.
    };
    /// How a key on this field is shown.
    enum class Display {
        plain,
        hex,
        symbols,  ///< Its entry in `symbols`, else the number.
        flags,    ///< Its entries in `symbols`, joined by '|'.
        ip,       ///< An IPv4 or IPv6 address, in network order.
        sockaddr, ///< A sockaddr_in or sockaddr_in6, shown without the port.
        disk,     ///< A dev_t of the kernel's.
        rwbs_op,  ///< The operation that a block event's rwbs letters stand for.
        kernel_symbol,
        function, ///< A number that the collector can name.
        user,
        cgroup,
        service,   ///< The systemd unit in a cgroup's path.
        container, ///< The container in it.
        file,
        kernel_stack,
        user_stack,
    };

    std::string name;
    std::string type_name; ///< As declared, for `khist list`.
    Kind kind = Kind::integer;
    Storage storage = Storage::record;
    uint32_t offset = 0;
    uint32_t size = 0; ///< As stored: 8 for every syscall argument, whatever its type.
    IntType type;      ///< The declared type; for an array, its elements'.
    Display display = Display::plain;
    std::vector<Symbol> symbols;
    Unit unit = Unit::none;
    std::string formula;
    std::string
        copy_of; ///< For a text that the kernel copies from a process: the field that points to it.
    /// For an integer that holds a pointer: what it points to, where that is known.
    LazyType c_type;
    bool points_to_user = false;
    bool is_task_name = false;  ///< A text of which the kernel keeps only 15 bytes.
    bool is_task_state = false; ///< Its bits differ by kernel, and a preset wants today's.
    bool may_fail = false;      ///< It lies in user memory, which may be paged out.
    bool hidden = false;        ///< For khist's own use: users cannot name it.
    std::string alias;          ///< What users call it, where a preset gives it another name.

    [[nodiscard]] const std::string& shown_name() const { return alias.empty() ? name : alias; }
};

/// Where an argument of a USDT probe is: base + index * scale + displacement, or what lies in
/// memory there. Registers go by their places in the kernel's struct pt_regs.
struct ArgumentPlace {
    std::optional<uint32_t> base, index;
    uint32_t scale = 1;
    int64_t displacement = 0;
    bool in_memory = false;
    uint32_t shift = 0; ///< For a register such as %ah.
    IntType type;
    bool operator==(const ArgumentPlace&) const = default;
};

/// An instruction soon after a function's entry, which every call passes once and on which a probe
/// is far cheaper. The rest says what the function has done by then.
struct Shortcut {
    uint32_t distance = 0;
    uint32_t frame_size = 0;
    uint32_t changed_registers = 0; ///< A bit for each place in the kernel's struct pt_regs.
    bool writes_memory = false;     ///< Other than its own frame.
};

/// Where the unwinder of exceptions is about to resume a frame.
struct Landing {
    std::string file;
    uint64_t offset = 0;
    uint32_t stack_pointer_at = 0; ///< That frame's, in what the first argument points to.
};

/// A place where a probe goes.
struct Site {
    std::string name;    ///< The function, the syscall, or "provider:name".
    uint64_t offset = 0; ///< In the file, for a user probe. For a syscall, its number.
    uint32_t func = 0;   ///< The value of the `func` field there.
    /// For an exit: whether this is a return probe on the function, or else a plain probe on one
    /// of its return instructions.
    bool hijacks_return = true;

    // Of a syscall.
    bool has_number = true;
    bool is_implemented = true; ///< The kernel has its function and its tracepoints.
    // Of a kernel function.
    uint64_t address = 0; ///< 0 where the kernel hides it.
    bool has_namesake = false;
    // Of a user function.
    std::optional<Shortcut> shortcut;
    uint32_t frame_size = 0;         ///< That of the shortcut, once the probe has taken it.
    bool is_stepped = false;         ///< The kernel cannot emulate the instruction.
    bool is_inside_function = false; ///< It is neither an entry nor an exit.
    bool has_result = true;          ///< False for an exit by a jump that khist cannot follow.
    bool has_go_arguments = false;
    bool reenters = false; ///< Its tail calls may lead back to its entry, in the same frame.
    // Of a USDT probe.
    uint64_t semaphore = 0; ///< Its offset in the file, if there is one.
    std::vector<std::optional<ArgumentPlace>> arguments;
};

/// A perf counter that runs the program each time that it has risen by `period`.
struct Sampling {
    uint32_t type = 0;
    uint64_t config = 0;
    uint64_t period = 0;
    bool is_rate = false; ///< `period` is in samples a second.
};

struct Event {
    enum class Kind {
        tracepoint, ///< Every event of a recording, too.
        syscall_entry,
        syscall_exit,
        kfunc_entry,
        kfunc_exit,
        uprobe_entry,
        uprobe_exit,
        usdt,
        profile,
    };

    Kind kind = Kind::tracepoint;
    std::string name;          ///< "net:net_dev_xmit", or the source as typed.
    uint64_t id = 0;           ///< The catalog's: the tracepoint id in a live kernel.
    std::vector<Field> fields; ///< Without the common_ ones.
    std::string file;          ///< For uprobes and USDT: a path that opens from here.
    std::vector<Site> sites;
    Sampling sampling;                    ///< For Kind::profile, which counter: is too.
    bool fires_for_every_syscall = false; ///< The tracepoint `id` does not keep to `sites`.
    /// It is one of a syscall's tracepoints, and not an end of a call. So it also fires for calls
    /// that began before the run did.
    bool is_tracepoint = false;
    /// For a function's exit: some sites lie in functions that it leaves through by a tail call.
    /// Others call those too, so only the entry tells which calls are the function's.
    bool shares_sites = false;
    std::optional<Landing> landing; ///< For an exit: calls that an exception leaves end there.

    [[nodiscard]] bool is_syscall() const {
        return kind == Kind::syscall_entry || kind == Kind::syscall_exit;
    }
    [[nodiscard]] bool is_kernel_function() const {
        return kind == Kind::kfunc_entry || kind == Kind::kfunc_exit;
    }
    [[nodiscard]] bool is_in_kernel() const {
        return kind == Kind::tracepoint || is_syscall() || is_kernel_function();
    }
    [[nodiscard]] bool is_exit() const {
        return kind == Kind::syscall_exit || kind == Kind::kfunc_exit || kind == Kind::uprobe_exit;
    }
    [[nodiscard]] const Field* field(std::string_view field_name) const {
        for (const Field& candidate : fields)
            if (candidate.name == field_name)
                return &candidate;
        return nullptr;
    }
};

/// The two ends of the calls that syscall:, kfunc:, uprobe: or slice: names.
///
/// The entry offers `func` and the arguments. The exit offers `ret` (`errno` too, for a syscall),
/// and `func` and the arguments only where they are still known there. If both have a hidden
/// `frame`, an exit ends the innermost call with the same frame, and not just the innermost.
struct Call {
    Event entry;
    Event exit;
    bool nests = false;
    std::vector<std::string> match; ///< Fields of both that pair them. Empty: the same thread.
};

} // namespace khist
