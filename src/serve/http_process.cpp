#include "serve/http_process.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>

#include "sys/error.hpp"

namespace khist {
namespace {

std::string find_http_program() {
    std::array<char, PATH_MAX> self{};
    if (readlink("/proc/self/exe", self.data(), self.size() - 1) < 0)
        fail_system(errno, "cannot read /proc/self/exe", "mount proc on /proc");
    std::string folder = self.data();
    folder.resize(folder.rfind('/') + 1);
    for (const std::string& place : {folder, folder + KHIST_LIBEXEC "/"})
        if (std::string path = place + "khist-http"; access(path.c_str(), F_OK) == 0)
            return path;
    fail("khist-http is in neither " + folder + " nor " + folder + KHIST_LIBEXEC,
         "copy it beside khist, or install the khist package");
}

pid_t spawn_http_program(int listener, int channel, Account account) {
    std::string path = find_http_program();
    std::string user = std::to_string(account.user);
    std::string group = std::to_string(account.group);
    const std::array<char*, 4> arguments{path.data(), user.data(), group.data(), nullptr};

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, listener, http_listener);
    posix_spawn_file_actions_adddup2(&files, channel, http_channel);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    // In a session of its own it has no terminal, so Ctrl-C reaches khist alone.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    pid_t pid = 0;
    const int code =
        posix_spawn(&pid, path.c_str(), &files, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (code != 0)
        fail_system(code, "cannot run " + path);
    return pid;
}

[[noreturn]] void fail_without_http() {
    fail("khist-http has ended or hangs, so nothing answers scrapes", "start khist serve again");
}

} // namespace

HttpProcess::HttpProcess(Descriptor listener, Account account) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        fail_system(errno, "cannot connect to khist-http");
    channel_ = Descriptor(ends[0]);
    const timeval patience{.tv_sec = 30};
    setsockopt(channel_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    pid_ = spawn_http_program(listener.get(), Descriptor(ends[1]).get(), account);
    if (!receive_knock(channel_.get())) {
        end();
        fail("khist-http did not start");
    }
}

HttpProcess::~HttpProcess() {
    end();
}

void HttpProcess::end() const {
    kill(pid_, SIGKILL);
    shutdown(channel_.get(), SHUT_RDWR); // This ends it even where the signal is not permitted.
    waitpid(pid_, nullptr, 0);
}

Exposition HttpProcess::accept_request() {
    const std::optional<Exposition> wanted = receive_knock(channel_.get());
    if (!wanted)
        fail_without_http();
    return *wanted;
}

void HttpProcess::answer(std::string_view page) {
    if (!send_page(channel_.get(), page))
        fail_without_http();
}

} // namespace khist
