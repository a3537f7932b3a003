#include <doctest/doctest.h>

#include "render/prometheus.hpp"
#include "render/words.hpp"
#include "samples.hpp"
#include "sys/text.hpp"

using namespace khist;

namespace {

bool has(const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
}

} // namespace

TEST_CASE("text has perf-stat-hist's rows, whose bars round up") {
    Report report = sample_report();
    count_value(report, 5);
    count_value(report, 50, 1000);
    CHECK(rendered({report}, {}) ==
          "            Range          : Count    Distribution\n"
          "              -> 9         : 1        |#                                     |\n"
          "           10 -> 99        : 1000     |######################################|\n"
          "          100 ->           : 0        |                                      |\n"
          "\n"
          "count 1001, mean 49.96, min 5, p50 50, p90 50, p99 50, max 50\n");
}

TEST_CASE("text columns widen together") {
    Report report = sample_report({.buckets = "0xfffffffffffffff0"});
    count_value(report, highest_value, 1'000'000'000);
    const std::vector<std::string> lines = split(rendered({report}, {}), "\n");
    CHECK(lines[0].find(':') == lines[1].find(':'));
    CHECK(lines[0].find('D') == lines[2].find('|'));
    CHECK(has(lines[2], "18446744073709551600 -> "));
}

TEST_CASE("rows with a unit never read alike") {
    const auto labels = [](const ScaleOptions& options) {
        std::string text;
        for (const RowLabel& label :
             row_labels(make_scale(options, Unit::bytes, false), Unit::bytes))
            text += label.low + ".." + label.high + ";";
        return text;
    };
    CHECK(labels({.buckets = "1K 4K"}) == "..1023 B;1 KiB..<4 KiB;4 KiB..;");
    CHECK(labels({.buckets = "4096 4100"}) == "..<4 KiB;4 KiB..<4.004 KiB;4.004 KiB..;");
}

TEST_CASE("keys past --top are summed as [other]") {
    Report report = sample_report();
    for (const uint64_t times : {1U, 6U, 3U}) {
        start_key(report, "k" + std::to_string(times));
        count_value(report, 60 / times / times, times);
    }
    CHECK(rendered({report}, {.format = &find_format("table"), .top = 1}) ==
          "COMM     COUNT  COUNT%  TOTAL  MIN  MEAN  P50  P99  MAX\n"
          "k6           6   60.0%      6    1     1    1    1    1\n"
          "[other]      4   40.0%     78    6  19.5    6   60   60\n");
    CHECK(rendered({report},
                   {.format = &find_format("folded"), .top = 2, .sort = parse_sort("sum")}) ==
          "k1 60\nk3 18\n[other] 6\n");
}

TEST_CASE("a flat profile has self time, and shows what is pending") {
    Report report = sample_report({}, Unit::ns);
    start_key(report, "parse");
    count_value(report, 2000);
    report.tally.series[0].histogram.self = 500;
    report.tally.pending = Pending{2, std::chrono::seconds(5)};
    const std::string table = rendered({report}, {.format = &find_format("table")});
    CHECK(has(table, "TOTAL    SELF"));
    CHECK(has(table, " 2 us  500 ns"));
    CHECK(table.ends_with("pending 2, oldest 5 s\n"));
}

TEST_CASE("csv quotes, and lets no cell be a formula") {
    Report report = sample_report({.buckets = "0"});
    start_key(report, "=cmd(\"a\");@b");
    count_value(report, -1);
    start_key(report, "-100");
    count_value(report, 1, 2);
    CHECK(rendered({report}, {.format = &find_format("csv")}) ==
          "time,comm,low,high,count\n"
          "2027-01-02T10:00:00.000Z,-100,,-1,0\n"
          "2027-01-02T10:00:00.000Z,-100,0,,2\n"
          "2027-01-02T10:00:00.000Z,\"'=cmd(\"\"a\"\");'@b\",,-1,1\n"
          "2027-01-02T10:00:00.000Z,\"'=cmd(\"\"a\"\");'@b\",0,,0\n");
}

TEST_CASE("csv finds a formula behind spaces and quotes") {
    Report report = sample_report({.buckets = "0"});
    start_key(report, "a;\"=b; +c d=e");
    CHECK(has(rendered({report}, {.format = &find_format("csv")}), R"(,"a;""'=b; '+c d=e",)"));
}

TEST_CASE("saved intervals of different days can be told apart") {
    std::vector<Report> reports(3, sample_report());
    reports[2].tally.start += std::chrono::days(7);
    const std::string first = day_of(reports[0].tally.start);
    const std::string last = day_of(reports[2].tally.start);
    CHECK((first.starts_with("2027-01-0") && first != last));
    const std::string table =
        rendered(reports, {.format = &find_format("table"), .intervals = true, .batch = true});
    CHECK((table.starts_with(first + ' ') && has(table, '\n' + last + ' ')));
    const auto lines =
        split(rendered(reports, {.format = &find_format("heatmap"), .batch = true}), "\n");
    REQUIRE(lines.size() == 8);
    CHECK((lines[3] == first && lines[6] == last));
}

TEST_CASE("prometheus has inclusive bounds in base units, and adds intervals up") {
    Report report = sample_report({.buckets = "10 100"}, Unit::us);
    count_value(report, 9);
    count_value(report, 10);
    CHECK(rendered({report, report}, {.format = &find_format("prometheus"), .batch = true})
              .starts_with("# HELP khist_a_b_v_seconds a:b v\n"
                           "# TYPE khist_a_b_v_seconds histogram\n"
                           "khist_a_b_v_seconds_bucket{le=\"0.000009\"} 2\n"
                           "khist_a_b_v_seconds_bucket{le=\"0.000099\"} 4\n"
                           "khist_a_b_v_seconds_bucket{le=\"+Inf\"} 4\n"
                           "khist_a_b_v_seconds_sum 0.000038\n"
                           "khist_a_b_v_seconds_count 4\n"));
    report.cumulative = true;
    CHECK(has(rendered({report, report}, {.format = &find_format("prometheus"), .batch = true}),
              "_count 2\n"));
}

TEST_CASE("prometheus labels are valid, and clash with none of its own") {
    Report report = sample_report();
    report.subject.keys = {{"task.comm"}, {"le"}};
    report.tally.series[0].key = {"a\"b\\", "1"};
    const Metric metric{prometheus_name("read sizes", report.subject), &report.subject,
                        &report.tally};
    const std::string page = prometheus_page({&metric, 1});
    CHECK(has(page, R"(khist_read_sizes_count{task_comm="a\"b\\",key_le="1"} 0)"));
    CHECK(has(page, "khist_build_info{version="));
}

TEST_CASE("a profile shows counts alone") {
    Report report = sample_report();
    report.subject.value.clear();
    report.subject.keys = {
        {"kstack", KeyColumn::Kind::stack}, {"ustack", KeyColumn::Kind::stack}, {"comm"}};
    report.tally.series[0].key = {"sys_read;vfs_read", "main;read", "a;b"};
    count_value(report, 0, 7);
    CHECK(rendered({report}, {.format = &find_format("folded")}) ==
          "a:b;main;read;sys_read;vfs_read 7\n");
    CHECK_FALSE(has(rendered({report}, {}), "->"));
    CHECK(has(rendered({report}, {.format = &find_format("json")}),
              R"("count":7,"sum":null,"min":null)"));
}

TEST_CASE("the heat map of cumulative reports shows what each adds, within the width") {
    Report report = sample_report({.linear = "0:4000:1"});
    report.cumulative = true;
    count_value(report, 0, 100);
    Report later = report;
    later.tally.length *= 2;
    count_value(later, 4000, 7);
    const auto lines = split(rendered({report, later}, {.format = &find_format("heatmap")}), "\n");
    REQUIRE(lines.size() == 5);
    CHECK(has(lines[3], "|@ "));
    CHECK(has(lines[4], "@|        7 "));
    CHECK_FALSE(has(lines[4], "|@"));
    for (const std::string& line : lines)
        CHECK(line.size() <= 80);
}

TEST_CASE("the page stays under 2 MB with an hour of full intervals and long keys") {
    Report report = sample_report({.linear = "0:126:1"});
    start_key(report, "busy");
    for (int value = -1; value < 127; ++value)
        count_value(report, value, 1'000'000);
    std::vector<Report> hour(3600, report);
    for (size_t i = 0; i < hour.size(); ++i) {
        hour[i].tally.start += std::chrono::seconds(i);
        start_key(hour[i], std::to_string(i) + std::string(1000, '<'));
        count_value(hour[i], 1);
    }
    const std::string page = rendered(hour, {.format = &find_format("html"), .batch = true});
    CHECK(page.size() < 2'000'000);
    CHECK(has(page, ">460800003600</dd>"));
    CHECK(has(page, "[other]"));
    CHECK_FALSE(has(page, "<<"));
}
