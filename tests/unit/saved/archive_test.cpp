#include <doctest/doctest.h>

#include <unistd.h>

#include <algorithm>
#include <list>
#include <random>

#include "../render/samples.hpp"
#include "saved/likeness.hpp"
#include "saved/windows.hpp"
#include "sys/error.hpp"

using namespace khist;

namespace {

std::string saved(const std::vector<Report>& reports) {
    return rendered(reports, {.format = &find_format("json"), .batch = true});
}

Report merge_files(const std::vector<std::string>& texts, std::vector<std::string> by = {}) {
    std::list<MemoryFile> files;
    std::vector<std::string> paths;
    for (const std::string& text : texts) {
        REQUIRE(write(files.emplace_back().descriptor(), text.data(), text.size()) ==
                static_cast<ssize_t>(text.size()));
        paths.push_back(files.back().path());
    }
    Archive archive(paths, std::move(by));
    std::optional<Saved> next = archive.next();
    MergedReport sum(next.value().report.subject, 100);
    for (; next; next = archive.next())
        sum.add(*next);
    return sum.report();
}

uint64_t events_in(const std::vector<std::string>& texts) {
    return combined(merge_files(texts).tally).count;
}

std::string refusal(const std::vector<std::string>& texts) {
    try {
        merge_files(texts);
    } catch (const Error& error) {
        return error.what();
    }
    return "accepted";
}

/// Report i of the run has 2^i events, so that a count says which reports are in it.
std::vector<Report> run_of(const std::string& id, unsigned first, unsigned end,
                           bool cumulative = false) {
    std::vector<Report> reports;
    for (unsigned i = first; i < end; ++i) {
        Report& report = reports.emplace_back(sample_report());
        report.host = report.run_id = id;
        report.sequence = i;
        report.cumulative = cumulative;
        (cumulative ? report.tally.length : report.tally.start) += std::chrono::seconds(i);
        count_value(report, 50, cumulative ? (2U << i) - 1 : 1U << i);
    }
    return reports;
}

} // namespace

TEST_CASE("a report survives the round trip, to the last of 64 bits") {
    std::mt19937_64 random(4);
    for (const ScaleOptions& scale :
         std::vector<ScaleOptions>{{}, {.buckets = "-5 0xffffffffffffffff"}, {.linear = "0:9:2"}}) {
        Report report = sample_report(scale, Unit::bytes);
        report.subject.details = {{"command", "a \"b\" \\"}};
        report.subject.keys = {{"version", KeyColumn::Kind::number}};
        report.tally = {Nanoseconds(1'798'884'000'123'456'789),
                        Nanoseconds(86'400'000'000'001),
                        {std::nullopt, 1, UINT32_MAX},
                        Pending{1, Nanoseconds(5)}};
        report.tally.series.push_back({{"-7"}, {}});
        for (int i = 0; i < 500; ++i)
            count_value(report, Value{random() >> (10 + random() % 54)} - 100);
        report.tally.series.push_back({{"[irq]"}, {}});
        count_value(report, 1, 3);
        report.tally.series.back().histogram.self = 2;
        for (const Value extreme : {lowest_value, highest_value}) {
            report.tally.series.push_back({{to_string(extreme)}, {}});
            count_value(report, extreme);
        }
        const std::string text = saved({report});
        Report back = merge_files({text});
        CHECK((back.subject == report.subject));
        for (size_t i = 0; i < report.tally.series.size(); ++i)
            CHECK((back.tally.series.at(i).histogram == report.tally.series[i].histogram));
        back.merged.clear();
        back.run_id = report.run_id;
        CHECK(saved({back}) == text);
    }
}

