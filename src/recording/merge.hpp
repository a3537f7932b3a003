// Merging streams of records that are each in the order of time.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace khist {

/// A Stream has time(), which is that of the record it is at. The streams lie in one array, and of
/// records with one time, that of the earlier stream comes first.
template <typename Stream>
class Merge {
public:
    /// The stream must be at a record.
    void add(Stream& stream) {
        waiting_.push_back(&stream);
        std::push_heap(waiting_.begin(), waiting_.end(), later);
    }

    /// The stream with the next record, or null at the end. `advance` moves a stream on from the
    /// record that was taken last, and says whether it has another.
    template <typename Advance>
    Stream* next(Advance&& advance) {
        if (current_ != nullptr && advance(*current_)) {
            // A stream often has several records in a row, which then never touch the heap.
            if (waiting_.empty() || !later(current_, waiting_.front()))
                return current_;
            add(*current_);
        }
        if (waiting_.empty())
            return current_ = nullptr;
        std::pop_heap(waiting_.begin(), waiting_.end(), later);
        current_ = waiting_.back();
        waiting_.pop_back();
        return current_;
    }

private:
    static constexpr auto later = [](const Stream* a, const Stream* b) {
        return a->time() != b->time() ? a->time() > b->time() : a > b;
    };

    std::vector<Stream*> waiting_;
    Stream* current_ = nullptr;
};

} // namespace khist
