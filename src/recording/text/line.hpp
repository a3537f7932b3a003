// The columns of one line of trace text, as ftrace, trace-cmd report or perf script prints them:
//
//     [instance:] comm-tid [(pid)] [cpu] [flags] time: event: payload
//     comm [pid/]tid [cpu] time: [period] group:event: payload
#pragma once

#include "recording/recording.hpp"

namespace khist {

struct TraceLine {
    std::string_view comm; ///< With the spaces that pad it.
    /// The event's name as printed. For ftrace's syscalls it ends in '(' at entry and ' ' at exit.
    /// Empty where the line is a record of no event, as a stack trace is.
    std::string_view spelling;
    std::string_view payload;
    Nanoseconds time{0};
    uint32_t cpu = Record::unknown, tid = Record::unknown, pid = Record::unknown;
    Record::Context context = Record::Context::unknown;
    bool has_pid_column = false;
    bool is_of_perf = false;
    bool timed = false; ///< The time is in seconds, and not ticks.
};

/// False if the text is no record.
bool parse_trace_line(std::string_view text, TraceLine& line);

/// The event's name for a spelling: "sys_enter_read" for "sys_read(", and so on.
std::string event_of_spelling(std::string_view spelling);

} // namespace khist
