#include "plan/pointers.hpp"

#include <bit>

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using Origin = Operand::Origin;

size_t pointer_depth(const Operand& operand) {
    size_t depth = 0;
    for (const Operand& input : operand.inputs)
        depth = std::max(depth, pointer_depth(input));
    return depth + (operand.origin == Origin::memory ? 1 : 0);
}

/// A struct or an array that lies in memory, as opposed to a pointer to one.
bool is_aggregate(const Operand& operand) {
    return operand.origin == Origin::memory && !operand.is_integer() && !operand.memory.is_string;
}

/// Where something lies, before it has a type.
Operand place_behind(Operand pointer, bool checked) {
    if (pointer_depth(pointer) >= max_pointer_depth)
        reject(fmt::format("it follows more than {} pointers", max_pointer_depth), "shorten it");
    Operand place{.origin = Origin::memory,
                  .memory = {.is_user = pointer.field.points_to_user,
                             .follows_types = true,
                             .is_checked = checked}};
    place.inputs.push_back(std::move(pointer));
    return place;
}

/// Gives a place the type of what lies there.
Operand typed_place(Operand place, const CType& type, const std::string& name) {
    place.field = {.name = name, .size = type.size, .points_to_user = place.memory.is_user};
    if (type.as_integer())
        return with_c_type(std::move(place), type);
    if (type.kind == CType::Kind::other)
        reject(fmt::format("{} is a {}, which khist cannot read", name, type.name),
               "cast it to a pointer to a struct, or choose an integer");
    const CType element = type.target ? type.target() : CType{};
    place.field.kind = element.is_char ? Field::Kind::text : Field::Kind::array;
    place.field.type_name = type.name;
    place.field.c_type = [type] { return type; };
    place.type = place.field.type = element.as_integer().value_or(IntType{1, false});
    place.memory.is_string = element.is_char && type.size == 0;
    if (type.name == "struct in6_addr")
        place.field.display = Field::Display::ip;
    return place;
}

Operand bit_field(Operand place, const CMember& member, const CType& type) {
    const uint32_t first = member.bit_offset % 8;
    const uint32_t bytes = std::bit_ceil((first + member.bit_size + 7) / 8);
    if (bytes > 8)
        reject(fmt::format("khist cannot read the bit field {}", member.name));
    place.field = {.name = member.name, .size = bytes, .type = {bytes, false}};
    place.type = place.field.type;
    // The verifier takes a load of more bytes only if no other member lies in them.
    place.memory.follows_types = place.memory.follows_types && bytes == 1;
    const Operand at_top = computed(Operation::shift_left, std::move(place),
                                    constant_operand(64 - first - member.bit_size));
    Operand bits = computed(Operation::shift_right, converted(at_top, {8, type.is_signed}),
                            constant_operand(64 - member.bit_size));
    bits.field.name = member.name;
    bits.field.symbols = type.symbols;
    bits.field.display = type.symbols.empty() ? Field::Display::plain : Field::Display::symbols;
    return bits;
}

} // namespace

Operand with_c_type(Operand operand, const CType& type) {
    Field& field = operand.field;
    operand.type = field.type = type.as_integer().value_or(IntType{});
    operand.is_pointer = type.kind == CType::Kind::pointer;
    field.type_name = type.name;
    field.symbols = type.symbols;
    field.display = operand.is_pointer     ? Field::Display::hex
                    : type.symbols.empty() ? Field::Display::plain
                                           : Field::Display::symbols;
    if (operand.is_pointer)
        field.c_type = [type] { return type; };
    if (!type.is_big_endian || type.size == 1)
        return operand;
    const std::string name = field.name;
    Operand swapped = computed(Operation::swap_bytes, std::move(operand));
    swapped.field.name = name;
    return swapped;
}

std::optional<CType> record_of(const Operand& operand) {
    if (!operand.field.c_type)
        return std::nullopt;
    CType type = operand.field.c_type();
    if (type.kind == CType::Kind::pointer)
        type = type.target();
    return type.kind == CType::Kind::record ? std::optional(type) : std::nullopt;
}

