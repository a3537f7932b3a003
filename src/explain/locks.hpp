// The locks that were held or waited for in each stage.
#pragma once

#include <map>

#include "explain/timeline.hpp"

namespace khist::explain {

/// "mutex", "rwsem read" and so on, for the current contention_begin.
std::string contended_kind(const Trace& trace);

class Locks {
public:
    /// `tid` is the outlier's task. Every hold and wait in its window also goes into `history`.
    Locks(const Timeline& timeline, uint32_t tid, History& history)
        : timeline_(timeline), tid_(tid), history_(history) {}

    /// Takes in the current event.
    void follow(Trace& trace);
    /// Those held, if the recording has calls of lock functions; else those waited for.
    [[nodiscard]] std::vector<LockUse> of(Stage stage) const;

private:
    struct Claim {
        LockUse use;
        std::string family; ///< What a release must have in common with it.
        Nanoseconds since{0};
    };
    /// A CPU or a task.
    using Owner = std::pair<bool, uint32_t>;

    void follow_call(Trace& trace);
    void follow_wait(const Trace& trace);
    void push(Owner owner, Claim claim);
    void release(Owner owner, const Record& record, const std::string& family,
                 std::string_view likely_suffix);

    const Timeline& timeline_;
    uint32_t tid_;
    History& history_;
    bool has_calls_ = false;
    std::map<Owner, std::vector<Claim>> claims_;
    std::map<std::tuple<Stage, bool, std::string, std::string>, LockUse> uses_;
};

} // namespace khist::explain
