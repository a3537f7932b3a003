#include "collect/bpf/locator.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "catalog/live_catalog.hpp"
#include "collect/bpf/architecture.hpp"
#include "collect/bpf/cgroup_paths.hpp"
#include "collect/bpf/raw_table.hpp"
#include "collect/bpf/record_fields.hpp"
#include "collect/live_clock.hpp"
#include "plan/expression.hpp"
#include "plan/pointers.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using Origin = Operand::Origin;
using Storage = Field::Storage;

Operand context_word(uint32_t number) {
    return hook_operand(KHIST_FROM_CONTEXT, number);
}

/// In what resolve() returns, `is_pointer` on a hook marks one whose type the verifier knows.
bool is_typed_pointer(const Operand& operand) {
    return operand.origin == Origin::hook && operand.is_pointer;
}

Operand typed_pointer(Operand hook) {
    hook.is_pointer = true;
    return hook;
}

Operand as_number(Operand operand) {
    return is_typed_pointer(operand) ? derived_operand(KHIST_TO_NUMBER, std::move(operand))
                                     : operand;
}

/// In the record that all syscalls share, the number follows the common fields. A real-time kernel
/// may have one more of those.
uint32_t shared_number_word() {
    const Event shared =
        open_live_catalog()->find_event("raw_syscalls:sys_enter").value_or(Event{});
    const Field* number = shared.field("id");
    if (number == nullptr)
        fail("this kernel has no tracepoint raw_syscalls:sys_enter");
    return number->offset / 8;
}

Operand usdt_argument(const ArgumentPlace& place) {
    Operand sum = constant_operand(place.in_memory ? 0 : place.displacement);
    if (place.base)
        sum = context_word(*place.base);
    if (place.shift != 0)
        sum = computed(Operation::shift_right, sum, constant_operand(place.shift));
    if (place.index)
        sum = computed(Operation::add, sum,
                       computed(Operation::multiply, context_word(*place.index),
                                constant_operand(place.scale)));
    if (!place.in_memory)
        return converted(sum, place.type);
    return integer_at(computed(Operation::add, sum, constant_operand(place.displacement)), 0,
                      place.type, {.is_user = true, .is_checked = true});
}

} // namespace

Operand cookie_bit(khist_cookie bit) {
    return computed(
        Operation::bit_and,
        computed(Operation::shift_right, hook_operand(KHIST_FROM_COOKIE), constant_operand(bit)),
        constant_operand(1));
}

Locator::Locator(const Probe& probe, const Placement& placement, const Scope& scope,
                 RunningKernel& kernel)
    : probe_(probe), event_(probe.event), placement_(placement), scope_(scope),
      hook_(placement.target.hook), kernel_(kernel) {}

Operand Locator::argument(uint32_t number) const {
    const auto& parameters = placement_.parameters;
    if (is_typed(hook_) && number < parameters.size()) {
        const CType& type = parameters[number].type;
        if (type.kind != CType::Kind::pointer)
            return context_word(number);
        // 6.1 lets a program load no other pointer, not even to const void ("is not a struct").
        if (const CType target = type.target();
            target.kind != CType::Kind::record && target.kind != CType::Kind::integer &&
            (target.size != 0 || target.is_const || target.name != "void"))
            return integer_at(typed_pointer(hook_operand(KHIST_FROM_RECORD)), number * 8L, {}, {});
    }
    if (is_typed(hook_))
        return typed_pointer(context_word(number));
    number += hook_ == Hook::iterator ? 1 : 0; // The probe's own data comes first.
    if (number >= architecture.arguments.size())
        fail("an argument that is needed is in no register");
    return context_word(architecture.arguments.at(number));
}

Operand Locator::result() const {
    return hook_ == Hook::fentry ? argument(static_cast<uint32_t>(placement_.parameters.size()))
                                 : context_word(architecture.result);
}

std::optional<Operand> Locator::named_argument(std::string_view name) const {
    if (name == "curtask")
        return kernel_.as_pointer_to("task_struct", {.origin = Origin::task, .of_current = true});
    for (uint32_t number = 0; number < placement_.parameters.size(); ++number) {
        const Parameter& parameter = placement_.parameters[number];
        if (parameter.name == name && parameter.type.as_integer())
            return with_c_type(
                {.field = {.name = parameter.name, .storage = Storage::argument, .offset = number}},
                parameter.type);
    }
    return std::nullopt;
}

