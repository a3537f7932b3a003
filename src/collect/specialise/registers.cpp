#include "collect/specialise/registers.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace khist {
namespace {

constexpr size_t all_places = Places().size();

/// All the writes and reads of a place that may be about the same value.
struct Web {
    size_t place = 0;
    bool is_fixed = false;
    std::vector<uint32_t> interferences; ///< Points of webs that cannot share its place.
};

/// Starts from the compiler's choice, and each change keeps the function right.
class Allocator {
public:
    Allocator(const Function& function, const DataFlow& flow)
        : function_(function), flow_(flow), live_(flow.live_places(function)),
          parents_(function.size() * all_places) {
        std::iota(parents_.begin(), parents_.end(), 0);
        for (size_t number = 0; number < function.size(); ++number)
            connect(number);
        // The verifier lets a slot be read before it is set, but not a register.
        fix(0, live_.front());
        for (size_t number = 0; number < function.size(); ++number)
            constrain(number);
    }

    Function run() {
        for (size_t number = 0; number < function_.size(); ++number)
            if (const auto copy = copy_at(number))
                coalesce(point(number, copy->from), point(number + 1, copy->to));
        // Lower is better: registers from r6 on have to be saved on entry, and slots come last.
        for (auto& [root, web] : webs_)
            for (size_t place = 0; place < web.place && web.place > BPF_REG_5; ++place)
                move({&web}, place, web.place);
        Function result;
        for (size_t number = 0; number < function_.size(); ++number)
            result.push_back(rewritten(number));
        return result;
    }

private:
    struct Copy {
        size_t from, to;
    };

    /// A place just before an instruction. What an instruction writes is at the next one's point.
    static uint32_t point(size_t number, size_t place) {
        return static_cast<uint32_t>(number * all_places + place);
    }

    uint32_t root_of(uint32_t at) {
        while (parents_[at] != at)
            at = parents_[at] = parents_[parents_[at]];
        return at;
    }

    Web& web_at(uint32_t at) {
        const uint32_t root = root_of(at);
        return webs_.try_emplace(root, Web{root % all_places}).first->second;
    }

    [[nodiscard]] std::optional<Copy> copy_at(size_t number) const {
        const Instruction& instruction = function_[number];
        const bpf_insn& code = instruction.code;
        if (instruction.is_copy() && code.src_reg != frame_pointer)
            return Copy{code.src_reg, code.dst_reg};
        const auto slot = flow_.spill_slot(instruction);
        if (slot && code.code == (BPF_LDX | BPF_MEM | BPF_DW))
            return Copy{*slot, code.dst_reg};
        if (slot && code.code == (BPF_STX | BPF_MEM | BPF_DW) && code.src_reg != frame_pointer)
            return Copy{code.src_reg, *slot};
        return std::nullopt;
    }

    void connect(size_t number) {
        const Instruction& instruction = function_[number];
        const auto carry = [&](size_t next, const Places& places) {
            for_each_place(places, [&](size_t place) {
                parents_[root_of(point(next, place))] = root_of(point(number, place));
            });
        };
        if (instruction.is_jump())
            carry(instruction.target, live_[instruction.target]);
        if (instruction.is_goto() || instruction.is_exit())
            return;
        const Places written = flow_.writes(instruction);
        carry(number + 1, live_[number + 1] & ~written);
        if (instruction.kind() != BPF_LDX && !instruction.is_call()) // One operand is in and out.
            carry(number + 1, written & flow_.reads(instruction));
    }

    void fix(size_t number, const Places& places) {
        for_each_place(places, [&](size_t place) { web_at(point(number, place)).is_fixed = true; });
    }

