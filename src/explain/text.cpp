// An explanation, for people.
#include <fmt/format.h>

#include "explain/timeline.hpp"
#include "sys/text.hpp"

namespace khist::explain {
namespace {

constexpr size_t most_lines = 8;

std::string describe(const Occupant& occupant) {
    if (occupant.kind != "task")
        return occupant.name.empty() ? occupant.kind : occupant.kind + " " + occupant.name;
    const int64_t priority = occupant.priority.value_or(first_normal_priority);
    return fmt::format(
        "{} (tid {}{})", occupant.name, occupant.tid,
        priority < 0 ? ", deadline"
        : priority < first_normal_priority
            ? fmt::format(", real-time priority {}", first_normal_priority - 1 - priority)
            : "");
}

/// The longest few, one to a line, and the sum of the rest.
template <typename Item, typename Describe>
std::string list_longest(const std::vector<Item>& items, Describe describe_item) {
    std::string text;
    Item rest;
    for (size_t i = 0; i < items.size(); ++i) {
        if (i < most_lines) {
            text += fmt::format("  {:>10} {:>6}  {}\n", readable(items[i].total), items[i].count,
                                describe_item(items[i]));
        } else {
            rest.total += items[i].total;
            rest.count += items[i].count;
        }
    }
    if (items.size() > most_lines)
        text += fmt::format("  {:>10} {:>6}  {} others\n", readable(rest.total), rest.count,
                            items.size() - most_lines);
    return text;
}

std::string stage_details(const StageAccount& account) {
    if (account.occupants.empty() && account.locks.empty())
        return {};
    std::string text =
        fmt::format("\n{}, {}:\n", name_of(account.stage).name, readable(account.length));
    const auto header = [](std::string_view what) {
        return fmt::format("  {:>10} {:>6}  {}\n", "time", "count", what);
    };
    if (!account.occupants.empty())
        text += header("who had the CPU") +
                list_longest(account.occupants, [](const Occupant& occupant) {
                    return fmt::format(
                        "CPU {}: {}{}", occupant.cpu, describe(occupant),
                        occupant.as_bystander > occupant.total / 2 ? ", not the cause" : "");
                });
    if (!account.locks.empty())
        text += header("locks") + list_longest(account.locks, [](const LockUse& use) {
                    return explain::describe(use);
                });
    return text;
}

std::string largest_stage(const Explanation& explanation, const StageAccount& largest) {
    const std::string opening = fmt::format("The largest stage is {}", name_of(largest.stage).name);
    const auto blame = [](const Occupant& occupant) {
        return occupant.total - occupant.as_bystander;
    };
    const auto chief =
        std::max_element(largest.occupants.begin(), largest.occupants.end(),
                         [&](const Occupant& a, const Occupant& b) { return blame(a) < blame(b); });
    // A device works on whatever the CPU does meanwhile.
    if (chief == largest.occupants.end() || largest.stage == Stage::device)
        return opening + '.';
    const bool has_waits = largest.stage == Stage::schedule ||
                           std::any_of(largest.occupants.begin(), largest.occupants.end(),
                                       [](const Occupant& occupant) {
                                           return occupant.as_bystander > Nanoseconds(0);
                                       });
    for (const Cause& cause : explanation.causes)
        if (has_waits && cause.kind != Cause::Kind::affinity &&
            (cause.total >= blame(*chief) || chief->kind == "idle"))
            return fmt::format("{}; for {} of it, {}.", opening, readable(cause.total),
                               cause.summary());
    if (chief->kind == "idle")
        return fmt::format("{}; for {} of it, the CPU was idle.", opening, readable(blame(*chief)));
    return fmt::format("{}; {} of it went to {}.", opening, readable(blame(*chief)),
                       describe(*chief));
}

std::string named(const Link& link) {
    return fmt::format("{} (tid {})", link.comm, link.tid);
}

/// What a waker did while the task that it woke was asleep.
std::string describe_waker(const Link& waker) {
    const Nanoseconds known = waker.running + waker.runnable + waker.asleep;
    if (known < waker.period.length() / 2)
        return fmt::format("The recording does not show what {} did meanwhile.", named(waker));
    const std::string_view verdict = waker.sleep                       ? "was mostly asleep itself"
                                     : waker.running >= waker.runnable ? "was mostly busy on a CPU"
                                                                       : "mostly waited for a CPU";
    return fmt::format(
        "Meanwhile {} {}: it ran for {}, waited for a CPU for {} and slept for {}.{}", named(waker),
        verdict, readable(waker.running), readable(waker.runnable), readable(waker.asleep),
        waker.restraint ? fmt::format(" For {} of that wait, {}.", readable(waker.restraint->total),
                                      waker.restraint->summary())
                        : "");
}

std::string describe_sleep(const Link& link, const Phase& sleep, const Link* waker) {
    const std::string place = sleep.blockage ? explain::describe(*sleep.blockage, link.file) : "";
    const bool is_on_lock = sleep.blockage && !sleep.blockage->lock.empty();
    const std::string ending =
        !sleep.wakeup                    ? ""
        : !sleep.wakeup->handler.empty() ? fmt::format(", until {} woke it", sleep.wakeup->handler)
        : waker == nullptr               ? fmt::format(", until tid {} woke it", sleep.wakeup->tid)
                                         : fmt::format(", until {} {}woke it", named(*waker),
                                         is_on_lock ? "released the lock and " : "");
    return fmt::format("{} slept for {}{}{}{}.", named(link),
                       readable(sleep.within(link.period).length()), place.empty() ? "" : " ",
                       place, ending);
}

std::string stacks_of(const std::vector<Link>& chain) {
    std::string text;
    for (const Link& link : chain) {
        const Blockage* blockage = link.sleep ? link.sleep->blockage.get() : nullptr;
        if (blockage == nullptr || !blockage->stack || blockage->stack->empty())
            continue;
        text += fmt::format("\n{} slept in:\n", named(link));
        std::vector<std::string> frames = split(*blockage->stack, ";");
        std::reverse(frames.begin(), frames.end());
        text += "    " + join(frames, "\n    ") + '\n';
    }
    return text;
}

std::string stage_table(const Explanation& explanation, const StageAccount& largest) {
    Nanoseconds total{0};
    for (const StageAccount& account : explanation.stages)
        total += account.length;
    std::string text = "\n";
    for (const StageAccount& account : explanation.stages) {
        const double share = 100.0 * static_cast<double>(account.length.count()) /
                             static_cast<double>(std::max<int64_t>(total.count(), 1));
        text += fmt::format("{} {:<8} {:>10} {:>5.1f}%  {}\n", &account == &largest ? '*' : ' ',
                            name_of(account.stage).name, readable(account.length), share,
                            name_of(account.stage).meaning);
    }
    return text + '\n';
}

} // namespace

std::string describe(const LockUse& use) {
    return use.held ? fmt::format("held by {} through {}", use.caller, use.function)
                    : fmt::format("wait for {} ({})", use.caller, use.function);
}

std::string describe(const Blockage& blockage, const std::string& file) {
    std::vector<std::string> parts;
    if (blockage.is_uninterruptible)
        parts.emplace_back("uninterruptibly");
    if (const std::string call = call_of(blockage); !call.empty())
        parts.push_back("in " + call);
    if (!file.empty())
        parts.push_back("on " + file);
    if (blockage.descriptor)
        parts.push_back(file.empty() ? fmt::format("on descriptor {}", *blockage.descriptor)
                                     : fmt::format("(descriptor {})", *blockage.descriptor));
    if (!blockage.lock.empty())
        parts.push_back("for the " + blockage.lock);
    return join(parts, " ");
}

std::string headline(const Explanation& explanation) {
    const Marker& marker = explanation.marker;
    return fmt::format(
        "Outlier: {}, {}on CPU {} at {:.6f} s",
        marker.source.empty() ? marker.reading : marker.reading + " in " + marker.source,
        explanation.comm.empty() ? ""
                                 : fmt::format("for {} (tid {}) ", explanation.comm, marker.tid),
        marker.cpu, std::chrono::duration<double>(marker.time).count());
}

std::vector<std::string> findings(const Explanation& explanation) {
    std::vector<std::string> found;
    if (const StageAccount* largest = explanation.largest())
        found.push_back(largest_stage(explanation, *largest));
    for (const Cause& cause : explanation.causes) {
        // The first sentence may have named it already.
        const bool is_told = !found.empty() && found[0].find(cause.summary()) != std::string::npos;
        found.push_back(is_told ? cause.text
                                : fmt::format("For {}, {}. {}", readable(cause.total),
                                              cause.summary(), cause.text));
    }
    const std::vector<Link>& chain = explanation.chain;
    for (size_t index = 0; index < chain.size(); ++index) {
        const Link& link = chain[index];
        if (index > 0)
            found.push_back(describe_waker(link));
        if (link.sleep)
            found.push_back(describe_sleep(link, *link.sleep,
                                           index + 1 < chain.size() ? &chain[index + 1] : nullptr));
    }
    return found;
}

std::string to_text(const Explanation& explanation) {
    std::string text = headline(explanation) + '\n';
    if (const StageAccount* largest = explanation.largest())
        text += stage_table(explanation, *largest);
    for (const std::string& finding : findings(explanation))
        text += finding + "\n";
    for (const std::string& note : explanation.notes)
        text += note + "\n";
    for (const std::string& missing : explanation.missing)
        text += "Missing: " + missing + "\n";
    text += stacks_of(explanation.chain);
    for (const StageAccount& account : explanation.stages)
        text += stage_details(account);
    return text;
}

} // namespace khist::explain
