#include "explain/chain.hpp"

#include "explain/causes.hpp"

namespace khist::explain {
namespace {

const Phase* longest_phase(std::span<const Phase> phases, Phase::State state,
                           const Period& period) {
    const Phase* longest = nullptr;
    for (const Phase& phase : phases)
        if (phase.state == state && (longest == nullptr || phase.within(period).length() >
                                                               longest->within(period).length()))
            longest = &phase;
    return longest;
}

Link link_for(const History& history, uint32_t tid, const Period& period, bool is_first) {
    const TaskHistory& task = history.task(tid);
    const std::span<const Phase> phases = during(task.phases, period);
    Link link{tid, task.comm, period};
    for (const Phase& phase : phases)
        (phase.state == Phase::State::running    ? link.running
         : phase.state == Phase::State::runnable ? link.runnable
                                                 : link.asleep) += phase.within(period).length();
    const Phase* sleep = longest_phase(phases, Phase::State::asleep, period);
    if (sleep != nullptr && (is_first || link.asleep > std::max(link.running, link.runnable))) {
        link.sleep = *sleep;
        link.file = sleep->blockage ? sleep->blockage->file : "";
    }
    const Phase* wait = longest_phase(phases, Phase::State::runnable, period);
    if (!is_first && !link.sleep && wait != nullptr && link.runnable > link.running)
        for (const Restraint& restraint :
             find_restraints(history, tid, wait->cpu, wait->within(period), {}))
            link.restraint = restraint.cause;
    return link;
}

} // namespace

std::vector<Link> follow_wakeups(const History& history, uint32_t tid,
                                 const Circumstances& circumstances) {
    constexpr size_t longest_chain = 8;
    std::vector<Link> chain{link_for(history, tid, history.window, true)};
    Link& first = chain.front();
    if (!first.sleep)
        return {};
    if (const auto& blockage = first.sleep->blockage; blockage && blockage->descriptor)
        if (const auto file = circumstances.files.find(*blockage->descriptor);
            file != circumstances.files.end())
            first.file = file->second;
    while (chain.size() < longest_chain) {
        const std::optional<Phase>& sleep = chain.back().sleep;
        if (!sleep || !sleep->wakeup || !sleep->wakeup->handler.empty())
            break;
        chain.push_back(
            link_for(history, sleep->wakeup->tid, sleep->within(chain.back().period), false));
    }
    return chain;
}

} // namespace khist::explain
