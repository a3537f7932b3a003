// System calls: their numbers here, and the syscall: source.
#pragma once

#include "event/catalog.hpp"

namespace khist {

/// The syscall that the tracepoints sys_enter_NAME and sys_exit_NAME belong to.
Site syscall_of_tracepoint(std::string_view name);
/// The NAME of a syscall's tracepoints and of its wrapper in the kernel.
std::string kernel_name_of_syscall(const std::string& name);
/// The other way round.
std::string usual_name_of_syscall(const std::string& name);
bool never_returns(std::string_view name);
/// Whether a new process returns from it too, though it never made the call.
bool makes_task(const std::string& name);
bool replaces_program(const std::string& name);
/// Whether its exit's tracepoint also fires where its function does not return, or for another
/// call.
bool exits_elsewhere(const std::string& name);
/// Whether the kernel also calls its function when it emulates the old vsyscall page.
bool is_called_without_syscall(const std::string& name);
/// Whether it can be a large share of all that a machine makes.
bool is_frequent_syscall(const std::string& name);
/// Whether the classic hook serves the event's syscalls through the tracepoint that all share, and
/// not through one for each.
bool shares_tracepoint(const Event& event);
/// `errno`, with the names of its values.
Field errno_field();
/// For a live syscall tracepoint: says which of its fields lead into the process, and to strings.
void describe_user_pointers(Event& event);
/// The number of an error such as "EAGAIN".
std::optional<int> error_named(std::string_view name);

/// The syscalls that match a list of names and globs, and that return to their caller. Numbers that
/// khist has no name for are "syscall_N".
std::vector<Site> find_syscalls(const std::string& list);
/// "syscall:GLOB". Its events have the ids of the tracepoints that a classic hook would use.
Call find_syscall_call(const SourceName& source, Catalog& catalog);

} // namespace khist
