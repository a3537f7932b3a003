#include "render/prometheus.hpp"

#include <algorithm>
#include <cctype>

#include "hist/runs.hpp"
#include "render/renderer.hpp"
#include "render/words.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// Runs of anything but ASCII letters and digits become one "_", and none stays at an end.
std::string identifier(std::string_view text) {
    std::string spaced(text);
    for (char& letter : spaced)
        if (std::isalnum(static_cast<unsigned char>(letter)) == 0)
            letter = ' ';
    return join(split(spaced, " "), "_");
}

void append_escaped(std::string& out, std::string_view text, bool quotes) {
    for (const char letter : text) {
        if (letter == '\\' || (quotes && letter == '"'))
            out += '\\';
        out += letter;
    }
}

std::vector<std::string> label_names(const Subject& subject) {
    std::vector<std::string> names;
    for (const KeyColumn& column : subject.keys) {
        std::string name = identifier(column.name);
        // Prometheus gives these a meaning of its own.
        while (name.empty() || std::isdigit(name[0]) != 0 || name == "le" || name == "quantile" ||
               name == "job" || name == "instance" ||
               std::find(names.begin(), names.end(), name) != names.end())
            name.insert(0, "key_");
        names.push_back(name);
    }
    return names;
}

void write_in_base_unit(Buffer& out, Value value, Unit unit) {
    if (is_time(unit))
        out << decimal(value * unit_size(unit), 9);
    else
        out << value * unit_size(unit);
}

/// `le="..."} ` for the rows up to and including `row`.
struct Bound {
    size_t row;
    std::string label;
};

std::vector<Bound> bounds_of(const Subject& subject) {
    // Each bound is a series to store, and few durations are below 0 or above an hour.
    constexpr Value longest = Value{1} << 42;
    const std::vector<Value>& edges = subject.scale.edges;
    std::vector<Bound> bounds;
    for (size_t row = 0; row < edges.size(); ++row) {
        if (is_unbounded(subject.scale) && (edges[row] <= 0 || edges[row] > longest))
            continue;
        // Prometheus reads bounds as doubles, and two must not become one.
        if (row + 1 < edges.size() &&
            static_cast<double>(edges[row] - 1) == static_cast<double>(edges[row + 1] - 1))
            continue;
        Buffer label;
        write_in_base_unit(label << "le=\"", edges[row] - 1, subject.unit);
        bounds.push_back({row, (label << "\"} ").take()});
    }
    bounds.push_back({edges.size(), "le=\"+Inf\"} "});
    return bounds;
}

size_t lines_per_key(const Subject& subject) {
    return subject.has_values() ? bounds_of(subject).size() + 2 : 1;
}

void write_family(Buffer& out, std::string_view name, std::string_view type,
                  std::string_view help) {
    std::string escaped;
    append_escaped(escaped, help, false);
    out << "# HELP " << name << ' ' << escaped << "\n# TYPE " << name << ' ' << type << '\n';
}

class FamilyWriter {
public:
    FamilyWriter(Buffer& out, const Metric& metric)
        : out_(out), name_(metric.name), subject_(*metric.subject), names_(label_names(subject_)),
          bounds_(bounds_of(subject_)) {
        if (subject_.has_values())
            write_family(out, name_, "histogram", describe(subject_));
        else
            write_family(out, name_ + "_total", "counter", describe(subject_));
    }

    void write(const Series& series) {
        const Histogram& histogram = series.histogram;
        labels_.clear();
        for (size_t i = 0; i < names_.size(); ++i) {
            labels_.append(i > 0 ? "," : "{").append(names_[i]).append("=\"");
            append_escaped(labels_, series.key[i], true);
            labels_ += '"';
        }
        const std::string_view close = labels_.empty() ? " " : "} ";
        if (subject_.has_values()) {
            write_buckets(histogram.rows);
            if (histogram.sum) {
                out_ << name_ << "_sum" << labels_ << close;
                write_in_base_unit(out_, *histogram.sum, subject_.unit);
                out_ << '\n';
            }
        }
        out_ << name_ << (subject_.has_values() ? "_count" : "_total") << labels_ << close
             << histogram.count << '\n';
        out_.relieve();
    }

private:
    void write_buckets(const Counts& rows) {
        lead_.assign(name_).append("_bucket").append(labels_).append(labels_.empty() ? "{" : ",");
        uint64_t below = 0;
        auto next = rows.begin();
        for (const Bound& bound : bounds_) {
            for (; next != rows.end() && next->index <= bound.row; ++next)
                below += next->count;
            out_ << lead_ << bound.label << below << '\n';
        }
    }

