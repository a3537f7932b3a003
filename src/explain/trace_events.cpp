// An explanation in the Trace Event format. Each lane is a process there, and each row a thread.
#include "explain/lanes.hpp"
#include "explain/timeline.hpp"
#include "render/json.hpp"
#include "render/words.hpp"
#include "sys/text.hpp"

namespace khist::explain {
namespace {

class EventWriter {
public:
    EventWriter(Buffer& out, Nanoseconds origin) : out_(out), origin_(origin) {}

    void write_lane(size_t index, const Lane& lane) {
        write_name("process", index, 0, lane.name);
        for (size_t row = 0; row < lane.rows.size(); ++row) {
            write_name("thread", index, row, lane.rows[row].name);
            for (const Slice& slice : lane.rows[row].slices)
                write_slice(index, row, slice);
        }
    }

    /// Each end belongs to the slice around it. The woken task's next slice begins at that very
    /// time, and so does not yet hold it in every viewer.
    void write_arrow(size_t id, const Arrow& arrow) {
        begin("s", arrow.from, 0);
        write_flow(id, arrow.time);
        begin("f", arrow.to, 0) << R"(,"bp":"e")";
        write_flow(id, arrow.time + Nanoseconds(1));
    }

private:
    Buffer& begin(std::string_view phase, size_t lane, size_t row) {
        // Viewers take a thread's number to be unique in the whole trace, and 0 to be idle.
        constexpr size_t most_rows = 1000;
        const size_t process = (lane + 1) * most_rows;
        return out_ << std::string_view(std::exchange(is_first_, false) ? "\n" : ",\n")
                    << R"({"ph":")" << phase << R"(","pid":)" << process << R"(,"tid":)"
                    << process + row + 1;
    }

    void write_time(std::string_view name, Nanoseconds time) {
        out_.print(R"(,"{}":{})", name, decimal(time.count(), 3));
    }

    void write_name(std::string_view what, size_t lane, size_t row, const std::string& name) {
        begin("M", lane, row) << R"(,"name":")" << what << R"(_name","args":{"name":)";
        write_json_string(out_, name);
        out_ << "}}";
        begin("M", lane, row) << R"(,"name":")" << what << R"(_sort_index","args":{"sort_index":)"
                              << (what == "process" ? lane : row) << "}}";
    }

    void write_slice(size_t lane, size_t row, const Slice& slice) {
        begin("X", lane, row);
        write_time("ts", origin_ + slice.start);
        write_time("dur", slice.length());
        write_json_string(out_ << R"(,"cat":)", slice.kind);
        write_json_string(out_ << R"(,"name":)", slice.name);
        if (!slice.detail.empty() || !slice.stack.empty()) {
            write_json_string(out_ << R"(,"args":{"detail":)", slice.detail);
            write_each(out_ << R"(,"kstack":)", '[', split(slice.stack, ";"), ']',
                       [&](const std::string& frame) { write_json_string(out_, frame); });
            out_ << '}';
        }
        out_ << '}';
    }

    void write_flow(size_t id, Nanoseconds time) {
        write_time("ts", origin_ + time);
        out_ << R"(,"cat":"wakeup","name":"wakeup","id":)" << id << '}';
    }

    Buffer& out_;
    Nanoseconds origin_;
    bool is_first_ = true;
};

} // namespace

std::string to_trace_events(const Explanation& explanation) {
    constexpr size_t most_slices = 1'000'000;
    const Lanes lanes = lay_out_lanes(explanation, most_slices);
    Buffer out;
    out << R"({"traceEvents":[)";
    EventWriter writer(out, explanation.history.window.start);
    for (size_t index = 0; index < lanes.lanes.size(); ++index)
        writer.write_lane(index, lanes.lanes[index]);
    for (size_t index = 0; index < lanes.arrows.size(); ++index)
        writer.write_arrow(index + 1, lanes.arrows[index]);
    write_json_string(out << "\n"
                             R"(],"displayTimeUnit":"ns","otherData":{"outlier":)",
                      headline(explanation));
    write_json_string(out << R"(,"findings":)", join(findings(explanation), " "));
    write_json_integer(out << R"(,"left_out_ns":)",
                       lanes.left_out.value_or(Nanoseconds(0)).count());
    return (out << "}}\n").take();
}

} // namespace khist::explain
