#include "plan/operand.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "bpf/arithmetic.h"
#include "sys/error.hpp"

namespace khist {
namespace {

using Origin = Operand::Origin;

constexpr IntType truth_type{1, false};

size_t count_nodes(const Operand& operand) {
    size_t nodes = 1;
    for (const Operand& input : operand.inputs)
        nodes += count_nodes(input);
    return nodes;
}

template <typename... Inputs>
Operand computed_node(Operation operation, IntType type, Inputs&&... inputs) {
    Operand node{.origin = Origin::computed,
                 .field = {.name = "the result", .size = 8, .type = type},
                 .type = type,
                 .operation = operation};
    (node.inputs.push_back(std::forward<Inputs>(inputs)), ...);
    if (count_nodes(node) > max_operand_nodes)
        reject(fmt::format("it has more than {} terms", max_operand_nodes), "simplify it");
    return node;
}

/// A difference has a sign whatever its sides are. A mask has none unless both sides do.
bool is_signed_operation(Operation operation, const Operand& left, const Operand& right) {
    switch (operation) {
    case Operation::subtract:
        return true;
    case Operation::bit_and:
        return left.type.is_signed && right.type.is_signed;
    case Operation::shift_left:
    case Operation::shift_right:
        return left.type.is_signed;
    default:
        return left.type.is_signed || right.type.is_signed;
    }
}

/// Compares a signed number with an unsigned one that may be past its range.
Operand compare_across_signs(Operation operation, const Operand& left, const Operand& right) {
    const Operand& signed_side = left.type.is_signed ? left : right;
    const bool if_negative = operation == Operation::less && left.type.is_signed;
    return selected(computed(Operation::less, signed_side, constant_operand(0)),
                    constant_operand(if_negative ? 1 : 0),
                    computed(operation, converted(left, {}), converted(right, {})));
}

} // namespace

bool Operand::has(const std::function<bool(const Operand&)>& test) const {
    return test(*this) || std::any_of(inputs.begin(), inputs.end(),
                                      [&](const Operand& input) { return input.has(test); });
}

Operand field_operand(const Field& field) {
    return {.field = field,
            .type = field.type,
            .memory = {.is_checked = field.may_fail},
            .is_pointer = bool(field.c_type)};
}

Operand task_operand(Origin origin) {
    using Display = Field::Display;
    Field field{.name = "scope", .storage = Field::Storage::none, .size = 8};
    const auto describe = [&](Origin which, const char* name, Display display, IntType type = {}) {
        if (origin == which)
            field = {.name = name,
                     .storage = field.storage,
                     .size = 8,
                     .type = type,
                     .display = display};
    };
    constexpr IntType small_number{4, true};
    describe(Origin::cpu, "cpu", Display::plain, small_number);
    describe(Origin::pid, "pid", Display::plain, small_number);
    describe(Origin::tid, "tid", Display::plain, small_number);
    describe(Origin::ppid, "ppid", Display::plain, small_number);
    describe(Origin::file, "file", Display::file);
    describe(Origin::thread, "tid", Display::plain);
    describe(Origin::task, "curtask", Display::hex);
    describe(Origin::comm, "comm", Display::plain);
    describe(Origin::uid, "uid", Display::user);
    describe(Origin::cgroup, "cgroup", Display::cgroup);
    describe(Origin::kernel_stack, "kstack", Display::kernel_stack);
    describe(Origin::waiting_stack, "kstack", Display::kernel_stack);
    describe(Origin::user_stack, "ustack", Display::user_stack);
    if (origin == Origin::comm) {
        field.kind = Field::Kind::text;
        field.size = comm_length + 1;
        field.is_task_name = true;
    }
    return {.origin = origin, .field = field, .type = field.type};
}

Operand element_of(Operand array, uint64_t index) {
    Field& field = array.field;
    if (field.kind == Field::Kind::text)
        field.type = {1, false};
    const uint32_t length = text_capacity(field) / field.type.bytes;
    if (index >= length)
        reject(fmt::format("{} has no element [{}]", field.name, static_cast<int64_t>(index)),
               fmt::format("use an index from 0 to {}", length - 1));
    array.element = static_cast<uint32_t>(index);
    array.type = field.type;
    field.kind = Field::Kind::integer;
    field.display = Field::Display::plain;
    field.size = field.type.bytes;
    if (field.storage == Field::Storage::record)
        field.offset += *array.element * field.size;
    return array;
}

Operand constant_operand(Value value) {
    // One that is small is no reason to compare across signs.
    const IntType type{value >= 0 && value <= UINT32_MAX ? 4U : 8U, value < 0};
    return {.origin = Origin::constant,
            .field = {.name = to_string(value), .size = 8, .type = type},
            .type = type,
            .number = static_cast<uint64_t>(value)};
}

Operand converted(Operand operand, IntType type) {
    if (operand.origin != Origin::constant)
        return computed_node(Operation::convert, type, std::move(operand));
    const Value size = type.max() - type.min() + 1;
    return constant_operand(((operand.constant() - type.min()) % size + size) % size + type.min());
}

Operand computed(Operation operation, Operand input) {
    const IntType type = operation == Operation::error_number ? IntType{4, true} : input.type;
    return computed_node(operation, type, std::move(input));
}

Operand computed(Operation operation, Operand left, Operand right) {
    const bool compares = operation == Operation::less || operation == Operation::equal;
    const bool is_signed = is_signed_operation(operation, left, right);
    const auto is_large = [](const Operand& side) { return side.type == IntType{}; };
    if (compares && is_signed && (is_large(left) || is_large(right)))
        return compare_across_signs(operation, left, right);
    if (right.origin == Origin::constant) {
        if (right.number == 0 &&
            (operation == Operation::divide || operation == Operation::remainder))
            reject("this divides by zero");
        if (right.number > 63 &&
            (operation == Operation::shift_left || operation == Operation::shift_right))
            reject("a number has only 64 bits", "shift by 0 to 63");
    }
    if (left.origin == Origin::constant && right.origin == Origin::constant) {
        const uint64_t result =
            khist_compute(binary_code(operation), is_signed, left.number, right.number);
        return constant_operand(is_signed ? Value{static_cast<int64_t>(result)} : Value{result});
    }
    const bool adds = operation == Operation::add || operation == Operation::subtract;
    const Unit unit = adds ? left.field.unit : Unit::none;
    Operand node = computed_node(operation, compares ? truth_type : IntType{8, is_signed},
                                 std::move(left), std::move(right));
    node.takes_signs = is_signed;
    node.field.unit = unit;
    return node;
}

Operand selected(Operand test, Operand if_true, Operand if_false) {
    if (test.origin == Origin::constant)
        return test.number != 0 ? if_true : if_false;
    const IntType type = if_true.type.holds(if_false.type)   ? if_true.type
                         : if_false.type.holds(if_true.type) ? if_false.type
                                                             : IntType{8, true};
    return computed_node(Operation::select, type, std::move(test), std::move(if_true),
                         std::move(if_false));
}

uint8_t binary_code(Operation operation) {
    const auto after_add = [](Operation other) {
        return static_cast<int>(other) - static_cast<int>(Operation::add);
    };
    static_assert(KHIST_OP_ADD + after_add(Operation::equal) == KHIST_OP_EQUAL);
    return static_cast<uint8_t>(KHIST_OP_ADD + after_add(operation));
}

bool names_task(const Operand& operand) {
    const Origin origin = operand.origin;
    return origin == Origin::comm || origin == Origin::pid || origin == Origin::tid ||
           origin == Origin::ppid || origin == Origin::uid || origin == Origin::cgroup ||
           (origin == Origin::user_stack && !operand.spans_kernel);
}

bool is_stack(const Operand& operand) {
    return operand.origin == Origin::kernel_stack || operand.origin == Origin::user_stack;
}

bool may_fail(const Operand& operand) {
    return operand.has([](const Operand& node) {
        const bool divides =
            node.origin == Origin::computed &&
            (node.operation == Operation::divide || node.operation == Operation::remainder) &&
            node.inputs.back().origin != Origin::constant;
        return divides || node.memory.is_checked || node.field.may_fail;
    });
}

uint32_t text_capacity(const Field& field) {
    const bool dynamic = field.storage == Field::Storage::data_loc ||
                         field.storage == Field::Storage::rel_loc || field.size == 0;
    return dynamic ? uint32_t{KHIST_MAX_TEXT_BYTES}
                   : std::min<uint32_t>(field.size, KHIST_MAX_TEXT_BYTES);
}

} // namespace khist
