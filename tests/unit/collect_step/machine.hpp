// The per-event step, run on records that a test makes up.
#pragma once

#include <memory>

#include "collect/step/encode.hpp"
#include "collect/step/in_process.hpp"
#include "collect/step/store.hpp"
#include "tests/unit/plan/sample_catalog.hpp"

/// One record of sample:event, and the tables.
struct khist_env {
    std::array<__u64, 8> record{};
    khist_sizes sizes{};
    std::array<std::vector<__u64>, KHIST_TABLES> tables;
    __u64 now = 0;
    bool crowded = false;
    khist_scratch scratch{};
    khist::Meanings meanings;
};

/// Of kind 0, the word at a field's offset; of kind 1, its address.
KHIST_INLINE __u64 khist_source(khist_env* env, const khist_op* op) {
    const __u64& word = env->record.at(op->at / 8);
    return op->kind == 0 ? word : reinterpret_cast<__u64>(&word);
}
KHIST_INLINE khist_scratch* khist_claim_scratch(khist_env* env) {
    return &env->scratch;
}
KHIST_INLINE void khist_publish(khist_env* env, khist_scratch* scratch, __u64 size) {
    env->meanings.add(scratch->notice.value, {reinterpret_cast<const char*>(scratch->words), size});
}
KHIST_INLINE __u64 khist_blame(khist_env* /*env*/, khist_task /*task*/) {
    return 0;
}
KHIST_INLINE __u64 khist_read_stack(khist_env* /*env*/, bool /*is_user*/) {
    return 0;
}

KHIST_INLINE __u64 khist_now(khist_env* env) {
    return env->now;
}
KHIST_INLINE __u32 khist_lane_number(khist_env* env) {
    return static_cast<__u32>(env->record[1]);
}
KHIST_INLINE void* khist_entry(khist_env* env, khist_table table, __u32 index) {
    const khist::TableShape shape = khist::shape_of(table, env->sizes);
    return index < shape.entries ? &env->tables.at(table).at(index * shape.entry_size / 8)
                                 : nullptr;
}
KHIST_OUTLINE void khist_notify(khist_env* env, khist_notice_kind /*kind*/, __u64 /*value*/) {
    env->crowded = true;
}

namespace khist {

class Machine {
public:
    /// `resize` may make the tables smaller.
    explicit Machine(Request request, const std::function<void(khist_sizes&)>& resize = {}) {
        SampleCatalog catalog;
        request.source = "sample:event";
        plan = make_plan(request, catalog);
        env.sizes = size_tables(plan, {.cpus = 2});
        if (resize)
            resize(env.sizes);
        const auto locate = [](const Operand& operand) {
            return Located{hook_operand(operand.is_integer() ? 0 : 1, operand.field.offset),
                           KHIST_IN_KERNEL, operand.field.size};
        };
        for (const Probe& probe : plan.probes) {
            OpWriter ops(locate, *probes_.emplace_back(std::make_unique<khist_probe>()));
            encode_probe(plan, probe, env.sizes, ops);
        }
    }

    Store& open_store() {
        Tables::Memory tables{};
        for (size_t table = 0; table < KHIST_TABLES; ++table) {
            const TableShape shape = shape_of(static_cast<khist_table>(table), env.sizes);
            env.tables.at(table).resize(shape.entry_size * shape.entries / 8);
            tables.at(table) = env.tables.at(table).data();
        }
        Store& store = store_.emplace(
            plan, env.sizes, tables,
            Namer{[](Field::Display, uint64_t) { return std::nullopt; }, &env.meanings});
        store.open();
        return store;
    }

    bool accepts() {
        return khist_judge(&env, probes_[0].get(), probes_[0]->first_test, nullptr) ==
               KHIST_ACCEPTED;
    }

    void step() {
        for (const auto& probe : probes_)
            khist_step(&env, probe.get());
    }

    Plan plan;
    khist_env env;

private:
    std::vector<std::unique_ptr<khist_probe>> probes_;
    std::optional<Store> store_;
};

inline Tally last_tally(Store& store, Nanoseconds now = {}) {
    Tally tally;
    store.drain(Store::Occasion::last);
    store.take(tally, now);
    return tally;
}

} // namespace khist
