// The one error type, caught in main.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace khist {

/// Exit statuses.
enum class Status : int {
    ok = 0,
    failed = 1,       ///< It could not be done: privilege, kernel support, I/O.
    usage = 2,        ///< The request is wrong.
    condition = 3,    ///< --fail-if holds.
    cannot_run = 126, ///< The command, as in a shell.
    not_found = 127,
};

/// A word of the command line that is probably a slip for another.
struct Correction {
    std::string typed, meant;
};

/// A remedy that may be such a correction.
struct Suggestion : std::string {
    Correction correction;
};

/// A cause and its remedy. what() is "cause; remedy".
class Error : public std::runtime_error {
public:
    Error(Status status, const std::string& cause, const std::string& remedy = {},
          Correction correction = {});
    [[nodiscard]] Status status() const { return status_; }
    [[nodiscard]] const Correction& correction() const { return correction_; }

private:
    Status status_;
    Correction correction_;
};

/// Throws Status::failed.
[[noreturn]] void fail(const std::string& cause, const std::string& remedy = {});
/// Throws Status::failed with "action: <the words for the errno value `code`>".
[[noreturn]] void fail_system(int code, const std::string& action, const std::string& remedy = {});
/// Throws Status::usage.
[[noreturn]] void reject(const std::string& cause, const std::string& remedy = {});
[[noreturn]] void reject(const std::string& cause, const Suggestion& remedy);

/// Writes "khist: message" to stderr, as inert text. The message may have several lines.
void note(std::string_view message);

} // namespace khist
