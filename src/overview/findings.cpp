// Who leads each topic, and whether it stands out.
#include <algorithm>

#include "overview/overview.hpp"
#include "render/words.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

double in_seconds(Nanoseconds time) {
    return std::chrono::duration<double>(time).count();
}

/// Round trips are sampled at each packet, so their sum would mean nothing.
long double weight_of(const Subject& subject, const Histogram& histogram) {
    const bool adds_up = subject.durations || subject.unit == Unit::bytes;
    return static_cast<long double>(adds_up ? histogram.sum.value_or(0) : histogram.count);
}

struct Burden {
    double load = 0;
    uint64_t events = 0;
    Key culprit;
};

/// In seconds or in events, for each second.
Burden burden_of(const Reading& reading) {
    const Rule& rule = reading.topic->rule;
    const Tally& tally = reading.report.tally;
    std::map<Key, double> loads;
    Burden burden;
    for (const Series& series : tally.series) {
        if (!rule.only_keys.empty() && !is_one_of(series.key.front(), rule.only_keys))
            continue;
        for (const Counts::Entry& entry : series.histogram.fine) {
            const Value middle = (fine_low(entry) + fine_high(entry)) / 2;
            if (middle < rule.slow.count())
                continue;
            burden.events += entry.count;
            loads[series.key] +=
                static_cast<double>(entry.count) *
                (rule.load == Rule::Load::time ? static_cast<double>(middle) / 1e9 : 1);
        }
    }
    // What hangs has not ended, and so is in no histogram.
    if (rule.can_hang && tally.pending && tally.pending->oldest > std::chrono::seconds(1) &&
        !tally.pending->key.empty()) {
        loads[tally.pending->key] += in_seconds(std::min(tally.pending->oldest, tally.length));
        ++burden.events;
    }
    double greatest = 0;
    for (const auto& [key, load] : loads) {
        burden.load += load / in_seconds(tally.length);
        if (load > greatest)
            std::tie(greatest, burden.culprit) = std::tie(load, key);
    }
    return burden;
}

std::string load_in_words(Rule::Load kind, double load) {
    if (kind == Rule::Load::time)
        return humanize_real(load * 1e9, Unit::ns, 2) + " a second";
    return kind == Rule::Load::rate ? humanize_real(load, Unit::none, 2) + " times a second"
                                    : percentage(std::min(load, 1.0), 1) + " of the packets";
}

Finding describe_finding(const Rule& rule, const Burden& burden) {
    constexpr size_t longest_name = 60;
    std::vector<std::string> words{"khist"};
    for (const std::string_view word : rule.digs)
        words.push_back(fmt::format(fmt::runtime(word), burden.culprit.front()));
    words.emplace_back("10");
    // A key such as [irq] is no name that a command could ask for.
    const std::string who = shortened(join(burden.culprit, " "), longest_name);
    return {fmt::format(fmt::runtime(rule.finding),
                        fmt::arg("load", load_in_words(rule.load, burden.load)),
                        fmt::arg("who", who)),
            burden.culprit, who.starts_with('[') ? "" : as_typed(words)};
}

} // namespace

const Series* Reading::leader() const {
    const auto& all = report.tally.series;
    const auto found =
        std::max_element(all.begin(), all.end(), [&](const Series& a, const Series& b) {
            return std::pair(weight_of(report.subject, a.histogram), b.key) <
                   std::pair(weight_of(report.subject, b.histogram), a.key);
        });
    return found == all.end() ? nullptr : &*found;
}

std::string Reading::describe_leader() const {
    constexpr size_t longest = 16;
    const Series* first = leader();
    const long double whole = weight_of(report.subject, combined(report.tally));
    if (first == nullptr || whole == 0)
        return {};
    return fmt::format(
        "{} {:.0f}%", shortened(join(first->key, " "), longest),
        static_cast<double>(100 * weight_of(report.subject, first->histogram) / whole));
}

void Overview::judge() {
    const auto named = [&](std::string_view name) -> const Reading* {
        for (const Reading& reading : readings)
            if (reading.topic->name == name && reading.lack.empty())
                return &reading;
        return nullptr;
    };
    for (Reading& reading : readings) {
        const Rule& rule = reading.topic->rule;
        reading.finding.reset();
        if (rule.load == Rule::Load::none || !reading.lack.empty())
            continue;
        Burden burden = burden_of(reading);
        if (const Reading* part = named(rule.less))
            burden.load -= burden_of(*part).load;
        if (const Reading* packets = named(packets_topic); rule.load == Rule::Load::packet_rate)
            burden.load /= std::max(packets != nullptr ? burden_of(*packets).load : 0, burden.load);
        if (const Reading* blamed = named(rule.blames);
            blamed != nullptr && blamed->leader() != nullptr)
            burden.culprit = blamed->leader()->key;
        if (burden.events < rule.fewest || burden.load < rule.limit || burden.culprit.empty())
            continue;
        reading.finding = describe_finding(rule, burden);
        if (reading.finding->command.empty())
            reading.finding->command = reading.command + " 10";
    }
}

} // namespace khist
