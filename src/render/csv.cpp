// A header, then one line for each row of each key.
#include <utility>

#include "render/json.hpp"
#include "render/renderer.hpp"
#include "render/words.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

std::string csv_field(std::string_view text) {
    std::string field;
    bool begins_cell = !is_plain_integer(text);
    for (const char letter : text) {
        // A spreadsheet runs a cell that starts with one of these, even in quotes.
        if (begins_cell && std::string_view("=+-@").find(letter) != std::string_view::npos)
            field += '\'';
        field.append(letter == '"' ? 2 : 1, letter);
        // Where ';' is the list separator, it starts a new cell even inside quotes.
        begins_cell = letter == ';' || (begins_cell && (letter == ' ' || letter == '"'));
    }
    return text.find_first_of(",;\"") == std::string_view::npos ? field : '"' + field + '"';
}

std::string csv_header(const Subject& subject) {
    std::string header = "time,";
    for (const KeyColumn& column : subject.keys) {
        const std::string& name = column.name;
        const bool taken = name == "time" || name == "low" || name == "high" || name == "count";
        header += csv_field(taken ? "key." + name : name) + ',';
    }
    header += "low,high,count";
    if (subject.has_worst)
        header += ",worst,worst.time_ns,worst.comm,worst.pid,worst.tid,worst.cpu";
    for (const KeyColumn& column : subject.shown)
        header += ',' + csv_field("show." + column.name);
    return header;
}

class Csv final : public Renderer {
public:
    explicit Csv(const View& view) : view_(view), header_(csv_header(view.subject)) {
        const std::string existing = view.destination->first_line();
        // A spreadsheet that saved the file may have put a byte order mark in front.
        if (existing == header_ || existing == "\xef\xbb\xbf" + header_)
            header_.clear();
        else if (!existing.empty())
            reject(fmt::format("--append: {} does not begin with this run's header, {}",
                               view.options.path.value_or(""), header_),
                   "use the same --by, or another file");
    }

    void add(Buffer& out, const Report& report) override {
        if (!header_.empty())
            out << std::exchange(header_, {}) << '\n';
        const std::vector<std::string> bounds = row_bounds(report.tally);
        // Cumulative reports all start at once, and differ in when they end.
        const Tally& tally = report.tally;
        const std::string time =
            iso_time(report.cumulative && view_.options.intervals ? tally.start + tally.length
                                                                  : tally.start);
        constexpr size_t worst_columns = 6;
        const std::string blanks(
            view_.subject.has_worst ? worst_columns + view_.subject.shown.size() : 0, ',');
        std::string lead;
        for (const Series* series :
             Ranking(tally.series, sort_for(view_.options, view_.subject), view_.options.top)) {
            lead = time + ',';
            for (const std::string& value : series->key)
                lead += csv_field(value) + ',';
            const Histogram& histogram = series->histogram;
            for (size_t row = 0; row < bounds.size(); ++row)
                out << lead << bounds[row]
                    << (view_.subject.has_values() ? histogram.rows.at(row) : histogram.count)
                    << blanks << '\n';
            out.relieve();
        }
        for (size_t rank = 0; view_.subject.has_worst && rank < tally.worst.events.size(); ++rank)
            write_event(out << time << ',', rank + 1, tally.worst.events[rank]);
    }

private:
    /// Its count is empty, since the event is in one of the rows too.
    void write_event(Buffer& out, size_t rank, const WorstEvent& event) const {
        for (const std::string& value : event.key)
            out << csv_field(value) << ',';
        out << event.value << ',' << event.value << ",," << rank << ',' << event.time.count() << ','
            << csv_field(event.comm.value_or(""));
        for (const std::optional<uint32_t>& number : {event.pid, event.tid, event.cpu})
            out << ',' << (number ? std::to_string(*number) : "");
        for (const KeyColumn& column : view_.subject.shown)
            out << ','
                << (event.shown.contains(column.name) ? csv_field(event.shown.at(column.name))
                                                      : "");
        out << '\n';
    }

    [[nodiscard]] std::vector<std::string> row_bounds(const Tally& tally) const {
        const Scale& scale = view_.subject.scale;
        std::vector<std::string> bounds(
            view_.subject.has_values() ? rows_to_list(view_.subject, tally) : 1);
        for (size_t row = 0; row < bounds.size(); ++row)
            bounds[row] =
                fmt::format("{},{},", row > 0 ? to_string(scale.edges[row - 1]) : "",
                            row + 1 < bounds.size() ? to_string(scale.edges[row] - 1) : "");
        return bounds;
    }

    const View& view_;
    std::string header_; ///< Until it is written.
};

} // namespace

std::unique_ptr<Renderer> make_csv(const View& view) {
    return std::make_unique<Csv>(view);
}

} // namespace khist
