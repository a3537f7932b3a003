// Saved reports: whatever is accepted must merge, render in every format, and read back.
#include <unistd.h>

#include <cstdlib>

#include "../unit/render/samples.hpp"
#include "render/diff.hpp"
#include "saved/archive.hpp"
#include "saved/parse.hpp"
#include "sys/error.hpp"

using namespace khist;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const MemoryFile input;
    if (write(input.descriptor(), data, size) != static_cast<ssize_t>(size))
        std::abort();
    std::vector<Report> reports;
    Report sum;
    try {
        Archive archive({input.path()}, {});
        std::optional<Saved> saved = archive.next();
        MergedReport merged(saved.value().report.subject, 4);
        for (; saved; saved = archive.next()) {
            merged.add(*saved);
            reports.push_back(saved->report);
        }
        sum = merged.report();
        for (const Format& format : formats())
            if (format.make != nullptr)
                rendered(reports, {.format = &format, .top = 2, .batch = true});
        DiffOutput({.path = "/dev/null"}).write(reports.front(), sum);
    } catch (const Error&) {
        return 0;
    }
    std::string json = rendered({sum}, {.format = &find_format("json"), .batch = true});
    if (combined(parse_report(json).tally).rows != combined(sum.tally).rows)
        std::abort();
    return 0;
}
