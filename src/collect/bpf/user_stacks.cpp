#include "collect/bpf/user_stacks.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include <fmt/format.h>

#include "bpf/unwind.h"
#include "collect/bpf/architecture.hpp"
#include "collect/live_clock.hpp"

struct khist_stack_memory {
    uint64_t address;
    std::string_view bytes;
};

KHIST_INLINE __u64 khist_stack_word(khist_stack_memory* memory, __u64 address) {
    __u64 word = 0;
    if (const uint64_t index = (address - memory->address) / sizeof word;
        index < memory->bytes.size() / sizeof word)
        std::memcpy(&word, memory->bytes.data() + index * sizeof word, sizeof word);
    return word;
}

namespace khist {
namespace {

bool is_at_entry(const Event& event) {
    return event.kind == Event::Kind::uprobe_entry && !event.sites.front().is_inside_function;
}

bool reads_user_stack(const Probe& probe, bool past_caller) {
    return probe.reads([&](const Operand& operand) {
        return operand.origin == Operand::Origin::user_stack &&
               (!past_caller || operand.frames != Operand::Frames::caller);
    });
}

} // namespace

bool needs_unwinding_rules(const Probe& probe) {
    return reads_user_stack(probe, is_at_entry(probe.event));
}

void describe_unwinding(const Probe& probe, RunningKernel& kernel, const SharedMaps& maps,
                        khist_unwinding& out) {
    out.is_at_entry = is_at_entry(probe.event) ? 1 : 0;
    out.most_frames = reads_user_stack(probe, true) ? KHIST_MAX_USER_FRAMES + 1 : 2;
    out.task_mm = kernel.offset("task_struct", "mm");
    out.task_tls = kernel.offset("task_struct", architecture.thread_pointer);
    out.task_leader = kernel.offset("task_struct", "group_leader");
    out.task_birth = kernel.offset("task_struct", "start_time");
    out.mm_code = kernel.offset("mm_struct", "start_code");
    out.mm_heap = kernel.offset("mm_struct", "start_brk");
    out.mm_heap_end = kernel.offset("mm_struct", "brk");
    out.mm_stack = kernel.offset("mm_struct", "start_stack");
    out.rule_mask = static_cast<__u32>(maps.rules().size() / KHIST_RULE_WAYS - 1);
    out.room_for_copies = maps.room_for_copies();
    if (!kernel.types().find("struct task_struct").value_or(CType{}).member("utask"))
        return;
    out.task_utask = kernel.offset("task_struct", "utask");
    out.utask_instances = kernel.offset("uprobe_task", "return_instances");
    out.instance_sp = kernel.offset("return_instance", "stack");
    out.instance_address = kernel.offset("return_instance", "orig_ret_vaddr");
    out.instance_next = kernel.offset("return_instance", "next");
    out.mm_xol_area = kernel.offset("mm_struct", "uprobes_state.xol_area");
    out.xol_address = kernel.offset("xol_area", "vaddr");
}

UserStacks::UserStacks(std::span<const uint32_t> pids, const SharedMaps& maps, Meanings& meanings)
    : maps_(maps), meanings_(meanings), symbols_(follow_user_symbols(pids)) {}

void UserStacks::follow_processes() {
    constexpr std::chrono::milliseconds wait{250};
    constexpr size_t most_at_once = 64; // New copies must not wait for long.
    symbols_->update();
    for (const uint32_t pid : symbols_->take_remapped())
        std::atomic_ref(maps_.observations().epochs[pid % KHIST_EPOCHS]).fetch_add(1);
    const Nanoseconds due = monotonic_now() - wait;
    for (size_t i = 0; i < most_at_once && !waiting_.empty() && waiting_.front().time < due; ++i)
        name_first(waiting_);
}

void UserStacks::teach(uint64_t tag, const khist_rule& rule) {
    const std::span<khist_known_rule> table = maps_.rules();
    const auto ways =
        table.subspan(tag % (table.size() / KHIST_RULE_WAYS) * KHIST_RULE_WAYS, KHIST_RULE_WAYS);
    const auto words = std::bit_cast<std::array<__u64, 3>>(rule);
    const khist_known_rule known{tag ^ words[0] ^ words[1] ^ words[2],
                                 {words[0], words[1], words[2]}};
    const auto way = std::find_if(ways.begin(), ways.end(), [&](const khist_known_rule& one) {
        return one.check == 0 || one.check == known.check;
    });
    if (way == ways.end())
        ways[evictions_++ % KHIST_RULE_WAYS] = known;
    else if (way->check == 0)
        *way = known;
}

void UserStacks::finish_walk(Unnamed& stack, std::string_view bytes) {
    khist_walk walk;
    std::memcpy(&walk, bytes.data(), sizeof walk);
    khist_stack_memory memory{walk.first_chunk,
                              bytes.substr(sizeof walk, walk.chunks * KHIST_CHUNK_BYTES)};
    do {
        const uint64_t address = khist_place_of_frame(&walk);
        walk.next.rule = symbols_->code_at(stack.pid, stack.time, address).rule;
        teach(khist_rule_tag(walk.space, address), walk.next.rule);
    } while (khist_step_out(&memory, &walk));
    stack.frames.assign(walk.frames, walk.frames + walk.count);
    stack.is_whole = walk.ending == KHIST_WHOLE;
}

/// Marks a gap after each function that has no frame pointer: its caller was passed over.
void UserStacks::check_guesses(Unnamed& stack, size_t first_guess) {
    const std::vector<uint64_t> guessed = std::exchange(stack.frames, {});
    for (size_t i = 0; i < guessed.size(); ++i) {
        const auto code = symbols_->code_at(stack.pid, stack.time, guessed[i] - (i == 0 ? 0 : 1));
        if (!code.is_mapped && i >= first_guess) {
            stack.is_whole = false;
            break;
        }
        stack.frames.push_back(guessed[i]);
        if (i + 1 >= first_guess && !code.keeps_frame_pointer)
            stack.frames.push_back(gap_in_stack);
    }
    if (stack.frames.back() == gap_in_stack) {
        stack.frames.pop_back();
        stack.is_whole = false;
    }
}

void UserStacks::add(const khist_notice& notice, std::string_view bytes) {
    constexpr size_t most_waiting = 50'000;
    if (bytes.empty())
        return;
    Unnamed stack{notice.value, static_cast<uint32_t>(notice.task), Nanoseconds(notice.time)};
    if (bytes.size() > sizeof(uint64_t))
        symbols_->catch_up(stack.pid);
    if (notice.kind == KHIST_NOTICE_STACK_COPY) {
        finish_walk(stack, bytes);
    } else {
        khist_walk walk;
        std::memcpy(&walk, bytes.data(), std::min(bytes.size(), sizeof walk));
        stack.frames.assign(walk.frames, walk.frames + bytes.size() / sizeof(uint64_t) - 1);
        stack.is_whole = walk.ending == KHIST_WHOLE;
        if (walk.first_guess != 0)
            check_guesses(stack, walk.first_guess);
    }
    if (stack.frames.empty())
        return meanings_.add(stack.hash, std::string(no_stack_key));
    bool is_generated = false;
    bool ends_in_code = false;
    for (const uint64_t frame : stack.frames) {
        const auto code = symbols_->code_at(stack.pid, stack.time, frame - 1);
        is_generated = is_generated || code.is_generated;
        ends_in_code = code.is_mapped;
    }
    stack.is_whole = stack.is_whole && ends_in_code;
    if (is_generated)
        symbols_->watch_generated(stack.pid);
    std::deque<Unnamed>& queue = is_generated ? generated_ : waiting_;
    queue.push_back(std::move(stack));
    if (queue.size() > most_waiting)
        name_first(queue);
}

void UserStacks::name_first(std::deque<Unnamed>& stacks) {
    const Unnamed& stack = stacks.front();
    std::string name = symbols_->name_stack(stack.pid, stack.time, stack.frames);
    meanings_.add(stack.hash,
                  stack.is_whole ? std::move(name) : fmt::format("{};{}", truncated_frame, name));
    stacks.pop_front();
}

void UserStacks::name_all() {
    for (std::deque<Unnamed>* stacks : {&waiting_, &generated_})
        while (!stacks->empty())
            name_first(*stacks);
}

} // namespace khist
