#include "collect/bpf/locator.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "collect/bpf/architecture.hpp"
#include "collect/bpf/raw_table.hpp"
#include "event/syscalls.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using Origin = Operand::Origin;

khist_fetch fetch_from(khist_source source, uint32_t at = 0) {
    return {.source = static_cast<__u8>(source), .at = at};
}

khist_fetch copy_of_context(uint32_t offset, uint32_t size) {
    return {.source = KHIST_FROM_RECORD, .last = KHIST_LAST_COPY, .size = size, .offset = offset};
}

khist_fetch and_then(khist_fetch fetch, khist_then then) {
    fetch.then = static_cast<__u8>(then);
    return fetch;
}

khist_fetch record_field(const Operand& operand) {
    const Field& field = operand.field;
    if (field.storage == Field::Storage::data_loc || field.storage == Field::Storage::rel_loc) {
        khist_fetch fetch = fetch_from(
            field.storage == Field::Storage::data_loc ? KHIST_FROM_DATA_LOC : KHIST_FROM_REL_LOC,
            field.offset);
        fetch.offset = operand.element.value_or(0) * field.size;
        return fetch;
    }
    if (field.storage != Field::Storage::record)
        fail(fmt::format("its record has no {}", field.name));
    const bool loadable = field.kind == Field::Kind::integer &&
                          (field.size == 4 || field.size == 8) && field.offset % field.size == 0 &&
                          field.offset < KHIST_CONTEXT_WORDS * field.size;
    if (loadable)
        return fetch_from(field.size == 8 ? KHIST_FROM_CONTEXT : KHIST_FROM_CONTEXT32,
                          field.offset / field.size);
    return copy_of_context(field.offset,
                           field.size == 0 ? uint32_t{KHIST_MAX_TEXT_BYTES} : field.size);
}

bool has_shape(const Prototype& prototype, std::string_view shape) {
    std::string found;
    for (const Parameter& parameter : prototype.parameters)
        found += parameter.pointee ? 'p' : parameter.type ? 'i' : '?';
    return found.starts_with(shape);
}

} // namespace

khist_fetch fetch_member(khist_fetch root, const MemberPath& path, bool copy) {
    root.hops = static_cast<__u32>(path.offsets.size() - 1);
    std::copy_n(path.offsets.begin(), root.hops, root.hop_offsets);
    root.offset = path.offsets.back();
    root.size = path.size;
    // Text is loaded a word at a time.
    root.last = static_cast<__u8>(
        copy ? KHIST_LAST_COPY : KHIST_LAST_LOAD8 + std::countr_zero(std::min(path.size, 8U)));
    return root;
}

Locator::Locator(const Probe& probe, Hook hook, const Site* site, const Identity& identity,
                 LazyTypes& types)
    : probe_(probe), event_(probe.event), hook_(hook), site_(site), identity_(identity),
      types_(types) {
    if (is_typed(hook))
        find_target();
}

void Locator::find_target() {
    const bool entry = event_.kind == Event::Kind::syscall_entry;
    std::string name;
    if (event_.is_syscall()) {
        if (event_.sites.empty())
            fail("khist does not know this syscall's number");
        name = hook_ == Hook::fentry
                   ? std::string(architecture.syscall_prefix) + kernel_name_of_syscall(site_->name)
               : entry ? "sys_enter"
                       : "sys_exit";
    } else if (hook_ == Hook::fentry) {
        name = site_->name;
    } else {
        for (const RawEvent& candidate : raw_events())
            raw_ = is_one_of(event_.name, candidate.names) ? &candidate : raw_;
        if (raw_ == nullptr)
            fail(fmt::format("only the record has the fields of {}", event_.name));
        name = event_.name.substr(event_.name.find(':') + 1);
    }
    const auto id = hook_ == Hook::raw ? types_->tracepoint(name) : types_->function(name);
    if (!id)
        fail("the kernel's type information lacks " + name);
    target_ = *id;
    prototype_ = types_->prototype(*id);
    if (raw_ != nullptr && !has_shape(prototype_, raw_->shape))
        fail(fmt::format("{} has other arguments in this kernel", event_.name));
}

/// The verifier allows no arithmetic on pointers, so one that is wanted as a number is copied.
khist_fetch Locator::argument(uint32_t number, std::string_view path) const {
    const bool is_result = number == prototype_.parameters.size();
    const Parameter& parameter = is_result ? prototype_.result : prototype_.parameters.at(number);
    const khist_fetch word = fetch_from(KHIST_FROM_CONTEXT, number);
    if (path.empty())
        return parameter.pointee ? copy_of_context(number * 8, 8) : word;
    const auto member = parameter.pointee ? types_->follow(*parameter.pointee, path) : std::nullopt;
    if (!member)
        fail(fmt::format("this kernel has no ({}){}", parameter.type_name, path));
    return fetch_member(word, *member);
}

khist_fetch Locator::saved_register(std::string_view name) const {
    if (is_typed(hook_))
        return argument(0, name);
    return fetch_member(fetch_from(KHIST_FROM_REGISTERS), types_->require("pt_regs", name));
}

khist_fetch Locator::syscall_number() const {
    if (hook_ == Hook::raw && event_.kind == Event::Kind::syscall_entry)
        return argument(1);
    return saved_register(architecture.syscall_number);
}

khist_fetch Locator::function_number() const {
    if (site_ != nullptr)
        return fetch_from(KHIST_FROM_CONSTANT, site_->func);
    if (event_.is_syscall())
        return syscall_number();
    return fetch_from(hook_ == Hook::usdt ? KHIST_FROM_USDT_COOKIE : KHIST_FROM_COOKIE);
}