    void constrain(size_t number) {
        const Instruction& instruction = function_[number];
        const Places written = flow_.writes(instruction);
        const auto copy = copy_at(number);
        if (instruction.is_call() || instruction.is_exit())
            fix(number, flow_.reads(instruction));
        if (instruction.is_call() || instruction.is_compare_and_swap())
            fix(number + 1, written);
        if (const auto slot = flow_.spill_slot(instruction); slot && !copy)
            for (const size_t side : {number, number + 1})
                fix(side, Places().set(*slot));
        for_each_place(written, [&](size_t place) {
            for_each_place(live_[number + 1], [&](size_t other) {
                if (other == place || (copy && other == copy->from))
                    return;
                web_at(point(number + 1, place)).interferences.push_back(point(number + 1, other));
                web_at(point(number + 1, other)).interferences.push_back(point(number + 1, place));
            });
        });
    }

    /// Puts a web in any register below `limit` that no neighbour has.
    bool step_aside(Web& web, size_t limit) {
        Places taken;
        for (const uint32_t neighbour : web.interferences)
            taken.set(web_at(neighbour).place);
        for (size_t place = 0; place < std::min(limit, frame_pointer) && !web.is_fixed; ++place) {
            if (!taken[place]) {
                web.place = place;
                return true;
            }
        }
        return false;
    }

    /// Gives the webs a register, if the neighbours that have it can step aside.
    bool move(std::initializer_list<Web*> webs, size_t place, size_t limit = frame_pointer) {
        std::vector<std::pair<Web*, size_t>> before;
        bool possible = place < frame_pointer;
        for (Web* web : webs) {
            possible = possible && (!web->is_fixed || web->place == place);
            before.emplace_back(web, std::exchange(web->place, place));
        }
        for (const Web* web : webs) {
            for (size_t index = 0; possible && index < web->interferences.size(); ++index) {
                Web& neighbour = web_at(web->interferences[index]);
                if (neighbour.place != place)
                    continue;
                before.emplace_back(&neighbour, place);
                possible = std::find(webs.begin(), webs.end(), &neighbour) == webs.end() &&
                           step_aside(neighbour, limit);
            }
        }
        for (; !possible && !before.empty(); before.pop_back())
            before.back().first->place = before.back().second;
        return possible;
    }

    /// Makes one web of two, if there is a register for both.
    void coalesce(uint32_t one, uint32_t other) {
        Web& kept = web_at(one);
        Web& gone = web_at(other);
        if (&kept == &gone)
            return;
        bool moved = move({&kept, &gone}, kept.place) || move({&kept, &gone}, gone.place);
        for (size_t place = 0; place < frame_pointer && !moved; ++place)
            moved = move({&kept, &gone}, place);
        if (!moved)
            return;
        kept.is_fixed = kept.is_fixed || gone.is_fixed;
        kept.interferences.insert(kept.interferences.end(), gone.interferences.begin(),
                                  gone.interferences.end());
        webs_.erase(root_of(other));
        parents_[root_of(other)] = root_of(one);
    }

    Instruction rewritten(size_t number) {
        Instruction instruction = function_[number];
        bpf_insn& code = instruction.code;
        if (const auto copy = copy_at(number)) {
            const size_t from = web_at(point(number, copy->from)).place;
            const size_t to = web_at(point(number + 1, copy->to)).place;
            if (from < bpf_registers && to < bpf_registers)
                return copying(from, to);
        }
        const bool writes = flow_.writes(instruction)[code.dst_reg] && !instruction.is_store();
        if (instruction.reads_source())
            code.src_reg = web_at(point(number, code.src_reg)).place & 15;
        if (instruction.has_destination())
            code.dst_reg = web_at(point(writes ? number + 1 : number, code.dst_reg)).place & 15;
        return instruction;
    }

    const Function& function_;
    const DataFlow& flow_;
    std::vector<Places> live_;
    std::vector<uint32_t> parents_; ///< A forest of points. Each tree is a web.
    std::map<uint32_t, Web> webs_;  ///< By the tree's root.
};

} // namespace

void allocate_registers(Function& function, const DataFlow& flow) {
    function = Allocator(function, flow).run();
    flow.remove_dead_code(function);
}

} // namespace khist
