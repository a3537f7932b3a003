// User space's part in unwinding user stacks, which bpf/frames.h explains.
#pragma once

#include <deque>

#include "collect/bpf/kernel.hpp"
#include "collect/bpf/maps.hpp"
#include "collect/step/meanings.hpp"
#include "plan/plan.hpp"
#include "symbols/stacks.hpp"

namespace khist {

/// Whether it reads more of a user stack than the caller at a function's entry.
bool needs_unwinding_rules(const Probe& probe);
void describe_unwinding(const Probe& probe, RunningKernel& kernel, const SharedMaps& maps,
                        khist_unwinding& out);

class UserStacks {
public:
    /// Stacks are named into `meanings`. `pids` is as for follow_user_symbols().
    UserStacks(std::span<const uint32_t> pids, const SharedMaps& maps, Meanings& meanings);

    [[nodiscard]] std::vector<int> descriptors() const { return symbols_->descriptors(); }
    void follow_processes();
    /// Takes a user stack, or a copy of one.
    void add(const khist_notice& notice, std::string_view bytes);
    /// Call it before the meanings are looked at.
    void name_all();

private:
    struct Unnamed {
        uint64_t hash;
        uint32_t pid;
        Nanoseconds time;
        std::vector<uint64_t> frames;
        bool is_whole = false;
    };

    void finish_walk(Unnamed& stack, std::string_view bytes);
    void check_guesses(Unnamed& stack, size_t first_guess);
    void teach(uint64_t tag, const khist_rule& rule);
    void name_first(std::deque<Unnamed>& stacks);

    const SharedMaps& maps_;
    Meanings& meanings_;
    std::unique_ptr<LiveSymbols> symbols_;
    /// Reading a file's symbols takes long enough for copies to fill the ring. So names wait until
    /// a new process's rules have been learnt.
    std::deque<Unnamed> waiting_;
    /// Those with generated code wait for the report, since a runtime may write its names late.
    std::deque<Unnamed> generated_;
    size_t evictions_ = 0;
};

} // namespace khist
