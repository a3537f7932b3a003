// Several live requests that are counted together, for overview and top.
#pragma once

#include "cli/settings.hpp"
#include "collect/collector_set.hpp"
#include "collect/live_clock.hpp"
#include "hist/totals.hpp"
#include "overview/overview.hpp"

namespace khist {

/// It starts threads, so block the signals first. Counting has begun once it is constructed.
class Survey {
public:
    /// Of every topic that this machine can give. Fails only if there is none.
    Survey();
    /// Of one request, which has no topic.
    explicit Survey(const Request& request);

    /// A reading for each request, with no tally.
    [[nodiscard]] const std::vector<Reading>& readings() const { return readings_; }
    /// Counts until `deadline`, from the start. False if one of the descriptors is readable first.
    bool wait(Nanoseconds deadline, std::span<const int> descriptors);
    [[nodiscard]] Nanoseconds elapsed() const { return clock_.elapsed(); }
    /// What each request has counted since the last call.
    std::vector<Tally> take(bool last);

private:
    std::unique_ptr<Collector> open(const Request& request, Reading& reading,
                                    class Catalog& catalog);
    void begin(std::vector<std::unique_ptr<Collector>> collectors);
    [[nodiscard]] bool is_per_packet(size_t index) const;
    /// Lets the probes that run for each packet rest, or wakes them.
    void pace();

    CollectorSet collectors_;
    std::vector<Reading> readings_;
    std::vector<std::optional<Totals>> early_; ///< What pace() has taken since the last take().
    LiveClock clock_;
    Nanoseconds next_pace_ = Nanoseconds::max();
    bool is_resting_ = false;
};

/// The readings with their tallies, judged.
Overview make_overview(std::vector<Reading> readings, std::vector<Tally> tallies);

} // namespace khist
