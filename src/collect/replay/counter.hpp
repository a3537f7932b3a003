// Runs the per-event step on the records of a recording.
#pragma once

#include "collect/replay/operands.hpp"
#include "collect/step/store.hpp"

struct khist_env;

namespace khist {

class Counter {
public:
    /// Chooses the events that `recording` reads. `path` is as for Tasks; `calls` may be null.
    Counter(const Plan& plan, Recording& recording, const std::string& path, CallReader* calls,
            const std::vector<const Event*>& events);
    Counter(const Counter&) = delete;
    Counter& operator=(const Counter&) = delete;
    ~Counter();

    /// Counts the current record.
    void count();
    /// Moves what was counted into the tally. `now` is on the recording's clock.
    void take(Tally& tally, Nanoseconds now);

private:
    /// One probe, on one of the recorded events that can set it off.
    struct Route {
        const khist_probe* probe = nullptr;
        std::optional<size_t> call_end;
        std::vector<Slot> slots;
        unsigned blamed_tasks = 0;
    };
    struct Input {
        std::vector<Route> routes;
        bool is_of_calls = false;
    };

    Input& input_of(const Event& event);
    void add_probe(const Probe& probe, const std::vector<const Event*>& recorded,
                   Operands& operands);
    void notice_loss();
    void forget_starts();
    void drain(Store::Occasion occasion);

    const Plan& plan_;
    bool spans_cpus_; ///< A duration may end on another CPU than it began on.
    Recording& recording_;
    CallReader* calls_;
    Tasks tasks_;
    khist_sizes sizes_;
    std::unique_ptr<khist_env> env_;
    std::vector<std::unique_ptr<khist_probe>> probes_;
    std::vector<Input> inputs_; ///< By Event::id.
    std::vector<const Event*> selected_;
    std::optional<Store> store_;
    uint64_t gaps_ = 0, forgotten_ = 0;
};

} // namespace khist
