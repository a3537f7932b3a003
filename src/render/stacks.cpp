#include "render/stacks.hpp"

#include <algorithm>

namespace khist {

bool has_stack_key(const Subject& subject) {
    return std::any_of(subject.keys.begin(), subject.keys.end(), [](const KeyColumn& column) {
        return column.kind == KeyColumn::Kind::stack;
    });
}

std::vector<Frame> frames_of(const Subject& subject, const Key& key) {
    std::vector<Frame> frames;
    for (size_t i = 0; i < key.size(); ++i) {
        const KeyColumn& column = subject.keys[i];
        std::string_view rest = key[i];
        if (column.kind != KeyColumn::Kind::stack) {
            frames.push_back({rest, Frame::Kind::key, i});
            continue;
        }
        // User code has no kernel stack, and a kernel thread has no user stack.
        if (rest == no_stack_key && key.size() > 1)
            continue;
        const auto kind = column.name.ends_with("kstack") ? Frame::Kind::kernel : Frame::Kind::user;
        while (!rest.empty()) {
            frames.push_back({rest.substr(0, rest.find(';')), kind, i});
            rest.remove_prefix(std::min(frames.back().name.size() + 1, rest.size()));
        }
    }
    std::stable_sort(frames.begin(), frames.end(),
                     [](const Frame& a, const Frame& b) { return a.kind < b.kind; });
    return frames;
}

Value weight_of(const Histogram& histogram, const Figure& figure) {
    // A flame graph adds the inner calls to their callers by itself.
    return figure.is_sum() ? histogram.self.value_or(histogram.sum.value_or(-1)) : histogram.count;
}

Figure weighing_figure(const Subject& subject, const Tally& tally, const Figure& sort) {
    const bool weighs =
        sort.is_sum() && subject.has_values() &&
        std::all_of(tally.series.begin(), tally.series.end(), [&](const Series& series) {
            return series.histogram.count == 0 || weight_of(series.histogram, sort) >= 0;
        });
    return weighs ? sort : Figure("count");
}

} // namespace khist
