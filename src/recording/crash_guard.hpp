// libtracecmd, libtraceevent and libbabeltrace2 trust their input, and crash or abort on some
// damaged files.
#pragma once

#include <string>

namespace khist {

/// While one exists, a crash ends the program with status 1 and says that `path` is damaged.
/// Keep it to calls into those libraries, so that it hides no fault of khist's own.
class CrashGuard {
public:
    /// `path` must outlive the guard.
    explicit CrashGuard(const std::string& path);
    CrashGuard(const CrashGuard&) = delete;
    CrashGuard& operator=(const CrashGuard&) = delete;
    ~CrashGuard();
};

} // namespace khist
