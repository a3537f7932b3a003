#include "collect/step/held.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "hist/totals.hpp"
#include "plan/ends.hpp"

namespace khist {
namespace {

using KeptWords = std::array<__u64, KHIST_MAX_KEY_WORDS>;

/// Copies the words that follow an entry. False if its tag has changed meanwhile.
template <typename Entry>
bool copy_words(Entry& entry, __u64 tag, size_t count, KeptWords& words) {
    for (size_t index = 0; index < count; ++index)
        words.at(index) = load_shared(reinterpret_cast<__u64*>(&entry + 1)[index]);
    return load_shared(entry.tag) == tag;
}

} // namespace

void Holdings::each_start(Nanoseconds now, const Visit& visit) const {
    KeptWords words{};
    for (size_t slot = 0; slot <= tables_.sizes().start_mask; ++slot) {
        auto& start = tables_.entry<khist_start>(KHIST_STARTS, slot);
        const auto waits = [&] {
            return std::atomic_ref(start.state).load(std::memory_order_acquire) == KHIST_WAITING;
        };
        if (!waits())
            continue;
        const __u64 time = load_shared(start.time);
        if (copy_words(start, load_shared(start.tag), khist_kept_words(&tables_.sizes()), words) &&
            waits() && load_shared(start.time) == time)
            visit(std::max<int64_t>((now - Nanoseconds(time)).count(), 0), words.data());
    }
}

void Holdings::each_block(const Visit& visit) const {
    KeptWords words{};
    for (size_t slot = 0; slot <= tables_.sizes().block_mask; ++slot) {
        auto& block = tables_.entry<khist_block>(KHIST_BLOCKS, slot);
        const __u64 tag = load_shared(block.tag);
        if ((tag & KHIST_BLOCK_STATES) != KHIST_HELD)
            continue;
        if (const __u64 size = load_shared(block.size);
            copy_words(block, tag, tables_.sizes().key_words, words))
            visit(size, words.data());
    }
}

Pending Holdings::pending(Nanoseconds now) const {
    Pending pending;
    KeptWords oldest{};
    each_start(now, [&](Value age, const __u64* words) {
        if (pending.count++ != 0 && age <= pending.oldest.count())
            return;
        pending.oldest = Nanoseconds(static_cast<int64_t>(age));
        std::copy_n(words, oldest.size(), oldest.begin());
    });
    if (pending.count != 0 &&
        std::none_of(plan_.keys.begin(), plan_.keys.end(), [](const KeyPart& part) {
            return part.is_noted || ends_read(part.operand).end;
        }))
        pending.key = name_key(plan_, oldest.data(), namer_);
    return pending;
}

void Holdings::describe(Tally& tally, Nanoseconds now) {
    // All keys are gathered first, so that the greatest get the room that --max-keys allows.
    std::unordered_map<std::string, Histogram> by_words;
    std::multimap<Value, KeptWords, std::greater<>> oldest;
    std::string key;
    const Visit add = [&](Value value, const __u64* words) {
        key.assign(reinterpret_cast<const char*>(words), size_t{tables_.sizes().key_words} * 8);
        by_words[key].add(value, plan_.subject.scale.row_of(value));
        if (plan_.worst == 0)
            return;
        std::copy_n(words, KHIST_MAX_KEY_WORDS, oldest.emplace(value, KeptWords{})->second.begin());
        if (oldest.size() > plan_.worst)
            oldest.erase(std::prev(oldest.end()));
    };
    if (plan_.held == Plan::Held::blocks)
        each_block(add);
    else
        each_start(now, add);

    std::multimap<Value, const decltype(by_words)::value_type*, std::greater<>> by_sum;
    for (const auto& entry : by_words)
        by_sum.emplace(entry.second.sum.value_or(0), &entry);
    SeriesTable series(plan_.keys.size(), plan_.max_keys);
    std::unordered_map<std::string, Key> earlier = std::exchange(names_, {});
    for (const auto& [sum, entry] : by_sum) {
        auto known = earlier.extract(entry->first);
        KeptWords words{};
        std::copy(entry->first.begin(), entry->first.end(), reinterpret_cast<char*>(words.data()));
        const Key& name = names_[entry->first] = known && !is_overflow(known.mapped())
                                                     ? std::move(known.mapped())
                                                     : name_key(plan_, words.data(), namer_);
        series.at(series.position(name)).merge(entry->second);
    }
    tally.series = series.take();
    tally.worst = {plan_.worst};
    for (const auto& [age, words] : oldest) {
        WorstEvent& event =
            tally.worst.events.emplace_back(name_event(plan_, words.data(), namer_));
        event.value = age;
        event.time = now;
    }
}

} // namespace khist
