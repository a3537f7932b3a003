// Seeded property tests of the per-event step, against plain arithmetic and fnmatch().
#include <doctest/doctest.h>
#include <fnmatch.h>

#include <cstring>
#include <map>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "tests/unit/collect_step/machine.hpp"

using namespace khist;

namespace {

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
            random, {"a", "b", "aaaa", "*", "*", "?", "[ab]", "[!a]", "[^b]", "[*-b]", "\\*"}, 5);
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

TEST_CASE("every value lands in its row, with exact figures, keyed or not, starved or not") {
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
        // A bank this small runs out of cells, unless it is drained when it asks to be.
        const bool starved = round % 8 >= 4;
        Machine machine(
            {.value = is_signed ? "s64" : "u64",
             .scale = {.buckets = buckets},
             .by = round % 4 < 2 ? std::vector<std::string>{} : std::vector<std::string>{"s8"}},
            [](khist_sizes& sizes) {
                sizes.cells = 64;
                sizes.hint_mask = 15;
            });
        Store& store = machine.open_store();
        std::map<Key, Histogram> expected;
        for (int event = 0; event < 500; ++event) {
            const auto near_edge =
                std::next(edges.begin(), static_cast<long>(random() % edges.size()))->first;
            const __u64 word =
                event % 2 == 0 ? awkward(random) : static_cast<__u64>(near_edge) - random() % 2;
            machine.env.record = {random() % 3, random(), word, word};
            machine.step();
            if (std::exchange(machine.env.crowded, false) && !starved)
                store.drain(Store::Occasion::crowded);
            const Value value = as_value(word, is_signed);
            Histogram one{.count = 1, .sum = value, .min = value, .max = value};
            one.rows.add(static_cast<uint32_t>(machine.plan.subject.scale.row_of(value)), 1);
            one.fine.add(fine_entry(value, value, 1));
            expected[Key(machine.plan.keys.size(), std::to_string(machine.env.record[0]))].merge(
                one);
        }
        store.drain(Store::Occasion::last);
        machine.step(); // Counting has stopped.
        const Tally tally = last_tally(store);
        REQUIRE(tally.series.size() == expected.size());
        for (const Series& series : tally.series) {
            Histogram& truth = expected[series.key];
            Histogram found = series.histogram;
            if (!found.sum && (starved || machine.plan.keys.empty())) // It may have wrapped unseen.
                truth.sum.reset();
            // A reserve knows each value's fine bucket, and no more.
            for (Histogram* histogram : {&truth, &found})
                for (const Counts::Entry& entry :
                     starved ? std::exchange(histogram->fine, {}) : Counts{})
                    histogram->fine.add(entry.index, entry.count);
            CHECK((found == truth));
        }
    }
}

TEST_CASE("a key that has room keeps it while a flood of new keys finds khist starved") {
    Machine machine({.value = "u64", .by = {"s64"}, .max_keys = 50, .keeps_keys = true},
                    [](khist_sizes& sizes) { sizes.cells = 64; });
    Store& store = machine.open_store();
    const auto count_keys = [&](__u64 first, __u64 last) {
        for (__u64 key = first; key < last; ++key) {
            machine.env.record = {0, 0, key, 7};
            machine.step();
        }
    };
    count_keys(0, 50);
    store.drain(Store::Occasion::crowded);
    count_keys(1000, 6000);
    count_keys(0, 50);
    const Tally tally = last_tally(store);
    CHECK(tally.series.size() == 51);
    for (const Series& series : tally.series)
        CHECK(series.histogram.count == (is_overflow(series.key) ? 5000 : 2));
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
        CHECK(bytes <= 63U << 20); // The rest is for the command's descendants.
    }
}
