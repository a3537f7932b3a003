#include "render/call_graph.hpp"

#include <algorithm>
#include <set>

#include "elf/names.hpp"
#include "render/grid.hpp"
#include "render/stacks.hpp"
#include "render/words.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

class CallGraphText final : public Renderer {
public:
    explicit CallGraphText(const View& view) : view_(view) {
        if (!has_stack_key(view.subject) && !has_call_keys(view.subject))
            reject("--format callgraph needs stacks or callers",
                   "add --by ustack, --by kstack or --by caller,func");
    }

    void add(Buffer& out, const Report& report) override {
        write_heading(out, report, view_.options);
        CallGraph(view_.subject, report.tally, sort_for(view_.options, view_.subject))
            .write(out, view_.options.top.value_or(default_top));
        write_caveats(out, report.tally);
    }

private:
    const View& view_;
};

} // namespace

bool has_call_keys(const Subject& subject) {
    return subject.column("caller") && subject.column("func");
}

CallGraph::CallGraph(const Subject& subject, const Tally& tally, const Figure& sort) {
    const Figure figure = weighing_figure(subject, tally, sort);
    const auto caller = subject.column("caller");
    const auto function = subject.column("func");
    is_by_sum_ = figure.is_sum();
    has_calls_ = is_by_sum_ && caller && function;
    unit_ = is_by_sum_ ? subject.unit : Unit::none;
    for (const Series& series : tally.series) {
        const Value weight = std::max<Value>(weight_of(series.histogram, figure), 0);
        whole_ += weight;
        // A caller is named as a frame is, without its parameters.
        if (caller && function)
            add_call(series.key[*caller], bare_name(series.key[*function]), series.histogram);
        else
            add_stack(subject, series.key, weight);
    }
    rank();
}

void CallGraph::add_stack(const Subject& subject, const Key& key, Value weight) {
    std::vector<Frame> frames = frames_of(subject, key);
    std::erase_if(frames, [](const Frame& frame) { return frame.kind == Frame::Kind::key; });
    std::set<const Weights*> credited; // A recursive function has each event once.
    const auto credit = [&](Weights& weights, bool is_innermost) {
        weights.self += is_innermost ? weight : 0;
        weights.total += credited.insert(&weights).second ? weight : 0;
    };
    for (size_t i = 0; i < frames.size(); ++i) {
        const std::string name(frames[i].name);
        credit(nodes_[name], i + 1 == frames.size());
        if (i > 0)
            credit(edges_[{std::string(frames[i - 1].name), name}], i + 1 == frames.size());
    }
}

void CallGraph::add_call(const std::string& caller, const std::string& function,
                         const Histogram& histogram) {
    const Value total = is_by_sum_ ? histogram.total().value_or(0)
                                   : Value{histogram.inclusive.value_or(histogram.count)};
    const Value self = is_by_sum_ ? histogram.self.value_or(total) : histogram.count;
    const auto credit = [&](Weights& weights, Value added) {
        weights = {weights.calls + histogram.count, weights.self + self, weights.total + added};
    };
    credit(edges_[{caller, function}], total);
    // What a function spends in calls of itself lies within the call from outside.
    const bool overlaps =
        caller == function && (histogram.inclusive || (is_by_sum_ && histogram.self));
    credit(nodes_[function], overlaps ? 0 : total);
}

void CallGraph::rank() {
    std::map<std::string_view, size_t> positions;
    for (const auto& [name, weights] : nodes_) {
        positions[name] = functions_.size();
        functions_.push_back({{name, weights}});
    }
    for (const auto& [ends, weights] : edges_) {
        const auto& [caller, callee] = ends;
        functions_[positions.at(callee)].callers.push_back({caller, weights});
        if (const auto found = positions.find(caller); found != positions.end())
            functions_[found->second].callees.push_back({callee, weights});
    }
    const auto by_total = [](const Line& a, const Line& b) {
        return a.weights.total > b.weights.total;
    };
    for (Function& function : functions_) {
        std::stable_sort(function.callers.begin(), function.callers.end(), by_total);
        std::stable_sort(function.callees.begin(), function.callees.end(), by_total);
    }
    std::stable_sort(functions_.begin(), functions_.end(), by_total);
}

std::string CallGraph::amount(Value weight) const {
    return is_by_sum_ ? humanize(weight, unit_) : to_string(weight);
}

std::string CallGraph::share(Value weight) const {
    return percentage(static_cast<long double>(weight), static_cast<long double>(whole_));
}

void CallGraph::write(Buffer& out, size_t top) const {
    Grid grid;
    for (const char* title : {"total", "self", "self%"})
        grid.column(title, Grid::Align::right);
    if (has_calls_)
        grid.column("calls", Grid::Align::right);
    grid.column("function", Grid::Align::left);
    const auto write_line = [&](std::string_view lead, const Line& line) {
        grid.cell(amount(line.weights.total));
        grid.cell(amount(line.weights.self));
        grid.cell(lead.empty() ? share(line.weights.self) : "");
        if (has_calls_)
            grid.cell(std::to_string(line.weights.calls));
        grid.cell(std::string(lead) + line.name);
    };
    const auto write_remark = [&](std::string text) {
        for (int blank = has_calls_ ? 4 : 3; blank > 0; --blank)
            grid.cell("");
        grid.cell(std::move(text));
    };
    const auto write_lines = [&](std::string_view lead, std::span<const Line> lines) {
        for (const Line& line : lines.first(std::min(top, lines.size())))
            write_line(lead, line);
        if (lines.size() > top)
            write_remark(fmt::format("{}{} more", lead, lines.size() - top));
    };
    for (const Function& function : std::span(functions_).first(std::min(top, functions_.size()))) {
        if (&function != functions_.data())
            write_remark("");
        write_lines("    from ", function.callers);
        write_line("", function);
        write_lines("    to ", function.callees);
    }
    grid.write(out);
    if (functions_.size() > top)
        out.print("\n{} more functions; --top shows them\n", functions_.size() - top);
}

std::unique_ptr<Renderer> make_call_graph(const View& view) {
    return std::make_unique<CallGraphText>(view);
}

} // namespace khist
