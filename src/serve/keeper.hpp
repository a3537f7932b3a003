// A thread that waits on one collector for as long as khist serves, and keeps its totals.
#pragma once

#include <future>
#include <mutex>
#include <thread>

#include "collect/collector.hpp"
#include "hist/totals.hpp"
#include "sys/file.hpp"

namespace khist {

class Keeper {
public:
    /// The thread exists from here on, so that a collector opened later can leave its syscalls out.
    Keeper(size_t columns, size_t max_keys);
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;
    ~Keeper();

    // Wait for each result before the next call.

    /// The thread gives up its capabilities, and takes over a collector that has been started.
    std::future<void> keep(std::unique_ptr<Collector> collector);
    /// Everything counted up to now. It throws whatever has gone wrong on the thread.
    std::future<Tally> totals();

private:
    template <typename Job>
    auto hand_over(Job job);
    void run();
    void wait_for_job();

    // The thread's alone.
    std::unique_ptr<Collector> collector_;
    Totals totals_;
    std::exception_ptr failure_;

    std::mutex mutex_;
    std::packaged_task<void()> job_; ///< Ringing the bell without one ends the thread.
    Descriptor bell_;
    std::thread thread_;
};

} // namespace khist
