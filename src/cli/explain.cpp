// khist explain FILE
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "explain/explanation.hpp"
#include "input/input.hpp"
#include "render/destination.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

/// An explanation takes several passes, so what can be read only once goes to a temporary file.
explain::Explanation explain_stream(Descriptor input, const std::string& name) {
    const Descriptor copy = Input(std::move(input), name).as_plain_file();
    const std::string path = fmt::format("/proc/self/fd/{}", copy.get());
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
        return explain_stream(Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)),
                              "standard input");
    // A file of tracefs has no size, and is never the same twice.
    if (struct stat status{};
        stat(path.c_str(), &status) == 0 && status.st_size == 0 && !S_ISDIR(status.st_mode))
        return explain_stream(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)), path);
    return explain::explain_recording(path);
}

std::string written_as(Format::Style style, const explain::Explanation& explanation) {
    switch (style) {
    case Format::Style::json:
        return to_json_line(explanation);
    case Format::Style::html:
        return to_html(explanation);
    case Format::Style::perfetto:
        return to_trace_events(explanation);
    default:
        return to_text(explanation);
    }
}

} // namespace

int run_explain(const Settings& settings) {
    const OutputOptions& output = settings.output;
    if (settings.operands.size() != 1)
        reject("explain takes one recording", "write khist explain FILE");
    if (output.format->explanation == Format::Style::none)
        reject(fmt::format("an explanation cannot be written as {}", output.format->name),
               "use --format " + format_choices(&Format::explanation));
    const std::string& path = settings.operands.front();
    protect_input(path, output);
    // It is as private as the recording: it names files, and the addresses of the kernel's locks.
    Destination destination(output.path, Destination::Mode::swap, true);
    const std::string text = written_as(output.format->explanation, explain_file(path));
    destination.open();
    destination.write(text);
    destination.publish();
    return 0;
}

} // namespace khist
