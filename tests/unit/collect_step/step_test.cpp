// Seeded property tests of the per-event step, against plain arithmetic and fnmatch().
#include <doctest/doctest.h>
#include <fnmatch.h>

#include <cstring>
#include <map>
#include <memory>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "collect/step/encode.hpp"
#include "collect/step/in_process.hpp"
#include "collect/step/store.hpp"
#include "tests/unit/plan/sample_catalog.hpp"

/// One record of sample:event, and the tables.
struct khist_env {
    std::array<__u64, 8> record{};
    khist_sizes sizes{};
    std::array<std::vector<__u64>, KHIST_TABLES> tables;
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
KHIST_INLINE __u64 khist_now(khist_env* /*env*/) {
    return 0;
}
KHIST_INLINE __u32 khist_lane_number(khist_env* env) {
    return static_cast<__u32>(env->record[1]);
}
KHIST_INLINE void* khist_entry(khist_env* env, khist_table table, __u32 index) {
    return &env->tables.at(table).at(index * khist::shape_of(table, env->sizes).entry_size / 8);
}
KHIST_OUTLINE void khist_notify(khist_env* env, khist_notice_kind /*kind*/, __u64 /*value*/) {
    env->crowded = true;
}

using namespace khist;

namespace {

class Machine {
public:
    /// `cells` replaces the size of a bank.
    explicit Machine(Request request, __u32 cells = 0) {
        SampleCatalog catalog;
        request.source = "sample:event";
        plan = make_plan(request, catalog);
        env.sizes = size_tables(plan, {.cpus = 2});
        env.sizes.cells = cells;
        env.sizes.hint_mask = 15;
        const auto locate = [](const Operand& operand) {
            return Located{hook_operand(operand.is_integer() ? 0 : 1, operand.field.offset),
                           KHIST_IN_KERNEL, operand.field.size};
        };
        OpWriter ops(locate, *probe);
        encode_probe(plan, plan.probes[0], env.sizes, ops);
    }

    Store open_store() {
        Store::Tables tables{};
        for (size_t table = 0; table < KHIST_TABLES; ++table) {
            const TableShape shape = shape_of(static_cast<khist_table>(table), env.sizes);
            env.tables.at(table).resize(shape.entry_size * shape.entries / 8);
            tables.at(table) = env.tables.at(table).data();
        }
        Store store(plan, env.sizes, tables, {[](Field::Display, uint64_t) { return std::nullopt; }, &env.meanings});
        store.open();
        return store;
    }

    bool accepts() { return khist_judge(&env, probe.get()) == KHIST_ACCEPTED; }

