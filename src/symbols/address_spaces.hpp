// What each process had mapped at each time.
#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "symbols/mapped_files.hpp"
#include "symbols/sideband.hpp"

namespace khist {

class AddressSpaces {
public:
    /// The address spaces that an exit or an exec has ended are kept up to this many.
    explicit AddressSpaces(size_t most_ended = 50000) : most_ended_(most_ended) {}

    void apply(const ProcessNews& news);
    /// Reads /proc for what the process has mapped now, and takes that to hold from `since` on.
    void read_process(uint32_t pid, Nanoseconds since);
    [[nodiscard]] bool knows(uint32_t pid) const { return processes_.contains(pid); }
    /// Nothing where no code was mapped.
    std::optional<std::string> name(uint32_t pid, Nanoseconds time, uint64_t address);

    struct Place {
        MappedFile* file; ///< It holds until the next news.
        uint64_t offset;
    };
    [[nodiscard]] std::optional<Place> place(uint32_t pid, Nanoseconds time,
                                             uint64_t address) const;
    /// The processes that have put other code where they had some before, since the last call.
    std::set<uint32_t> take_remapped() { return std::exchange(remapped_, {}); }

private:
    struct Region {
        uint64_t start, end, offset;
        Nanoseconds since;
        std::shared_ptr<MappedFile> file;
    };
    using Regions = std::vector<Region>; ///< In the order in which they were mapped.
    /// From a fork or an exec to the next exec or the exit.
    struct Space {
        Nanoseconds since;
        std::shared_ptr<Regions> regions; ///< Shared with forks, until one of them maps more.
        bool ended = false;
    };

    void begin(uint32_t pid, Nanoseconds time, std::shared_ptr<Regions> regions);
    void end(uint32_t pid);
    void map(uint32_t pid, Nanoseconds time, const CodeMapping& mapping);
    void recover(Nanoseconds time);

    size_t most_ended_;
    MappedFiles files_;
    std::unordered_map<uint32_t, std::vector<Space>> processes_; ///< Oldest first; never empty.
    std::deque<uint32_t> ended_;
    std::set<uint32_t> remapped_;
};

} // namespace khist
