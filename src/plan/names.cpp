#include "plan/names.hpp"

#include <array>

namespace khist {
namespace {

using Origin = Operand::Origin;

struct TaskName {
    std::string_view name;
    Origin origin;
    bool of_current = false;
    bool in_filters = true;
    bool in_keys = true;
    std::optional<Field::Display> display;
};

constexpr std::array<TaskName, 18> task_names{{
    {"comm", Origin::comm},
    {"pid", Origin::pid},
    {"tid", Origin::tid},
    {"cpu", Origin::cpu},
    {"uid", Origin::uid},
    {"ppid", Origin::ppid},
    {"cgroup", Origin::cgroup},
    {"service", Origin::cgroup, false, true, true, Field::Display::service},
    {"container", Origin::cgroup, false, false, true, Field::Display::container},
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
    return name == "retval" ? own_field(event, "ret", use) : nullptr;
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

/// `caller`, and the `func` of a sample.
std::optional<Operand> frame_key(const Event& event, std::string_view name, Use use) {
    using Frames = Operand::Frames;
    const bool is_sample = event.kind == Event::Kind::profile;
    if (use != Use::key || (name != "caller" && (name != "func" || !is_sample)))
        return std::nullopt;
    Operand stack = task_operand(event.is_in_kernel() && !event.is_syscall() ? Origin::kernel_stack
                                                                             : Origin::user_stack);
    stack.field.name = name;
    stack.of_current = true;
    stack.spans_kernel = is_sample;
    stack.frames = name == "func"                           ? Frames::sampled
                   : event.kind == Event::Kind::uprobe_exit ? Frames::returned_to
                                                            : Frames::caller;
    return stack;
}

} // namespace

std::optional<Operand> find_name(const Event& event, std::string_view name, Use use,
                                 bool about_other) {
    if (const Field* field = own_field(event, name, use))
        return field_operand(*field);
    if (const auto derived = derived_field(event, name, use))
        return field_operand(*derived);
    if (auto frame = frame_key(event, name, use))
        return frame;
    for (const TaskName& entry : task_names) {
        if (entry.name != name || !serves(entry, use))
            continue;
        const bool matching = use == Use::match || use == Use::preset;
        const bool thread = matching && entry.origin == Origin::tid;
        Operand operand = task_operand(thread ? Origin::thread : entry.origin);
        operand.of_current = entry.of_current || (use == Use::filter && !about_other);
        operand.untranslated = matching;
        operand.field.display = entry.display.value_or(operand.field.display);
        return operand;
    }
    return std::nullopt;
}

std::vector<std::string> operand_names(const Event& event, Use use) {
    std::vector<std::string> names;
    for (const Field& field : event.fields)
        if (!field.hidden && (use != Use::value || field.kind != Field::Kind::text))
            names.push_back(field.shown_name());
    if (use == Use::value)
        return names;
    for (const char* name : {"disk", "op", "func", "caller"})
        if (own_field(event, name, use) == nullptr &&
            (derived_field(event, name, use) || frame_key(event, name, use)))
            names.emplace_back(name);
    for (const TaskName& entry : task_names)
        if (serves(entry, use) && entry.in_keys && own_field(event, entry.name, use) == nullptr)
            names.emplace_back(entry.name);
    return names;
}

} // namespace khist
