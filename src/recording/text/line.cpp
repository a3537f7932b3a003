#include "recording/text/line.hpp"

#include <array>

#include "recording/text/numbers.hpp"

namespace khist {
namespace {

constexpr size_t comm_column = 16;
constexpr size_t nowhere = std::string_view::npos;

void drop_leading_spaces(std::string_view& text) {
    size_t count = 0;
    while (count < text.size() && text[count] == ' ')
        ++count;
    text.remove_prefix(count);
}

/// Soft, hard, hard within soft, and the two for an NMI.
constexpr bool is_interrupt_flag(char flag) {
    return flag == 's' || flag == 'h' || flag == 'H' || flag == 'z' || flag == 'Z';
}

/// Takes columns off the end of the text before the event. The task's name comes first and may
/// hold anything, so only from the right is it plain where each column ends.
class Columns {
public:
    explicit Columns(std::string_view text) : rest_(text) {}

    bool read(TraceLine& line) {
        if (!read_time(line) || !spaces())
            return false;
        if (!read_cpu(line) && !read_flags(line))
            return false;
        if (take(')')) {
            line.has_pid_column = true;
            line.pid = identifier().value_or(Record::unknown);
            while (take('-') || take(' ')) {
            }
            if (!take('('))
                return false;
            spaces();
        }
        return read_task(line);
    }

private:
    bool take(char wanted) {
        if (rest_.empty() || rest_.back() != wanted)
            return false;
        rest_.remove_suffix(1);
        return true;
    }

    bool spaces() {
        const size_t before = rest_.size();
        while (take(' ')) {
        }
        return rest_.size() != before;
    }

    /// Returns 10 to the power of how many digits there were.
    uint64_t digits(uint64_t& value) {
        uint64_t scale = 1;
        value = 0;
        for (; !rest_.empty() && is_digit(rest_.back()) && scale <= UINT64_MAX / 10; scale *= 10) {
            value += static_cast<uint64_t>(rest_.back() - '0') * scale;
            rest_.remove_suffix(1);
        }
        return scale;
    }

    std::optional<uint32_t> identifier() {
        uint64_t value = 0;
        if (digits(value) == 1 || value > INT32_MAX)
            return std::nullopt;
        return static_cast<uint32_t>(value);
    }

    bool read_time(TraceLine& line) {
        constexpr uint64_t second = std::nano::den;
        uint64_t time = 0;
        const uint64_t scale = digits(time);
        line.timed = take('.');
        if (line.timed) {
            uint64_t seconds = 0;
            if (scale > second || digits(seconds) == 1 || seconds >= INT64_MAX / second)
                return false;
            time = seconds * second + time * (scale == 1'000'000 ? 1000 : second / scale);
        }
        line.time = Nanoseconds(static_cast<int64_t>(time));
        return scale > 1 && time <= INT64_MAX;
    }

    bool read_cpu(TraceLine& line) {
        const std::string_view before = rest_;
        const std::optional<uint32_t> cpu = take(']') ? identifier() : std::nullopt;
        if (cpu && take('[') && spaces()) {
            line.cpu = *cpu;
            return true;
        }
        rest_ = before;
        return false;
    }

    /// "[001] d.h2.", or "1d.h2." from trace-cmd report -l, or neither flags nor CPU from perf.
    bool read_flags(TraceLine& line) {
        size_t start = rest_.size();
        while (start > 0 && rest_[start - 1] != ' ')
            --start;
        std::string_view flags = rest_.substr(start);
        size_t cpu_digits = 0;
        while (cpu_digits < flags.size() && is_digit(flags[cpu_digits]))
            ++cpu_digits;
        if (cpu_digits == flags.size() || flags[cpu_digits] == '/')
            return line.timed;
        rest_ = rest_.substr(0, start);
        spaces();
        if (cpu_digits > 0)
            line.cpu = Columns(flags.substr(0, cpu_digits)).identifier().value_or(Record::unknown);
        else if (!read_cpu(line))
            return false;
        flags.remove_prefix(cpu_digits);
        if (flags.size() < 3)
            return false;
        // The third flag, or the fourth on PREEMPT_RT. No other flag is ever one of these letters.
        line.context =
            is_interrupt_flag(flags[2]) || (flags.size() > 3 && is_interrupt_flag(flags[3]))
                ? Record::Context::interrupt
                : Record::Context::task;
        return true;
    }

