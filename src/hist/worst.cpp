#include "hist/worst.hpp"

#include <algorithm>

namespace khist {

void Worst::merge(const Worst& other) {
    events.insert(events.end(), other.events.begin(), other.events.end());
    std::stable_sort(events.begin(), events.end(), [](const WorstEvent& a, const WorstEvent& b) {
        return a.value != b.value ? a.value > b.value : a.time < b.time;
    });
    cut(other.depth);
}

void Worst::cut(size_t most) {
    depth = std::min(depth, most);
    events.resize(std::min(events.size(), depth));
}

} // namespace khist
