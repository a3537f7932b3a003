#include "recording/text/foreign.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {
namespace {

struct ForeignFormat {
    std::string_view magic, what, remedy;
};

constexpr std::array<ForeignFormat, 8> foreign_formats{{
    {"PERFFILE", "a perf.data from before 2012", "pipe perf script into khist --input -"},
    {"BZh9", "compressed with bzip2", "pipe bzcat into khist --input -"},
    {"PK\x03\x04", "a zip archive", "unpack it first"},
    {"TRACE:\nx\x9c", "compressed by atrace", "record without -z"},
    {"\xff\xfe", "in UTF-16", "convert it with iconv -f UTF-16 -t UTF-8"},
    {"\xfe\xff", "in UTF-16", "convert it with iconv -f UTF-16 -t UTF-8"},
    {"\xc1\x1f\xfc\xc1", "one stream of a CTF trace", "give the folder that holds it"},
    {"\x57\x1d\xd1\x75", "the metadata of a CTF trace", "give the folder that holds it"},
}};

} // namespace

void refuse_foreign_file(const std::string& path, std::string_view head) {
    for (const ForeignFormat& format : foreign_formats)
        if (head.starts_with(format.magic))
            fail(fmt::format("{} is {}", path, format.what), std::string(format.remedy));
    if (head.empty())
        fail(path + " is empty");
    if (head.find('\n') == std::string_view::npos && head.find('\0') == std::string_view::npos &&
        std::count(head.begin(), head.end(), '\r') > 2)
        fail(path + " ends its lines with CR alone", "convert it with tr '\\r' '\\n'");
}

} // namespace khist