khist_fetch Locator::syscall_field(const Operand& operand) const {
    const Field& field = operand.field;
    if (field.storage == Field::Storage::argument)
        return saved_register(architecture.syscall_arguments.at(field.offset));
    if (field.storage == Field::Storage::supplied) // errno
        return and_then(syscall_field({.field = *event_.field("ret")}), KHIST_THEN_ERRNO);
    if (hook_ == Hook::classic)
        return record_field(operand);
    if (field.name == "__syscall_nr")
        return syscall_number();
    if (field.storage != Field::Storage::record)
        fail(fmt::format("only the record has {}", field.name));
    if (event_.kind == Event::Kind::syscall_exit)
        return argument(1);
    // The arguments follow the number.
    const auto position = event_.field(field.name) - event_.field("__syscall_nr") - 1;
    return saved_register(architecture.syscall_arguments.at(static_cast<size_t>(position)));
}

khist_fetch Locator::function_field(const Field& field) const {
    const bool is_argument = field.storage == Field::Storage::argument;
    if (hook_ == Hook::usdt)
        return fetch_from(KHIST_FROM_USDT_ARGUMENT, field.offset);
    if (field.name == "frame" && !is_argument)
        return hook_ == Hook::fentry
                   ? khist_fetch{} // It never misses a return.
                   : and_then(fetch_from(KHIST_FROM_CONTEXT, architecture.stack_pointer),
                              KHIST_THEN_FRAME);
    if (hook_ != Hook::fentry)
        return fetch_from(KHIST_FROM_CONTEXT, is_argument ? architecture.arguments.at(field.offset)
                                                          : architecture.result);
    const auto& parameters = prototype_.parameters;
    if (std::any_of(parameters.begin(), parameters.end(),
                    [](const Parameter& p) { return p.size > 8; }))
        fail(fmt::format("{} takes a large struct by value", site_->name));
    return argument(is_argument ? field.offset : static_cast<uint32_t>(parameters.size()));
}

/// What follows "NAME=" in the table.
std::string Locator::raw_path(const std::string& name, bool supplied) const {
    for (const std::string& entry : split(supplied ? raw_->supplied : raw_->fields, " "))
        if (entry.starts_with(name + '='))
            return entry.substr(name.size() + 1);
    fail(fmt::format("only the record has {}", name));
}

khist_fetch Locator::raw_field(const Operand& operand) const {
    const Field& field = operand.field;
    if (operand.element)
        fail(fmt::format("only the record has the elements of {}", field.name));
    const auto parts = split(raw_path(field.name, field.storage == Field::Storage::supplied), "/");
    const khist_fetch fetch =
        argument(static_cast<uint32_t>(parts[0][0] - '0'), parts[0].substr(1));
    if (parts.size() > 1)
        return and_then(fetch, KHIST_THEN_SECTORS);
    return field.name == "rwbs" ? and_then(fetch, KHIST_THEN_RWBS) : fetch;
}

khist_fetch Locator::field(const Operand& operand) const {
    if (operand.field.storage == Field::Storage::supplied && operand.field.name == "func")
        return function_number();
    switch (event_.kind) {
    case Event::Kind::tracepoint:
        return hook_ == Hook::raw ? raw_field(operand) : record_field(operand);
    case Event::Kind::syscall_entry:
    case Event::Kind::syscall_exit:
        return syscall_field(operand);
    default:
        return function_field(operand.field);
    }
}

khist_fetch Locator::task_member(const Operand& operand, std::string_view path,
                                 khist_then then) const {
    khist_fetch task = fetch_from(KHIST_FROM_TASK);
    if (probe_.about && !operand.of_current) {
        const char number = raw_path(probe_.about->tid_field, false)[0];
        task = fetch_from(KHIST_FROM_CONTEXT, static_cast<uint32_t>(number - '0'));
    }
    return and_then(
        fetch_member(task, types_->require("task_struct", path), then == KHIST_THEN_PID_NUMBER),
        then);
}

khist_fetch Locator::pid(const Operand& operand, bool of_process) const {
    if (identity_.level == 0 || operand.untranslated)
        return task_member(operand, of_process ? "tgid" : "pid");
    return task_member(operand, of_process ? "group_leader->thread_pid" : "thread_pid",
                       KHIST_THEN_PID_NUMBER);
}

khist_fetch Locator::locate(const Operand& operand) const {
    switch (operand.origin) {
    case Origin::field:
        return field(operand);
    case Origin::cpu:
        return fetch_from(KHIST_FROM_CPU);
    case Origin::thread:
        return task_member(operand, "pid", KHIST_THEN_THREAD);
    case Origin::birth:
        return task_member(operand, "start_time");
    case Origin::pid:
    case Origin::tid:
        return pid(operand, operand.origin == Origin::pid);
    case Origin::comm:
        return task_member(operand, "comm");
    case Origin::uid:
        return task_member(operand, "real_cred->uid.val");
    case Origin::cgroup:
        return task_member(operand, "cgroups->dfl_cgrp->kn->id");
    case Origin::kernel_stack:
        return fetch_from(KHIST_FROM_KERNEL_STACK);
    case Origin::user_stack:
        return fetch_from(KHIST_FROM_USER_STACK);
    case Origin::in_interrupt:
        return fetch_from(KHIST_FROM_INTERRUPT);
    case Origin::in_cgroup:
        return task_member(operand, "cgroups->dfl_cgrp", KHIST_THEN_IN_CGROUP);
    case Origin::in_command:
        return task_member(operand, "tgid", KHIST_THEN_IN_COMMAND);
    case Origin::process_is_new:
        return task_member(operand, "group_leader->start_time", KHIST_THEN_IS_NEW);
    case Origin::thread_is_new:
        break;
    }
    return task_member(operand, "start_time", KHIST_THEN_IS_NEW);
}

} // namespace khist
