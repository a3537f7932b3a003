#include "symbols/address_spaces.hpp"

#include <algorithm>

namespace khist {

void AddressSpaces::begin(uint32_t pid, Nanoseconds time, std::shared_ptr<Regions> regions) {
    end(pid);
    processes_[pid].push_back({time, std::move(regions)});
}

void AddressSpaces::end(uint32_t pid) {
    if (!knows(pid) || std::exchange(processes_[pid].back().ended, true))
        return;
    ended_.push_back(pid);
    if (ended_.size() <= most_ended_)
        return;
    const auto oldest = processes_.find(ended_.front());
    ended_.pop_front();
    oldest->second.erase(oldest->second.begin());
    if (oldest->second.empty())
        processes_.erase(oldest);
}

void AddressSpaces::map(uint32_t pid, Nanoseconds time, const CodeMapping& mapping) {
    constexpr size_t most_regions = 4096;
    std::shared_ptr<Regions>& shared = processes_[pid].back().regions;
    Region added{mapping.start, mapping.end, mapping.offset, time, files_.get(mapping, pid)};
    // Compilers that run in a process report the same memory again at each change of protection.
    const auto under = std::find_if(shared->rbegin(), shared->rend(), [&](const Region& region) {
        return region.start < added.end && added.start < region.end;
    });
    if (under != shared->rend() && under->file == added.file && under->start <= added.start &&
        added.end <= under->end &&
        (mapping.inode == 0 || under->start - under->offset == added.start - added.offset))
        return;
    if (under != shared->rend() && (mapping.inode != 0 || under->file != added.file))
        remapped_.insert(pid);
    if (shared.use_count() > 1)
        shared = std::make_shared<Regions>(*shared);
    // The first regions are the program and its libraries, which stay.
    if (shared->size() >= most_regions)
        shared->erase(shared->begin() + most_regions / 2);
    shared->push_back(std::move(added));
}

void AddressSpaces::read_process(uint32_t pid, Nanoseconds since) {
    const std::vector<CodeMapping> mappings = read_code_mappings(pid);
    if (mappings.empty()) {
        end(pid);
        return;
    }
    begin(pid, since, std::make_shared<Regions>());
    for (const CodeMapping& mapping : mappings)
        map(pid, since, mapping);
}

/// After lost news, any process may have exited or mapped more.
void AddressSpaces::recover(Nanoseconds time) {
    std::vector<uint32_t> running;
    for (const auto& [pid, spaces] : processes_)
        if (!spaces.back().ended)
            running.push_back(pid);
    for (const uint32_t pid : running)
        read_process(pid, time);
}

void AddressSpaces::apply(const ProcessNews& news) {
    switch (news.kind) {
    case ProcessNews::Kind::fork:
        if (knows(news.parent))
            begin(news.pid, news.time, processes_[news.parent].back().regions);
        else
            read_process(news.pid, news.time);
        break;
    case ProcessNews::Kind::exec:
        begin(news.pid, news.time, std::make_shared<Regions>());
        break;
    case ProcessNews::Kind::map:
        if (!knows(news.pid))
            read_process(news.pid, {});
        if (knows(news.pid))
            map(news.pid, news.time, news.mapping);
        break;
    case ProcessNews::Kind::exit:
        end(news.pid);
        break;
    case ProcessNews::Kind::new_thread:
    case ProcessNews::Kind::thread_exit:
        break;
    case ProcessNews::Kind::lost:
        recover(news.time);
        break;
    }
}

std::optional<std::string> AddressSpaces::name(uint32_t pid, Nanoseconds time, uint64_t address) {
    const auto found = place(pid, time, address);
    return found ? std::optional(found->file->name_at(found->offset)) : std::nullopt;
}

std::optional<AddressSpaces::Place> AddressSpaces::place(uint32_t pid, Nanoseconds time,
                                                         uint64_t address) const {
    if (!knows(pid))
        return std::nullopt;
    const std::vector<Space>& spaces = processes_.at(pid);
    const auto space = std::find_if(spaces.rbegin(), spaces.rend(), [&](const Space& candidate) {
        return candidate.since <= time;
    });
    if (space == spaces.rend())
        return std::nullopt;
    const auto region =
        std::find_if(space->regions->rbegin(), space->regions->rend(), [&](const Region& r) {
            return r.since <= time && address >= r.start && address < r.end;
        });
    if (region == space->regions->rend())
        return std::nullopt;
    return Place{region->file.get(), address - region->start + region->offset};
}

} // namespace khist
