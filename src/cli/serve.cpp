#include "cli/commands.hpp"
#include "sys/error.hpp"

#ifdef KHIST_SERVE

#include <poll.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <map>

#include <fmt/format.h>

#include "catalog/live_catalog.hpp"
#include "cli/leftovers.hpp"
#include "collect/choose/live.hpp"
#include "collect/collector_set.hpp"
#include "hist/totals.hpp"
#include "render/prometheus.hpp"
#include "serve/config.hpp"
#include "serve/http_process.hpp"
#include "serve/protobuf.hpp"
#include "serve/readiness.hpp"
#include "sys/cgroups.hpp"
#include "sys/signals.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

struct ServedHistogram {
    std::string metric;
    uint32_t line;
    Plan plan;
    Totals totals{plan.keys.size(), plan.max_keys};
    bool was_native = false; ///< At the last scrape.
};

/// Leaves out the option `without`, if one is given.
Request request_of(const ServeConfig& config, const HistogramConfig& histogram,
                   const ConfigEntry* without = nullptr) {
    Settings settings{.request = {.durations = histogram.source.key == "latency",
                                  .source = histogram.source.value,
                                  .end = histogram.end}};
    for (const ConfigEntry& option : histogram.options)
        config.on_line(option.line, [&] {
            if (&option == without)
                return;
            if (option.key != "value")
                apply_histogram_option(settings, option.key, option.value);
            else if (settings.request.durations)
                reject("value goes with source; a latency counts times", "remove it");
            else
                settings.request.value = option.value;
        });
    return settings.request;
}

Plan plan_to_serve(Request request) {
    request.hides_addresses = true;
    if (request.scope.cgroup)
        request.scope.cgroup = find_cgroup(*request.scope.cgroup);
    request.keeps_keys = true;
    Plan plan = make_plan(request, *open_live_catalog(request.scope.first_task()));
    for (const KeyPart& key : plan.keys)
        if (key.operand.origin == Operand::Origin::user_stack)
            reject("khist serve cannot name user stacks, as it gives up its privileges",
                   "use khist --by ustack --format folded");
    check_backend(plan);
    return plan;
}

/// The planner knows no lines. The option to blame is the one without which its error goes away.
uint32_t line_to_blame(const ServeConfig& config, const HistogramConfig& histogram,
                       std::string_view message) {
    for (auto option = histogram.options.rbegin(); option != histogram.options.rend(); ++option) {
        try {
            plan_to_serve(request_of(config, histogram, &*option));
        } catch (const Error& error) {
            if (error.what() == message || option->key != "value")
                continue;
        }
        return option->line;
    }
    return histogram.source.line;
}

Plan plan_of(const ServeConfig& config, const HistogramConfig& histogram) {
    const Request request = request_of(config, histogram);
    try {
        return plan_to_serve(request);
    } catch (const Error& error) {
        throw config.at(line_to_blame(config, histogram, error.what()), error);
    }
}

std::vector<ServedHistogram> plan_all(const ServeConfig& config) {
    std::vector<ServedHistogram> served;
    std::map<std::string, std::string> owners;
    for (const char* own :
         {"build_info", "lost_events_total", "pending_operations", "pending_oldest_seconds"})
        owners[std::string("khist_") + own] = "khist itself";
    for (const HistogramConfig& histogram : config.histograms) {
        Plan plan = plan_of(config, histogram);
        const uint32_t line = histogram.name.line;
        const std::string metric = prometheus_name(histogram.name.value, plan.subject);
        for (const char* suffix : {"", "_bucket", "_sum", "_count", "_total"})
            if (const auto [owner, added] =
                    owners.emplace(metric + suffix, fmt::format("line {}", line));
                !added)
                throw config.at(
                    line, {Status::usage,
                           fmt::format("the metric {} belongs to {}", owner->first, owner->second),
                           "choose another name"});
        served.push_back({metric, line, std::move(plan)});
    }
    return served;
}

/// Opens and starts the collectors, then gives up every privilege and hands them to their threads.
void begin_counting(const ServeConfig& config, std::span<const ServedHistogram> served,
                    Account account, bool verbose, CollectorSet& running) {
    std::vector<std::unique_ptr<Collector>> collectors;
    for (const ServedHistogram& histogram : served) {
        collectors.push_back(
            config.on_line(histogram.line, [&] { return open_live_collector(histogram.plan); }));
        if (!verbose)
            continue;
        const Method method = collectors.back()->method();
        note(fmt::format("{}: {}", histogram.metric, trim(method.backend + " " + method.attach)));
        for (const std::string& reason : method.passed_over)
            note(fmt::format("{}: passed over {}", histogram.metric, reason));
    }
    for (const auto& collector : collectors)
        collector->start();
    become(account);
    drop_capabilities();
    running.keep(std::move(collectors), drop_capabilities);
}

std::string metrics_page(std::span<ServedHistogram> served, CollectorSet& running,
                         Exposition exposition) {
    std::vector<Tally> tallies = running.take(false);
    std::vector<Metric> metrics;
    for (size_t i = 0; i < served.size(); ++i) {
        served[i].totals.add(tallies[i]);
        tallies[i] = served[i].totals.tally();
        if (const bool is_native = has_all_fine_counts(tallies[i]);
            std::exchange(served[i].was_native, is_native) && !is_native)
            note(served[i].metric +
                 " had more keys and values at once than there is room for, and "
                 "has only its classic buckets from now on; give it fewer keys, and restart");
        metrics.push_back({served[i].metric, &served[i].plan.subject, &tallies[i]});
    }
    return exposition == Exposition::protobuf ? protobuf_page(metrics) : prometheus_page(metrics);
}

std::string histograms_in_words(size_t count) {
    return fmt::format("{} histogram{}", count, count == 1 ? "" : "s");
}

} // namespace

int run_serve(const Settings& settings) {
    if (settings.operands.size() != 1)
        reject("khist serve takes one configuration file", "as in: khist serve /etc/khist.toml");
    ServeConfig config = read_serve_config(settings.operands.front());
    const Account account =
        config.user
            ? config.on_line(config.user->line, [&] { return find_account(config.user->value); })
            : default_account();
    std::vector<ServedHistogram> served = plan_all(config);
    if (settings.check) {
        if (!settings.output.quiet)
            fmt::print("{} is valid: {}\n", printable(config.path),
                       histograms_in_words(served.size()));
        return 0;
    }

    Signals signals;
    remove_leftovers();
    HttpProcess http(listen_on(config.listen), account);
    CollectorSet running(served.size());
    begin_counting(config, served, account, settings.verbose, running);
    if (!settings.output.quiet)
        fmt::print(stderr, "Tracing {}, served at http://{}/metrics\n",
                   histograms_in_words(served.size()), config.listen.text());
    announce_readiness();
    for (;;) {
        std::array<pollfd, 2> watched{
            {{signals.descriptor(), POLLIN}, {http.descriptor(), POLLIN}}};
        if (poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR)
            fail_system(errno, "cannot wait for scrapes");
        const auto signal = watched[0].revents != 0 ? signals.next() : std::nullopt;
        if (signal && signal->kind == Signals::Received::Kind::end)
            return 0;
        if (watched[1].revents != 0) {
            const Exposition exposition = http.accept_request();
            http.answer(metrics_page(served, running, exposition));
        }
    }
}

} // namespace khist

#else

int khist::run_serve(const Settings& /*settings*/) {
    fail("this khist was built without serve",
         "install the khist package, or build with -DKHIST_SERVE=ON");
}

#endif
