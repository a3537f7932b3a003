// A set of integers that come in long unbroken stretches.
#pragma once

#include <cstdint>
#include <map>

namespace khist {

/// A stretch includes its `begin` and not its `end`.
class Spans {
public:
    void add(int64_t begin, int64_t end);
    /// How many of the stretch's integers are in the set.
    [[nodiscard]] int64_t overlap(int64_t begin, int64_t end) const;
    [[nodiscard]] int64_t size() const { return size_; }
    /// Each end by its begin. No two touch.
    [[nodiscard]] const std::map<int64_t, int64_t>& stretches() const { return ends_; }

private:
    std::map<int64_t, int64_t> ends_;
    int64_t size_ = 0;
};

} // namespace khist
