#include "flight/events.hpp"

#include <fmt/format.h>

#include "event/syscalls.hpp"
#include "explain/explanation.hpp"
#include "plan/presets.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// Globs for the tracepoints behind a plan, where it has any.
std::vector<std::string> events_behind(const Plan& plan) {
    if (const Preset* preset = find_preset(plan.subject.source))
        return split(preset->recorded, " ");
    std::vector<std::string> names;
    for (const Probe& probe : plan.probes) {
        const Event& event = probe.event;
        if (!event.is_syscall() || event.is_tracepoint)
            names.push_back(event.name);
        else if (shares_tracepoint(event))
            names.emplace_back("raw_syscalls:*");
        else
            for (const Site& site : event.sites)
                for (const char* end : {"enter", "exit"})
                    names.push_back(
                        fmt::format("syscalls:sys_{}_{}", end, kernel_name_of_syscall(site.name)));
    }
    return names;
}

/// Without a colon, the glob is for either half of the name.
bool event_matches(const std::string& glob, const std::string& event) {
    if (glob.find(':') != std::string::npos)
        return glob_matches(glob, event);
    return glob_matches(glob + ":*", event) || glob_matches("*:" + glob, event);
}

} // namespace

std::set<std::string> choose_events(std::span<const std::string> available, const Plan& plan,
                                    std::span<const std::string> more) {
    std::vector<std::string> wanted = explain::tracepoints();
    for (const std::string& glob : events_behind(plan))
        wanted.push_back(glob);

    // A sleep's stack tells its call, but only the call's own event tells the descriptor.
    if (story_of(plan.subject.source) == Story::wait)
        for (const std::string& call : split(explain::calls_on_descriptors, " "))
            for (const char* end : {"enter", "exit"})
                wanted.push_back(fmt::format("syscalls:sys_{}_{}", end, call));

    std::set<std::string> chosen;
    for (const std::string& event : available)
        for (const std::string& glob : wanted)
            if (glob_matches(glob, event))
                chosen.insert(event);
    for (const std::string& glob : more) {
        bool matched = false;
        for (const std::string& event : available) {
            if (event_matches(glob, event)) {
                chosen.insert(event);
                matched = true;
            }
        }
        if (!matched)
            reject("--record: no tracepoint matches " + glob,
                   suggest(glob, available, "khist list shows them all"));
    }
    return chosen;
}

} // namespace khist
