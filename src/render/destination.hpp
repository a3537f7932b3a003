// Stdout or --output: a place that gets whole reports or nothing.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sys/draft.hpp"

namespace khist {

struct Screen {
    size_t columns = 80;
    size_t lines = 0; ///< 0 where it is no terminal.
    bool colour = false;
};

class Destination {
public:
    /// What becomes of a regular file. Anything else is simply written to.
    enum class Mode {
        truncate, ///< open() empties it.
        append,
        swap, ///< It stays as it is until publish() replaces it in one step.
    };

    /// Fails if the path could not be written, but creates and changes nothing.
    Destination(const std::optional<std::string>& path, Mode mode, bool is_private = false);

    [[nodiscard]] bool is_stdout() const { return is_stdout_; }
    [[nodiscard]] bool swaps() const { return !target_.empty() && mode_ == Mode::swap; }
    [[nodiscard]] Screen screen() const;
    /// Of the file that is appended to; empty if there is none.
    [[nodiscard]] std::string first_line() const;

    void open();
    /// On failure, a regular file loses all that was written since the last publish().
    void write(std::string_view text);
    /// Ends a report.
    void publish();

private:
    void resolve(const std::string& path);
    void check_access(bool exists) const;
    void open_draft();
    void take_back() const;
    [[noreturn]] void refuse(int code) const;

    std::string name_;           ///< For messages.
    std::string target_;         ///< The regular file, past any symbolic links; else empty.
    std::optional<Draft> draft_; ///< What will replace it.
    Mode mode_;
    mode_t new_file_mode_;
    Descriptor file_;
    bool is_stdout_ = false;
    size_t unpublished_ = 0;
};

} // namespace khist
