// Which tasks and interrupts had the CPU in each stage.
#pragma once

#include "explain/nesting.hpp"
#include "explain/timeline.hpp"

namespace khist::explain {

class Occupants {
public:
    explicit Occupants(const Timeline& timeline) : timeline_(timeline) {}

    /// Takes in the current event.
    void follow(Trace& trace);
    /// After the last event.
    void finish();
    [[nodiscard]] std::vector<Occupant> of(Stage stage) const;

private:
    struct Cpu {
        Nanoseconds last{0};
        uint32_t tid = 0;
        std::string comm;
        uint64_t switches = 0;
    };
    struct Share {
        Occupant occupant;
        std::optional<uint64_t> last_turn;
    };

    void charge(uint32_t number, const Cpu& cpu, Nanoseconds until);
    void name_task(uint32_t tid, const std::string& comm, int64_t priority);

    const Timeline& timeline_;
    Nesting nesting_;
    std::map<uint32_t, Cpu> cpus_;
    /// By tid, stage, CPU, kind and, for all but a task, name.
    std::map<std::tuple<uint32_t, Stage, uint32_t, std::string, std::string>, Share> shares_;
};

} // namespace khist::explain
