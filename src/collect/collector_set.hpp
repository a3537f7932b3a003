// Several live collectors at once, each waited on by a thread of its own.
#pragma once

#include <functional>
#include <memory>

#include "collect/collector.hpp"

namespace khist {

class CollectorSet {
public:
    /// The threads exist from here on, so that collectors opened later can leave their syscalls
    /// out.
    explicit CollectorSet(size_t count);
    CollectorSet(const CollectorSet&) = delete;
    CollectorSet& operator=(const CollectorSet&) = delete;
    ~CollectorSet();

    /// Hands over `count` collectors that have been started, or are null. Each thread calls
    /// `prepare` first.
    void keep(std::vector<std::unique_ptr<Collector>> collectors,
              const std::function<void()>& prepare);
    /// Collector::take() of each. It throws whatever has gone wrong on a thread.
    std::vector<Tally> take(bool last);
    /// Has each thread call `job` with its collector and that one's number, and waits for all.
    void each(const std::function<void(size_t, Collector&)>& job);

private:
    class Keeper;
    std::vector<std::unique_ptr<Keeper>> keepers_;
};

} // namespace khist
