// The whole screen of a terminal, and its keys, through ncurses.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sys/file.hpp"

struct screen;

namespace khist {

struct ScreenLine {
    enum class Look { plain, heading, chosen, alarm };

    std::string text; ///< It has been through printable().
    Look look = Look::plain;
};

using ScreenLines = std::vector<ScreenLine>;

struct ScreenSize {
    size_t lines, columns;
};

enum class Keystroke { up, down, page_up, page_down, first, last, sort, open, back, pause, quit };

/// The terminal is as it was once this has gone, or khist has, by whatever signal.
class Terminal {
public:
    /// Call it before any thread is started.
    static void block_signals();

    Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    /// When one of these is readable, call next_key() until it gives none, and then draw().
    [[nodiscard]] std::vector<int> descriptors() const;
    std::optional<Keystroke> next_key();
    [[nodiscard]] static ScreenSize size();
    /// Cuts what does not fit.
    void draw(const ScreenLines& lines) const;

private:
    void follow_signals();

    screen* screen_;
    Descriptor signals_;
    Descriptor lifeline_; ///< The guard restores the terminal if this closes with nothing written.
    int guard_ = -1;
    bool has_colour_ = false;
};

} // namespace khist
