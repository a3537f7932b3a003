// One object for each report, on one line. docs/formats.md describes it.
#include "render/json.hpp"

#include <algorithm>
#include <utility>

#include "render/renderer.hpp"
#include "render/worst.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

void write_string_or_null(Buffer& out, std::string_view text) {
    if (text.empty())
        out << "null";
    else
        write_json_string(out, text);
}

void write_scale(Buffer& out, const Scale& scale) {
    out << R"(,"scale":{"kind":")" << scale_kind_names.at(static_cast<size_t>(scale.kind)) << '"';
    if (scale.kind == Scale::Kind::power) {
        out << R"(,"power":)" << scale.power << R"(,"max":)";
        write_json_integer(out, scale.max);
    } else {
        out << R"(,"edges":)";
        write_each(out, '[', scale.edges, ']', [&](Value edge) { out << edge; });
    }
    out << '}';
}

/// The members that `khist report` needs to merge like with like.
void write_request(Buffer& out, const Subject& subject) {
    out << R"(,"durations":)" << (subject.durations ? "true" : "false");
    write_scale(out, subject.scale);
    write_json_columns(out << R"(,"by":)", subject.keys);
    out << R"(,"options":)";
    write_each(out, '{', subject.details, '}', [&](const auto& detail) {
        write_json_string(out, detail.first);
        out << ':';
        write_json_string(out, detail.second);
    });
}

/// It is a string, since jq and JavaScript would round a number of its size.
void write_instant(Buffer& out, std::string_view name, Nanoseconds time) {
    out << '"' << name << R"(":")" << time.count() << '"';
}

void write_stretch_members(Buffer& out, Stretch stretch) {
    write_instant(out, "start_ns", stretch.start);
    out << R"(,"seconds":)" << decimal_seconds(stretch.length);
}

void write_pending_members(Buffer& out, const Pending& pending) {
    out << R"("count":)" << pending.count << R"(,"oldest":)";
    write_json_integer(out, pending.count > 0 ? std::optional<Value>(pending.oldest.count())
                                              : std::nullopt);
}

/// The members that let a sum add up with others as its parts would.
void write_parts(Buffer& out, const Report& report) {
    out << R"(,"merged":)";
    write_each(out, '[', report.merged, ']', [&](const Coverage& part) {
        out << R"({"run_id":)";
        write_json_string(out, part.run_id);
        out << R"(,"first":)" << part.first << R"(,"last":)" << part.last << '}';
    });
    if (!report.stretches.empty())
        write_each(out << R"(,"stretches":)", '[', report.stretches, ']', [&](Stretch stretch) {
            write_stretch_members(out << '{', stretch);
            out << '}';
        });
    if (!report.pending_by_host.empty())
        write_each(out << R"(,"pending_by_host":)", '[', report.pending_by_host, ']',
                   [&](const auto& entry) {
                       write_json_string(out << R"({"host":)", entry.first);
                       write_instant(out << ',', "time_ns", entry.second.time);
                       write_pending_members(out << ',', entry.second.pending);
                       out << '}';
                   });
}

/// The members that `khist report` needs to count each event once.
void write_origin(Buffer& out, const Report& report) {
    out << R"(,"run_id":)";
    write_string_or_null(out, report.run_id);
    out << R"(,"sequence":)" << report.sequence << R"(,"cumulative":)"
        << (report.cumulative ? "true" : "false");
    if (!report.merged.empty())
        write_parts(out, report);
}

/// The list of rows with every count 0. Most counts are, so it is copied in long stretches.
class EmptyRows {
public:
    EmptyRows(const Scale& scale, size_t rows) {
        text_ << '[';
        for (size_t row = 0; row < rows; ++row) {
            text_ << (row > 0 ? "," : "") << R"({"low":)";
            write_json_integer(text_, scale.low(row));
            text_ << R"(,"high":)";
            write_json_integer(text_, row + 1 < rows ? scale.high(row) : std::nullopt);
            text_ << R"(,"count":)";
            zeros_.push_back(text_.text().size());
            text_ << "0}";
        }
        text_ << ']';
    }

