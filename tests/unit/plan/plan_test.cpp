#include <doctest/doctest.h>

#include "plan/expression.hpp"
#include "plan/plan.hpp"
#include "sample_catalog.hpp"
#include "sys/error.hpp"

using namespace khist;

namespace {

Plan plan_for(const Request& request) {
    SampleCatalog catalog;
    return make_plan(request, catalog);
}

Condition filter_of(const std::string& text) {
    return plan_for({.source = "sample:event", .value = "u32", .filter = text}).probes[0].filter;
}

/// Empty if the filter is taken.
std::string complaint(const std::string& filter) {
    try {
        filter_of(filter);
        return {};
    } catch (const Error& error) {
        CHECK(error.status() == Status::usage);
        return error.what();
    }
}

bool complains(const std::string& filter, const std::string& words) {
    return complaint(filter).find(words) != std::string::npos;
}

} // namespace

TEST_CASE("&& binds more tightly than ||") {
    const Condition filter = filter_of("u32 == 1 || u32 == 2 && s8 == 3");
    REQUIRE(filter.kind == Condition::Kind::any);
    CHECK(filter.children.at(1).kind == Condition::Kind::all);
}

TEST_CASE("constants are not cut to the field's width") {
    CHECK(filter_of("s8 < 300").always());
    CHECK(filter_of("u32 != 0x100000001").always());
    CHECK(filter_of("u32 > -1").always());
    CHECK((filter_of("u32 == 010").low == 8));
    CHECK((filter_of("u32 == 4K").low == 4096));
}

TEST_CASE("a bad filter gets a caret under its place") {
    CHECK(complaint("u32 > 5 &&").ends_with("\n  u32 > 5 &&\n            ^"));
    CHECK(complaint("u32 = 5").ends_with("\n      ^"));
    CHECK(complains("(u32 > 5", "expected )"));
    CHECK(complains("u32 > 5)", "closes nothing"));
    CHECK(complains("text == \"a", "does not end"));
    CHECK(complains("text < 5", "is a string"));
    CHECK(complains("u32 == \"a\"", "is a number"));
    CHECK(complains("array == 1", "array[0]"));
    CHECK(complains("array[4] == 1", "0 to 3"));
    CHECK(complains("u33 == 1", "did you mean u32"));
}

TEST_CASE("filters have limits") {
    std::string longest = "s8 == 0";
    for (size_t count = 1; count < max_comparisons; ++count)
        longest += " || s8 == 1";
    CHECK(complaint(longest).empty());
    CHECK(complains(longest + " || s8 == 2", "comparisons"));
    CHECK(complains(std::string(max_nesting + 1, '!') + "s8 == 0", "nested"));
    CHECK(complains(std::string(max_expression_bytes, ' ') + "s8 == 0", "longer"));
}

TEST_CASE("a value of a call is paired only where it needs both ends") {
    CHECK_FALSE(plan_for({.source = "uprobe:a:f", .value = "arg0", .by = {"comm"}}).pairs());
    CHECK_FALSE(plan_for({.source = "uprobe:a:f", .value = "ret", .by = {"comm"}}).pairs());
    const Plan both =
        plan_for({.source = "uprobe:a:f", .value = "ret", .filter = "arg0 > 1 && ret > 2"});
    REQUIRE(both.probes.size() == 2);
    CHECK(both.probes[0].filter.operand.field.name == "arg0");
    CHECK(both.probes[1].filter.operand.field.name == "ret");
    const Plan mixed =
        plan_for({.source = "uprobe:a:f", .value = "ret", .filter = "arg0 > 1 || ret > 2"});
    CHECK(mixed.probes[0].carried.size() == 1);
    CHECK(!mixed.probes[1].pair_filter.always());
}

TEST_CASE("a type can narrow a value or change its sign") {
    const Plan plan = plan_for({.source = "sample:event", .value = "u32:s16"});
    CHECK(plan.is_signed);
    CHECK(plan.probes[0].value.value_or(Operand{}).type.bytes == 2);
}
