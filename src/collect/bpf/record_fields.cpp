#include "collect/bpf/record_fields.hpp"

#include "bpf/config.h"
#include "plan/pointers.hpp"

namespace khist {
namespace {

Operand record_address() {
    return derived_operand(KHIST_TO_NUMBER, hook_operand(KHIST_FROM_RECORD));
}

Operand fixed_integer(uint32_t offset, uint32_t size) {
    if (size < 4 || offset % size != 0 || offset >= KHIST_CONTEXT_WORDS * size)
        return integer_at(record_address(), offset, {size, false});
    return hook_operand(size == 8 ? KHIST_FROM_CONTEXT : KHIST_FROM_CONTEXT32, offset / size,
                        {size, false});
}

} // namespace

Located bytes_in_record(const Field& field) {
    if (field.storage == Field::Storage::record)
        return {computed(Operation::add, record_address(), constant_operand(field.offset)),
                KHIST_IN_KERNEL, text_capacity(field)};
    const Operand word = fixed_integer(field.offset, 4);
    const uint32_t origin = field.storage == Field::Storage::rel_loc ? field.offset + 4 : 0;
    const Operand position =
        computed(Operation::add, converted(word, {2, false}), constant_operand(origin));
    return {computed(Operation::add, record_address(), position), KHIST_IN_KERNEL,
            text_capacity(field), computed(Operation::shift_right, word, constant_operand(16))};
}

Operand integer_in_record(const Operand& operand) {
    const Field& field = operand.field;
    if (field.storage == Field::Storage::record)
        return fixed_integer(field.offset, field.size);
    const Located array = bytes_in_record(field);
    const uint32_t at = operand.element.value_or(0) * field.size;
    return selected(
        computed(Operation::less, constant_operand(at), array.length.value_or(Operand{})),
        integer_at(array.value, at, {field.size, false}), constant_operand(0));
}

} // namespace khist
