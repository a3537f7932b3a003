#include "recording/crash_guard.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "sys/error.hpp"

namespace khist {
namespace {

// A signal handler has no other way to be told.
std::atomic<const char*> guarded_path{nullptr};

void report_crash(int signal_number) {
    const char* path = guarded_path.load();
    if (path == nullptr) {
        // SA_RESETHAND has restored the default action.
        std::raise(signal_number);
        return;
    }
    for (const std::string_view part :
         {"khist: ", path, " is damaged: it cannot be decoded; copy or record it again\n"})
        if (write(STDERR_FILENO, part.data(), part.size()) < 0)
            break;
    _exit(static_cast<int>(Status::failed));
}

void install_crash_handler() {
    struct sigaction action {};
    action.sa_handler = report_crash;
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    for (const int signal_number : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT})
        sigaction(signal_number, &action, nullptr);
}

} // namespace

CrashGuard::CrashGuard(const std::string& path) {
    // The handler stays, so that a guard costs no system call.
    static std::once_flag installed;
    std::call_once(installed, install_crash_handler);
    guarded_path.store(path.c_str(), std::memory_order_relaxed);
}

CrashGuard::~CrashGuard() {
    guarded_path.store(nullptr, std::memory_order_relaxed);
}

} // namespace khist
