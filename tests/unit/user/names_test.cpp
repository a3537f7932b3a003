#include <doctest/doctest.h>

#include "elf/names.hpp"
#include "user/usdt_arguments.hpp"

using namespace khist;

TEST_CASE("a bare name has no return type, parameters or tags") {
    const auto bare = [](const char* symbol) { return bare_name(demangle(symbol)); };
    CHECK(bare("malloc") == "malloc");
    CHECK(bare("i") == "i");
    CHECK(bare("_ZNK4shop4Cart5totalEv") == "shop::Cart::total");
    CHECK(bare("_ZN4shop3sumIlEEiT_") == "shop::sum<long>");
    CHECK(bare("_ZN4shop4nameB5cxx11Ev") == "shop::name");
    CHECK(bare("_ZN4shop4CartclEPFviE") == "shop::Cart::operator()");
    CHECK(bare("_Znwm") == "operator new");
    CHECK(bare("_ZN12_GLOBAL__N_14stepEi") == "(anonymous namespace)::step");
    CHECK(bare("_Z4stepi.isra.0") == "step.isra.0");
    CHECK(bare("_ZN4shop4cart17h0123456789abcdefE") == "shop::cart");
}

TEST_CASE("a function answers to its name with or without parameters") {
    const std::string name = "int shop::sum<long>(char const*, long) const";
    for (const char* typed : {"shop::sum", "shop::sum<long>", "shop::sum<long>(char const *,long)",
                              "shop::sum<long>(char const*, long) const"})
        CHECK(names_function(typed, name));
    for (const char* typed : {"sum", "shop::sum<int>", "shop::sum<long>(int)", "shop"})
        CHECK_FALSE(names_function(typed, name));
}

TEST_CASE("cold parts are told from functions") {
    CHECK(is_cold_part("parse.cold"));
    CHECK(is_cold_part("_Z5parsev.cold.12"));
    CHECK_FALSE(is_cold_part("cold"));
    CHECK_FALSE(is_cold_part("main.colder"));
}

namespace {

std::vector<std::optional<ArgumentPlace>> places(std::string_view text, Assembler assembler) {
    return parse_usdt_arguments(text, assembler, [](std::string_view name) {
        return name == "level" ? std::optional<int64_t>(0x1000) : std::nullopt;
    });
}

} // namespace

TEST_CASE("USDT arguments on x86-64") {
    const std::vector<std::optional<ArgumentPlace>> expected{
        {{.base = 14, .type = {4, true}}},
        std::nullopt,
        {{.displacement = -5, .type = {1, false}}},
        {{.base = 10, .shift = 8, .type = {1, false}}},
        {{.base = 4, .displacement = -20, .in_memory = true}},
        {{.base = 10, .index = 12, .scale = 8, .in_memory = true}},
        {{.base = 16, .displacement = 0x1004, .in_memory = true}},
        {{.base = 16, .index = 10, .scale = 4, .displacement = 0x1000, .in_memory = true}},
        std::nullopt,
        std::nullopt};
    CHECK(places("-4@%edi 8f@%xmm0 1@$-5 1@%ah 8@-20(%rbp) 8@(%rax,%rdx,8) 8@4+level(%rip) "
                 "8@level(,%rax,4) 8@stripped(%rip) 8@%fs:8",
                 Assembler::x86_64) == expected);
    CHECK(places("", Assembler::x86_64).empty());
}

TEST_CASE("USDT arguments on arm64") {
    const std::vector<std::optional<ArgumentPlace>> expected{
        {{.base = 0, .type = {4, true}}},
        {{.base = 31, .displacement = 16, .in_memory = true}},
        {{.displacement = 7}},
        {{.base = 1, .index = 2, .scale = 8, .in_memory = true}},
        std::nullopt};
    CHECK(places("-4@x0 8@[sp, 16] 8@7 8@[x1, x2, lsl 3] 8@[x0, #:lo12:level]", Assembler::arm64) ==
          expected);
}
