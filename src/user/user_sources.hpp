// The uprobe: and usdt: sources, from ELF files.
#pragma once

#include <sys/types.h>

#include "event/event.hpp"
#include "event/source_name.hpp"

namespace khist {

// In all of these, FILE is "libc", a name on PATH or a path, as process `pid` sees it (0: khist).

/// "uprobe:FILE:SYMBOL". The entry has the fields arg0.. (Storage::argument), func and frame; the
/// exit has ret, func and frame. func's symbols are the demangled names.
/// Where a return cannot be probed without harm, exit.sites is empty: call explain_no_exit().
/// Where that holds for only some of a glob's functions, they are left out of both ends, with a
/// note. So pass `with_exit` = false for a request that needs only the entry: it keeps them all.
/// Refuses the exits of Go programs. The exit has no ret where DWARF says that there is no integer
/// result.
Call find_user_call(const SourceName& source, pid_t pid, bool with_exit = true);
/// Fails with the reason why this source's returns cannot be probed.
[[noreturn]] void explain_no_exit(const SourceName& source, pid_t pid);

/// "usdt:FILE:PROVIDER:NAME". One site for each place where one fires; fields arg0.. and func.
/// An argument is offered if it is an integer at every place where they fire.
Event find_usdt(const SourceName& source, pid_t pid);

/// The sources that match "uprobe:FILE[:GLOB]" or "usdt:FILE[:GLOB[:GLOB]]", sorted.
std::vector<std::string> list_user_sources(const SourceName& pattern, pid_t pid);

} // namespace khist
