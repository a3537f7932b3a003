// Where reports go, and in what format.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "hist/figure.hpp"
#include "render/formats.hpp"

namespace khist {

/// Rejects an unknown name, listing the known ones.
Figure parse_sort(std::string_view name);

struct OutputOptions {
    const Format* format = &formats().front();
    std::optional<std::string> path;
    bool is_private = false; ///< A new file is for its owner alone.
    bool append = false;
    bool quiet = false;
    std::optional<size_t> top;
    std::optional<Figure> sort;
    bool intervals = false;  ///< More than one report is expected.
    size_t max_keys = 10000; ///< --max-keys, for the formats that add reports up.
    /// For `khist report`: a file is replaced, and a page written, once and at the end, and the
    /// caller warns of losses.
    bool batch = false;
};

/// Thrown when the reader of a pipe has gone. It ends khist quietly, with status 0.
struct PipeClosed {};

class Output {
public:
    virtual ~Output() = default;

    /// Whether stdout carries a format for programs, so that a command's output must go elsewhere.
    [[nodiscard]] virtual bool reserves_stdout() const = 0;
    /// Counting has begun: replaces an existing file, and writes and flushes the "Tracing" line,
    /// which `length` completes. For `khist report`, which has no such line, call open() alone.
    virtual void begin(std::optional<Nanoseconds> length, std::string_view until = "Ctrl-C") = 0;
    virtual void open() = 0;
    /// Writes and flushes one report, and warns on stderr of its losses and of keys that
    /// overflowed.
    virtual void write(const Report& report) = 0;
    /// After the last report.
    virtual void finish() = 0;
};

/// Rejects a --sort by a figure that the subject lacks.
void check_sort(const OutputOptions& options, const Subject& subject);
/// Rejects options that do not suit the subject, and fails if the file could not be written, but
/// changes and creates nothing yet.
std::unique_ptr<Output> make_output(const OutputOptions& options, const Subject& subject);

/// Rejects an --output that would overwrite this file.
void protect_input(const std::string& path, const OutputOptions& options);

/// Says on stderr what the tally lost, and how many of its events found no room for their key.
void warn_of_losses(const Subject& subject, const Tally& tally);

} // namespace khist
