#include "saved/ledger.hpp"

#include "sys/error.hpp"

namespace khist {

std::vector<Coverage> Ledger::admit(const Report& report) {
    std::vector<Coverage> parts = report.merged;
    if (parts.empty())
        parts.push_back({report.run_id, report.cumulative ? 0 : report.sequence, report.sequence});
    const Coverage* repeated = nullptr;
    bool news = false;
    for (const Coverage& part : parts) {
        const auto begin = static_cast<int64_t>(part.first);
        const auto end = static_cast<int64_t>(part.last) + 1;
        const int64_t known = runs_[part.run_id].sequences.overlap(begin, end);
        repeated = known > 0 ? &part : repeated;
        news = news || known < end - begin;
    }
    if (!news)
        return {};
    if (repeated != nullptr) {
        const Run& run = runs_[repeated->run_id];
        if (!report.cumulative || !run.cumulative)
            fail("the report shares some events of run " + repeated->run_id +
                     " with another, and a sum cannot be taken apart",
                 "give the original reports, or merged ones that do not overlap");
        parts.front().first = static_cast<uint64_t>(run.sequences.size());
    }
    add(parts);
    for (const Coverage& part : parts) {
        Run& run = runs_[part.run_id];
        run.cumulative =
            report.cumulative && run.sequences.size() == static_cast<int64_t>(part.last) + 1;
    }
    return parts;
}

void Ledger::add(const std::vector<Coverage>& parts) {
    for (const Coverage& part : parts)
        runs_[part.run_id].sequences.add(static_cast<int64_t>(part.first),
                                         static_cast<int64_t>(part.last) + 1);
}

std::vector<Coverage> Ledger::coverage() const {
    std::vector<Coverage> parts;
    for (const auto& [id, run] : runs_)
        for (const auto& [begin, end] : run.sequences.stretches())
            parts.push_back({id, static_cast<uint64_t>(begin), static_cast<uint64_t>(end - 1)});
    return parts;
}

} // namespace khist
