#include <dirent.h>

#include <algorithm>
#include <cstdlib>

#include "hist/report.hpp"
#include "symbols/address_spaces.hpp"
#include "symbols/perf_maps.hpp"
#include "symbols/stacks.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

std::vector<uint32_t> running_processes() {
    std::vector<uint32_t> pids;
    const std::unique_ptr<DIR, int (*)(DIR*)> proc(opendir("/proc"), closedir);
    while (const dirent* entry = proc ? readdir(proc.get()) : nullptr)
        if (const auto pid = static_cast<uint32_t>(std::strtoul(entry->d_name, nullptr, 10)))
            pids.push_back(pid);
    return pids;
}

class FollowedSymbols final : public LiveSymbols {
public:
    explicit FollowedSymbols(std::span<const uint32_t> pids) : everyone_(pids.empty()) {
        for (const uint32_t pid :
             everyone_ ? running_processes() : std::vector(pids.begin(), pids.end()))
            spaces_.read_process(pid, {});
    }

    [[nodiscard]] std::vector<int> descriptors() const override { return sideband_.descriptors(); }

    void update() override {
        std::optional<ProcessNews> loss;
        for (const ProcessNews& news : sideband_.read()) {
            if (news.kind == ProcessNews::Kind::fork || news.kind == ProcessNews::Kind::exec)
                perf_maps_.forget(news.pid);
            if (news.kind == ProcessNews::Kind::lost)
                loss = news;
            // A process outside khist's pid namespace has the number 0.
            else if (news.pid != 0 &&
                     (everyone_ ||
                      spaces_.knows(news.kind == ProcessNews::Kind::fork ? news.parent : news.pid)))
                spaces_.apply(news);
        }
        if (loss)
            spaces_.apply(*loss);
    }

    void catch_up(uint32_t pid) override {
        update();
        if (!spaces_.knows(pid))
            spaces_.read_process(pid, {});
    }

    Code code_at(uint32_t pid, Nanoseconds time, uint64_t address) override {
        const auto place = spaces_.place(pid, time, address);
        if (!place)
            return {frame_pointer_rule()};
        const khist_rule rule = place->file->rule_at(place->offset);
        return {rule, true, place->file->is_generated(), keeps_frame_pointer(rule)};
    }

    std::set<uint32_t> take_remapped() override { return spaces_.take_remapped(); }
    void watch_generated(uint32_t pid) override { perf_maps_.watch(pid); }

    std::string name_stack(uint32_t pid, Nanoseconds time,
                           std::span<const uint64_t> addresses) override {
        catch_up(pid);
        bool has_read_map = false;
        const auto name_of = [&](uint64_t address) -> std::optional<std::string> {
            const auto place = spaces_.place(pid, time, address);
            if (!place)
                return std::nullopt;
            if (!place->file->is_generated())
                return place->file->name_at(place->offset);
            if (!std::exchange(has_read_map, true))
                perf_maps_.refresh(pid);
            return perf_maps_.name(pid, address).value_or(place->file->name_at(place->offset));
        };
        std::vector<std::string> frames;
        for (size_t i = 0; i < addresses.size() && addresses[i] != 0; ++i) {
            // A return address lies past its call, which may be its function's last instruction.
            const auto name = addresses[i] == gap_in_stack
                                  ? std::string(truncated_frame)
                                  : name_of(addresses[i] - (i == 0 ? 0 : 1));
            frames.push_back(name.value_or(std::string(unknown_frame)));
        }
        return join_frames(std::move(frames));
    }

private:
    /// Open before /proc is read, so that nothing falls between them. It wakes at once, so that a
    /// file is opened before it is deleted or its container ends.
    Sideband sideband_ = Sideband::of_machine(Sideband::Wake::at_once);
    bool everyone_;
    AddressSpaces spaces_;
    PerfMaps perf_maps_;
};

} // namespace

std::string join_frames(std::vector<std::string> names) {
    // Where frame pointers give out, the walk goes on through whatever the register held.
    while (names.size() > 1 && names.back() == unknown_frame)
        names.pop_back();
    for (std::string& name : names)
        std::replace(name.begin(), name.end(), ';', ':');
    std::reverse(names.begin(), names.end());
    return join(names, ";");
}

std::unique_ptr<LiveSymbols> follow_user_symbols(std::span<const uint32_t> pids) {
    return std::make_unique<FollowedSymbols>(pids);
}

} // namespace khist
