// khist explain FILE
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "explain/explanation.hpp"
#include "render/destination.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

/// An explanation takes several passes, so what can be read only once goes to a temporary file.
explain::Explanation explain_stream(int input, const std::string& name) {
    const std::unique_ptr<FILE, int (*)(FILE*)> copy(std::tmpfile(), std::fclose);
    std::array<char, 65536> block{};
    ssize_t got = -1;
    while (copy && (got = read(input, block.data(), block.size())) > 0 &&
           std::fwrite(block.data(), static_cast<size_t>(got), 1, copy.get()) == 1) {
    }
    if (got != 0 || std::fflush(copy.get()) != 0)
        fail_system(errno, "cannot copy " + name + " to a temporary file",
                    "save it in a file, and explain that");
    const std::string path = fmt::format("/proc/self/fd/{}", fileno(copy.get()));
    try {
        return explain::explain_recording(path);
    } catch (const Error& error) {
        std::string message = error.what();
        if (const size_t at = message.find(path); at != std::string::npos)
            message.replace(at, path.size(), name);
        throw Error(error.status(), message);
    }
}

explain::Explanation explain_file(const std::string& path) {
    if (path == "-")
        return explain_stream(STDIN_FILENO, "standard input");
    // A file of tracefs has no size, and is never the same twice.
    if (struct stat status{};
        stat(path.c_str(), &status) == 0 && status.st_size == 0 && !S_ISDIR(status.st_mode))
        return explain_stream(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get(), path);
    return explain::explain_recording(path);
}

} // namespace

int run_explain(const Settings& settings) {
    const OutputOptions& output = settings.output;
    if (settings.operands.size() != 1)
        reject("explain takes one recording", "write khist explain FILE");
    if (output.format->explanation == Format::Style::none)
        reject(fmt::format("an explanation cannot be written as {}", output.format->name),
               "use --format " + format_choices(&Format::explanation));
    const explain::Explanation explanation = explain_file(settings.operands.front());
    Destination destination(std::nullopt, Destination::Mode::truncate);
    destination.write(output.format->explanation == Format::Style::json ? to_json_line(explanation)
                                                                        : to_text(explanation));
    return 0;
}

} // namespace khist
