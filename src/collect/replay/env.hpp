// What bpf/env.h asks of replay.
#pragma once

#include <cstdlib>
#include <cstring>
#include <utility>

#include "collect/replay/operands.hpp"
#include "collect/step/in_process.hpp"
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
    std::string_view bytes; ///< Those of the last text or array whose length was asked for.

    khist_scratch scratch{};
    khist::Meanings meanings;

    std::string_view bytes_of(const khist::Slot& slot) {
        using Source = khist::Slot::Source;
        return slot.source == Source::func   ? call.func
               : slot.source == Source::comm ? tasks.comm().substr(0, khist::comm_length)
                                             : recording.bytes(slot.field);
    }

    /// Idle tasks all have the number 0, so those are told apart by their CPUs.
    __u64 thread() {
        const uint32_t tid = tasks.tid();
        return tid != 0 && tid != khist::Record::unknown ? tid
                                                         : 1ULL << 32 | recording.record().cpu;
    }
};

KHIST_INLINE __u64 khist_source(khist_env* env, const khist_op* op) {
    using Source = khist::Slot::Source;
    if (op->kind == khist::Slot::address)
        return reinterpret_cast<__u64>(env->bytes.data());
    const khist::Slot& slot = env->slots[op->at];
    const auto integer = [&] { return env->recording.integer(slot.field, slot.element); };
    switch (slot.source) {
    case Source::integer:
        return integer();
    case Source::bytes:
    case Source::func:
    case Source::comm:
        env->bytes = env->bytes_of(slot);
        return env->bytes.size();
    case Source::byte: {
        const std::string_view text = env->bytes_of(slot);
        return slot.element < text.size() ? static_cast<unsigned char>(text[slot.element]) : 0;
    }
    case Source::task_state:
        return khist::modern_task_state(integer(), slot.field);
    case Source::error_number:
        return khist_error_number(integer());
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
    case Source::unknown:
        return ~0ULL;
    case Source::zero:
        break;
    }
    return 0;
}

KHIST_INLINE khist_scratch* khist_claim_scratch(khist_env* env) {
    return &env->scratch;
}

KHIST_INLINE void khist_publish(khist_env* env, khist_scratch* scratch, __u64 size) {
    if (!env->meanings.is_recent(scratch->notice.value))
        env->meanings.add(scratch->notice.value,
                          {reinterpret_cast<const char*>(scratch->words), size});
}

KHIST_INLINE __u64 khist_blame(khist_env* env, khist_task task) {
    return (env->blamed_tasks >> task & 1) != 0 && env->tasks.in_interrupt() ? KHIST_BLAME_INTERRUPT
                                                                             : 0;
}

KHIST_INLINE __u64 khist_read_stack(khist_env* env, bool is_user) {
    const auto side = is_user ? khist::StackSide::user : khist::StackSide::kernel;
    const __u64 hash = env->recording.stack_hash(side) >> 1 | 1;
    if (!env->meanings.is_recent(hash)) {
        std::string name = env->recording.stack(side);
        env->meanings.add(hash, name.empty() ? std::string(khist::no_stack_key) : std::move(name));
    }
    return hash;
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
