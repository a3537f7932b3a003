#include <doctest/doctest.h>

#include "hist/value.hpp"
#include "sys/error.hpp"

using namespace khist;
using namespace std::chrono_literals;

TEST_CASE("numbers take signs, 0x and multiples") {
    const auto parsed = [](const char* text) { return to_string(parse_number("-b", text)); };
    CHECK(parsed("010") == "10");
    CHECK(parsed("-0x1F") == "-31");
    CHECK(parsed("1.5K") == "1536");
    CHECK(parsed("0x10M") == "16777216");
    CHECK(parsed("18446744073709551615") == "18446744073709551615");
    CHECK(parsed("-9223372036854775808") == "-9223372036854775808");
    for (const char* bad :
         {"", "-", "0x", ".", "1.5", "1e3", "4KB", "1ms", "1 2", "--1", "18446744073709551616",
          "-9223372036854775809", "17179869184G", "99999999999999999999999999999999999999999999G"})
        CHECK_THROWS_AS(parsed(bad), Error);
}

TEST_CASE("times come out in the value's unit") {
    CHECK(to_string(parse_number("-m", "1.5ms", Unit::ns, true)) == "1500000");
    CHECK(to_string(parse_number("-m", "2s", Unit::us)) == "2000000");
    CHECK(to_string(parse_number("-m", "7", Unit::us)) == "7");
    CHECK(to_string(parse_number("-m", "0", Unit::ns, true)) == "0");
    CHECK_THROWS_WITH(parse_number("-m", "5", Unit::ns, true),
                      "-m: '5' needs a unit; add ns, us, ms or s");
    CHECK_THROWS_AS(parse_number("-m", "500ns", Unit::us), Error);
}

TEST_CASE("seconds may be fractional, and never round to 0") {
    CHECK((parse_seconds("10") == 10s));
    CHECK((parse_seconds(".5") == 500ms));
    CHECK((parse_seconds("250ms") == 250ms));
    CHECK((parse_seconds("0.0000000001") == 1ns));
    for (const char* bad : {"", "len", "-1", "5K", "1.2.3", "99999999999"})
        CHECK_FALSE(parse_seconds(bad));
}

TEST_CASE("humanize picks a multiple and three digits") {
    CHECK(humanize(1023, Unit::bytes) == "1023 B");
    CHECK(humanize(1536, Unit::bytes) == "1.5 KiB");
    CHECK(humanize(8, Unit::sectors) == "4 KiB");
    CHECK(humanize(20'149'000, Unit::ns) == "20.1 ms");
    CHECK(humanize(-100, Unit::ms) == "-100 ms");
    CHECK(humanize(highest_value, Unit::none) == "18446744073709551615");
    CHECK(humanize_real(1.0 / 3, Unit::none) == "0.333");
}
