// What bpf/env.h asks of replay.
#pragma once

#include <cstdlib>
#include <cstring>
#include <utility>

#include "bpf/step.h"
#include "collect/replay/operands.hpp"
#include "collect/step/store.hpp"
#include "recording/names.hpp"

struct khist_env {
    struct Table {
        std::unique_ptr<char, decltype(&std::free)> memory{nullptr, std::free};
        khist::TableShape shape{};
    };

    khist::Recording& recording;
    khist::Tasks& tasks;
    std::array<Table, KHIST_TABLES> tables{};
    bool is_crowded = false;
    /// The slots of the table of starts that may be in use, so that all can be forgotten quickly.
    std::vector<bool> is_touched;
    std::vector<__u32> touched;

    // Of the present step:
    const khist_probe* probe = nullptr;
    const khist::Slot* slots = nullptr;
    unsigned blamed_tasks = 0; ///< A bit for each khist_task that an interrupt stands in for.
    khist::CallEnd call;
    const khist::Slot* last_read = nullptr; ///< The step reads a text a word at a time.
    std::string_view last_bytes;

    __u64 word(const khist::Slot& slot, __u64 at) {
        using Source = khist::Slot::Source;
        if (std::exchange(last_read, &slot) != &slot)
            last_bytes = slot.source == Source::func   ? call.func
                         : slot.source == Source::comm ? tasks.comm().substr(0, 15)
                                                       : recording.bytes(slot.field);
        __u64 bytes = 0;
        if (at + sizeof bytes <= last_bytes.size())
            std::memcpy(&bytes, &last_bytes[at], sizeof bytes);
        else
            for (size_t index = last_bytes.size(); index > at; --index)
                bytes = bytes << 8 | static_cast<unsigned char>(last_bytes[index - 1]);
        return bytes;
    }

    /// Idle tasks all have the number 0, so those are told apart by their CPUs.
    __u64 thread() {
        const uint32_t tid = tasks.tid();
        return tid != 0 && tid != khist::Record::unknown ? tid
                                                         : 1ULL << 32 | recording.record().cpu;
    }
};

KHIST_INLINE __u64 khist_read(khist_env* env, const khist_fetch* fetch, __u64 at) {
    using Source = khist::Slot::Source;
    const khist::Slot& slot = env->slots[fetch->at];
    const auto integer = [&] { return env->recording.integer(slot.field, slot.element); };
    switch (slot.source) {
    case Source::integer:
        return integer();
    case Source::bytes:
    case Source::func:
    case Source::comm:
        return env->word(slot, at);
    case Source::byte:
        return env->word(slot, slot.element);
    case Source::task_state:
        return khist::modern_task_state(integer(), slot.field);
    case Source::error_number: {
        constexpr __u64 highest_errno = 4095;
        const __u64 negated = 0 - integer();
        return negated <= highest_errno ? negated : 0;
    }
    case Source::frame:
        return env->call.frame;
    case Source::cpu:
        return env->recording.record().cpu;
    case Source::thread:
        return env->thread();
    case Source::tid:
        return env->tasks.tid();
    case Source::pid:
        return env->tasks.pid();
    case Source::pid_of_field:
        return env->tasks.pid_of(static_cast<uint32_t>(integer()));
    case Source::in_interrupt:
        return env->tasks.in_interrupt() ? 1 : 0;
    case Source::zero:
        break;
    }
    return 0;
}

// Operands::locate() refuses stacks.
KHIST_INLINE __u64 khist_read_stack(khist_env* /*env*/, const khist_fetch* /*fetch*/) {
    return 0;
}

KHIST_INLINE __u64 khist_blame(khist_env* env, khist_task task) {
    return (env->blamed_tasks >> task & 1) != 0 && env->tasks.in_interrupt() ? KHIST_BLAME_INTERRUPT
                                                                             : 0;
}

KHIST_INLINE __u64 khist_now(khist_env* env) {
    return static_cast<__u64>(env->recording.record().time.count());
}

KHIST_INLINE __u32 khist_lane_number(khist_env* /*env*/) {
    return 0;
}

KHIST_INLINE void* khist_entry(khist_env* env, khist_table table, __u32 index) {
    const khist_env::Table& entries = env->tables[table];
    if (index >= entries.shape.entries)
        return nullptr;
    if (table == KHIST_STARTS && !env->is_touched[index]) {
        env->is_touched[index] = true;
        env->touched.push_back(index);
    }
    return entries.memory.get() + index * entries.shape.entry_size;
}

KHIST_INLINE void khist_notify(khist_env* env, khist_notice_kind kind, __u64 /*value*/) {
    env->is_crowded |= kind == KHIST_NOTICE_CROWDED;
}
