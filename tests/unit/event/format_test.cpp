#include "event/format.hpp"

#include <doctest/doctest.h>
#include <glob.h>

#include "sys/error.hpp"
#include "sys/file.hpp"
#include "sys/text.hpp"

using namespace khist;

namespace {

Event format_of(const std::string& group, const std::string& fields, const std::string& print,
                int long_size = 8) {
    return parse_format(group,
                        "name: sample\nID: 7\nformat:\n"
                        "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n" +
                            fields + "\nprint fmt: " + print + "\n",
                        long_size);
}

std::string declare(const std::string& declaration, int offset, int size, int is_signed = 0) {
    return "\tfield:" + declaration + ";\toffset:" + std::to_string(offset) +
           ";\tsize:" + std::to_string(size) + ";\tsigned:" + std::to_string(is_signed) + ";\n";
}

/// Compares each format's fields with its own lines, and returns how many formats there were.
size_t check_formats(const std::string& pattern) {
    glob_t found{};
    glob(pattern.c_str(), 0, nullptr, &found);
    const std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    for (const std::string& path : paths) {
        CAPTURE(path);
        const std::vector<std::string> folders = split(path, "/");
        const std::string text = read_file(path).value();
        const Event event = parse_format(folders[folders.size() - 3], text,
                                         path.find("arm32") == std::string::npos ? 8 : 4);
        size_t index = 0;
        const size_t own_fields = text.find("\n\n") + 1;
        for (const std::string& line : split(text.substr(own_fields), "\n")) {
            if (!line.starts_with("\tfield:"))
                continue;
            REQUIRE(index < event.fields.size());
            const Field& field = event.fields[index++];
            CHECK(line.find(field.name) != std::string::npos);
            CHECK(line.find("offset:" + std::to_string(field.offset) +
                            ";\tsize:" + std::to_string(field.size) + ";") != std::string::npos);
            if (field.storage == Field::Storage::record)
                CHECK(field.size % field.type.bytes == 0);
            if (line.find('[') != std::string::npos)
                CHECK(field.kind != Field::Kind::integer);
        }
        CHECK(index == event.fields.size());
    }
    return paths.size();
}

} // namespace

// libtraceevent 1.7 leaks a token of some print formats that it cannot follow.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() {
    return "leak:libtraceevent";
}

TEST_CASE("a syscall argument has its declared type") {
    const std::vector<std::pair<std::string, IntType>> types{{"int", {4, true}},
                                                             {"unsigned", {4, false}},
                                                             {"unsigned int", {4, false}},
                                                             {"umode_t", {2, false}},
                                                             {"const clockid_t", {4, true}},
                                                             {"pid_t", {4, true}},
                                                             {"loff_t", {8, true}},
                                                             {"long", {8, true}},
                                                             {"size_t", {8, false}},
                                                             {"const int *", {8, false}},
                                                             {"const enum rule", {4, false}}};
    for (const auto& type : types) {
        CAPTURE(type.first);
        const Event event = format_of("syscalls", declare(type.first + " a", 16, 8),
                                      "\"a: 0x%08lx\", ((unsigned long)(REC->a))");
        CHECK(event.fields.at(0).type == type.second);
        CHECK(event.fields.at(0).size == 8);
    }
    CHECK(format_of("syscalls", declare("loff_t a", 12, 4), "\"\"", 4).fields.at(0).type ==
          IntType{4, true});
}

TEST_CASE("arrays, strings and dynamic fields") {
    const Event event = format_of(
        "g",
        declare("char comm[TASK_COMM_LEN]", 8, 16) + declare("unsigned long args[6]", 24, 48) +
            declare("__data_loc char[] name", 72, 4) + declare("__rel_loc char foo[]", 76, 4) +
            declare("__data_loc u32[] list", 80, 4) + declare("u8 mac[ETH_ALEN]", 84, 6) +
            declare("char buf", 90, 0),
        "\"\"");
    CHECK(event.name == "g:sample");
    CHECK(event.id == 7);
    CHECK(event.field("comm")->kind == Field::Kind::text);
    CHECK(event.field("args")->kind == Field::Kind::array);
    CHECK(event.field("args")->type == IntType{8, false});
    CHECK(event.field("name")->storage == Field::Storage::data_loc);
    CHECK(event.field("foo")->storage == Field::Storage::rel_loc);
    CHECK(event.field("foo")->kind == Field::Kind::text);
    CHECK(event.field("list")->type.bytes == 4);
    CHECK(event.field("mac")->kind == Field::Kind::array);
    CHECK(event.field("buf")->kind == Field::Kind::text);
}

TEST_CASE("the print format says how fields are shown") {
    const Event event = format_of(
        "g",
        declare("int state", 8, 4, 1) + declare("long bits", 16, 8, 1) +
            declare("__u8 v4[4]", 24, 4) + declare("__u8 peer[28]", 28, 28) +
            declare("unsigned long site", 56, 8) + declare("dev_t dev", 64, 4) +
            declare("void * at", 72, 8),
        R"x("100%% %*d %s %s %pI4 %pISpc %pS %p", 3, REC->dev, __print_symbolic(REC->state, )x"
        R"x({ -1, "GONE" }, { UNRESOLVED, "NO" }, { 2, "UP" }), REC->bits & 3 ? )x"
        R"x(__print_flags(REC->bits & 3, "|", { (1U << 1), "D" }) : "R", REC->v4, REC->peer, )x"
        R"x((void *)REC->site, REC->at)x");
    const Field& state = *event.field("state");
    CHECK(state.display == Field::Display::symbols);
    REQUIRE(state.symbols.size() == 2);
    CHECK(state.symbols[0].value == ~uint64_t{0});
    CHECK(state.symbols[1].name == "UP");
    const Field& bits = *event.field("bits");
    CHECK(bits.display == Field::Display::flags);
    REQUIRE(bits.symbols.size() == 2);
    CHECK(bits.symbols[0].value == 2);
    CHECK(bits.symbols[1].name == "R");
    CHECK(event.field("v4")->display == Field::Display::ip);
    CHECK(event.field("peer")->display == Field::Display::sockaddr);
    CHECK(event.field("site")->display == Field::Display::kernel_symbol);
    CHECK(event.field("dev")->display == Field::Display::disk);
    CHECK(event.field("at")->display == Field::Display::hex);
}

TEST_CASE("what is no format is an error") {
    CHECK_THROWS_AS(parse_format("g", "hello"), Error);
}

TEST_CASE("every format at hand parses") {
    if (check_formats("/sys/kernel/tracing/events/*/*/format") == 0)
        MESSAGE("skipped the kernel's formats: tracefs cannot be read");
    if (check_formats(KHIST_SHARED_TRACES "/formats/*/*/*/format") == 0)
        MESSAGE("skipped the formats of other kernels: the sample traces are absent");
}
