#include "hist/spans.hpp"

#include <algorithm>

namespace khist {
namespace {

/// The first stretch that reaches `point` or lies past it.
auto first_reaching(const std::map<int64_t, int64_t>& ends, int64_t point) {
    const auto next = ends.upper_bound(point);
    return next != ends.begin() && std::prev(next)->second >= point ? std::prev(next) : next;
}

} // namespace

void Spans::add(int64_t begin, int64_t end) {
    if (begin >= end)
        return;
    auto next = first_reaching(ends_, begin);
    for (; next != ends_.end() && next->first <= end; next = ends_.erase(next)) {
        begin = std::min(begin, next->first);
        end = std::max(end, next->second);
        size_ -= next->second - next->first;
    }
    ends_.emplace_hint(next, begin, end);
    size_ += end - begin;
}

int64_t Spans::overlap(int64_t begin, int64_t end) const {
    int64_t shared = 0;
    for (auto next = first_reaching(ends_, begin); next != ends_.end() && next->first < end; ++next)
        shared += std::min(end, next->second) - std::max(begin, next->first);
    return shared;
}

} // namespace khist
