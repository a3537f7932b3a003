#include <doctest/doctest.h>

#include "sys/text.hpp"

using namespace khist;

TEST_CASE("printable keeps text and escapes what a terminal would act on") {
    CHECK(printable("caf\xc3\xa9 <b>") == "caf\xc3\xa9 <b>");
    CHECK(printable("a\x1b[2J\n") == "a\\x1b[2J\\x0a");
    CHECK(printable("\xc2\x9b") == "\\xc2\\x9b");
    CHECK(printable("\xff\xc3") == "\\xff\\xc3");
    CHECK(printable("\xed\xa0\x80") == "\\xed\\xa0\\x80");
    CHECK(printable(printable("\x01\xff")) == printable("\x01\xff"));
}

TEST_CASE("suggest finds the nearest names, or gives up") {
    const std::vector<std::string> names{"net:net_dev_xmit", "net:net_dev_queue", "len"};
    CHECK(suggest("net:net_dev_xmti", names, "") == "did you mean net:net_dev_xmit?");
    CHECK(suggest("net_dev_queue", names, "") == "did you mean net:net_dev_queue?");
    CHECK(suggest("bytes", names, "none") == "none");
}
