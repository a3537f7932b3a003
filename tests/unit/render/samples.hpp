// Reports to render and to save, and what becomes of them.
#pragma once

#include <sys/mman.h>

#include "render/output.hpp"
#include "sys/file.hpp"

namespace khist {

inline Report sample_report(const ScaleOptions& scale = {.buckets = "10 100"},
                            Unit unit = Unit::none) {
    return {.subject = {.source = "a:b",
                        .value = "v",
                        .unit = unit,
                        .scale = make_scale(scale, unit, false)},
            .host = "web1",
            .backend = "bpf",
            .attach = "raw",
            .run_id = "r",
            .tally = {.start = std::chrono::seconds(1'798'884'000),
                      .length = std::chrono::seconds(1),
                      .series = {{}}}};
}

inline void count_value(Report& report, Value value, uint64_t times = 1) {
    report.tally.series.back().histogram.add(value, report.subject.scale.row_of(value), times);
}

/// Later values count under this key, of the one column "comm".
inline void start_key(Report& report, const std::string& value) {
    if (report.subject.keys.empty()) {
        report.subject.keys = {{"comm"}};
        report.tally.series.clear();
    }
    report.tally.series.push_back({{value}, {}});
}

/// A file that needs no folder.
class MemoryFile {
public:
    [[nodiscard]] std::string path() const {
        return "/proc/self/fd/" + std::to_string(file_.get());
    }
    [[nodiscard]] std::string text() const { return read_file(path()).value(); }
    [[nodiscard]] int descriptor() const { return file_.get(); }

private:
    Descriptor file_{memfd_create("test", MFD_CLOEXEC)};
};

inline std::string rendered(const std::vector<Report>& reports, OutputOptions options) {
    const MemoryFile file;
    options.path = file.path();
    const std::unique_ptr<Output> output = make_output(options, reports.at(0).subject);
    output->open();
    for (const Report& report : reports)
        output->write(report);
    output->finish();
    return file.text();
}

} // namespace khist
