// khist top.
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/operands.hpp"
#include "cli/survey.hpp"
#include "sys/error.hpp"
#include "sys/signals.hpp"
#include "sys/text.hpp"
#include "top/panes.hpp"

namespace khist {
namespace {

/// The screen's contents, from the reports so far and the keys that were pressed.
class Board {
public:
    Board(const Survey& survey, const Settings& settings) : readings_(survey.readings()) {
        for (const Reading& reading : readings_)
            live_.emplace_back(reading.report, settings.request.max_keys);
        if (readings_.front().topic == nullptr)
            request_.emplace(readings_.front().report.subject, settings.output);
        judge();
    }

    void add(std::vector<Tally> tallies) {
        for (size_t index = 0; index < tallies.size(); ++index)
            live_[index].add(std::move(tallies[index]));
        judge();
    }

    void press(Keystroke key) {
        if (key == Keystroke::pause) {
            frozen_ = frozen_ ? std::nullopt : std::optional(live_);
            judge();
        } else if (request_) {
            request_->press(key, shown().front(), room());
        } else {
            overview_pane_.press(key, overview_, shown(), room());
        }
    }

    [[nodiscard]] ScreenLines draw() const {
        ScreenLines lines = request_ ? request_->draw(shown().front(), room())
                                     : overview_pane_.draw(overview_, shown(), room());
        lines.resize(room().lines);
        lines.push_back(
            {fmt::format("{}q quit  arrows move  Enter open  Esc back  s sort  Space {}",
                         frozen_ ? "PAUSED  " : "", frozen_ ? "go on" : "pause"),
             ScreenLine::Look::heading});
        return lines;
    }

private:
    /// All but the line of keys.
    static ScreenSize room() {
        const ScreenSize size = Terminal::size();
        return {std::max<size_t>(size.lines, 2) - 1, size.columns};
    }

    [[nodiscard]] const std::vector<History>& shown() const { return frozen_ ? *frozen_ : live_; }

    void judge() {
        if (request_)
            return;
        std::vector<Tally> tallies;
        for (const History& history : shown())
            tallies.push_back(history.recent().tally);
        overview_ = make_overview(readings_, std::move(tallies));
    }

    const std::vector<Reading>& readings_;
    std::vector<History> live_;
    std::optional<std::vector<History>> frozen_; ///< Counting goes on during a pause.
    Overview overview_;
    OverviewPane overview_pane_;
    std::optional<RequestPane> request_;
};

/// False once the run is over.
bool take_input(Board& board, Terminal& terminal, Signals& signals) {
    while (const auto signal = signals.next())
        if (signal->kind == Signals::Received::Kind::end)
            return false;
    while (const auto key = terminal.next_key()) {
        if (*key == Keystroke::quit)
            return false;
        board.press(*key);
    }
    return true;
}

} // namespace

int run_top(const Settings& given) {
    Settings settings = given;
    std::vector<std::string>& operands = settings.operands;
    const bool is_overview =
        operands.empty() || (operands.size() == 1 && parse_seconds(operands[0]));
    std::optional<Nanoseconds> length;
    if (!is_overview)
        length = read_operands(settings);
    else if (!operands.empty() && parse_seconds(operands[0]) != Nanoseconds{0})
        length = parse_seconds(operands[0]);
    if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)
        reject("khist top draws on a terminal, and this is none",
               is_overview ? "use khist overview, or any request with -i 1 for a report each second"
                           : "leave out top, and add -i 1 for a report each second");
    settle_scope(settings);

    Signals signals;
    Terminal::block_signals();
    const auto survey =
        is_overview ? std::make_unique<Survey>() : std::make_unique<Survey>(settings.request);
    check_sort(settings.output, survey->readings().front().report.subject);
    Board board(*survey, settings);
    Terminal terminal;
    std::vector<int> descriptors = terminal.descriptors();
    descriptors.push_back(signals.descriptor());
    const Nanoseconds interval = settings.interval.value_or(std::chrono::seconds(1));
    // The first figures come early.
    Nanoseconds next = std::min<Nanoseconds>(interval, std::chrono::milliseconds(250));
    while (take_input(board, terminal, signals) &&
           survey->elapsed() < length.value_or(Nanoseconds::max())) {
        terminal.draw(board.draw());
        if (!survey->wait(std::min(next, length.value_or(next)), descriptors))
            continue;
        board.add(survey->take(false));
        next = (survey->elapsed() / interval + 1) * interval;
    }
    return 0;
}

} // namespace khist
