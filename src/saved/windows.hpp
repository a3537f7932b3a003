// Saved reports, regrouped into stretches of time.
#pragma once

#include <functional>

#include "saved/archive.hpp"

namespace khist {

/// A report is never split: it goes to the window that holds its middle.
class Windows {
public:
    /// Without a `width`, each window is as long as its first report, and so joins only the
    /// reports of runs that counted at the same time.
    Windows(std::optional<Nanoseconds> width, size_t max_keys, std::function<void(Report)> emit);

    /// The report must not be cumulative.
    void add(const Saved& saved);
    /// Emits the window that is being filled.
    void flush();

private:
    std::optional<Nanoseconds> width_;
    size_t max_keys_;
    std::function<void(Report)> emit_;
    std::optional<MergedReport> window_;
    std::optional<Nanoseconds> origin_;
    Value begin_ = 0, end_ = 0;
    uint64_t sequence_ = 0;
};

} // namespace khist
