#include "saved/windows.hpp"

namespace khist {

Windows::Windows(std::optional<Nanoseconds> width, size_t max_keys,
                 std::function<void(Report)> emit)
    : width_(width), max_keys_(max_keys), emit_(std::move(emit)) {}

void Windows::add(const Saved& saved) {
    const Tally& tally = saved.report.tally;
    const Value middle = (tally.start + tally.length / 2).count();
    if (middle < begin_ || middle >= end_)
        flush();
    if (!window_) {
        window_.emplace(saved.report.subject, max_keys_);
        origin_ = origin_.value_or(tally.start);
        const Value width = width_.value_or(tally.length).count();
        begin_ = width_ ? middle - ((middle - origin_->count()) % width + width) % width
                        : tally.start.count();
        end_ = begin_ + width;
    }
    window_->add(saved);
}

void Windows::flush() {
    if (!window_)
        return;
    Report report = window_->report();
    report.sequence = sequence_++;
    window_.reset();
    emit_(std::move(report));
}

} // namespace khist
