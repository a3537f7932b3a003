// How the formats put subjects, times, rows and figures into words.
#pragma once

#include "render/buffer.hpp"
#include "render/ranking.hpp"

namespace khist {

/// "net:net_dev_xmit len (Filter: len > 9)", "block latency". The banner names no value.
std::string describe(const Subject& subject, bool with_value = true);
/// The value itself, or a stack's innermost frame.
std::string short_value(const KeyColumn& column, const std::string& value);
/// Of a stack, from the innermost.
std::vector<std::string> frames_of(const std::string& stack);
/// "comm = dd, pid = 7", with short values.
std::string describe(const std::vector<KeyColumn>& columns, const Key& key);
/// "3 missed, 1 dropped"; empty if nothing is known to be lost.
std::string describe(const Losses& lost);
/// "pending 2, oldest 5.1 s".
std::string describe(const Pending& pending);

/// `number` with its point moved `places` to the left, exactly and with no needless zeros.
std::string decimal(Value number, int places);
std::string decimal_seconds(Nanoseconds time);
/// "2027-01-02T10:00:00.000Z".
std::string iso_time(Nanoseconds time);
/// Whether the time is a date, and not the time since some machine booted.
bool is_date(Nanoseconds time);
/// Local "2027-01-02"; empty for a time that is no date.
std::string day_of(Nanoseconds time);
/// Whether intervals of this length need fractions of a second to tell them apart.
bool is_brief(Nanoseconds length);
/// Local "10:00:00", with milliseconds if `fine`; or the seconds on a recording's clock.
std::string clock_time(Nanoseconds time, bool fine);
std::string humanize(Nanoseconds length);
/// "12.5/s". `digits` is as for humanize_real().
std::string rate_of(uint64_t count, Nanoseconds length, int digits = 3);
/// "|###   |". Any count but 0 has a mark.
std::string bar_of(uint64_t count, uint64_t most, size_t width);
/// "12.5%"; a part that is not nothing never reads as 0.
std::string percentage(long double part, long double whole);

/// A figure for people, and exactly; both are "-" where it is unknown.
struct Cell {
    std::string_view name;
    std::string shown, exact;
};
/// `name` is a Figure's.
Cell figure_cell(std::string_view name, const Histogram& histogram, Unit unit);

/// The bounds of each row, for people. With a unit, they have enough digits to tell all rows
/// apart, and an upper bound that would be rounded reads "<" and the next row's start.
struct RowLabel {
    std::string low, high;
};
std::vector<RowLabel> row_labels(const Scale& scale, Unit unit);
/// "1024 to 4095 bytes", for the rows from `first` to `last`.
std::string exact_range(const Subject& subject, size_t first, size_t last);

/// "web1, 5 s from 2027-01-02T10:00:00.000Z".
std::string describe_origin(const Report& report);
/// For a terminal: the line that says when an interval was, or what was merged, if one is needed.
void write_heading(Buffer& out, const Report& report, const OutputOptions& options);
/// For a terminal: the key on one line, then the frames of its stacks, innermost first.
void write_key(Buffer& out, const std::vector<KeyColumn>& columns, const Key& key);
/// For a terminal: the lines on losses and on what is pending, if any.
void write_caveats(Buffer& out, const Tally& tally);

} // namespace khist
