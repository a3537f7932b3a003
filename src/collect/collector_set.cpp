#include "collect/collector_set.hpp"

#include <sys/eventfd.h>

#include <array>
#include <cerrno>
#include <future>
#include <mutex>
#include <thread>

#include "sys/error.hpp"
#include "sys/file.hpp"

namespace khist {

class CollectorSet::Keeper {
public:
    Keeper() : bell_(eventfd(0, EFD_CLOEXEC)) {
        if (!bell_)
            fail_system(errno, "cannot start a thread");
        thread_ = std::thread([this] { run(); });
    }
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;
    ~Keeper() {
        end();
        thread_.join();
    }

    void end() { give({}); }

    /// Has the thread call `job` with its collector. Wait for the result before the next call.
    template <typename Job>
    auto hand_over(Job job) {
        std::packaged_task<decltype(job(collector_))()> task([this, job = std::move(job)] {
            if (failure_)
                std::rethrow_exception(failure_);
            return job(collector_);
        });
        auto result = task.get_future();
        give(std::packaged_task<void()>(std::move(task)));
        return result;
    }

private:
    /// An empty job ends the thread.
    void give(std::packaged_task<void()> job) {
        const std::lock_guard lock(mutex_);
        job_ = std::move(job);
        eventfd_write(bell_.get(), 1);
    }

    void wait_for_job() {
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

    void run() {
        for (;;) {
            wait_for_job();
            std::unique_lock lock(mutex_);
            std::packaged_task<void()> job = std::move(job_);
            lock.unlock();
            if (!job.valid())
                return collector_.reset();
            job();
        }
    }

    // The thread's alone.
    std::unique_ptr<Collector> collector_;
    std::exception_ptr failure_;

    std::mutex mutex_;
    std::packaged_task<void()> job_;
    Descriptor bell_;
    std::thread thread_;
};

CollectorSet::CollectorSet(size_t count) {
    while (keepers_.size() < count)
        keepers_.push_back(std::make_unique<Keeper>());
}

// Detaching waits for the kernel, which the threads can do together.
CollectorSet::~CollectorSet() {
    for (const auto& keeper : keepers_)
        keeper->end();
}

void CollectorSet::keep(std::vector<std::unique_ptr<Collector>> collectors,
                        const std::function<void()>& prepare) {
    for (size_t index = 0; index < keepers_.size(); ++index) {
        const auto take_over = [&](std::unique_ptr<Collector>& own) {
            prepare();
            own = std::move(collectors.at(index));
        };
        keepers_[index]->hand_over(take_over).get();
    }
}

void CollectorSet::each(const std::function<void(size_t, Collector&)>& job) {
    // Asking all before waiting for any lets them wait for the kernel together.
    std::vector<std::future<void>> answers(keepers_.size());
    for (size_t index = 0; index < keepers_.size(); ++index)
        answers[index] = keepers_[index]->hand_over([&job, index](const auto& own) {
            if (own)
                job(index, *own);
        });
    for (const std::future<void>& answer : answers)
        answer.wait();
    for (std::future<void>& answer : answers)
        answer.get();
}

std::vector<Tally> CollectorSet::take(bool last) {
    std::vector<Tally> tallies(keepers_.size());
    each([&](size_t index, Collector& collector) { tallies[index] = collector.take(last); });
    return tallies;
}

} // namespace khist
