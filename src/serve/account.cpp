#include "serve/account.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {

Account find_account(const std::string& name) {
    const passwd* entry = getpwnam(name.c_str());
    if (entry == nullptr)
        reject(fmt::format("no user is named \"{}\"", name), "create it, or leave `user` out");
    if (entry->pw_uid == 0)
        reject("khist serve does not answer as root", "name another user, or leave `user` out");
    return {entry->pw_uid, entry->pw_gid};
}

Account default_account() {
    constexpr Account nobody{65534, 65534};
    return getuid() == 0 || geteuid() == 0 ? nobody : Account{getuid(), getgid()};
}

void become(Account account) {
    const bool changes = getuid() != account.user || geteuid() != account.user;
    if (changes && (setgroups(0, nullptr) != 0 ||
                    setresgid(account.group, account.group, account.group) != 0 ||
                    setresuid(account.user, account.user, account.user) != 0))
        fail_system(errno, fmt::format("cannot change to user {}", account.user),
                    "grant CAP_SETUID and CAP_SETGID, or start khist as that user with CAP_BPF "
                    "and CAP_PERFMON");
    prctl(PR_SET_DUMPABLE, 0);
}

void drop_capabilities() {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    if (syscall(SYS_capset, &header, none.data()) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        fail_system(errno, "cannot give up capabilities", "allow the capset and prctl syscalls");
}

} // namespace khist
