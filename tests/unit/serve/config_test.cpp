#include <doctest/doctest.h>

#include "serve/config.hpp"

using namespace khist;

namespace {

const std::string runq = "[[histogram]]\nname = 'wait'\nlatency = 'runq'\n";

std::string complaint(const std::string& text) {
    try {
        parse_serve_config("k.toml", text);
    } catch (const Error& error) {
        CHECK(error.status() == Status::usage);
        return error.what();
    }
    return "accepted";
}

} // namespace

TEST_CASE("options keep their order and lines, and are spelt as on the command line") {
    const auto config =
        parse_serve_config("k.toml", runq + "max-keys = 0x10\n\nbuckets = [-1, '2ms']\n");
    CHECK(config.listen.text() == "127.0.0.1:9747");
    const auto& options = config.histograms.at(0).options;
    REQUIRE(options.size() == 2);
    CHECK((options[0].key == "max-keys" && options[0].value == "16" && options[0].line == 4));
    CHECK((options[1].key == "buckets" && options[1].value == "-1,2ms" && options[1].line == 6));
}

TEST_CASE("a start and an end may be a list or two words, but a uprobe keeps its spaces") {
    const auto read = [](const std::string& latency) {
        const auto config = parse_serve_config("", "[[histogram]]\nname='a'\nlatency=" + latency);
        return config.histograms.at(0).source.value + "|" + config.histograms.at(0).end;
    };
    CHECK(read("['a:b', 'c:d']") == "a:b|c:d");
    CHECK(read("'a:b c:d'") == "a:b|c:d");
    CHECK(read("'uprobe:/my app:f'") == "uprobe:/my app:f|");
}

TEST_CASE("a file from Windows reads the same") {
    const auto config = parse_serve_config(
        "", "\xef\xbb\xbf[[histogram]]\r\n\r\nname = 'wait'\r\nlatency = 'runq'\r\n");
    CHECK(config.histograms.at(0).source.value == "runq");
    CHECK(config.histograms.at(0).source.line == 4);
}

TEST_CASE("a mistake is named, with its line") {
    const std::pair<std::string, const char*> mistakes[] = {
        {"", "k.toml has no histogram"},
        {"\nlistn = 'x'\n" + runq, "k.toml:2: unknown key \"listn\"; did you mean listen?"},
        {runq + "listen = '[::]:1'", "k.toml:4: listen is not a key of a histogram"},
        {"[histogram]\nname = 'a'", "k.toml:1: histogram must be a list of tables"},
        {runq + "by = comm", "k.toml:4: not valid TOML"},
        {runq + "gr\u00f6\u00dfe = 1", "k.toml:4: not valid TOML"},
        {runq + "name = 'again'", "k.toml:4: not valid TOML"},
        {runq + "source = 'a:b'", "k.toml:4: a histogram takes source or latency"},
        {runq + "comm = ['a', 'b']", "k.toml:4: comm must be a string or a number"},
        {runq + "pid = []", "k.toml:4: pid is an empty list"},
        {runq + "comm = \"a\\u0000\"", "k.toml:4: comm holds a NUL"},
        {runq + "[[histogram]]\nlatency = 'irq'", "k.toml:4: this histogram has no name"},
        {"[[histogram]]\nname = 'a'\nsorce = 'a:b'", "k.toml:3: unknown key \"sorce\"; did you"},
        {"[[histogram]]\nname = 'a{b'", "k.toml:2: \"a{b\" cannot name a metric"},
        {"[[histogram]]\nlatency = ['a', 'b', 'c']", "k.toml:2: latency takes a WHAT"},
        {std::string("[\0[\0", 4), "k.toml is not UTF-8"},
        {std::string(2 << 20, '\n'), "k.toml is too large"},
    };
    for (const auto& mistake : mistakes)
        CHECK(complaint(mistake.first).substr(0, std::string_view(mistake.second).size()) ==
              std::string(mistake.second));
}

TEST_CASE("all interfaces have to be asked for by number") {
    for (const char* good : {"0.0.0.0:1", "[::]:65535", "10.1.2.3:0"})
        CHECK(parse_listen_address(good).text() == good);
    CHECK(parse_listen_address("localhost:80").text() == "127.0.0.1:80");
    for (const char* bad : {"", ":9747", "9747", "*:1", "0:1", "::1:80", "[1.2.3.4]:1", "[:1",
                            "1.2.3.4", "1.2.3.4:", "1.2.3.4:65536", "1.2.3.4:-1", "1.2.3.4:80x"})
        CHECK_THROWS_AS(parse_listen_address(bad), Error);
}
