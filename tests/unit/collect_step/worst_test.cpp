// The lists of the worst events, with slots that preempted events have left half written.
#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <utility>

#include "tests/unit/collect_step/machine.hpp"

using namespace khist;

namespace {

std::vector<Value> values_of(const Worst& worst) {
    std::vector<Value> values(worst.events.size());
    std::transform(worst.events.begin(), worst.events.end(), values.begin(),
                   std::mem_fn(&WorstEvent::value));
    return values;
}

void count_value(Machine& machine, __u64 value) {
    machine.env.record = {0, 0, 0, value};
    machine.step();
}

/// As an event does that is then preempted. It returns the slot.
khist_worst* claim_for(Machine& machine, __u64 value) {
    const auto probe = std::make_unique<khist_probe>();
    probe->sizes = machine.env.sizes;
    const __u64 claimed = khist_claim_worst(&machine.env, probe.get(), 0, 0, value);
    return claimed == 0 ? nullptr : khist_worst_slot(&machine.env, claimed - 1);
}

void finish(khist_worst* slot, __u64 value) {
    *slot = {KHIST_FULL, value};
}

} // namespace

TEST_CASE("the worst stay true while other events hold their slots") {
    std::mt19937_64 random(1); // NOLINT(*-msc*)
    for (int round = 0; round < 50; ++round) {
        Machine machine({.value = "u64", .worst = 5});
        Store& store = machine.open_store();
        std::vector<Value> all;
        std::vector<std::pair<khist_worst*, __u64>> preempted;
        for (__u64 step = 0; step < 200; ++step) {
            const __u64 value = step * static_cast<__u64>(round % 3) + random() % 50;
            all.push_back(value);
            if (random() % 3 != 0)
                count_value(machine, value);
            else if (khist_worst* slot = claim_for(machine, value))
                preempted.emplace_back(slot, value);
            if (random() % 20 == 0 || step == 199)
                for (const auto& [slot, held] : std::exchange(preempted, {}))
                    finish(slot, held);
        }
        std::sort(all.rbegin(), all.rend());
        all.resize(5);
        CHECK((values_of(last_tally(store).worst) == all));
    }
}

TEST_CASE("where an event finds no slot, the list ends above it") {
    Machine machine({.value = "u64", .worst = 3},
                    [](khist_sizes& sizes) { sizes.worst_slots = 4; });
    Store& store = machine.open_store();
    for (const __u64 value : {10ULL, 20ULL, 90ULL, 30ULL})
        count_value(machine, value);
    khist_worst* slot = claim_for(machine, 80);
    count_value(machine, 50);
    finish(slot, 80);
    const Worst worst = last_tally(store).worst;
    CHECK((values_of(worst) == std::vector<Value>{90, 80}));
    CHECK(worst.depth == 2);
}
