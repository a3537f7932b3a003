#include "collect/step/ops.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {
namespace {

using Ops = std::vector<khist_op>;

bool is_constant(const Operand& operand) {
    return operand.origin == Operand::Origin::constant;
}

bool is_binary(const Operand& operand) {
    return operand.origin == Operand::Origin::computed && operand.operation >= Operation::add;
}

/// How many values must be put aside at once, if the side that needs more goes first. This is the
/// Sethi-Ullman number.
size_t saves_needed(const Operand& operand) {
    std::vector<size_t> needs;
    for (const Operand& input : operand.inputs)
        if (!is_constant(input))
            needs.push_back(saves_needed(input));
    const size_t most = needs.empty() ? 0 : *std::max_element(needs.begin(), needs.end());
    return most + (is_binary(operand) && needs.size() == 2 && needs[0] == needs[1] ? 1 : 0);
}

void emit(const Operand& operand, size_t slot, Ops& ops);

void emit_save(size_t slot, Ops& ops) {
    if (slot >= KHIST_MAX_SAVED)
        reject("an expression has too many parts in parentheses side by side", "simplify it");
    ops.push_back({.code = KHIST_OP_SAVE, .slot = static_cast<__u8>(slot)});
}

void emit_binary(const Operand& operand, size_t slot, Ops& ops) {
    const Operand& left = operand.inputs[0];
    const Operand& right = operand.inputs[1];
    const bool reversed =
        !is_constant(right) && (is_constant(left) || saves_needed(left) > saves_needed(right));
    const Operand& other = reversed ? left : right;
    khist_op op{.code = binary_code(operand.operation),
                .slot = static_cast<__u8>(slot),
                .flags = static_cast<__u8>((reversed ? KHIST_REVERSED : 0) |
                                           (operand.takes_signs ? KHIST_SIGNED : 0) |
                                           (is_constant(other) ? KHIST_IMMEDIATE : 0))};
    if (is_constant(other)) {
        op.number = other.number;
    } else {
        emit(other, slot, ops);
        emit_save(slot++, ops);
    }
    emit(reversed ? right : left, slot, ops);
    ops.push_back(op);
}

void emit_choice(const Operand& operand, size_t slot, Ops& ops) {
    emit(operand.inputs[0], slot, ops);
    const size_t test = ops.size();
    ops.push_back({.code = KHIST_OP_SKIP_IF_ZERO});
    emit(operand.inputs[1], slot, ops);
    const size_t skip = ops.size();
    ops.push_back({.code = KHIST_OP_SKIP});
    emit(operand.inputs[2], slot, ops);
    ops[test].at = static_cast<__u32>(skip - test);
    ops[skip].at = static_cast<__u32>(ops.size() - skip - 1);
}

/// `slot` is the first saved value that is free.
void emit(const Operand& operand, size_t slot, Ops& ops) {
    if (is_binary(operand))
        return emit_binary(operand, slot, ops);
    if (operand.inputs.size() > 1)
        return emit_choice(operand, slot, ops);
    for (const Operand& input : operand.inputs)
        emit(input, slot, ops);
    const IntType type = operand.type;
    if (is_constant(operand))
        ops.push_back({.code = KHIST_OP_CONSTANT, .number = operand.number});
    else if (operand.origin == Operand::Origin::carried)
        ops.push_back({.code = KHIST_OP_CARRIED, .at = static_cast<__u32>(operand.number)});
    else if (operand.origin == Operand::Origin::hook)
        ops.push_back(
            {.code = operand.inputs.empty() ? __u8{KHIST_OP_SOURCE} : __u8{KHIST_OP_DERIVE},
             .kind = operand.hook.kind,
             .flags = operand.memory.is_checked ? __u8{KHIST_CHECKED} : __u8{0},
             .at = operand.hook.at,
             .number = operand.number});
    else if (operand.operation == Operation::swap_bytes)
        ops.push_back({.code = KHIST_OP_SWAP_BYTES, .at = type.bytes});
    else if (operand.operation == Operation::error_number)
        ops.push_back({.code = KHIST_OP_ERRNO});
    else if (type.bytes < 8 && !type.holds(operand.inputs[0].type))
        ops.push_back({.code = KHIST_OP_CONVERT,
                       .kind = static_cast<__u8>(KHIST_U8 + 2 * std::countr_zero(type.bytes) +
                                                 (type.is_signed ? 1 : 0))});
}

} // namespace

Operand hook_operand(unsigned kind, uint32_t at, IntType type) {
    return {.origin = Operand::Origin::hook,
            .field = {.size = 8, .type = type},
            .type = type,
            .hook = {static_cast<uint8_t>(kind), at}};
}

Operand derived_operand(unsigned kind, Operand input, IntType type) {
    Operand derived = hook_operand(kind, 0, type);
    derived.inputs.push_back(std::move(input));
    return derived;
}

Operand OpWriter::expand(const Operand& operand) {
    if (const bool is_carried = operand.origin == Operand::Origin::carried;
        is_carried || operand.origin == Operand::Origin::duration) {
        Operand word = operand;
        word.origin = Operand::Origin::carried;
        word.number = out_.sizes.key_words + (is_carried ? out_.timed + operand.number : 0);
        return word;
    }
    if (!is_constant(operand) && operand.origin != Operand::Origin::computed &&
        operand.origin != Operand::Origin::hook)
        return converted(expand(locate_(operand).value), operand.type);
    Operand expanded = operand;
    for (Operand& input : expanded.inputs)
        input = expand(input);
    return expanded;
}

khist_fetch OpWriter::write(const Operand& operand) {
    khist_fetch fetch{};
    Ops ops;
    if (operand.is_integer()) {
        emit(expand(operand), 0, ops);
    } else {
        const Located bytes = locate_(operand);
        if (bytes.length) {
            emit(expand(*bytes.length), 0, ops);
            emit_save(0, ops);
        }
        emit(expand(bytes.value), bytes.length ? 1 : 0, ops);
        fetch = {.capacity = static_cast<__u16>(bytes.capacity),
                 .access = static_cast<__u8>(bytes.access),
                 .has_length = bytes.length.has_value(),
                 .checked = operand.memory.is_checked};
    }
    const auto [place, is_new] = written_.try_emplace(
        {reinterpret_cast<const char*>(ops.data()), ops.size() * sizeof(khist_op)}, used_);
    if (is_new && used_ + ops.size() > KHIST_MAX_OPS)
        reject(fmt::format("the expressions need more than {} operations in all", +KHIST_MAX_OPS),
               "simplify them");
    if (is_new)
        used_ = static_cast<size_t>(std::copy(ops.begin(), ops.end(), out_.ops + used_) - out_.ops);
    fetch.first = place->second;
    fetch.ops = static_cast<__u16>(ops.size());
    return fetch;
}

} // namespace khist
