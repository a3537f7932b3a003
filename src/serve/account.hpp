// Giving up root's powers.
#pragma once

#include <sys/types.h>

#include <string>

namespace khist {

struct Account {
    uid_t user;
    gid_t group;
};

/// Rejects an unknown name, and root.
Account find_account(const std::string& name);

/// Who to serve as unless the configuration says: nobody for root, else the caller.
Account default_account();

/// Makes the whole process run as `account`, and shields it from that account's other processes.
/// Capabilities belong to threads, so each must then call drop_capabilities().
void become(Account account);

/// Leaves the calling thread with no capability, and no way to gain one.
void drop_capabilities();

} // namespace khist
