#include "explain/circumstances.hpp"

#include <fmt/format.h>

#include "recording/text/numbers.hpp"
#include "sys/text.hpp"

namespace khist::explain {
namespace {

constexpr std::string_view cpus_label = "khist cpus: ", quota_label = "khist quota: ",
                           file_label = "khist file: ";

/// Takes a number and the space after it off the front.
uint64_t take_number(std::string_view& text) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    return printed_number(word).value_or(0) & (UINT64_MAX >> 3);
}

bool take_label(std::string_view& text, std::string_view label) {
    const bool has_it = text.starts_with(label);
    text.remove_prefix(has_it ? label.size() : 0);
    return has_it;
}

/// The kernel cuts a marker short at about 1,000 bytes.
std::string fitted(std::string_view text) {
    constexpr size_t longest = 800;
    const std::string shown = printable(text);
    return shown.size() <= longest ? shown : "..." + shown.substr(shown.size() - longest);
}

} // namespace

bool Circumstances::allows(uint32_t cpu) const {
    for (const std::string& range : split(allowed_cpus, ",")) {
        const std::string_view text = range;
        const size_t dash = text.find('-');
        if (printed_number(text.substr(0, dash)) <= cpu &&
            cpu <= printed_number(text.substr(dash + 1)))
            return true;
    }
    return false;
}

std::vector<std::string> Circumstances::to_markers() const {
    std::vector<std::string> markers;
    if (!allowed_cpus.empty() && fitted(allowed_cpus) == allowed_cpus)
        markers.push_back(fmt::format("{}{}\n", cpus_label, allowed_cpus));
    if (quota)
        markers.push_back(fmt::format("{}{} {} {} {}\n", quota_label, quota->runtime.count(),
                                      quota->period.count(), quota->throttled.count(),
                                      fitted(quota->cgroup)));
    else if (knows_quota)
        markers.push_back(fmt::format("{}none\n", quota_label));
    for (const auto& [descriptor, path] : files)
        markers.push_back(fmt::format("{}{} {}\n", file_label, descriptor, fitted(path)));
    return markers;
}

bool Circumstances::read_marker(std::string_view text) {
    text = trim(text);
    if (take_label(text, cpus_label)) {
        allowed_cpus = printable(text);
    } else if (take_label(text, quota_label)) {
        knows_quota = true;
        const Nanoseconds runtime(take_number(text));
        const Nanoseconds period(take_number(text));
        const Nanoseconds throttled(take_number(text));
        if (runtime > Nanoseconds(0))
            quota = {printable(text), runtime, period, throttled};
    } else if (take_label(text, file_label)) {
        const uint64_t descriptor = take_number(text);
        files[descriptor] = printable(text);
    } else {
        return false;
    }
    return true;
}

} // namespace khist::explain
