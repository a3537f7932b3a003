// The file that a uprobe: or usdt: source names.
#pragma once

#include <sys/types.h>

#include "elf/locate.hpp"
#include "event/event.hpp"
#include "event/source_name.hpp"

namespace khist {

struct UserFile {
    std::string name;    ///< FILE as typed.
    std::string pattern; ///< What follows it in the source; may be empty.
    Location location;
    ElfFile elf;
};

/// `form` shows how such a source is written.
UserFile open_user_file(const SourceName& source, pid_t pid, std::string_view form);

/// Gives each site its func, the same for sites of one name, and returns the field that names them.
Field number_sites(std::vector<Site>& sites);

/// The sources that match, in no order.
std::vector<std::string> list_functions(const SourceName& pattern, pid_t pid);
std::vector<std::string> list_usdt(const SourceName& pattern, pid_t pid);

} // namespace khist
