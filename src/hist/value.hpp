// Values, their units, and how users write and read them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace khist {

/// Holds every s64 and every u64, so that only the collectors care about signedness.
__extension__ using Value = __int128;
using Nanoseconds = std::chrono::nanoseconds;

inline constexpr Value lowest_value = INT64_MIN;
inline constexpr Value highest_value = UINT64_MAX;

enum class Unit { none, bytes, sectors, ns, us, ms };

std::string to_string(Value value);
/// "bytes", "ns" and so on; empty for Unit::none.
std::string_view unit_name(Unit unit);
/// Rejects an unknown name, listing the known ones.
Unit parse_unit(std::string_view name);

/// A number as typed in an option: a sign, then 0x, or K M G, or ns us ms s where `unit` is a
/// time ("1.5ms" too); the result is in `unit`. With `needs_unit`, a time other than 0 must have
/// its suffix. Rejects anything else, and what lies outside -2^63 to 2^64-1, naming `option`.
Value parse_number(std::string_view option, std::string_view text, Unit unit = Unit::none,
                   bool needs_unit = false);
/// SECONDS or --interval: "10", "0.5", "250ms". Nothing if `text` is no such number.
std::optional<Nanoseconds> parse_seconds(std::string_view text);

bool is_time(Unit unit);
/// How many bytes or nanoseconds one of `unit` is; 1 for Unit::none.
int64_t unit_size(Unit unit);

/// For people: "1.5 KiB", "20.1 ms", or the plain number. It rounds to `digits` significant
/// digits, but never left of the point.
std::string humanize(Value value, Unit unit, int digits = 3);
/// The same for a mean, which has a fraction.
std::string humanize_real(long double value, Unit unit, int digits = 3);

} // namespace khist