    void write_with(Buffer& out, const Counts& counts) const {
        const std::string_view text = text_.text();
        size_t done = 0;
        for (const Counts::Entry& entry : counts) {
            const size_t zero = zeros_.at(entry.index);
            out << text.substr(done, zero - done) << entry.count;
            done = zero + 1;
        }
        out << text.substr(done);
    }

private:
    Buffer text_;
    std::vector<size_t> zeros_;
};

class Json final : public Renderer {
public:
    explicit Json(const View& view) : view_(view) {}

    void add(Buffer& out, const Report& report) override {
        const Subject& subject = report.subject;
        out << R"({"version":)" << report_version << R"(,"host":)";
        write_json_string(out, report.host);
        out << ',';
        write_json_subject(out, subject);
        out << R"(,"backend":)";
        write_json_string(out, report.backend);
        out << R"(,"attach":)";
        write_string_or_null(out, report.attach);
        out << ',';
        write_json_stretch(out, report.tally);
        write_request(out, subject);
        write_origin(out, report);

        const EmptyRows rows(subject.scale, rows_to_list(subject, report.tally));
        const Ranking ranking(report.tally.series, sort_for(view_.options, subject),
                              view_.options.top);
        out << R"(,"histograms":)";
        write_each(out, '[', ranking, ']',
                   [&](const Series* series) { write_series(out, *series, rows); });
        write_json_worst(out, report);
        out << "}\n";
    }

private:
    void write_series(Buffer& out, const Series& series, const EmptyRows& rows) const {
        const Histogram& histogram = series.histogram;
        out << R"({"key":)";
        write_json_key(out, view_.subject.keys, series.key);
        out << ',';
        write_json_figures(out, view_.subject, histogram);
        out << R"(,"buckets":)";
        if (view_.subject.has_values())
            rows.write_with(out, histogram.rows);
        else
            out << "[]";
        out << R"(,"fine":)";
        if (!view_.subject.has_values() || (histogram.fine.empty() && histogram.count > 0))
            out << "null";
        else
            write_each(out, '[', histogram.fine, ']', [&](const Counts::Entry& entry) {
                out << '[' << entry.index << ',' << entry.count << ']';
            });
        if (view_.subject.has_values())
            write_bounds(out, histogram.fine);
        out << '}';
        out.relieve();
    }

    static void write_bounds(Buffer& out, const Counts& fine) {
        bool any = false;
        for (const Counts::Entry& entry : fine)
            if (entry.empty_below != 0 || entry.empty_above != 0)
                out << (std::exchange(any, true) ? ",[" : R"(,"fine_bounds":[[)") << fine_low(entry)
                    << ',' << fine_high(entry) << ']';
        if (any)
            out << ']';
    }

    const View& view_;
};

} // namespace

bool is_plain_integer(std::string_view text) {
    const char* end = text.data() + text.size();
    const bool negative = text.starts_with('-');
    int64_t below_zero = 0;
    uint64_t from_zero = 0;
    const auto result = negative ? std::from_chars(text.data(), end, below_zero)
                                 : std::from_chars(text.data(), end, from_zero);
    return result.ec == std::errc() && result.ptr == end &&
           (text == "0" || text[negative ? 1 : 0] != '0');
}

void write_json_string(Buffer& out, std::string_view text) {
    const auto plain = [](unsigned char letter) {
        return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    };
    out << '"';
    if (std::all_of(text.begin(), text.end(), plain)) {
        out << text;
    } else {
        for (const char letter : printable(text))
            out << (letter == '"' || letter == '\\' ? "\\" : "") << letter;
    }
    out << '"';
}

