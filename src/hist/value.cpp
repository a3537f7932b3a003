#include "hist/value.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

struct Multiple {
    std::string_view name;
    int64_t size;
};

/// In the order of Unit.
constexpr std::array<Multiple, 6> units{
    {{"", 1}, {"bytes", 1}, {"sectors", 512}, {"ns", 1}, {"us", 1'000}, {"ms", 1'000'000}}};
constexpr std::array<Multiple, 4> time_multiples{
    {{"ns", 1}, {"us", 1'000}, {"ms", 1'000'000}, {"s", 1'000'000'000}}};
constexpr std::array<Multiple, 7> byte_multiples{{{"B", 1},
                                                  {"KiB", 1LL << 10},
                                                  {"MiB", 1LL << 20},
                                                  {"GiB", 1LL << 30},
                                                  {"TiB", 1LL << 40},
                                                  {"PiB", 1LL << 50},
                                                  {"EiB", 1LL << 60}}};
constexpr std::array<Multiple, 5> count_multiples{
    {{"", 1}, {"K", 1 << 10}, {"k", 1 << 10}, {"M", 1 << 20}, {"G", 1 << 30}}};

std::optional<int64_t> size_of(std::span<const Multiple> multiples, std::string_view name) {
    for (const Multiple& multiple : multiples)
        if (multiple.name == name)
            return multiple.size;
    return std::nullopt;
}

/// digits / divisor, then a suffix.
struct Numeral {
    bool negative = false;
    Value digits = 0;
    Value divisor = 1;
    std::string_view suffix;
};

int digit_value(char letter) {
    if (letter >= '0' && letter <= '9')
        return letter - '0';
    const int lower = letter | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

std::optional<Numeral> scan_numeral(std::string_view text) {
    // Far out of range, and still safe to multiply by any suffix.
    constexpr Value saturated = Value{1} << 90;
    Numeral numeral;
    numeral.negative = text.starts_with('-');
    if (numeral.negative || text.starts_with('+'))
        text.remove_prefix(1);
    const int base = text.starts_with("0x") || text.starts_with("0X") ? 16 : 10;
    if (base == 16)
        text.remove_prefix(2);
    bool any = false;
    bool fraction = false;
    for (; !text.empty(); text.remove_prefix(1)) {
        if (text[0] == '.' && base == 10 && !fraction) {
            fraction = true;
            continue;
        }
        const int digit = digit_value(text[0]);
        if (digit >= base)
            break;
        any = true;
        if (fraction && std::max(numeral.digits, numeral.divisor) >= saturated / base)
            continue;
        numeral.digits = std::min(numeral.digits * base + digit, saturated);
        numeral.divisor *= fraction ? base : 1;
    }
    numeral.suffix = trim(text);
    return any ? std::optional(numeral) : std::nullopt;
}

/// Rounds to `digits` significant digits or to a whole number, and drops trailing zeros.
std::string significant(long double number, int digits) {
    const long double size = std::fabs(number);
    const int whole = size < 1 ? 1 : static_cast<int>(std::log10(size)) + 1;
    const int decimals = std::max(digits - whole, 0);
    // fmt's long double path is slow, and only many digits need it.
    std::string text = std::max(digits, whole) <= 15
                           ? fmt::format("{:.{}f}", static_cast<double>(number), decimals)
                           : fmt::format("{:.{}f}", number, decimals);
    if (decimals > 0) {
        text.erase(text.find_last_not_of('0') + 1);
        if (text.back() == '.')
            text.pop_back();
    }
    return text == "-0" ? "0" : text;
}

} // namespace

std::string to_string(Value value) {
    return fmt::format("{}", value);
}

std::string_view unit_name(Unit unit) {
    return units.at(static_cast<size_t>(unit)).name;
}

int64_t unit_size(Unit unit) {
    return units.at(static_cast<size_t>(unit)).size;
}

bool is_time(Unit unit) {
    return size_of(time_multiples, unit_name(unit)).has_value();
}

Unit parse_unit(std::string_view name) {
    std::vector<std::string> names;
    for (size_t i = 1; i < units.size(); ++i) {
        if (units[i].name == name)
            return static_cast<Unit>(i);
        names.emplace_back(units[i].name);
    }
    reject(fmt::format("unknown unit '{}'", name), "use one of " + join(names, ", "));
}

Value parse_number(std::string_view option, std::string_view text, Unit unit, bool needs_unit) {
    const auto cause = [&](std::string_view what) {
        return fmt::format("{}: '{}' {}", option, text, what);
    };
    const std::optional<Numeral> numeral = scan_numeral(trim(text));
    const auto time = numeral ? size_of(time_multiples, numeral->suffix) : std::nullopt;
    const auto count = numeral ? size_of(count_multiples, numeral->suffix) : std::nullopt;
    if (!numeral || (!time && !count))
        reject(cause("is not a number"), is_time(unit) ? "write it like 500us, 1.5ms or 2s"
                                                       : "write it like 4096, 0x1000 or 4K");
    if (time && !is_time(unit))
        reject(cause("is a time, which does not fit here"),
               "give a plain number or, if the value is a time, say so with --unit");
    if (!time && needs_unit && numeral->digits != 0)
        reject(cause("needs a unit"), "add ns, us, ms or s");

    const Value scaled = numeral->digits * (time ? *time : count.value_or(1));
    const Value divisor = numeral->divisor * (time ? unit_size(unit) : 1);
    const Value value = (numeral->negative ? -scaled : scaled) / divisor;
    if (value < lowest_value || value > highest_value)
        reject(cause("is out of range"), "numbers run from -2^63 to 2^64-1");
    if (scaled % divisor != 0)
        reject(cause(time ? fmt::format("is not a whole number of {}", unit_name(unit))
                          : "is not a whole number"),
               "round it");
    return value;
}

std::optional<Nanoseconds> parse_seconds(std::string_view text) {
    // Leaves room to add it to a clock.
    constexpr Value longest = INT64_MAX / 2;
    const std::optional<Numeral> numeral = scan_numeral(text);
    if (!numeral || numeral->negative)
        return std::nullopt;
    const auto size = size_of(time_multiples, numeral->suffix.empty() ? "s" : numeral->suffix);
    if (!size)
        return std::nullopt;
    // Rounds up, since 0 means "until interrupted".
    const Value length = (numeral->digits * *size + numeral->divisor - 1) / numeral->divisor;
    if (length > longest)
        return std::nullopt;
    return Nanoseconds(static_cast<int64_t>(length));
}

std::string humanize(Value value, Unit unit, int digits) {
    return unit == Unit::none ? to_string(value)
                              : humanize_real(static_cast<long double>(value), unit, digits);
}

std::string humanize_real(long double value, Unit unit, int digits) {
    if (unit == Unit::none)
        return significant(value, digits + 1);
    const auto multiples = is_time(unit) ? std::span<const Multiple>(time_multiples)
                                         : std::span<const Multiple>(byte_multiples);
    const long double base = value * static_cast<long double>(unit_size(unit));
    Multiple best = multiples.front();
    for (const Multiple& multiple : multiples)
        if (std::fabs(base) >= static_cast<long double>(multiple.size))
            best = multiple;
    return fmt::format("{} {}", significant(base / static_cast<long double>(best.size), digits),
                       best.name);
}

} // namespace khist
