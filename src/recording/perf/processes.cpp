#include "recording/perf/processes.hpp"

namespace khist::perf_data {

const Processes::Thread* Processes::thread(uint32_t tid) const {
    const auto found = threads_.find(tid);
    return found != threads_.end() ? &found->second : nullptr;
}

uint64_t Processes::layout_of(uint32_t pid) const {
    const auto found = spaces_.find(pid);
    return found != spaces_.end() ? found->second->layout : 0;
}

Processes::Thread& Processes::thread_in(uint32_t pid, uint32_t tid) {
    if (const Thread* known = thread(tid); known != nullptr && known->pid != pid)
        forget(tid);
    const auto [entry, is_new] = threads_.try_emplace(tid, Thread{pid});
    thread_counts_[pid] += is_new ? 1 : 0;
    return entry->second;
}

void Processes::forget(uint32_t tid) {
    const auto gone = threads_.extract(tid);
    if (gone && --thread_counts_[gone.mapped().pid] == 0) {
        thread_counts_.erase(gone.mapped().pid);
        spaces_.erase(gone.mapped().pid);
    }
}

void Processes::rename(const Packet& packet) {
    Cursor at(origin_, packet.body);
    const uint32_t pid = at.u32();
    Thread& named = thread_in(pid, at.u32());
    named.comm = at.text();
    named.exit = 0; // A thread that calls exec takes the number of the first, which has exited.
    if ((packet.misc & PERF_RECORD_MISC_COMM_EXEC) != 0)
        spaces_.erase(pid);
}

void Processes::fork_or_exit(const Packet& packet) {
    Cursor at(origin_, packet.body);
    const uint32_t pid = at.u32();
    const uint32_t parent_pid = at.u32();
    const uint32_t tid = at.u32();
    const Thread* parent = thread(at.u32());
    if (packet.type == PERF_RECORD_EXIT) {
        // A thread has a few more events after this record, so it is kept for a while.
        constexpr size_t most_exited = 4096;
        exited_.emplace_back(tid, thread_in(pid, tid).exit = ++exits_);
        if (exited_.size() <= most_exited)
            return;
        const auto [oldest, exit] = exited_.front();
        exited_.pop_front();
        if (const Thread* known = thread(oldest); known != nullptr && known->exit == exit)
            forget(oldest);
        return;
    }
    std::string comm = parent != nullptr ? parent->comm : "";
    thread_in(pid, tid) = {pid, std::move(comm)};
    if (pid == parent_pid)
        return;
    spaces_.erase(pid);
    // perf makes up a fork for each process that was there already, and lists its mappings itself.
    if (const auto inherited = spaces_.find(parent_pid);
        inherited != spaces_.end() && (packet.misc & PERF_RECORD_MISC_FORK_EXEC) == 0)
        spaces_.emplace(pid, std::shared_ptr(inherited->second));
}

void Processes::add_region(uint32_t pid, uint64_t start, const Region& region) {
    std::shared_ptr<Space>& space = spaces_[pid];
    if (space.use_count() != 1)
        space = std::make_shared<Space>(space ? *space : Space{});
    space->layout = ++layouts_;
    // What lay there before is gone, but for the parts that stick out.
    auto& regions = space->regions;
    for (const uint64_t edge : {start, region.end}) {
        auto under = regions.lower_bound(edge);
        if (under == regions.begin() || (--under)->second.end <= edge)
            continue;
        Region& cut = under->second;
        regions[edge] = {std::exchange(cut.end, edge), cut.offset + edge - under->first,
                         cut.binary};
    }
    regions.erase(regions.lower_bound(start), regions.lower_bound(region.end));
    regions[start] = region;
}

void Processes::map(const Packet& packet) {
    Cursor at(origin_, packet.body);
    const uint32_t pid = at.u32();
    at.u32();
    const uint64_t start = at.u64();
    const uint64_t end = start + at.u64();
    const uint64_t offset = at.u64();
    Identity identity;
    if (packet.type == PERF_RECORD_MMAP2) {
        Cursor file = at.part(24);
        if ((packet.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
            const uint64_t size = file.part(4).number(1);
            identity.build_id = file.bytes(size);
        } else {
            file.u64(); // The device, which an overlay changes.
            identity.inode = file.u64();
        }
        at.u64(); // The protection and the flags.
    }
    identity.path = at.text();
    const unsigned mode = packet.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_KERNEL)
        binaries_.add_kernel_mapping(identity, offset);
    else if (start < end && (packet.misc & PERF_RECORD_MISC_MMAP_DATA) == 0)
        add_region(pid, start, {end, offset, binaries_.get(identity)});
}

void Processes::follow(const Packet& packet) {
    if (packet.type == PERF_RECORD_COMM)
        rename(packet);
    else if (packet.type == PERF_RECORD_FORK || packet.type == PERF_RECORD_EXIT)
        fork_or_exit(packet);
    else
        map(packet);
}

std::optional<Processes::Place> Processes::place_of(uint32_t pid, uint64_t address) const {
    const auto space = spaces_.find(pid);
    if (space == spaces_.end())
        return std::nullopt;
    auto found = space->second->regions.upper_bound(address);
    if (found == space->second->regions.begin() || address >= (--found)->second.end)
        return std::nullopt;
    return Place{found->second.binary.get(), address - found->first + found->second.offset};
}

} // namespace khist::perf_data
