#include "explain/marker.hpp"

#include <cinttypes>
#include <cstdio>

#include <fmt/format.h>

#include "sys/text.hpp"

namespace khist::explain {

std::string format_marker(const Marker& marker) {
    constexpr size_t longest_text = 200; // The kernel cuts a marker short at about 1,000 bytes.
    return fmt::format("khist outlier: time_ns={} length_ns={} cpu={} tid={} value={} source={}\n",
                       marker.time.count(), marker.length.value_or(Nanoseconds(-1)).count(),
                       marker.cpu, marker.tid, marker.reading,
                       printable(marker.source).substr(0, longest_text));
}

std::optional<Marker> parse_marker(std::string_view text, Marker written) {
    if (const size_t at = text.find("hit latency threshold"); at != std::string_view::npos) {
        written.reading = printable(trim(text.substr(at)));
        return written;
    }
    constexpr std::string_view source_label = " source=";
    const size_t start = text.find("khist outlier: ");
    if (start == std::string_view::npos)
        return std::nullopt;
    const std::string line(text.substr(start));
    int64_t time = 0;
    int64_t length = 0;
    int used = 0;
    const int read = std::sscanf( // NOLINT(cert-err34-c): the widths keep the numbers in range
        line.c_str(),
        "khist outlier: time_ns=%18" SCNd64 " length_ns=%18" SCNd64 " cpu=%9u tid=%9u value=%n",
        &time, &length, &written.cpu, &written.tid, &used);
    const auto value = static_cast<size_t>(used);
    const size_t source = line.find(source_label, value);
    if (read != 4 || used == 0 || source == std::string::npos)
        return std::nullopt;
    written.time = Nanoseconds(time);
    if (length >= 0)
        written.length = Nanoseconds(length);
    written.reading = printable(line.substr(value, source - value));
    written.source = printable(trim(std::string_view(line).substr(source + source_label.size())));
    return written;
}

} // namespace khist::explain
