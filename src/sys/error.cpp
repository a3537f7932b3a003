#include "sys/error.hpp"

#include <unistd.h>

#include <system_error>

#include "sys/signals.hpp"
#include "sys/text.hpp"

namespace khist {

Error::Error(Status status, const std::string& cause, const std::string& remedy,
             Correction correction)
    : std::runtime_error(remedy.empty() ? cause : cause + "; " + remedy), status_(status),
      correction_(std::move(correction)) {}

void fail(const std::string& cause, const std::string& remedy) {
    throw Error(Status::failed, cause, remedy);
}

void fail_system(int code, const std::string& action, const std::string& remedy) {
    fail(action + ": " + std::generic_category().message(code), remedy);
}

void reject(const std::string& cause, const std::string& remedy) {
    throw Error(Status::usage, cause, remedy);
}

void reject(const std::string& cause, const Suggestion& remedy) {
    throw Error(Status::usage, cause, remedy, remedy.correction);
}

void note(std::string_view message) {
    std::string out = "khist: ";
    for (const std::string& line : split(message, "\n"))
        out += printable(line) + '\n';
    write_fully(STDERR_FILENO, out);
}

} // namespace khist
