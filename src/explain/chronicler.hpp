// Makes the History from a trace.
#pragma once

#include "explain/history.hpp"
#include "explain/nesting.hpp"

namespace khist::explain {

class Chronicler {
public:
    explicit Chronicler(History& history) : history_(history) {}

    /// Takes in the current event, which must not come after the history's window.
    void follow(Trace& trace);
    /// After the last event.
    void finish();

private:
    struct Task {
        std::optional<Phase> phase; ///< The one that it is in, if that is known.
        Blockage inside;            ///< The call and the lock that it has entered.
        bool is_being_woken = false;
    };

    void begin_cpu(Trace& trace);
    void switch_tasks(Trace& trace);
    void wake(const Trace& trace);
    void follow_handlers(Trace& trace);
    void enter_call(const Trace& trace);
    std::shared_ptr<const Blockage> blockage_of(Trace& trace, const Task& task);
    void change(uint32_t tid, Nanoseconds time, Phase next);
    void end_turn(uint32_t cpu, Turn turn, Nanoseconds time);

    History& history_;
    Nesting nesting_;
    std::map<uint32_t, Turn> turns_; ///< By CPU: those under way.
    std::unordered_map<uint32_t, Task> tasks_;
    std::unordered_map<uint64_t, std::shared_ptr<const std::string>> stacks_; ///< By hash.
    Nanoseconds complete_since_{0};
};

} // namespace khist::explain