TEST_CASE("no mix of files counts an event twice") {
    const std::string early = saved(run_of("a", 0, 4));
    const std::string late = saved(run_of("a", 2, 6));
    const std::string cumulative = saved(run_of("b", 0, 3, true));
    const std::string merged = saved({merge_files({early, cumulative})});
    const std::string remerged = saved({merge_files({merged, saved(run_of("a", 4, 5))})});
    std::vector<std::string> files{early, early, late, cumulative, merged, remerged};
    std::mt19937 random(5);
    for (int round = 0; round < 20; ++round) {
        std::shuffle(files.begin(), files.end(), random);
        REQUIRE(events_in(files) == 63 + 7);
    }
    CHECK(events_in({late + early + late}) == 63);
    CHECK(events_in({saved(run_of("b", 4, 5, true)) + cumulative}) == 31);
    CHECK(merge_files({late, cumulative, early}).tally.length.count() == 6'000'000'000);
}

TEST_CASE("a sum adds up with later reports as its parts would, in time and in what is pending") {
    const auto second = [](const std::string& host, unsigned at, uint64_t pending) {
        std::vector<Report> reports = run_of(host, at, at + 1);
        reports[0].tally.pending = Pending{pending, std::chrono::seconds(pending)};
        return saved(reports);
    };
    std::string total = saved({merge_files({second("a", 0, 5), second("b", 9, 2)})});
    for (const std::string& next : {second("a", 1, 7), second("a", 9, 1), second("b", 1, 9)}) {
        total = saved({merge_files({total, next})});
        CHECK(merge_files({total}).tally.length.count() == 3'000'000'000);
    }
    const Tally sum = merge_files({total}).tally;
    CHECK(sum.pending.value().count == 1 + 2);
    CHECK(sum.pending.value().oldest.count() == 2'000'000'000);
}

TEST_CASE("sums that overlap in part are refused") {
    const std::string early = saved({merge_files({saved(run_of("a", 0, 4))})});
    const std::string late = saved({merge_files({saved(run_of("a", 2, 6))})});
    CHECK(refusal({early, late}).find("shares some events of run a") != std::string::npos);
}

TEST_CASE("a file cut at any byte yields its whole reports, whatever follows") {
    const std::string first = saved(run_of("a", 0, 1));
    const std::string second = saved(run_of("a", 1, 2));
    const std::string third = saved(run_of("a", 2, 3));
    const std::string third_below = "\n" + third;
    for (size_t kept = 1; kept + 1 < second.size(); ++kept) {
        const std::string cut = first + second.substr(0, kept);
        CAPTURE(cut);
        REQUIRE(events_in({cut}) == 1);
        REQUIRE(events_in({cut + third}) == 5);
        REQUIRE(events_in({cut + third_below}) == 5);
    }
}

TEST_CASE("a line of many reports that are cut off is read once") {
    std::string line;
    for (int i = 0; i < 100'000; ++i)
        line += R"({"version":1,"host":"a\)";
    CHECK(events_in({line + saved(run_of("a", 2, 3))}) == 4);
}

TEST_CASE("unlike reports are refused by the name of the difference") {
    const auto changed = [](auto change) {
        std::vector<Report> reports = run_of("b", 0, 1);
        change(reports[0].subject);
        return refusal({saved(run_of("a", 0, 1)), saved(reports)});
    };
    const auto names = [](const std::string& message, std::string_view part) {
        CAPTURE(message);
        CHECK(message.find(part) != std::string::npos);
    };
    names(changed([](Subject& s) { s.source = "c:d"; }), "source: 'a:b' and 'c:d'");
    names(changed([](Subject& s) { s.value = "w"; }), "value: 'v' and 'w'");
    names(changed([](Subject& s) { s.unit = Unit::ns; }), "unit: none and 'ns'");
    names(changed([](Subject& s) { s.filter = "v > 1"; }), "filter: none and 'v > 1'");
    names(changed([](Subject& s) { s.scale.edges[1] = 99; }), "'-b 10 100' and '-b 10 99'");
    names(changed([](Subject& s) { s.details["pid"] = "1"; }), "pid: none and '1'");
}

TEST_CASE("the tasks named may differ in a merge, and any scope in a comparison") {
    const Subject one{.details = {{"pid", "1"}, {"comm", "a"}}};
    CHECK_FALSE(difference(one, {.details = {{"pid", "2"}, {"comm", "a"}}}, Purpose::merge));
    CHECK(difference(one, {.details = {{"pid", "1"}, {"comm", "b"}}}, Purpose::merge));
    CHECK_FALSE(difference(one, {}, Purpose::compare));
    CHECK(difference(one, {.details = {{"end", "c:d"}}}, Purpose::compare));
}

TEST_CASE("a report that contradicts itself is refused") {
    const std::string good = saved(run_of("a", 3, 4));
    for (const auto& [from, to] :
         std::vector<std::pair<std::string, std::string>>{{R"("count":8,)", R"("count":9,)"},
                                                          {R"("low":10,)", R"("low":11,)"},
                                                          {R"("min":50)", R"("min":51)"},
                                                          {R"("sum":400)", R"("sum":1e+19)"},
                                                          {"[[1970,8]]", "[[9999,8]]"},
                                                          {"[[1970,8]]", "[[1970,7]]"},
                                                          {R"("seconds":1)", R"("seconds":-1)"},
                                                          {R"("version":1)", R"("version":2)"}}) {
        std::string bad = good;
        bad.replace(bad.find(from), from.size(), to);
        CHECK(refusal({good + bad}).find(", line 2: ") != std::string::npos);
    }
}

TEST_CASE("a sum whose stretches begin before it is refused") {
    Report sum = merge_files({saved(run_of("a", 0, 1)), saved(run_of("a", 2, 3))});
    sum.stretches.at(0).start -= Nanoseconds(1);
    CHECK(refusal({saved({sum})}).find("\"stretches\" begins before") != std::string::npos);
}

TEST_CASE("--by takes the host, or some of the saved keys") {
    Report report = sample_report();
    for (const char* name : {"dd", "tar"}) {
        start_key(report, name);
        count_value(report, 1, 10);
    }
    const Report sum = merge_files({saved({report}), saved(run_of("db1", 0, 2))}, {"host"});
    REQUIRE(sum.tally.series.size() == 2);
    CHECK(sum.tally.series[0].key.at(0) == "web1");
    CHECK(sum.tally.series[0].histogram.count == 20);
    CHECK(sum.host == "db1,web1");
    CHECK_THROWS_WITH(merge_files({saved({report})}, {"pid"}),
                      "--by: the report has no key 'pid'; choose among comm, host");
}

TEST_CASE("windows add up whole reports") {
    std::vector<uint64_t> counts;
    Windows windows(std::chrono::seconds(2), 10,
                    [&](const Report& report) { counts.push_back(combined(report.tally).count); });
    for (const Report& report : run_of("a", 0, 5))
        windows.add({report, {}});
    windows.flush();
    CHECK(counts == std::vector<uint64_t>{3, 12, 16});
}
