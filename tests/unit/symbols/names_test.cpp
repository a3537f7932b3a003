#include <doctest/doctest.h>

#include "symbols/names.hpp"
#include "symbols/usdt_notes.hpp"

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

TEST_CASE("USDT arguments have their own width and sign") {
    using Types = std::vector<std::optional<IntType>>;
    CHECK(parse_usdt_arguments("").empty());
    CHECK(parse_usdt_arguments("-4@%edi 8@[sp, 16] 8f@%xmm0 1@$5") ==
          Types{IntType{4, true}, IntType{8, false}, std::nullopt, IntType{1, false}});
}