void write_json_integer(Buffer& out, const std::optional<Value>& value) {
    if (value && *value >= lowest_value && *value <= highest_value)
        out << *value;
    else
        out << "null";
}

void write_json_real(Buffer& out, std::optional<double> value) {
    if (!value) {
        out << "null";
        return;
    }
    std::array<char, 32> digits{};
    const char* end = std::to_chars(digits.begin(), digits.end(), *value).ptr;
    const std::string_view text(digits.data(), static_cast<size_t>(end - digits.data()));
    out << text << (text.find_first_of(".e") == std::string_view::npos ? ".0" : "");
}

void write_json_key(Buffer& out, const std::vector<KeyColumn>& columns, const Key& key) {
    size_t i = 0;
    write_each(out, '{', columns, '}', [&](const KeyColumn& column) {
        const std::string& value = key[i++];
        write_json_string(out, column.name);
        out << ':';
        if (column.kind == KeyColumn::Kind::number && is_plain_integer(value))
            out << value;
        else
            write_json_string(out, value);
    });
}

void write_json_columns(Buffer& out, const std::vector<KeyColumn>& columns) {
    write_each(out, '[', columns, ']', [&](const KeyColumn& column) {
        write_json_string(out << R"({"name":)", column.name);
        out << R"(,"kind":")" << key_kind_names.at(static_cast<size_t>(column.kind)) << "\"}";
    });
}

void write_json_subject(Buffer& out, const Subject& subject) {
    out << R"("source":)";
    write_json_string(out, subject.source);
    out << R"(,"value":)";
    write_string_or_null(out, subject.value);
    out << R"(,"unit":)";
    write_string_or_null(out, unit_name(subject.unit));
    out << R"(,"filter":)";
    write_string_or_null(out, subject.filter);
}

void write_json_stretch(Buffer& out, const Tally& tally) {
    out << R"("start":")" << iso_time(tally.start) << "\",";
    write_stretch_members(out, {tally.start, tally.length});
    out << R"(,"lost":{"missed":)";
    write_json_integer(out, tally.lost.missed);
    out << R"(,"unmatched":)" << tally.lost.unmatched << R"(,"dropped":)" << tally.lost.dropped;
    if (tally.lost.unreadable)
        out << R"(,"unreadable":)" << *tally.lost.unreadable;
    out << '}';
    if (tally.under_way != 0)
        out << R"(,"under_way":)" << tally.under_way;
    if (!tally.pending)
        return;
    write_pending_members(out << R"(,"pending":{)", *tally.pending);
    out << '}';
}

void write_json_in_page(Buffer& out, std::string_view json) {
    for (const char letter : json)
        letter == '<' ? out << "\\u003c" : out << letter;
}

void write_json_figures(Buffer& out, const Subject& subject, const Histogram& histogram) {
    const Histogram no_values{.sum = std::nullopt};
    const Histogram& values = subject.has_values() ? histogram : no_values;
    const auto member = [&](std::string_view lead, const std::optional<Value>& value) {
        out << lead;
        write_json_integer(out, value);
    };
    out << R"("count":)" << histogram.count;
    if (histogram.inclusive)
        out << R"(,"inclusive":)" << *histogram.inclusive;
    member(R"(,"sum":)", values.sum);
    if (values.self)
        member(R"(,"self":)", values.self);
    if (values.outermost)
        member(R"(,"outermost":)", values.outermost);
    member(R"(,"min":)", values.min);
    member(R"(,"max":)", values.max);
    out << R"(,"mean":)";
    write_json_real(out, values.mean());
    member(R"(,"percentiles":{"50":)", values.percentile(50));
    member(R"(,"90":)", values.percentile(90));
    member(R"(,"99":)", values.percentile(99));
    member(R"(,"99.9":)", values.percentile(99.9));
    out << '}';
}

std::unique_ptr<Renderer> make_json(const View& view) {
    return std::make_unique<Json>(view);
}

} // namespace khist
