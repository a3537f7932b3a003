#include "top/terminal.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "sys/error.hpp"

// It comes last, and without the macros that have the names of everyday methods.
#define NCURSES_NOMACROS
#include <curses.h>

namespace khist {
namespace {

constexpr short alarm_colours = 1;

/// What it takes to restore the terminal where ncurses cannot be called. Signal handlers have no
/// other way to get at it.
struct {
    termios before, during;
    std::array<char, 256> sequence;
} undoing;

void restore_terminal() {
    // A shell that has seen khist die may have set modes of its own already.
    if (termios now{}; tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag == undoing.during.c_lflag)
        tcsetattr(STDIN_FILENO, TCSANOW, &undoing.before);
    [[maybe_unused]] const ssize_t written =
        write(STDOUT_FILENO, undoing.sequence.data(), std::strlen(undoing.sequence.data()));
}

void restore_and_die(int number) {
    restore_terminal();
    undoing.sequence[0] = '\0';
    raise(number);
}

void prepare_undoing() {
    tcgetattr(STDIN_FILENO, &undoing.during);
    std::string sequence;
    for (const char* capability : {"sgr0", "cnorm", "rmkx", "rmcup"})
        if (const char* text = tigetstr(capability))
            sequence += text;
    sequence.copy(undoing.sequence.data(), undoing.sequence.size() - 1);
}

sigset_t screen_signals() {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGWINCH);
    sigaddset(&set, SIGTSTP);
    sigaddset(&set, SIGCONT);
    return set;
}

/// For the signals that kill and can be caught. Those that khist waits for are blocked.
void catch_fatal_signals() {
    struct sigaction action {};
    action.sa_handler = restore_and_die;
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    for (int number = 1; number <= SIGRTMAX; ++number) {
        struct sigaction former {};
        const bool kills = number != SIGURG && number != SIGCHLD && number != SIGWINCH &&
                           (number < SIGCONT || number > SIGTTOU);
        if (kills && sigaction(number, nullptr, &former) == 0 && former.sa_handler == SIG_DFL)
            sigaction(number, &action, nullptr);
    }
}

/// For SIGKILL, which cannot be caught. It holds nothing of khist's but the terminal.
[[noreturn]] void guard_terminal(int lifeline) {
    constexpr int own = STDERR_FILENO;
    dup2(lifeline, own);
    closefrom(own + 1);
    signal(SIGTTOU, SIG_IGN);
    if (char byte = 0; read(own, &byte, 1) == 0)
        restore_terminal();
    _exit(0);
}

std::optional<Keystroke> keystroke_of(int code) {
    constexpr int escape = 27;
    using enum Keystroke;
    constexpr std::array<std::pair<int, Keystroke>, 20> meanings{{
        {KEY_UP, up},          {'k', up},
        {KEY_DOWN, down},      {'j', down},
        {KEY_PPAGE, page_up},  {KEY_NPAGE, page_down},
        {KEY_HOME, first},     {'g', first},
        {KEY_END, last},       {'G', last},
        {'s', sort},           {'\n', open},
        {KEY_ENTER, open},     {KEY_RIGHT, open},
        {escape, back},        {KEY_LEFT, back},
        {KEY_BACKSPACE, back}, {' ', pause},
        {'p', pause},          {'q', quit},
    }};
    for (const auto& [known, meaning] : meanings)
        if (known == code)
            return meaning;
    return std::nullopt;
}

screen* open_screen() {
    std::setlocale(LC_CTYPE, "");
    tcgetattr(STDIN_FILENO, &undoing.before);
    screen* opened = newterm(nullptr, stdout, stdin);
    if (opened != nullptr && tigetstr("cup") != nullptr)
        return opened;
    if (opened != nullptr)
        endwin();
    fail("khist top cannot draw on this kind of terminal",
         "set TERM, as in TERM=xterm, or use khist overview");
}

} // namespace

void Terminal::block_signals() {
    const sigset_t set = screen_signals();
    sigprocmask(SIG_BLOCK, &set, nullptr);
}

Terminal::Terminal() : screen_(open_screen()) {
    constexpr int escape_delay_ms = 25;
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(escape_delay_ms);
    curs_set(0);
    const char* no_color = std::getenv("NO_COLOR");
    has_colour_ = (no_color == nullptr || *no_color == '\0') && has_colors() &&
                  start_color() == OK && use_default_colors() == OK &&
                  init_pair(alarm_colours, COLOR_RED, -1) == OK;
    prepare_undoing();
    if (std::array<int, 2> ends{}; pipe2(ends.data(), O_CLOEXEC) == 0) {
        const Descriptor far_end(ends[0]);
        lifeline_ = Descriptor(ends[1]);
        if ((guard_ = fork()) == 0)
            guard_terminal(far_end.get());
    }
    catch_fatal_signals();
    const sigset_t set = screen_signals();
    signals_ = Descriptor(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

Terminal::~Terminal() {
    endwin();
    delscreen(screen_);
    undoing.sequence[0] = '\0';
    if (guard_ > 0 && write(lifeline_.get(), "", 1) == 1)
        waitpid(guard_, nullptr, 0);
}

std::vector<int> Terminal::descriptors() const {
    return {STDIN_FILENO, signals_.get()};
}

void Terminal::follow_signals() {
    for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
        if (info.ssi_signo == SIGTSTP) {
            endwin();
            raise(SIGSTOP);
        } else if (info.ssi_signo == SIGCONT) {
            reset_prog_mode();
        }
        if (winsize window{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row != 0)
            resizeterm(window.ws_row, window.ws_col);
        clearok(curscr, true);
    }
}

std::optional<Keystroke> Terminal::next_key() {
    follow_signals();
    if (pollfd input{STDIN_FILENO, 0, 0}; poll(&input, 1, 0) > 0) // It has hung up.
        return Keystroke::quit;
    for (int code = getch(); code != ERR; code = getch())
        if (const auto meaning = keystroke_of(code))
            return meaning;
    return std::nullopt;
}

ScreenSize Terminal::size() {
    return {static_cast<size_t>(LINES), static_cast<size_t>(COLS)};
}

void Terminal::draw(const ScreenLines& lines) const {
    const std::array<attr_t, 4> looks{
        A_NORMAL, A_BOLD, A_REVERSE,
        A_BOLD | (has_colour_ ? static_cast<attr_t>(COLOR_PAIR(alarm_colours)) : 0)};
    // What spills over from one line is wiped out by the next.
    for (size_t row = 0; row < size().lines; ++row) {
        move(static_cast<int>(row), 0);
        clrtoeol();
        if (row >= lines.size())
            continue;
        attrset(static_cast<int>(looks.at(static_cast<size_t>(lines[row].look))));
        addstr(lines[row].text.c_str());
    }
    refresh();
}

} // namespace khist