    Buffer& out_;
    const std::string& name_;
    const Subject& subject_;
    std::vector<std::string> names_;
    std::vector<Bound> bounds_;
    std::string labels_, lead_;
};

void write_loss_counters(Buffer& out, std::span<const Metric> metrics) {
    constexpr std::string_view name = "khist_lost_events_total";
    write_family(out, name, "counter", "Events that are in no histogram, by reason.");
    for (const Metric& metric : metrics) {
        const Losses& lost = metric.tally->lost;
        const auto line = [&](std::string_view reason, uint64_t count) {
            out.print("{}{{histogram=\"{}\",reason=\"{}\"}} {}\n", name, metric.name, reason,
                      count);
        };
        if (lost.missed)
            line("missed", *lost.missed);
        line("unmatched", lost.unmatched);
        line("dropped", lost.dropped);
        if (lost.unreadable)
            line("unreadable", *lost.unreadable);
    }
}

template <typename Measure>
void write_pending_gauge(Buffer& out, std::span<const Metric> metrics, std::string_view name,
                         std::string_view help, Measure measure) {
    bool first = true;
    for (const Metric& metric : metrics) {
        if (!metric.tally->pending)
            continue;
        if (std::exchange(first, false))
            write_family(out, name, "gauge", help);
        out.print("{}{{histogram=\"{}\"}} {}\n", name, metric.name,
                  measure(*metric.tally->pending));
    }
}

void write_health(Buffer& out, std::span<const Metric> metrics) {
    write_loss_counters(out, metrics);
    write_pending_gauge(out, metrics, "khist_pending_operations",
                        "Operations that have started and not ended.",
                        [](const Pending& pending) { return pending.count; });
    write_pending_gauge(out, metrics, "khist_pending_oldest_seconds",
                        "The age of the oldest pending operation.",
                        [](const Pending& pending) { return decimal_seconds(pending.oldest); });
}

std::string name_for(const Subject& subject) {
    std::string name = subject.source;
    if (const auto end = subject.details.find("end"); end != subject.details.end())
        name += " to " + end->second;
    name = identifier(name + ' ' + (subject.has_values() ? subject.value : "samples"));
    for (char& letter : name)
        letter = static_cast<char>(std::tolower(letter));
    // srtt_us is exposed in seconds.
    if (const std::string unit = fmt::format("_{}", unit_name(subject.unit)); name.ends_with(unit))
        name.resize(name.size() - unit.size());
    return prometheus_name(name, subject);
}

/// It has no khist_build_info, which would clash between the files of a textfile collector.
class Prometheus final : public Renderer {
public:
    explicit Prometheus(const View& view)
        : view_(view), totals_(view.subject.keys.size(), view.options.max_keys) {}

    void add(Buffer& /*out*/, const Report& report) override { totals_.add(report); }

    void page(Buffer& out) override {
        const Tally tally = totals_.tally();
        const Metric metric{name_for(view_.subject), &view_.subject, &tally};
        FamilyWriter writer(out, metric);
        for (const Series* series :
             Ranking(tally.series, sort_for(view_.options, view_.subject), view_.options.top))
            writer.write(*series);
        write_health(out, {&metric, 1});
    }

private:
    const View& view_;
    RunTotals totals_;
};

} // namespace

std::string prometheus_name(std::string_view name, const Subject& subject) {
    std::string full = identifier(name);
    if (!full.starts_with("khist_"))
        full.insert(0, "khist_");
    const std::string_view unit = subject.unit == Unit::none ? ""
                                  : is_time(subject.unit)    ? "_seconds"
                                                             : "_bytes";
    return full.ends_with(unit) ? full : full.append(unit);
}

std::string prometheus_page(std::span<const Metric> metrics) {
    constexpr size_t usual_line = 48;
    size_t size = 0;
    for (const Metric& metric : metrics)
        size += metric.tally->series.size() * lines_per_key(*metric.subject) *
                (metric.name.size() + usual_line);
    Buffer out;
    out.reserve(size);
    for (const Metric& metric : metrics) {
        FamilyWriter writer(out, metric);
        for (const Series& series : metric.tally->series)
            writer.write(series);
    }
    write_health(out, metrics);
    write_family(out, "khist_build_info", "gauge", "The version of khist.");
    out << "khist_build_info{version=\"" KHIST_VERSION "\"} 1\n";
    return out.take();
}

std::unique_ptr<Renderer> make_prometheus(const View& view) {
    return std::make_unique<Prometheus>(view);
}

} // namespace khist