Operand member_of(Operand operand, std::string_view name, bool checked) {
    const auto record = record_of(operand);
    if (!record)
        reject(fmt::format("{} is not known to be a struct or to point to one", operand.field.name),
               fmt::format("cast it, as in ((struct NAME *){})->{}", operand.field.name, name));
    const auto member = record->member(name);
    if (!member) {
        std::vector<std::string> names;
        for (const CMember& other : record->members())
            names.push_back(other.name);
        reject(fmt::format("{} has no member \"{}\"", record->name, name),
               suggest(name, names, "khist list SOURCE 'NAME->' shows the members"));
    }
    Operand place =
        is_aggregate(operand) ? std::move(operand) : place_behind(std::move(operand), checked);
    place.number += member->bit_offset / 8;
    place.memory.follows_types = place.memory.follows_types && !member->is_overlaid;
    if (member->bit_size != 0)
        return bit_field(std::move(place), *member, member->type());
    CType type = member->type();
    if (record->name.ends_with("struct sock_common") && name == "skc_state")
        type.symbols = tcp_states();
    return typed_place(std::move(place), type, member->name);
}

Operand member_at(Operand operand, std::string_view path) {
    for (const std::string& step : split(path, "->.[]"))
        operand = std::isdigit(step[0]) != 0
                      ? indexed(std::move(operand), constant_operand(std::stoul(step)), false)
                      : member_of(std::move(operand), step);
    return operand;
}

Operand indexed(Operand operand, Operand index, bool checked) {
    const std::string name = operand.field.name;
    const bool is_constant = index.origin == Origin::constant;
    if (operand.origin == Origin::field && !operand.is_integer()) {
        if (!is_constant)
            reject(fmt::format("an index into the field {} must be a constant", name));
        return element_of(std::move(operand), index.number);
    }
    const CType type = operand.field.c_type ? operand.field.c_type() : CType{};
    if (!type.target)
        reject(name + " is not an array", "leave out the index");
    const CType element = type.target();
    const bool is_bounded = type.kind == CType::Kind::array && type.size != 0;
    if (is_bounded && is_constant && index.number >= type.size / element.size)
        reject(fmt::format("{} has no element [{}]", name, to_string(index.constant())),
               fmt::format("use an index from 0 to {}", type.size / element.size - 1));
    Operand place = type.kind == CType::Kind::array ? std::move(operand)
                                                    : place_behind(std::move(operand), checked);
    place.memory.is_string = false;
    place.memory.follows_types = place.memory.follows_types && is_bounded && is_constant;
    Operand distance =
        computed(Operation::multiply, std::move(index), constant_operand(element.size));
    if (is_constant)
        place.number += distance.number;
    else
        place.inputs[0] = computed(Operation::add, std::move(place.inputs[0]), std::move(distance));
    return typed_place(std::move(place), element, name + "[]");
}

Operand cast_to(Operand operand, const CType& type) {
    const auto integer = type.as_integer();
    if (!integer)
        reject(fmt::format("nothing can be cast to {}", type.name), "cast to a pointer to it");
    const Field original = operand.field;
    if (operand.origin == Origin::memory &&
        !operand.is_integer()) // An array stands for its address.
        operand = computed(Operation::add, std::move(operand.inputs[0]),
                           constant_operand(operand.number));
    else if (!operand.is_integer())
        reject(original.name + " is not a number or a pointer", "leave out the cast");
    Operand cast = with_c_type(converted(std::move(operand), *integer), type);
    cast.field.name = original.name;
    cast.field.points_to_user = original.points_to_user;
    return cast;
}

Operand string_at(Operand pointer, bool checked) {
    const std::string name = pointer.field.name;
    Operand text = place_behind(std::move(pointer), checked);
    text.field = {.name = name, .type_name = "char *", .kind = Field::Kind::text};
    text.memory.is_string = true;
    text.memory.follows_types = false;
    return text;
}

Operand integer_at(Operand address, int64_t offset, IntType type, Operand::Memory memory) {
    Operand integer{.origin = Origin::memory,
                    .field = {.size = type.bytes, .type = type},
                    .type = type,
                    .number = static_cast<uint64_t>(offset),
                    .memory = memory};
    integer.inputs.push_back(std::move(address));
    return integer;
}

} // namespace khist
