// The recorded machine's threads and what they had mapped, as of the last record taken in.
#pragma once

#include "recording/perf/binaries.hpp"

namespace khist::perf_data {

class Processes {
public:
    struct Thread {
        uint32_t pid = Record::unknown;
        std::string comm;
        uint64_t exit = 0; ///< Counts the exits, where it has had one.
    };

    struct Place {
        Binary* binary;
        uint64_t offset; ///< In its file.
    };

    Processes(const Origin& origin, Binaries& binaries) : origin_(origin), binaries_(binaries) {}

    /// Takes in a COMM, FORK, EXIT, MMAP or MMAP2 record.
    void follow(const Packet& packet);

    [[nodiscard]] const Thread* thread(uint32_t tid) const;
    /// It differs wherever the names of addresses may.
    [[nodiscard]] uint64_t layout_of(uint32_t pid) const;
    /// Nothing where no code was mapped.
    [[nodiscard]] std::optional<Place> place_of(uint32_t pid, uint64_t address) const;

private:
    struct Region {
        uint64_t end = 0, offset = 0;
        std::shared_ptr<Binary> binary;
    };
    struct Space {
        uint64_t layout = 0;
        std::map<uint64_t, Region> regions; ///< By start.
    };

    Thread& thread_in(uint32_t pid, uint32_t tid);
    void forget(uint32_t tid);
    void rename(const Packet& packet);
    void fork_or_exit(const Packet& packet);
    void map(const Packet& packet);
    void add_region(uint32_t pid, uint64_t start, const Region& region);

    const Origin& origin_;
    Binaries& binaries_;
    std::unordered_map<uint32_t, Thread> threads_;
    /// By process. A fork shares its parent's until one of them maps more.
    std::unordered_map<uint32_t, std::shared_ptr<Space>> spaces_;
    std::deque<std::pair<uint32_t, uint64_t>> exited_;   ///< Threads, with their Thread::exit.
    std::unordered_map<uint32_t, size_t> thread_counts_; ///< By process.
    uint64_t layouts_ = 0, exits_ = 0;
};

} // namespace khist::perf_data
