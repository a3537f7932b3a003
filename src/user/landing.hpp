// Where the calls that an exception leaves can be seen to end.
#pragma once

#include "elf/functions.hpp"
#include "user/user_file.hpp"

namespace khist {

/// In GCC's unwinder, which C++ and Rust use: the file's own copy, or else libgcc_s as process
/// `pid` sees it. Nothing unless the file has exception tables or that process has the library.
std::optional<Landing> find_landing(const UserFile& file, const FunctionTable& functions,
                                    pid_t pid);

} // namespace khist
