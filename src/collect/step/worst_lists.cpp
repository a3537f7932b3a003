#include "collect/step/worst_lists.hpp"

#include <algorithm>
#include <utility>

namespace khist {

Worst drain_worst(const Plan& plan, const Tables& tables, uint32_t bank, const Namer& namer) {
    const khist_sizes& sizes = tables.sizes();
    __u64 lost = 0;
    for (size_t lane = 0; lane <= sizes.lane_mask; ++lane) {
        tables.lane(lane).worst_floor[bank] = 0;
        lost = std::max(lost, std::exchange(tables.lane(lane).worst_lost[bank], 0));
    }
    std::vector<khist_worst*> slots;
    for (size_t list = bank; list < (size_t{sizes.worst_mask} + 1) * 2; list += 2) {
        for (size_t index = 0; index < sizes.worst_slots; ++index) {
            auto& slot = tables.entry<khist_worst>(KHIST_WORST, list * sizes.worst_slots + index);
            if (slot.state == KHIST_EMPTY) // A list fills from its beginning.
                break;
            if (slot.state == KHIST_FULL)
                slots.push_back(&slot);
        }
    }
    std::sort(slots.begin(), slots.end(), [](const khist_worst* a, const khist_worst* b) {
        return a->value != b->value ? a->value > b->value : a->time < b->time;
    });
    Worst worst{plan.worst};
    for (khist_worst* slot : slots) {
        // What lies below an event that found no slot is not known to come next.
        if (slot->value < lost)
            worst.cut(worst.events.size());
        if (worst.events.size() < worst.depth) {
            WorstEvent& event = worst.events.emplace_back(
                name_event(plan, reinterpret_cast<const __u64*>(slot + 1), namer));
            event.value = IntType{8, plan.is_signed}.min() + slot->value;
            event.time = Nanoseconds(slot->time);
        }
        *slot = {};
    }
    return worst;
}

} // namespace khist
