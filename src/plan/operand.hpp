// The typed tree of an expression: what can be read, or worked out, when an event fires.
#pragma once

#include "event/event.hpp"

namespace khist {

/// The kernel keeps this many bytes of a task's name.
inline constexpr size_t comm_length = 15;
inline constexpr size_t max_operand_nodes = 512;

enum class Operation {
    convert, ///< To the operand's type.
    swap_bytes,
    error_number,
    select, ///< The second input if the first is not 0, else the third.
    add,
    subtract,
    multiply,
    divide,
    remainder,
    bit_and,
    bit_or,
    bit_xor,
    shift_left,
    shift_right,
    less,
    equal,
};

enum class CgroupReach { itself, below, both };

struct Operand {
    enum class Origin {
        field,
        constant, ///< `number`.
        computed, ///< `operation`, on the inputs.
        memory,   ///< What lies `number` bytes after the address that the one input gives.
        /// Only in what a collector makes of an operand: one of its own ways to read something,
        /// or to make something of its one input.
        hook,
        duration, ///< Of the pair. Like the next, it is known only once an end has found its start.
        carried,  ///< Number `number` of Probe::carried.
        cpu,
        task,   ///< The address of the task's struct.
        thread, ///< Tells threads apart, and the idle tasks of different CPUs. For matching only.
        birth,  ///< When the thread began. For matching only, and only live.
        pid,
        tid,
        ppid,
        comm,
        uid,
        cgroup,
        open_file, ///< The address of the struct file that the one input is or is a descriptor of.
        file,      ///< What the struct file at the one input's address is.
        kernel_stack,
        user_stack,
        waiting_stack, ///< The kernel stack of a task that is about to run again.
        is_cgroup,     ///< 1 if the task is within the CgroupReach `number` of the path in
                       ///< `field.formula`.
        // Only in scopes. All are 0 or 1.
        in_interrupt,
        in_cgroup,  ///< The task is in Scope::cgroup or below it.
        in_command, ///< The task is the command, or with --children a given one, or descends from
                    ///< it.
        /// The process or thread began after the run did, so that its number is a reused one.
        process_is_new,
        thread_is_new,
    };

    /// How Origin::memory is read.
    struct Memory {
        bool is_user = false;
        bool is_string = false; ///< It ends at its terminator, and has no size.
        /// It is a member of the struct that the input is declared to point to, with no cast or
        /// union between. The verifier can check such a load, so it needs no helper.
        bool follows_types = false;
        bool is_checked = false; ///< A bad address makes the expression unreadable, and not 0.
    };

    /// The khist_op of Origin::hook. Its `number` is the operand's.
    struct Hook {
        uint8_t kind = 0;
        uint32_t at = 0;
    };

    /// What a key shows of a stack.
    enum class Frames {
        all,
        caller,      ///< The second innermost.
        returned_to, ///< The innermost, which at a function's return is its caller.
        sampled, ///< The innermost; and each of the others has the event in its inclusive count.
    };

    Origin origin = Origin::field;
    /// For Origin::field, the field; an array's element is an integer field of its own, with the
    /// array's storage and `element` set. For other origins: the name, kind, type and display.
    Field field;
    std::optional<uint32_t> element; ///< The index. Where storage is `record`, offset includes it.
    /// A task origin means the running task, even in an interrupt, as common_pid and comm do in
    /// the kernel's filters. Otherwise it means the task that the event is about.
    bool of_current = false;
    bool untranslated = false; ///< A pid as the kernel numbers it, whatever khist's namespace.
    bool at_end = false;       ///< For the planner: only the end of a pair can read it.
    bool is_optional = false;  ///< Where a recording lacks it, it is -1 or empty.
    IntType type; ///< What the stored integer is converted to: the field's type, or an override.

    std::vector<Operand> inputs;
    Operation operation = Operation::convert;
    bool takes_signs = false; ///< The operation is the signed one.
    uint64_t number = 0;
    Memory memory;
    Hook hook;
    bool is_pointer = false;
    Frames frames = Frames::all;
    bool spans_kernel = false; ///< The kernel stack goes on where this user stack ends.

    [[nodiscard]] bool is_integer() const { return field.kind == Field::Kind::integer; }
    /// For Origin::constant.
    [[nodiscard]] Value constant() const {
        return type.is_signed ? Value{static_cast<int64_t>(number)} : Value{number};
    }
    /// Whether `test` holds for it or for anything that it is made from.
    [[nodiscard]] bool has(const std::function<bool(const Operand&)>& test) const;
};

/// The operand for a task key, or for one of the origins that only scopes use.
Operand task_operand(Operand::Origin origin);
Operand field_operand(const Field& field);
/// Rejects an index past the end of the array or text, which is a field.
Operand element_of(Operand array, uint64_t index);

// Arithmetic is on 64 bits. These fold constants, and reject a tree past max_operand_nodes.

/// `value` lies between -2^63 and 2^64-1.
Operand constant_operand(Value value);
Operand converted(Operand operand, IntType type);
/// For swap_bytes and error_number.
Operand computed(Operation operation, Operand input);
/// Comparisons go by the numbers' values, whatever their signs.
Operand computed(Operation operation, Operand left, Operand right);
Operand selected(Operand test, Operand if_true, Operand if_false);
/// The khist_code of an operation with two sides.
uint8_t binary_code(Operation operation);

/// Whether it is one of the keys that name a task, which interrupts and outsiders do not get.
bool names_task(const Operand& operand);
bool is_stack(const Operand& operand);
/// Whether there can be events at which it is unreadable.
bool may_fail(const Operand& operand);
/// The most bytes that a text or an array can have.
uint32_t text_capacity(const Field& field);

} // namespace khist