    bool read_task(TraceLine& line) {
        const std::optional<uint32_t> tid = identifier();
        if (!tid)
            return false;
        line.tid = *tid;
        if (take('-')) {
            // perf has no number for a task that has exited.
            if (line.tid == 1 && (rest_.ends_with("  ") || rest_.ends_with('/')) &&
                rest_.find(":-1 ") != nowhere) {
                line.tid = Record::unknown;
                line.is_of_perf = true;
                return true;
            }
            // trace-cmd puts an instance's name before the padded column.
            if (rest_.size() > comm_column &&
                rest_.substr(0, rest_.size() - comm_column).find(": ") != nowhere)
                rest_.remove_prefix(rest_.size() - comm_column);
        } else {
            line.is_of_perf = true;
            line.has_pid_column = take('/');
            if (line.has_pid_column)
                line.pid = identifier().value_or(Record::unknown);
            if (!line.timed || !spaces())
                return false;
        }
        line.comm = rest_;
        return true;
    }

    std::string_view rest_;
};

constexpr std::array<bool, 256> name_bytes = [] {
    std::array<bool, 256> table{};
    for (size_t byte = 0; byte < table.size(); ++byte)
        table[byte] =
            is_word_byte(static_cast<char>(byte)) || byte == ':' || byte == '-' || byte == '.';
    return table;
}();

/// trace-cmd prints a marker after the name of the function that wrote it.
void read_marker(TraceLine& line) {
    const bool raw = line.payload.starts_with("ip=");
    const std::string_view separator = raw ? " buf=" : ":";
    const size_t at = line.payload.find(separator);
    line.payload.remove_prefix(at == nowhere ? 0 : at + separator.size());
    if (!raw && line.payload.starts_with(' '))
        line.payload.remove_prefix(1);
}

void read_event(std::string_view text, TraceLine& line) {
    drop_leading_spaces(text);
    size_t end = 0;
    while (end < text.size() && name_bytes[static_cast<unsigned char>(text[end])])
        ++end;
    if (line.is_of_perf && text.substr(end).starts_with('/')) // As in cpu/cycles,period=9/P.
        end = std::min(text.find(' '), text.size());
    std::string_view rest = text.substr(end);
    if (end > 1 && text[end - 1] == ':') {
        line.spelling = text.substr(0, end - 1);
        drop_leading_spaces(rest);
        line.payload = rest;
        if (line.spelling == "print" || line.spelling == "ftrace:print")
            read_marker(line);
    } else if (text.starts_with("sys_") && (rest.starts_with('(') || rest.starts_with(" -> "))) {
        line.spelling = text.substr(0, end + 1);
        line.payload = rest.substr(rest.starts_with('(') ? 0 : 4);
    } else if (rest.starts_with(" <-")) {
        line.spelling = "function";
        line.payload = text;
    }
}

/// Skips perf's sample period, or the "(+12)" of trace-cmd report --ts-diff.
std::string_view after_extra_column(std::string_view text) {
    drop_leading_spaces(text);
    if (text.empty() || !(is_digit(text[0]) || text[0] == '('))
        return text;
    const size_t end = text.find_first_not_of("0123456789(+)");
    return end != nowhere && text[end] == ' ' ? text.substr(end) : text;
}

} // namespace

bool parse_trace_line(std::string_view text, TraceLine& line) {
    // No task's name is so long that the time could come later than this.
    const std::string_view start = text.substr(0, 512);
    // A task's name can look like the start of a line. What follows it then says otherwise.
    const size_t past_name = start.find_first_not_of(' ') + comm_column;
    bool found = false;
    for (size_t colon = start.find(':'); colon != nowhere; colon = start.find(':', colon + 1)) {
        if (colon == 0 || !is_digit(text[colon - 1]) || !text.substr(colon).starts_with(": "))
            continue;
        TraceLine tried;
        if (!Columns(text.substr(0, colon)).read(tried) ||
            (found && trim(tried.comm).size() >= comm_column))
            continue;
        read_event(after_extra_column(text.substr(colon + 2)), line = tried);
        found = true;
        if (colon + 1 >= past_name)
            break;
    }
    return found;
}

std::string event_of_spelling(std::string_view spelling) {
    // Old Android kernels name a marker's function "0".
    if (spelling == "tracing_mark_write" || spelling == "0")
        return "print";
    if (!spelling.ends_with('(') && !spelling.ends_with(' '))
        return std::string(spelling);
    return (spelling.ends_with('(') ? "sys_enter" : "sys_exit") +
           std::string(spelling.substr(3, spelling.size() - 4));
}

} // namespace khist