    Plan plan;
    khist_env env;
    std::unique_ptr<khist_probe> probe = std::make_unique<khist_probe>();
};

/// Often near a power of two, of any size and either sign.
__u64 awkward(std::mt19937_64& random) {
    const __u64 magnitude =
        random() % 2 == 0 ? random() >> random() % 64 : (1ULL << random() % 64) + random() % 3 - 1;
    return random() % 3 == 0 ? -magnitude : magnitude;
}

struct Claim {
    std::string text;
    bool holds;
};

Claim random_comparison(std::mt19937_64& random, const khist_env& env) {
    const std::array<std::pair<const char*, Value>, 4> fields{
        {{"s8", static_cast<int8_t>(env.record[0])},
         {"u32", static_cast<uint32_t>(env.record[1])},
         {"s64", static_cast<int64_t>(env.record[2])},
         {"u64", env.record[3]}}};
    const auto [name, value] = fields.at(random() % fields.size());
    const Value constant = random() % 2 == 0 ? Value{static_cast<int64_t>(awkward(random))} : value;
    const std::array<Claim, 7> tests{{{"==", value == constant},
                                      {"!=", value != constant},
                                      {"<", value < constant},
                                      {"<=", value <= constant},
                                      {">", value > constant},
                                      {">=", value >= constant},
                                      {"&", static_cast<uint64_t>(value & constant) != 0}}};
    const Claim& test = tests.at(random() % tests.size());
    return {fmt::format("{} {} {}", name, test.text, to_string(constant)), test.holds};
}

Claim random_filter(std::mt19937_64& random, const khist_env& env, int depth) {
    if (depth == 0)
        return random_comparison(random, env);
    const Claim left = random_filter(random, env, depth - 1);
    const Claim right = random_filter(random, env, static_cast<int>(random() % 2) * (depth - 1));
    const std::array<Claim, 3> joined{
        {{fmt::format("!({})", left.text), !left.holds},
         {fmt::format("({}&&{})", left.text, right.text), left.holds && right.holds},
         {fmt::format("({} || {})", left.text, right.text), left.holds || right.holds}}};
    return joined.at(random() % joined.size());
}

std::string random_text(std::mt19937_64& random, const std::vector<std::string>& pieces,
                        size_t most) {
    std::string text;
    for (size_t count = random() % (most + 1); count > 0; --count)
        text += pieces[random() % pieces.size()];
    return text;
}

} // namespace

TEST_CASE("a filter's tests agree with its meaning") {
    std::mt19937_64 random(1);
    for (int round = 0; round < 1500; ++round) {
        khist_env event;
        for (__u64& word : event.record)
            word = awkward(random);
        const Claim claim = random_filter(random, event, round % 5);
        Machine machine({.value = "u64", .filter = claim.text});
        machine.env.record = event.record;
        INFO(claim.text);
        CHECK(machine.accepts() == claim.holds);
    }
}

TEST_CASE("globs and strings agree with fnmatch, whatever follows the terminator") {
    std::mt19937_64 random(2);
    size_t matches = 0;
    for (int round = 0; round < 600; ++round) {
        const std::string glob = random_text(
            random, {"a", "b", "aaaa", "*", "*", "?", "[ab]", "[!a]", "[*-b]", "\\*"}, 5);
        Machine by_glob({.value = "u64", .filter = "text ~ '" + glob + "'"});
        Machine by_text({.value = "u64", .filter = "text == '" + glob + "'"});
        for (int sample = 0; sample < 20; ++sample) {
            const std::string text =
                sample == 0 ? glob.substr(0, 23) : random_text(random, {"a", "aaaa", "b", "*"}, 5);
            by_glob.env.record.fill(0x6161616161616161);
            std::memcpy(&by_glob.env.record[4], text.c_str(), text.size() + 1);
            by_text.env.record = by_glob.env.record;
            INFO(glob, " on ", text);
            CHECK(by_glob.accepts() == (fnmatch(glob.c_str(), text.c_str(), 0) == 0));
            CHECK(by_text.accepts() == (glob == text));
            matches += by_glob.accepts() ? 1U : 0U;
        }
    }
    CHECK(matches > 500);
}

TEST_CASE("every value lands in its row, with exact figures, keyed or not") {
    std::mt19937_64 random(3);
    for (int round = 0; round < 40; ++round) {
        const bool is_signed = round % 2 == 0;
        const auto as_value = [](__u64 word, bool sign) {
            return sign ? Value{static_cast<int64_t>(word)} : Value{word};
        };
        std::map<Value, std::string> edges;
        for (size_t count = 1 + random() % 200; count > 0; --count)
            for (Value edge = as_value((awkward(random) | 2) >> 1 << 1, random() % 2 == 0),
                       last = edge + random() % 2;
                 edge <= last; ++edge)
                edges[edge] = to_string(edge);
        std::string buckets;
        for (const auto& edge : edges)
            buckets += edge.second + ' ';
        // A bank this small makes keys overflow, unless it is drained when it asks to be.
        Machine machine(
            {.value = is_signed ? "s64" : "u64",
             .scale = {.buckets = buckets},
             .by = round % 4 < 2 ? std::vector<std::string>{} : std::vector<std::string>{"s8"}},
            64);
        Store store = machine.open_store();
        std::map<Key, Histogram> expected;
        for (int event = 0; event < 500; ++event) {
            const auto near_edge =
                std::next(edges.begin(), static_cast<long>(random() % edges.size()))->first;
            const __u64 word =
                event % 2 == 0 ? awkward(random) : static_cast<__u64>(near_edge) - random() % 2;
            machine.env.record = {random() % 3, random(), word, word};
            khist_step(&machine.env, machine.probe.get());
            if (std::exchange(machine.env.crowded, false))
                store.drain();
            const Value value = as_value(word, is_signed);
            Histogram one{.count = 1, .sum = value, .min = value, .max = value};
            one.rows.add(static_cast<uint32_t>(machine.plan.subject.scale.row_of(value)), 1);
            one.fine.add(fine_index(value), 1);
            expected[Key(machine.plan.keys.size(), std::to_string(machine.env.record[0]))].merge(
                one);
        }
        Tally tally;
        store.drain(true);
        khist_step(&machine.env, machine.probe.get()); // Counting has stopped.
        store.drain(true);
        store.take(tally, {});
        REQUIRE(tally.series.size() == expected.size());
        for (const Series& series : tally.series) {
            Histogram& truth = expected[series.key];
            if (!series.histogram.sum && machine.plan.keys.empty()) // It may have wrapped unseen.
                truth.sum.reset();
            CHECK((series.histogram == truth));
        }
    }
}

TEST_CASE("the tables fit in 64 MiB on any number of CPUs") {
    SampleCatalog catalog;
    const Plan plan = make_plan({.durations = true,
                                 .source = "sample:event",
                                 .end = "sample:event",
                                 .scale = {.linear = "0:4000us:1us"},
                                 .by = {"text", "comm", "u64"}},
                                catalog);
    for (const size_t cpus : {1U, 2U, 96U, 8192U}) {
        const khist_sizes sizes = size_tables(plan, {.cpus = cpus});
        size_t bytes = 0;
        for (size_t table = 0; table < KHIST_TABLES; ++table) {
            const TableShape shape = shape_of(static_cast<khist_table>(table), sizes);
            bytes += shape.entry_size * shape.entries;
        }
        CHECK(bytes <= 56U << 20); // The rest is for stacks and the command's descendants.
    }
}
