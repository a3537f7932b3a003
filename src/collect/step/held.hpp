// What has started and not ended: the starts that wait, and the blocks that have not been freed.
// Both are read from their tables while events go on.
#pragma once

#include <unordered_map>

#include "collect/step/key_names.hpp"
#include "collect/step/tables.hpp"

namespace khist {

class Holdings {
public:
    /// It refers to all three.
    Holdings(const Plan& plan, const Tables& tables, const Namer& namer)
        : plan_(plan), tables_(tables), namer_(namer) {}

    /// `now` is on the clock of khist_now(), here and below.
    [[nodiscard]] Pending pending(Nanoseconds now) const;
    /// For a plan that reports what is held: sets the tally's series, and its worst events.
    void describe(Tally& tally, Nanoseconds now);

private:
    using Visit = std::function<void(Value value, const __u64* words)>;
    /// With the age of each.
    void each_start(Nanoseconds now, const Visit& visit) const;
    /// With the size of each.
    void each_block(const Visit& visit) const;

    const Plan& plan_;
    const Tables& tables_;
    const Namer& namer_;
    /// By their words. What a hash means is forgotten in time, but a block may be held for ever.
    std::unordered_map<std::string, Key> names_;
};

} // namespace khist
