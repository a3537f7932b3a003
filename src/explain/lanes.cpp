#include "explain/lanes.hpp"

#include <fmt/format.h>

namespace khist::explain {
namespace {

/// The outlier's task, its wakers, and those that had its CPU longest.
std::vector<uint32_t> involved_tasks(const Explanation& explanation) {
    constexpr size_t most_in_a_stage = 6;
    std::vector<uint32_t> tids;
    const auto add = [&](uint32_t tid) {
        if (!explanation.history.task(tid).phases.empty() &&
            std::find(tids.begin(), tids.end(), tid) == tids.end())
            tids.push_back(tid);
    };
    add(explanation.marker.tid);
    for (const Link& link : explanation.chain)
        add(link.tid);
    for (const StageAccount& stage : explanation.stages)
        for (size_t rank = 0; rank < std::min(stage.occupants.size(), most_in_a_stage); ++rank)
            if (stage.occupants[rank].total > explanation.history.window.length() / 100)
                add(stage.occupants[rank].tid);
    return tids;
}

class LaneMaker {
public:
    LaneMaker(const Explanation& explanation, size_t most_slices)
        : explanation_(explanation), history_(explanation.history),
          tids_(involved_tasks(explanation)), most_slices_(most_slices) {}

    Lanes make() {
        choose_shortest();
        add_episodes(made_.lanes.emplace_back(Lane{"Stages"}), "stages", explanation_.course);
        for (const uint32_t tid : tids_)
            add_task(tid);
        for (const auto& [number, cpu] : history_.cpus)
            add_cpu(number, cpu);
        for (const uint32_t tid : tids_)
            add_arrows(tid);
        return std::move(made_);
    }

private:
    [[nodiscard]] Period shown(const Period& period) const {
        const Period part = period.within(history_.window);
        return {part.start - history_.window.start, part.end - history_.window.start};
    }
    [[nodiscard]] bool is_drawn(const Period& period) const {
        return shown(period).length() > made_.left_out.value_or(Nanoseconds(0));
    }
    [[nodiscard]] std::string task_name(uint32_t tid) const {
        return fmt::format("{} (tid {})", history_.task(tid).comm, tid);
    }

    void choose_shortest() {
        std::vector<Nanoseconds> lengths;
        const auto add = [&](const auto& periods) {
            for (const Period& period : periods)
                lengths.push_back(shown(period).length());
        };
        add(explanation_.course);
        for (const uint32_t tid : tids_) {
            add(history_.task(tid).phases);
            add(history_.task(tid).locks);
        }
        for (const auto& entry : history_.cpus) {
            add(entry.second.turns);
            add(entry.second.interrupts);
            add(entry.second.locks);
        }
        if (lengths.size() <= most_slices_)
            return;
        const auto cut = lengths.begin() + static_cast<ptrdiff_t>(most_slices_);
        std::nth_element(lengths.begin(), cut, lengths.end(), std::greater<>());
        made_.left_out = *cut;
    }

    /// Each goes in the first row that has room, so one that is nested lies below the outer one.
    void add_episodes(Lane& lane, const std::string& row_name, std::vector<Episode> episodes) {
        std::sort(episodes.begin(), episodes.end(), [](const Episode& a, const Episode& b) {
            return std::pair(a.start, b.end) < std::pair(b.start, a.end);
        });
        const auto first = static_cast<ptrdiff_t>(lane.rows.size());
        for (const Episode& episode : episodes) {
            if (!is_drawn(episode))
                continue;
            const Period period = shown(episode);
            const auto free =
                std::find_if(lane.rows.begin() + first, lane.rows.end(),
                             [&](const Row& row) { return row.slices.back().end <= period.start; });
            (free != lane.rows.end() ? *free : lane.rows.emplace_back(Row{row_name}))
                .slices.push_back({period, episode.kind, episode.name});
        }
    }

    [[nodiscard]] Slice slice_of(uint32_t tid, const Phase& phase) const {
        if (phase.state == Phase::State::running)
            return {shown(phase), "running", fmt::format("running on CPU {}", phase.cpu)};
        if (phase.state == Phase::State::runnable)
            return {shown(phase), "runnable", fmt::format("waiting for CPU {}", phase.cpu)};
        Slice slice{shown(phase), "asleep", "asleep"};
        if (phase.blockage) {
            std::string file = phase.blockage->file;
            for (const Link& link : explanation_.chain)
                if (link.tid == tid && link.sleep && link.sleep->start == phase.start)
                    file = link.file;
            const std::string place = describe(*phase.blockage, file);
            slice.name += place.empty() ? "" : ' ' + place;
            slice.stack = phase.blockage->stack ? *phase.blockage->stack : "";
        }
        if (const std::optional<Wakeup>& wakeup = phase.wakeup)
            slice.detail = fmt::format(
                "woken by {} on CPU {}",
                wakeup->handler.empty() ? task_name(wakeup->tid) : wakeup->handler, wakeup->cpu);
        return slice;
    }

    void add_task(uint32_t tid) {
        task_lanes_[tid] = made_.lanes.size();
        Lane& lane = made_.lanes.emplace_back(Lane{task_name(tid), {{"state"}}});
        for (const Phase& phase : history_.task(tid).phases)
            if (is_drawn(phase))
                lane.rows.front().slices.push_back(slice_of(tid, phase));
        add_episodes(lane, "locks", history_.task(tid).locks);
    }

    void add_cpu(uint32_t number, const CpuHistory& cpu) {
        cpu_lanes_[number] = made_.lanes.size();
        Lane& lane = made_.lanes.emplace_back(Lane{fmt::format("CPU {}", number), {{"tasks"}}});
        for (const Turn& turn : cpu.turns)
            if (is_drawn(turn))
                lane.rows.front().slices.push_back(
                    turn.tid == 0 ? Slice{shown(turn), "idle", "idle"}
                                  : Slice{shown(turn), "task", task_name(turn.tid),
                                          fmt::format("kernel priority {}", turn.priority)});
        add_episodes(lane, "interrupts", cpu.interrupts);
        add_episodes(lane, "locks", cpu.locks);
    }

    void add_arrows(uint32_t tid) {
        for (const Phase& phase : history_.task(tid).phases) {
            if (!phase.wakeup || !is_drawn(phase))
                continue;
            const bool is_from_lane =
                phase.wakeup->handler.empty() && task_lanes_.contains(phase.wakeup->tid);
            const auto& lanes = is_from_lane ? task_lanes_ : cpu_lanes_;
            if (const auto from = lanes.find(is_from_lane ? phase.wakeup->tid : phase.wakeup->cpu);
                from != lanes.end())
                made_.arrows.push_back({shown(phase).end, from->second, task_lanes_[tid]});
        }
    }

    const Explanation& explanation_;
    const History& history_;
    std::vector<uint32_t> tids_;
    size_t most_slices_;
    std::map<uint32_t, size_t> task_lanes_, cpu_lanes_;
    Lanes made_;
};

} // namespace

Lanes lay_out_lanes(const Explanation& explanation, size_t most_slices) {
    return LaneMaker(explanation, most_slices).make();
}

} // namespace khist::explain
