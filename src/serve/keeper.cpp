#include "serve/keeper.hpp"

#include <sys/eventfd.h>

#include <array>
#include <cerrno>

#include "serve/account.hpp"
#include "sys/error.hpp"

namespace khist {

Keeper::Keeper(size_t columns, size_t max_keys)
    : totals_(columns, max_keys), bell_(eventfd(0, EFD_CLOEXEC)) {
    if (!bell_)
        fail_system(errno, "cannot start a thread");
    thread_ = std::thread([this] { run(); });
}

Keeper::~Keeper() {
    {
        const std::lock_guard lock(mutex_);
        job_ = {};
    }
    eventfd_write(bell_.get(), 1);
    thread_.join();
}

template <typename Job>
auto Keeper::hand_over(Job job) {
    std::packaged_task<decltype(job())()> task(std::move(job));
    auto result = task.get_future();
    const std::lock_guard lock(mutex_);
    job_ = std::packaged_task<void()>(std::move(task));
    eventfd_write(bell_.get(), 1);
    return result;
}

std::future<void> Keeper::keep(std::unique_ptr<Collector> collector) {
    return hand_over([this, collector = std::move(collector)]() mutable {
        drop_capabilities();
        collector_ = std::move(collector);
    });
}

std::future<Tally> Keeper::totals() {
    return hand_over([this] {
        if (failure_)
            std::rethrow_exception(failure_);
        Tally latest = collector_->take(false);
        // Prometheus is given rows only, and the fine counts would be most of the memory.
        for (Series& series : latest.series)
            series.histogram.fine = {};
        totals_.add(latest);
        return totals_.tally();
    });
}

void Keeper::wait_for_job() {
    try {
        const std::array bells{bell_.get()};
        while (collector_ && !failure_ &&
               collector_->wait(std::nullopt, bells) != Collector::Wake::interrupted) {
        }
    } catch (...) {
        failure_ = std::current_exception();
    }
    eventfd_t rings = 0;
    while (eventfd_read(bell_.get(), &rings) != 0 && errno == EINTR) {
    }
}

void Keeper::run() {
    for (;;) {
        wait_for_job();
        std::unique_lock lock(mutex_);
        std::packaged_task<void()> job = std::move(job_);
        lock.unlock();
        if (!job.valid())
            return;
        job();
    }
}

} // namespace khist
