#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "collect/perf/clause.hpp"
#include "kernel_model.hpp"
#include "sys/error.hpp"

using namespace khist;
using namespace khist::test;

namespace {

bool holds(const Clause& clause, const Record& record) {
    return !clause.never() && KernelModel::passes(clause.text(), record);
}

class Dice {
public:
    uint64_t below(uint64_t limit) { return engine_() % limit; }
    IntType type() { return {1U << below(4), below(2) == 1}; }
    /// Mostly next to a power of two or to its negative, where mistakes hide.
    Value value(IntType of) {
        const Value near = (Value{1} << below(65)) * (below(2) == 1 ? 1 : -1) + below(5) - 2;
        return convert(below(3) == 0 ? Value{engine_()} : near, of);
    }
    std::string word(std::initializer_list<const char*> pieces, uint64_t most) {
        std::string text;
        for (uint64_t left = below(most + 1); left > 0; --left)
            text += pieces.begin()[below(pieces.size())];
        return text;
    }

private:
    std::mt19937_64 engine_{1};
};

} // namespace

TEST_CASE("a range holds just the values that convert into it, for every pair of types") {
    Dice dice;
    for (int round = 0; round < 3000; ++round) {
        const StoredInteger field{"f", dice.type()};
        const IntType as = dice.type();
        const Value one = dice.value(as);
        const Value other = dice.below(4) == 0 ? one : dice.value(as);
        const auto [low, high] = std::minmax(one, other);
        const Clause clause = range_clause(field, as, low, high);
        INFO(clause.text());
        REQUIRE(clause.text().size() < 2000);
        for (const Value near : {low - 1, low, high, high + 1, dice.value(as), dice.value(as)}) {
            const Value rubbish =
                Value{static_cast<uint64_t>(dice.value({})) << (8 * as.bytes - 1) << 1};
            const Value stored = convert(near + rubbish, field.type);
            const Value seen = convert(stored, as);
            REQUIRE(holds(clause, {{{"f", {field.type, stored}}}}) ==
                    (low <= seen && seen <= high));
        }
    }
}

TEST_CASE("a mask tests the bits of the converted value") {
    Dice dice;
    for (int round = 0; round < 5000; ++round) {
        const StoredInteger field{"f", dice.type()};
        const IntType as = dice.type();
        const auto mask = static_cast<uint64_t>(dice.value({}));
        const Value stored = dice.value(field.type);
        REQUIRE(holds(bits_clause(field, as, mask), {{{"f", {field.type, stored}}}}) ==
                ((convert(stored, as) & mask) != 0));
    }
}

TEST_CASE("globs mean what they say, whatever they begin with and whatever follows the text") {
    Dice dice;
    for (int round = 0; round < 20000; ++round) {
        const std::string pattern = dice.word({"*", "*", "?", "a", "1", "!", "[a1]", "\\*"}, 4);
        const std::string text = dice.word({"a", "1", "!", "*"}, 3);
        const std::string array = text + '\0' + dice.word({"a", "1"}, 3) + '\0';
        INFO(pattern, " on ", text);
        REQUIRE(holds(glob_clause("s", pattern), {{}, {{"s", array}}}) ==
                (fnmatch(pattern.c_str(), text.c_str(), 0) == 0));
    }
}

TEST_CASE("rows of powers take two tests each, also on a narrow syscall argument") {
    const StoredInteger argument{"n", {8, false}};
    CHECK(range_clause(argument, {8, false}, 256, 1023).text() == "n>=256&&n<=1023");
    CHECK(range_clause(argument, {4, true}, 256, 511).text() == "!(n&0xfffffe00)&&n&0x100");
    CHECK(range_clause(argument, {4, true}, INT32_MIN, -1).text() == "n&0x80000000");
    CHECK(range_clause(argument, {8, false}, -5, -1).never());
}

TEST_CASE("text cannot break out of its quotes") {
    CHECK(equals_clause("s", "a\"||x==\"").text() == "s=='a\"||x==\"'");
    CHECK_THROWS_WITH_AS(equals_clause("s", "'\""), doctest::Contains("both kinds"), Error);
    CHECK_NOTHROW(equals_clause("s", std::string(255, 'a')));
    CHECK_THROWS_WITH_AS(equals_clause("s", std::string(256, 'a')), doctest::Contains("255"),
                         Error);
}
