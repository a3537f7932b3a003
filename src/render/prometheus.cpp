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

void write_in_base_unit(Buffer& out, Value value, Unit unit) {
    if (is_time(unit))
        out << decimal(value * unit_size(unit), 9);
    else
        out << value * unit_size(unit);
}

/// Each has `le="..."} ` in place of its highest value.
std::vector<BucketBound> labelled_bounds(const Subject& subject) {
    std::vector<BucketBound> bounds = prometheus_bounds(subject);
    for (BucketBound& bound : bounds)
        bound.highest = fmt::format("le=\"{}\"}} ", bound.highest);
    return bounds;
}

size_t lines_per_key(const Subject& subject) {
    return subject.has_values() ? prometheus_bounds(subject).size() + 2 : 1;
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
        : out_(out), name_(metric.name), subject_(*metric.subject),
          names_(prometheus_labels(subject_)), bounds_(labelled_bounds(subject_)) {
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
        for (const BucketBound& bound : bounds_) {
            for (; next != rows.end() && next->index <= bound.row; ++next)
                below += next->count;
            out_ << lead_ << bound.highest << below << '\n';
        }
    }

    Buffer& out_;
    const std::string& name_;
    const Subject& subject_;
    std::vector<std::string> names_;
    std::vector<BucketBound> bounds_;
    std::string labels_, lead_;
};

std::vector<OwnFamily> health_families(std::span<const Metric> metrics) {
    OwnFamily losses{"khist_lost_events_total", "Events that are in no histogram, by reason.",
                     true};
    OwnFamily counts{"khist_pending_operations", "Operations that have started and not ended."};
    OwnFamily ages{"khist_pending_oldest_seconds", "The age of the oldest pending operation."};
    for (const Metric& metric : metrics) {
        const Losses& lost = metric.tally->lost;
        const auto add_loss = [&](const char* reason, std::optional<uint64_t> count) {
            if (count)
                losses.samples.push_back(
                    {{{"histogram", metric.name}, {"reason", reason}}, std::to_string(*count)});
        };
        add_loss("missed", lost.missed);
        add_loss("unmatched", lost.unmatched);
        add_loss("dropped", lost.dropped);
        add_loss("unreadable", lost.unreadable);
        if (const std::optional<Pending>& pending = metric.tally->pending) {
            counts.samples.push_back(
                {{{"histogram", metric.name}}, std::to_string(pending->count)});
            ages.samples.push_back(
                {{{"histogram", metric.name}}, decimal_seconds(pending->oldest)});
        }
    }
    return {losses, counts, ages};
}

void write_own(Buffer& out, const std::vector<OwnFamily>& families) {
    for (const OwnFamily& family : families) {
        if (!family.samples.empty())
            write_family(out, family.name, family.is_counter ? "counter" : "gauge", family.help);
        for (const OwnFamily::Sample& sample : family.samples) {
            char before = '{';
            out << family.name;
            for (const auto& [name, value] : sample.labels)
                out << std::exchange(before, ',') << name << "=\"" << value << '"';
            out << "} " << sample.value << '\n';
        }
    }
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
        write_own(out, health_families({&metric, 1}));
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

std::vector<std::string> prometheus_labels(const Subject& subject) {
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

std::vector<BucketBound> prometheus_bounds(const Subject& subject) {
    // Each bound is a series to store, and few durations are below 0 or above an hour.
    constexpr Value longest = Value{1} << 42;
    const std::vector<Value>& edges = subject.scale.edges;
    std::vector<BucketBound> bounds;
    for (size_t row = 0; row < edges.size(); ++row) {
        if (is_unbounded(subject.scale) && (edges[row] <= 0 || edges[row] > longest))
            continue;
        // Prometheus reads bounds as doubles, and two must not become one.
        if (row + 1 < edges.size() &&
            static_cast<double>(edges[row] - 1) == static_cast<double>(edges[row + 1] - 1))
            continue;
        Buffer highest;
        write_in_base_unit(highest, edges[row] - 1, subject.unit);
        bounds.push_back({row, highest.take()});
    }
    bounds.push_back({edges.size(), "+Inf"});
    return bounds;
}

std::vector<OwnFamily> own_families(std::span<const Metric> metrics) {
    std::vector<OwnFamily> families = health_families(metrics);
    OwnFamily& build =
        families.emplace_back(OwnFamily{"khist_build_info", "The version of khist."});
    build.samples.push_back({{{"version", KHIST_VERSION}}, "1"});
    return families;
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
    write_own(out, own_families(metrics));
    return out.take();
}

std::unique_ptr<Renderer> make_prometheus(const View& view) {
    return std::make_unique<Prometheus>(view);
}

} // namespace khist
