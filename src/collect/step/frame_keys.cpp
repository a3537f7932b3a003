#include "collect/step/frame_keys.hpp"

#include <algorithm>
#include <set>

#include "hist/totals.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using Frames = Operand::Frames;

std::optional<size_t> column_of(const Plan& plan, Frames frames) {
    for (size_t column = 0; column < plan.keys.size(); ++column)
        if (plan.keys[column].operand.frames == frames)
            return column;
    return std::nullopt;
}

/// `frames` is outermost first.
std::string caller_in(const std::vector<std::string>& frames, size_t callee) {
    if (callee == 0 || callee >= frames.size())
        return std::string(nobody_key);
    return frames[callee - 1] == truncated_frame ? std::string(unknown_frame) : frames[callee - 1];
}

} // namespace

std::optional<std::string> frame_name(const KeyPart& part, const unsigned long long* words,
                                      const Meanings& meanings) {
    std::string stack;
    for (const uint64_t hash : std::span(words, part.words)) {
        const auto meaning = hash == 0 ? std::string(unreadable_key) : meanings.find(hash);
        if (!meaning)
            return std::nullopt;
        if (*meaning != no_stack_key)
            stack += (stack.empty() ? "" : ";") + printable(*meaning);
    }
    const std::vector<std::string> frames = split(stack, ";");
    if (frames.empty())
        return std::string(no_stack_key);
    if (part.operand.frames == Frames::sampled && part.region == KeyPart::Region::key)
        return stack;
    return part.operand.frames == Frames::caller ? caller_in(frames, frames.size() - 1)
                                                 : frames.back();
}

size_t most_named_keys(const Plan& plan) {
    constexpr size_t stacks_for_each_function = 25;
    return plan.max_keys * (column_of(plan, Frames::sampled) ? stacks_for_each_function : 1);
}

void count_sampled_functions(const Plan& plan, std::vector<Series>& series) {
    const auto function = column_of(plan, Frames::sampled);
    if (!function)
        return;
    const auto caller = column_of(plan, Frames::caller);
    SeriesTable table(plan.keys.size(), plan.max_keys);
    // The functions that were sampled have the first claim to room.
    for (const bool inclusively : {false, true}) {
        for (const Series& one : series) {
            const std::vector<std::string> frames = split(one.key[*function], ";");
            std::set<size_t> positions; // A recursive function has each sample once.
            Key key = one.key;
            for (size_t i = inclusively ? 0 : frames.size() - 1; i < frames.size(); ++i) {
                key[*function] = frames[i];
                if (caller && !is_overflow(one.key))
                    key[*caller] = caller_in(frames, i);
                positions.insert(table.position(key));
            }
            for (const size_t position : positions) {
                Histogram& histogram = table.at(position);
                if (!inclusively)
                    histogram.merge(one.histogram);
                else if (!plan.subject.has_values())
                    histogram.inclusive = histogram.inclusive.value_or(0) + one.histogram.count;
            }
        }
    }
    series = table.take();
    std::erase_if(series, [](const Series& one) { return one.histogram.is_empty(); });
}

} // namespace khist
