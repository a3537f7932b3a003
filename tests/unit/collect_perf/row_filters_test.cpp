#include <doctest/doctest.h>

#include <random>

#include "collect/perf/row_filters.hpp"
#include "kernel_model.hpp"
#include "sys/error.hpp"

using namespace khist;
using namespace khist::test;

namespace {

constexpr IntType c_int{4, true};

Operand int_argument(const std::string& name) {
    return {.field = {.name = name, .size = 8, .type = c_int}, .type = c_int};
}

Condition between(const Operand& operand, Value low, Value high) {
    return {.kind = Condition::Kind::range, .operand = operand, .low = low, .high = high};
}

Plan plan_for_dfd(std::vector<Value> edges, Condition filter = {}) {
    Plan plan;
    plan.subject.scale.edges = std::move(edges);
    plan.probes.push_back({.event = {.name = "syscalls:sys_enter_openat"},
                           .filter = std::move(filter),
                           .value = int_argument("dfd"),
                           .may_interrupt = false});
    return plan;
}

std::vector<uint32_t> rows_counting(const std::vector<RowFilter>& filters, const Record& record) {
    std::vector<uint32_t> rows;
    for (const RowFilter& filter : filters)
        if (KernelModel::passes(filter.text, record))
            rows.push_back(filter.row);
    return rows;
}

/// A random tree over `flags`, and whether it holds for that value of it.
std::pair<Condition, bool> random_tree(std::mt19937& dice, int depth, Value flags) {
    if (depth == 0) {
        const Value low = Value{dice() % 8} - 4;
        const Value high = low + dice() % 4;
        return {between(int_argument("flags"), low, high), low <= flags && flags <= high};
    }
    Condition tree{.kind = static_cast<Condition::Kind>(dice() % 3)};
    const bool negates = tree.kind == Condition::Kind::negation;
    const size_t children = negates ? 1 : dice() % 3;
    size_t holding = 0;
    while (tree.children.size() < children) {
        auto [child, holds] = random_tree(dice, depth - 1, flags);
        tree.children.push_back(std::move(child));
        holding += holds ? 1 : 0;
    }
    const bool all = tree.kind == Condition::Kind::all;
    return {tree, all ? holding == children : (holding != 0) != negates};
}

} // namespace

TEST_CASE("AT_FDCWD is -100 whether its register was zero- or sign-extended") {
    const auto filters = row_filters(plan_for_dfd({-100, -99, 0}), {});
    for (const uint64_t stored : {0xffffff9cUL, 0xffffffffffffff9cUL, 0x1234ffffff9cUL})
        CHECK(rows_counting(filters, {{{"dfd", {{}, stored}}}}) == std::vector<uint32_t>{1});
}

TEST_CASE("an event that passes a random filter is in its row alone, and any other in none") {
    std::mt19937 dice(2);
    for (int round = 0; round < 300; ++round) {
        const Value flags = Value{dice() % 8} - 4;
        const Value dfd = Value{dice() % 12} - 4;
        const auto tree = random_tree(dice, 2 + round % 2, flags);
        const Plan plan = plan_for_dfd({0, 3}, tree.first);
        const Record record{{{"dfd", {{}, convert(dfd, {})}}, {"flags", {{}, convert(flags, {})}}}};
        std::vector<uint32_t> expected;
        if (tree.second)
            expected.push_back(static_cast<uint32_t>(plan.subject.scale.row_of(dfd)));
        REQUIRE(rows_counting(row_filters(plan, {}), record) == expected);
    }
}

TEST_CASE("a row that the type cannot reach gets no counter") {
    const auto filters = row_filters(plan_for_dfd({INT32_MIN, 0, Value{1} << 31}), {});
    REQUIRE(filters.size() == 2);
    CHECK(filters[0].row == 1);
    CHECK(filters[1].row == 2);
}

TEST_CASE("a task scope leaves out interrupts, other CPUs and khist itself") {
    Plan plan = plan_for_dfd({});
    plan.probes.front().may_interrupt = true;
    plan.scope = {.comm = "dd", .cpus = {{2, 3}}};
    const auto filters = row_filters(plan, {.test_cpu = true, .own_threads = {77}});
    const auto counted = [&](const char* comm, int flags, int cpu, int thread) {
        const Record record{{{"common_flags", {{1, false}, flags}},
                             {"CPU", {c_int, cpu}},
                             {"common_pid", {c_int, thread}}},
                            {{"COMM", comm + std::string(14, '\0')}}};
        return !rows_counting(filters, record).empty();
    };
    CHECK(counted("dd", 0x81, 2, 5));
    CHECK_FALSE(counted("cp", 0, 2, 5));
    CHECK_FALSE(counted("dd", 0, 1, 5));
    CHECK_FALSE(counted("dd", 0, 2, 77));
    for (const int interrupt : {0x08, 0x10, 0x40})
        CHECK_FALSE(counted("dd", interrupt, 2, 5));
}

TEST_CASE("what the kernel cannot say is refused by name") {
    const auto refused = [](const Condition& filter, const char* words) {
        CHECK_THROWS_WITH_AS(row_filters(plan_for_dfd({0}, filter), {.global_pids = false}),
                             doctest::Contains(words), Error);
    };
    Condition many{.kind = Condition::Kind::any};
    for (int value = -20; value < 0; value += 2)
        many.children.push_back(between(int_argument("flags"), value, value));
    refused(many, "4095 bytes");
    Operand element = int_argument("args");
    element.element = 2;
    refused(between(element, 1, 1), "args");
    refused(between({.origin = Operand::Origin::tid, .of_current = true}, 1, 1), "pid namespace");
    refused(between({.origin = Operand::Origin::uid, .field = {.name = "uid"}}, 1, 1), "uid");
}
