#include "plan/operand.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "bpf/plan.h"
#include "sys/error.hpp"

namespace khist {
namespace {

using Origin = Operand::Origin;

struct TaskName {
    std::string_view name;
    Origin origin;
    bool of_current = false;
    bool in_filters = true;
    bool in_keys = true;
};

constexpr std::array<TaskName, 15> task_names{{
    {"comm", Origin::comm},
    {"pid", Origin::pid},
    {"tid", Origin::tid},
    {"cpu", Origin::cpu},
    {"uid", Origin::uid},
    {"cgroup", Origin::cgroup, false, false},
    {"kstack", Origin::kernel_stack, true, false},
    {"ustack", Origin::user_stack, true, false},
    {"task.comm", Origin::comm, true},
    {"task.pid", Origin::pid, true},
    {"task.tid", Origin::tid, true},
    // The kernel's spellings.
    {"common_pid", Origin::tid},
    {"common_cpu", Origin::cpu},
    {"COMM", Origin::comm, false, true, false},
    {"CPU", Origin::cpu, false, true, false},
}};

bool serves(const TaskName& entry, Use use) {
    switch (use) {
    case Use::value:
        return entry.name.starts_with("common_");
    case Use::key:
        return entry.in_keys;
    case Use::match:
        return entry.origin == Origin::cpu || entry.origin == Origin::pid ||
               entry.origin == Origin::tid;
    default:
        return entry.in_filters;
    }
}

const Field* own_field(const Event& event, std::string_view name, Use use) {
    if (use == Use::preset)
        return event.field(name);
    for (const Field& field : event.fields)
        if (!field.hidden && field.shown_name() == name)
            return &field;
    return nullptr;
}

/// `disk` and `op`, which block events carry under other names.
std::optional<Field> derived_field(const Event& event, std::string_view name, Use use) {
    const bool disk = name == "disk";
    const Field* base =
        disk || name == "op" ? own_field(event, disk ? "dev" : "rwbs", use) : nullptr;
    if (base == nullptr || (disk && base->kind != Field::Kind::integer))
        return std::nullopt;
    Field derived = *base;
    derived.display = disk ? Field::Display::disk : Field::Display::rwbs_op;
    return derived;
}

std::optional<Operand> find_name(const Event& event, std::string_view name, Use use,
                                 bool about_other) {
    if (const Field* field = own_field(event, name, use))
        return field_operand(*field);
    if (const auto derived = derived_field(event, name, use))
        return field_operand(*derived);
    for (const TaskName& entry : task_names) {
        if (entry.name != name || !serves(entry, use))
            continue;
        const bool matching = use == Use::match || use == Use::preset;
        const bool thread = matching && entry.origin == Origin::tid;
        Operand operand = task_operand(thread ? Origin::thread : entry.origin);
        operand.of_current = entry.of_current || (use == Use::filter && !about_other);
        operand.untranslated = matching;
        return operand;
    }
    return std::nullopt;
}

IntType parse_type(std::string_view text) {
    for (const uint32_t bytes : {1U, 2U, 4U, 8U})
        for (const bool is_signed : {false, true})
            if (text == fmt::format("{}{}", is_signed ? 's' : 'u', bytes * 8))
                return {bytes, is_signed};
    reject(fmt::format("\"{}\" is not a type", text), "use u8, s8, u16, s16, u32, s32, u64 or s64");
}

void select_element(Operand& operand, std::string_view subscript) {
    Field& field = operand.field;
    if (field.kind == Field::Kind::integer)
        reject(field.name + " is not an array", "leave out the index");
    if (field.kind == Field::Kind::text)
        field.type = {1, false};
    const uint32_t length = text_capacity(field) / field.type.bytes;
    uint32_t index = 0;
    const auto parsed = std::from_chars(subscript.begin() + 1, subscript.end(), index);
    if (parsed.ec != std::errc{} || std::string_view(parsed.ptr, subscript.end()) != "]" ||
        index >= length)
        reject(fmt::format("{} has no element {}", field.name, subscript),
               fmt::format("use an index from 0 to {}", length - 1));
    operand.element = index;
    operand.type = field.type;
    field.kind = Field::Kind::integer;
    field.display = Field::Display::plain;
    field.size = field.type.bytes;
    if (field.storage == Field::Storage::record)
        field.offset += index * field.size;
}

} // namespace

Operand field_operand(const Field& field) {
    return {.field = field, .type = field.type};
}

Operand element_of(Operand array, uint32_t index) {
    select_element(array, fmt::format("[{}]", index));
    return array;
}

Operand task_operand(Origin origin) {
    Field field{.storage = Field::Storage::supplied, .size = 8};
    const auto* named = std::find_if(task_names.begin(), task_names.end(),
                                     [&](const TaskName& entry) { return entry.origin == origin; });
    field.name = named != task_names.end()  ? named->name
                 : origin == Origin::thread ? "tid"
                                            : "scope";
    if (origin == Origin::comm) {
        field.kind = Field::Kind::text;
        field.size = 16;
    }
    field.display = origin == Origin::uid            ? Field::Display::user
                    : origin == Origin::cgroup       ? Field::Display::cgroup
                    : origin == Origin::kernel_stack ? Field::Display::kernel_stack
                    : origin == Origin::user_stack   ? Field::Display::user_stack
                                                     : Field::Display::plain;
    if (origin == Origin::pid || origin == Origin::tid || origin == Origin::cpu)
        field.type = {4, true};
    return {.origin = origin, .field = field, .type = field.type};
}

std::optional<Operand> find_operand(const Event& event, std::string_view text, Use use,
                                    bool about_other) {
    const size_t colon = std::min(text.find(':'), text.size());
    const size_t bracket = std::min(text.find('['), colon);
    auto operand = find_name(event, text.substr(0, bracket), use, about_other);
    if (!operand)
        return std::nullopt;
    if (bracket < colon)
        select_element(*operand, text.substr(bracket, colon - bracket));
    if (colon < text.size()) {
        if (operand->origin != Origin::field || operand->field.kind != Field::Kind::integer)
            reject(operand->field.name + " is not an integer field", "leave out the type");
        const IntType wanted = parse_type(text.substr(colon + 1));
        // A wider type adds nothing to the bytes that are there.
        operand->type =
            wanted.bytes <= operand->field.size
                ? wanted
                : IntType{operand->field.size, wanted.is_signed && operand->type.is_signed};
        operand->field.display = Field::Display::plain;
        operand->field.symbols.clear();
    }
    return operand;
}

std::vector<std::string> operand_names(const Event& event, Use use) {
    std::vector<std::string> names;
    for (const Field& field : event.fields)
        if (!field.hidden && (use != Use::value || field.kind != Field::Kind::text))
            names.push_back(field.shown_name());
    if (use == Use::value)
        return names;
    for (const char* name : {"disk", "op"})
        if (own_field(event, name, use) == nullptr && derived_field(event, name, use))
            names.emplace_back(name);
    for (const TaskName& entry : task_names)
        if (serves(entry, use) && entry.in_keys && own_field(event, entry.name, use) == nullptr)
            names.emplace_back(entry.name);
    return names;
}

bool names_task(const Operand& operand) {
    const Origin origin = operand.origin;
    return origin == Origin::comm || origin == Origin::pid || origin == Origin::tid ||
           origin == Origin::uid || origin == Origin::cgroup || origin == Origin::user_stack;
}

bool is_stack(const Operand& operand) {
    return operand.origin == Origin::kernel_stack || operand.origin == Origin::user_stack;
}

uint32_t text_capacity(const Field& field) {
    const bool dynamic = field.storage == Field::Storage::data_loc ||
                         field.storage == Field::Storage::rel_loc || field.size == 0;
    return dynamic ? uint32_t{KHIST_MAX_TEXT_BYTES} : field.size;
}

uint32_t words_of(const Field& field) {
    return field.kind == Field::Kind::integer ? 1 : (text_capacity(field) + 7) / 8;
}

} // namespace khist
