#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "cli/command_line.hpp"
#include "cli/next_command.hpp"
#include "sys/error.hpp"
#include "sys/signals.hpp"

namespace khist {
namespace {

/// If one of them were closed, the next file to be opened would take its number and its output.
/// Opened the wrong way round, it still fails when used.
void occupy_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int run(std::span<const std::string> words) {
    const Invocation invocation = parse_command_line(words);
    std::fputs(invocation.answer.c_str(), stdout);
    const int status = invocation.run != nullptr ? invocation.run(invocation.settings) : 0;
    if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && errno != EPIPE)
        fail_system(errno, "cannot write to stdout");
    return status;
}

} // namespace
} // namespace khist

int main(int argc, char** argv) {
    using namespace khist;
    std::vector<std::string> words;
    try {
        occupy_standard_streams();
        block_write_signals();
        words.assign(argv + std::min(argc, 1), argv + argc);
        return run(words);
    } catch (const PipeClosed&) {
        return static_cast<int>(Status::ok);
    } catch (const Error& error) {
        note(with_next_command(error, words));
        return static_cast<int>(error.status());
    } catch (const std::bad_alloc&) {
        note("out of memory; lower --max-keys, or use fewer rows");
    } catch (const std::exception& error) {
        note(error.what());
    }
    return static_cast<int>(Status::failed);
}