std::optional<Operand> Locator::formula(std::string_view text) const {
    try {
        return parse_operand(
            text, {.find = [this](std::string_view name) { return named_argument(name); },
                   .type = [this](const std::string& name) { return kernel_.types().find(name); },
                   .checks_memory = false});
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<Operand> Locator::from_arguments(const Field& field) const {
    if (field.storage == Storage::formula) {
        std::optional<Operand> number;
        for (const std::string& text : split(field.formula, ";"))
            number = number ? number : formula(text);
        return number && field.kind == Field::Kind::text ? derived_operand(KHIST_TO_RWBS, *number)
                                                         : number;
    }
    const RawEvent* row = find_raw_event(event_.name);
    if (row == nullptr || !has_signature(*row, placement_.parameters))
        return std::nullopt;
    std::optional<Operand> found;
    if (std::count(row->copied.begin(), row->copied.end(), field.name) != 0)
        found = formula(field.name);
    for (const RawField& candidate : row->fields)
        if (!found && candidate.name == field.name)
            found = formula(candidate.formula);
    // The record has an IPv4 address as bytes in network order, which is how the kernel has it.
    if (found && field.kind == Field::Kind::array && found->origin == Origin::computed &&
        found->operation == Operation::swap_bytes && found->type.bytes == field.size)
        return found->inputs.front();
    return found && found->field.kind == field.kind ? found : std::nullopt;
}

Operand Locator::saved_register(std::string_view name) const {
    // Both a syscall's function and the raw tracepoints get the registers first.
    const bool has_them = is_typed(hook_) && !placement_.is_at_seccomp;
    return kernel_.member("pt_regs",
                          has_them ? context_word(0) : hook_operand(KHIST_FROM_REGISTERS), name);
}

Operand Locator::syscall_number() const {
    if (hook_ == Hook::raw_syscalls)
        return context_word(shared_number_word());
    if (hook_ == Hook::raw && !event_.is_exit())
        return context_word(1);
    return saved_register(architecture.syscall_number);
}

Operand Locator::function_number() const {
    const auto& sites = placement_.sites;
    const auto differs = [&](const Site& site) { return site.func != sites.front().func; };
    if (!sites.empty() && std::none_of(sites.begin(), sites.end(), differs))
        return constant_operand(sites.front().func);
    return event_.is_syscall() && !is_on_function(hook_) ? syscall_number()
           : placement_.is_at_seccomp                    ? syscall_number()
                                                         : hook_operand(KHIST_FROM_COOKIE);
}

Operand Locator::syscall_field(const Operand& operand) const {
    const Field& field = operand.field;
    if (field.storage == Storage::argument)
        return saved_register(architecture.syscall_arguments.at(field.offset));
    if (field.storage == Storage::error)
        return computed(Operation::error_number, field_operand(*event_.field("ret")));
    if (field.storage != Storage::record || !operand.is_integer())
        fail(fmt::format("khist cannot read {} on this hook", field.name));
    // A syscall's own record has its result, or its arguments, from this word on.
    constexpr uint32_t first_word = 2;
    const bool is_shared = event_.sites.empty();
    const bool is_number = field.name == (is_shared ? "id" : "__syscall_nr");
    if (hook_ == Hook::classic)
        return is_shared || is_number || !event_.is_exit() ? integer_in_record(operand)
                                                           : context_word(first_word);
    if (is_number)
        return converted(syscall_number(), {4, true});
    const uint32_t index =
        event_.is_exit() ? 0 : operand.element.value_or(field.offset / 8 - first_word);
    if (hook_ == Hook::raw_syscalls)
        return context_word(shared_number_word() + 1 + index);
    if (!event_.is_exit())
        return saved_register(architecture.syscall_arguments.at(index));
    return placement_.is_at_seccomp ? saved_register(architecture.syscall_result)
           : hook_ == Hook::raw     ? context_word(1)
                                    : result();
}

Operand Locator::call_field(const Field& field) const {
    if (hook_ == Hook::usdt)
        return usdt_argument(
            placement_.sites.front().arguments.at(field.offset).value_or(ArgumentPlace{}));
    if (field.storage == Storage::frame && placement_.is_landing && event_.landing)
        return computed(
            Operation::subtract,
            integer_at(argument(0), event_.landing->stack_pointer_at, {}, {.is_user = true}),
            constant_operand(return_address_size));
    if (field.storage == Storage::frame)
        return computed(Operation::subtract, context_word(architecture.stack_pointer),
                        converted(computed(Operation::shift_right, hook_operand(KHIST_FROM_COOKIE),
                                           constant_operand(KHIST_COOKIE_RISE)),
                                  {2, true}));
    if (hook_ == Hook::uprobe && field.storage == Storage::argument &&
        placement_.sites.front().has_go_arguments)
        return context_word(architecture.go_arguments.at(field.offset));
    // Dividing by zero makes it unreadable.
    if (hook_ == Hook::uprobe && field.storage == Storage::result && field.may_fail)
        return computed(Operation::divide, result(), cookie_bit(KHIST_COOKIE_HAS_RESULT));
    const auto& parameters = placement_.parameters;
    if (std::any_of(parameters.begin(), parameters.end(),
                    [](const Parameter& parameter) { return parameter.type.size > 8; }))
        fail(fmt::format("{} takes a large struct by value", placement_.target.name));
    return field.storage == Storage::argument ? argument(field.offset) : result();
}

Operand Locator::field(const Operand& operand) const {
    const Field& field = operand.field;
    if (field.storage == Storage::function)
        return function_number();
    if (event_.is_syscall())
        return syscall_field(operand);
    if (event_.kind != Event::Kind::tracepoint || field.storage == Storage::argument)
        return call_field(field);
    if (hook_ == Hook::classic)
        return integer_in_record(operand);
    const auto found = operand.element ? std::nullopt : from_arguments(field);
    if (!found)
        fail(fmt::format("only the record has {}", field.name));
    return *found;
}

Operand Locator::subject(const Operand& operand) const {
    if (!probe_.about || operand.of_current)
        return hook_operand(KHIST_FROM_TASK);
    auto task = named_argument(probe_.about->argument);
    if (!task)
        fail(fmt::format("{} has other arguments in this kernel", event_.name));
    return *task;
}

Operand Locator::file_of(const Operand& holder) const {
    if (holder.is_pointer)
        return holder;
    const auto table = [&](std::string_view path) {
        return kernel_.member("task_struct", hook_operand(KHIST_FROM_TASK), path);
    };
    const Operand descriptor = converted(holder, {4, false});
    const Operand entry =
        computed(Operation::add, table("files->fdt->fd"),
                 computed(Operation::multiply, descriptor, constant_operand(sizeof(void*))));
    return selected(computed(Operation::less, descriptor, table("files->fdt->max_fds")),
                    integer_at(entry, 0, {}, {}), constant_operand(0));
}

Operand Locator::task_fact(const Operand& operand) const {
    const auto member = [&](std::string_view path) {
        return kernel_.member("task_struct", subject(operand), path);
    };
    const auto is_new = [&](std::string_view path) {
        return computed(Operation::less, constant_operand(monotonic_now().count()), member(path));
    };
    const bool translates = kernel_.identity().level != 0 && !operand.untranslated;
    switch (operand.origin) {
    case Origin::thread:
        return derived_operand(KHIST_TO_THREAD, member("pid"));
    case Origin::birth:
        return member("start_time");
    case Origin::pid:
        return translates ? derived_operand(KHIST_TO_PID, member("group_leader->thread_pid"))
                          : member("tgid");
    case Origin::tid:
        return translates ? derived_operand(KHIST_TO_PID, member("thread_pid")) : member("pid");
    case Origin::ppid:
        return translates
                   ? derived_operand(KHIST_TO_PID, member("real_parent->group_leader->thread_pid"))
                   : member("real_parent->tgid");
    case Origin::open_file:
        return file_of(operand.inputs.front());
    case Origin::file:
        return derived_operand(KHIST_TO_FILE_KEY, operand.inputs.front());
    case Origin::waiting_stack:
        return derived_operand(KHIST_TO_STACK, resolve(subject(operand)));
    case Origin::comm:
        return member("comm");
    case Origin::uid:
        return member("real_cred->uid.val");
    case Origin::cgroup:
        return derived_operand(KHIST_TO_CGROUP_KEY,
                               resolve(member(path_to_cgroup(kernel_, main_cgroup_tree()))));
    case Origin::in_cgroup:
        return derived_operand(
            KHIST_TO_IN_CGROUP,
            resolve(member(path_to_cgroup(kernel_, cgroup_tree_of(scope_.cgroup.value_or(""))))));
    case Origin::is_cgroup: {
        const std::vector<std::string> names = split(operand.field.formula, "/");
        Operand hash = derived_operand(
            KHIST_TO_CGROUP_HASH, resolve(member(path_to_cgroup(kernel_, main_cgroup_tree()))));
        const auto reach = static_cast<CgroupReach>(operand.number);
        hash.number = names.size() | (names.size() + (reach == CgroupReach::below ? 1 : 0)) << 8 |
                      (reach == CgroupReach::itself ? names.size() : size_t{KHIST_MAX_CGROUP_DEPTH})
                          << 16;
        return computed(Operation::equal, hash, constant_operand(hash_of_cgroup(names)));
    }
    case Origin::in_command:
        return derived_operand(KHIST_TO_IN_COMMAND, member("tgid"));
    case Origin::process_is_new:
        return is_new("group_leader->start_time");
    case Origin::thread_is_new:
        return is_new("start_time");
    default:
        return probe_.about && !operand.of_current ? subject(operand)
                                                   : typed_pointer(subject(operand));
    }
}

/// After a cast in the formula of a field, Linux 6.2 and later can be told the new type. A user's
/// cast keeps to the helper, which can tell a bad address from a 0.
Operand Locator::base_of(const Operand& memory) const {
    const Operand& pointer = memory.inputs.front();
    const std::string& name = pointer.field.type_name;
    const bool is_cast = pointer.origin == Origin::computed &&
                         pointer.operation == Operation::convert && name.starts_with("struct ") &&
                         name.ends_with(" *");
    const bool is_direct = is_cast && hook_ == Hook::raw && memory.memory.follows_types &&
                           !memory.memory.is_checked && !memory.is_pointer;
    const auto type =
        is_direct ? kernel_.types().id_of(name.substr(0, name.size() - 2)) : std::nullopt;
    const auto function = type ? kernel_.types().function("bpf_rdonly_cast") : std::nullopt;
    if (!function)
        return resolve(pointer);
    Operand cast = derived_operand(KHIST_TO_STRUCT, pointer);
    cast.number = *type;
    cast.hook.at = *function;
    return typed_pointer(std::move(cast));
}

Operand Locator::load(const Operand& memory) const {
    const Operand base = base_of(memory);
    const uint32_t size = memory.field.size;
    const bool is_direct = memory.memory.follows_types && is_typed_pointer(base);
    const unsigned kind = is_direct ? KHIST_LOAD8 + static_cast<unsigned>(std::countr_zero(size))
                          : memory.memory.is_user ? unsigned{KHIST_COPY_USER}
                                                  : unsigned{KHIST_COPY_KERNEL};
    Operand loaded = derived_operand(kind, is_direct ? base : as_number(base), {size, false});
    loaded.hook.at = size;
    loaded.number = memory.number;
    loaded.memory.is_checked = memory.memory.is_checked;
    loaded.is_pointer = is_direct && memory.is_pointer;
    return loaded;
}

Operand Locator::resolve(const Operand& operand) const {
    Operand simpler;
    switch (operand.origin) {
    case Origin::constant:
    case Origin::computed:
    case Origin::hook:
    case Origin::carried:
    case Origin::duration:
        return operand;
    case Origin::memory:
        return load(operand);
    case Origin::cpu:
        return hook_operand(KHIST_FROM_CPU, 0, {2, false});
    case Origin::in_interrupt:
        return hook_operand(KHIST_FROM_INTERRUPT);
    case Origin::field:
        simpler = field(operand);
        break;
    default:
        simpler = task_fact(operand);
    }
    const Operand resolved = resolve(simpler);
    return simpler.origin == Origin::hook || simpler.type.bytes == 8
               ? resolved
               : converted(resolved, simpler.type);
}

Located Locator::bytes_in_memory(const Operand& memory) const {
    const Operand base = resolve(memory.inputs.front());
    const Operand::Memory& how = memory.memory;
    const uint32_t capacity = text_capacity(memory.field);
    // A checked pointer may be null, which only a helper can report.
    const bool is_direct = how.follows_types && is_typed_pointer(base) && capacity % 8 == 0 &&
                           !how.is_string && !how.is_checked;
    const khist_access access = is_direct ? KHIST_IN_MEMBER
                                : how.is_string
                                    ? (how.is_user ? KHIST_IN_USER_STRING : KHIST_IN_KERNEL_STRING)
                                : how.is_user ? KHIST_IN_USER
                                              : KHIST_IN_KERNEL;
    return {computed(Operation::add, is_direct ? base : as_number(base),
                     constant_operand(memory.number)),
            access, capacity};
}

Located Locator::locate(const Operand& operand) const {
    if (operand.is_integer())
        return {as_number(resolve(operand))};
    if (operand.origin == Origin::memory)
        return bytes_in_memory(operand);
    // A syscall's own record has copies of strings only for perf's counters, and not for a program.
    if (const Field* original = event_.field(operand.field.copy_of))
        return locate(string_at(field_operand(*original), true));
    const bool in_record = operand.origin == Origin::field && hook_ == Hook::classic &&
                           (!event_.is_syscall() || operand.field.storage == Storage::record);
    if (in_record)
        return bytes_in_record(operand.field);
    const Operand simpler = operand.origin == Origin::field ? field(operand) : task_fact(operand);
    return simpler.is_integer() ? Located{simpler, KHIST_IN_VALUE, operand.field.size}
                                : locate(simpler);
}

} // namespace khist
