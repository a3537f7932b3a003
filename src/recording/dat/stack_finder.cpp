#include "recording/dat/stack_finder.hpp"

namespace khist {

StackFinder::StackFinder(CpuStream stream, const Formats& formats, bool swapped)
    : stream_(std::move(stream)), formats_(formats), swapped_(swapped) {
    take_record();
}

void StackFinder::close_from(unsigned level) {
    for (; !open_.empty() && open_.back()->level >= level; open_.pop_back())
        open_.back()->is_open = false;
}

void StackFinder::take_record() {
    const std::string_view data = stream_.data();
    const unsigned level = interrupt_level(data);
    const uint64_t tid = load_integer(&data[4], 4, swapped_);
    if (std::exchange(stream_.gap, {}))
        close_from(0);
    for (size_t side = 0; side < formats_.size(); ++side) {
        const auto [type, offset, word_size] = formats_.at(side);
        if (stream_.type() != type)
            continue;
        close_from(level + 1);
        if (open_.empty() || open_.back()->level != level || open_.back()->tid != tid ||
            !open_.back()->stacks.at(side).empty())
            return;
        // A stack ends with its record, with 0, or on old kernels with a word of ones.
        for (size_t at = offset; at + word_size <= data.size(); at += word_size) {
            const uint64_t address = load_integer(&data[at], word_size, swapped_);
            if (address == 0 || address == UINT64_MAX >> (64 - 8 * word_size))
                break;
            open_.back()->stacks.at(side).push_back(address);
        }
        return;
    }
    close_from(level);
    open_.push_back(&owners_.emplace_back(Owner{stream_.number(), level, tid}));
}

std::span<const uint64_t> StackFinder::find(uint64_t number, StackSide side) {
    constexpr size_t longest_interruption = 10000; // In records.
    for (;;) {
        for (; !owners_.empty() && owners_.front().number < number; owners_.pop_front())
            if (owners_.front().is_open)
                open_.erase(open_.begin());
        const bool is_settled =
            stream_.number() >= number &&
            (owners_.empty() || !owners_.front().is_open || owners_.size() > longest_interruption);
        if (is_settled || !stream_.next())
            break;
        take_record();
    }
    if (owners_.empty() || owners_.front().number != number)
        return {};
    return owners_.front().stacks.at(static_cast<size_t>(side));
}

} // namespace khist
