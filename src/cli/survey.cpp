#include "cli/survey.hpp"

#include <algorithm>
#include <utility>

#include "catalog/live_catalog.hpp"
#include "cli/command_line.hpp"
#include "cli/leftovers.hpp"
#include "cli/operands.hpp"
#include "cli/run_loop.hpp"
#include "collect/choose/live.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using namespace std::chrono_literals;

// On a busy network, even the cheapest probe on each packet slows a server by several percent. So
// those probes then count for only the first part of each second.
constexpr Nanoseconds watch_length = 50ms;
constexpr double busy_rate = 5000;
constexpr size_t keys_of_topic = 1000;

Request request_of(const std::vector<std::string>& words) {
    Settings settings = parse_command_line(words).settings;
    read_operands(settings);
    settings.request.max_keys = keys_of_topic;
    settings.request.is_compact = true;
    return settings.request;
}

/// The cause of an error, without its details and its remedy.
std::string cause_of(const Error& error) {
    const std::string_view message = error.what();
    return printable(trim(message.substr(0, message.find_first_of(";(\n"))));
}

} // namespace

Survey::Survey() : collectors_(topics().size()) {
    remove_leftovers();
    const std::unique_ptr<Catalog> catalog = open_live_catalog();
    catalog->find_type("struct task_struct"); // All the plans then share the kernel's types.
    std::vector<std::unique_ptr<Collector>> collectors;
    std::exception_ptr first_failure;
    for (const Topic& topic : topics()) {
        Reading& reading = readings_.emplace_back(Reading{&topic});
        std::unique_ptr<Collector>& collector = collectors.emplace_back();
        for (size_t attempt = 0; !collector && attempt < topic.requests.size(); ++attempt) {
            const std::vector<std::string> words(topic.requests[attempt].begin(),
                                                 topic.requests[attempt].end());
            reading.command = "khist " + as_typed(words);
            try {
                collector = open(request_of(words), reading, *catalog);
                reading.lack.clear();
            } catch (const Error& error) {
                reading.lack = cause_of(error);
                first_failure = first_failure ? first_failure : std::current_exception();
            }
        }
    }
    if (std::count(collectors.begin(), collectors.end(), nullptr) == std::ssize(collectors))
        std::rethrow_exception(first_failure);
    next_pace_ = watch_length;
    begin(std::move(collectors));
}

Survey::Survey(const Request& request) : collectors_(1), readings_(1) {
    remove_leftovers();
    std::vector<std::unique_ptr<Collector>> collectors;
    collectors.push_back(
        open(request, readings_.front(), *open_live_catalog(request.scope.first_task())));
    begin(std::move(collectors));
}

std::unique_ptr<Collector> Survey::open(const Request& request, Reading& reading,
                                        Catalog& catalog) {
    const Plan plan = make_plan(request, catalog);
    std::unique_ptr<Collector> collector = open_live_collector(plan);
    reading.report = first_report(plan.subject, *collector, host_name());
    return collector;
}

void Survey::begin(std::vector<std::unique_ptr<Collector>> collectors) {
    early_.resize(collectors.size());
    collectors_.keep(std::move(collectors), [] {});
    clock_.start();
    collectors_.each([](size_t /*index*/, Collector& collector) { collector.start(); });
}

bool Survey::is_per_packet(size_t index) const {
    return readings_[index].topic->is_per_packet;
}

void Survey::pace() {
    std::vector<double> rates(readings_.size());
    collectors_.each([&](size_t index, Collector& collector) {
        if (!is_per_packet(index))
            return;
        if (is_resting_)
            return collector.rest(false);
        const Tally tally = collector.take(false);
        rates[index] = static_cast<double>(combined(tally).count) /
                       std::chrono::duration<double>(tally.length).count();
        if (!early_[index])
            early_[index].emplace(readings_[index].report.subject.keys.size(), keys_of_topic);
        early_[index]->add(tally);
    });
    const bool has_woken =
        std::exchange(is_resting_, *std::max_element(rates.begin(), rates.end()) > busy_rate);
    if (is_resting_)
        collectors_.each([&](size_t index, Collector& collector) {
            if (is_per_packet(index))
                collector.rest(true);
        });
    next_pace_ = has_woken ? elapsed() + watch_length : (elapsed() / 1s + 1) * 1s;
}

bool Survey::wait(Nanoseconds deadline, std::span<const int> descriptors) {
    for (;;) {
        if (clock_.sleep(std::min(deadline, next_pace_), descriptors))
            return false;
        if (deadline <= next_pace_)
            return true;
        pace();
    }
}

std::vector<Tally> Survey::take(bool last) {
    std::vector<Tally> tallies = collectors_.take(last);
    for (size_t index = 0; index < tallies.size(); ++index) {
        if (auto early = std::exchange(early_[index], std::nullopt)) {
            early->add(tallies[index]);
            tallies[index] = early->tally();
        }
    }
    return tallies;
}

Overview make_overview(std::vector<Reading> readings, std::vector<Tally> tallies) {
    Overview overview{.host = host_name(), .readings = std::move(readings)};
    for (size_t index = 0; index < tallies.size(); ++index) {
        if (tallies[index].length > overview.length)
            std::tie(overview.start, overview.length) =
                std::tie(tallies[index].start, tallies[index].length);
        overview.readings[index].report.tally = std::move(tallies[index]);
    }
    overview.judge();
    return overview;
}

} // namespace khist
