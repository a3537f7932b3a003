// Which stack records of a trace.dat belong to which events.
//
// The kernel writes a stack as a record of its own, after the event. An interrupt may come between
// the two, with events and stacks of its own, so a stack belongs to the last event at its level.
#pragma once

#include <array>
#include <deque>

#include "recording/dat/cpu_stream.hpp"

namespace khist {

class StackFinder {
public:
    struct Format {
        size_t type = SIZE_MAX; ///< Of the records.
        size_t offset = 0, word_size = 8;
    };
    /// By StackSide.
    using Formats = std::array<Format, 2>;

    /// It reads ahead in its own copy of the stream, from the record that this is at.
    StackFinder(CpuStream stream, const Formats& formats, bool swapped);

    /// The addresses, innermost first, for the record of that number. Numbers must not go back.
    std::span<const uint64_t> find(uint64_t number, StackSide side);

private:
    struct Owner {
        uint64_t number = 0;
        unsigned level = 0;
        uint64_t tid = 0;
        bool is_open = true; ///< A stack of its own may yet come.
        std::array<std::vector<uint64_t>, 2> stacks;
    };

    void take_record();
    void close_from(unsigned level);

    CpuStream stream_;
    Formats formats_;
    bool swapped_;
    std::deque<Owner> owners_;
    std::vector<Owner*> open_; ///< By rising level.
};

} // namespace khist
