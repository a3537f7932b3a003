#include "hist/runs.hpp"

#include <algorithm>

#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

uint64_t rise(uint64_t earlier, uint64_t later) {
    return later - std::min(earlier, later);
}

/// Nothing where some key shrank or went, as keys do in reports cut down by --top.
std::optional<std::vector<Series>> added_by_key(const Tally& earlier, const Tally& later) {
    std::map<Key, const Histogram*> before;
    for (const Series& series : earlier.series)
        before.emplace(series.key, &series.histogram);
    std::vector<Series> added;
    for (const Series& series : later.series) {
        const auto known = before.extract(series.key);
        auto histogram = known ? series.histogram.since(*known.mapped()) : series.histogram;
        if (!histogram)
            return std::nullopt;
        if (!histogram->is_empty() || series.key.empty())
            added.push_back({series.key, std::move(*histogram)});
    }
    return before.empty() ? std::optional(std::move(added)) : std::nullopt;
}

/// Returns how many events that was, the lost ones included.
Value add_tally(SeriesTable& table, Tally& header, const Tally& tally) {
    header.lost.merge(tally.lost);
    header.under_way += tally.under_way;
    header.worst.merge(tally.worst);
    Value events = Value{tally.lost.missed.value_or(0)} + tally.lost.unmatched +
                   tally.lost.dropped + tally.lost.unreadable.value_or(0) + tally.under_way;
    for (const Series& series : tally.series) {
        table.at(table.position(series.key)).merge(series.histogram);
        events += series.histogram.count;
    }
    return events;
}

} // namespace

RunTotals::RunTotals(size_t columns, size_t max_keys)
    : intervals_(columns, max_keys), uncounted_{.worst = Worst::of_nothing()} {}

void RunTotals::cover(Stretch stretch) {
    covered_.add(stretch.start.count(), (stretch.start + stretch.length).count());
}

void RunTotals::note_pending(const std::string& host, const LastPending& said) {
    LastPending& known = pending_.try_emplace(host, said).first->second;
    if (known.time <= said.time)
        known = said;
}

void RunTotals::add(const Report& report) {
    const Tally& tally = report.tally;
    start_ = std::min(start_.value_or(tally.start), tally.start);
    if (report.stretches.empty())
        cover({tally.start, tally.length});
    for (const Stretch& stretch : report.stretches)
        cover(stretch);
    if (tally.pending && report.pending_by_host.empty())
        note_pending(report.host, {tally.start + tally.length, *tally.pending});
    for (const auto& [host, said] : report.pending_by_host)
        note_pending(host, said);
    if (report.cumulative)
        cumulative_[report.run_id] = tally;
    else
        events_ += add_tally(intervals_, uncounted_, tally);
}

Tally RunTotals::tally() const {
    Tally sum{start_.value_or(Nanoseconds(0)), Nanoseconds(covered_.size()), uncounted_.lost};
    sum.under_way = uncounted_.under_way;
    sum.worst = uncounted_.worst;
    SeriesTable all = intervals_;
    Value events = events_;
    for (const auto& [run, tally] : cumulative_)
        events += add_tally(all, sum, tally);
    if (events > highest_value)
        fail("the reports hold more than 2^64 events", "merge fewer of them");
    sum.series = all.take();
    if (pending_.empty())
        return sum;
    Pending pending;
    for (const auto& [host, latest] : pending_) {
        pending.count += latest.pending.count;
        pending.oldest = std::max(pending.oldest, latest.pending.oldest);
    }
    sum.pending = pending;
    return sum;
}

std::vector<Stretch> RunTotals::stretches() const {
    std::vector<Stretch> all;
    if (covered_.stretches().size() > 1)
        for (const auto& [begin, end] : covered_.stretches())
            all.push_back({Nanoseconds(begin), Nanoseconds(end - begin)});
    return all;
}

void Origins::add(const Report& report) {
    const auto note_each = [](std::set<std::string>& names, const std::string& list) {
        for (std::string& name : split(list, ","))
            names.insert(std::move(name));
    };
    note_each(hosts_, report.host);
    note_each(backends_, report.backend);
    note_each(hooks_, report.attach);
}

Report Origins::report() const {
    const auto list = [](const std::set<std::string>& names) {
        return join(std::vector(names.begin(), names.end()), ",");
    };
    return {.host = list(hosts_), .backend = list(backends_), .attach = list(hooks_)};
}

const Tally& Increments::of(const Report& report) {
    const Tally& now = report.tally;
    if (!report.cumulative)
        return now;
    const auto [place, first] = previous_.try_emplace(report.run_id, now);
    if (first)
        return now;
    Tally& before = place->second;
    added_ = {.start = before.start + before.length,
              .length = std::max(now.length - before.length, Nanoseconds(0)),
              .lost = {now.lost.missed, rise(before.lost.unmatched, now.lost.unmatched),
                       rise(before.lost.dropped, now.lost.dropped)},
              .pending = now.pending,
              .under_way = rise(before.under_way, now.under_way)};
    if (now.lost.unreadable)
        added_.lost.unreadable = rise(before.lost.unreadable.value_or(0), *now.lost.unreadable);
    if (now.lost.missed)
        added_.lost.missed = rise(before.lost.missed.value_or(0), *now.lost.missed);
    // Of its own worst events, the report has those that were also the worst so far.
    for (const WorstEvent& event : now.worst.events)
        if (event.time > added_.start)
            added_.worst.events.push_back(event);
    added_.worst.depth = added_.worst.events.size();
    if (report.subject.is_snapshot())
        added_.series = now.series;
    else if (auto series = added_by_key(before, now))
        added_.series = std::move(*series);
    else if (auto all = combined(now).since(combined(before)))
        added_.series = {{Key(report.subject.keys.size(), std::string(other_key)), *all}};
    else
        fail("a cumulative report of run " + report.run_id + " has less than the one before it",
             "use the reports as khist wrote them");
    before = now;
    return added_;
}

} // namespace khist
