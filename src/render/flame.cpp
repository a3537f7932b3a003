#include "render/flame.hpp"

#include <algorithm>
#include <queue>

#include "flame_assets.hpp"
#include "render/call_graph.hpp"
#include "render/json.hpp"
#include "render/stacks.hpp"

namespace khist {
namespace {

/// The names of the page's frames, each written once.
class FrameNames {
public:
    size_t number(std::string_view name) {
        constexpr size_t longest = 300;
        const auto [entry, is_new] = numbers_.try_emplace(name, numbers_.size());
        if (is_new) {
            write_json_string(list_ << (entry->second == 0 ? "" : ","),
                              name.size() > longest ? std::string(name.substr(0, longest)) + "..."
                                                    : name);
        }
        return entry->second;
    }
    [[nodiscard]] std::string_view list() const { return list_.text(); }

private:
    std::map<std::string_view, size_t> numbers_;
    Buffer list_;
};

class FlameTree {
public:
    void add(const std::vector<Frame>& frames, Value weight) {
        size_t at = 0;
        nodes_[at].weight += weight;
        for (const Frame& frame : frames) {
            const auto [child, is_new] = nodes_[at].children.try_emplace(frame, nodes_.size());
            at = child->second;
            if (is_new)
                nodes_.push_back({frame});
            nodes_[at].weight += weight;
        }
    }

    /// The heaviest frames that fit, each as its parent's place in the list, its name, its kind and
    /// its weight. Returns how many are left out.
    size_t write(Buffer& out, FrameNames& names) const {
        constexpr size_t budget = 300'000;
        struct Next {
            Value weight;
            size_t node, parent;
            bool operator<(const Next& other) const {
                return weight != other.weight ? weight < other.weight : node > other.node;
            }
        };
        std::priority_queue<Next> ahead;
        ahead.push({nodes_[0].weight, 0, 0});
        size_t written = 0;
        for (; !ahead.empty() && out.text().size() + names.list().size() < budget; ++written) {
            const Next next = ahead.top();
            ahead.pop();
            const Node& node = nodes_[next.node];
            out << (written == 0 ? "[" : ",[") << next.parent << ','
                << names.number(node.frame.name) << ',' << static_cast<int>(node.frame.kind) << ','
                << node.weight << ']';
            for (const auto& child : node.children)
                ahead.push({nodes_[child.second].weight, child.second, written});
        }
        return nodes_.size() - written;
    }

private:
    struct Node {
        Frame frame;
        Value weight = 0;
        std::map<Frame, size_t> children;
    };

    std::vector<Node> nodes_{{{"all"}}};
};

void write_top_functions(Buffer& out, const CallGraph& graph, FrameNames& names) {
    constexpr size_t most_of_each_order = 40;
    constexpr size_t most_neighbours = 8;
    // Those with the greatest totals, and those with the greatest self figures.
    std::vector<const CallGraph::Function*> shown;
    for (const CallGraph::Function& function : graph.functions())
        shown.push_back(&function);
    const auto by_self = [](const auto* a, const auto* b) {
        return a->weights.self > b->weights.self;
    };
    std::stable_sort(shown.begin() + std::min<ptrdiff_t>(most_of_each_order, std::ssize(shown)),
                     shown.end(), by_self);
    shown.resize(std::min(shown.size(), 2 * most_of_each_order));
    std::stable_sort(shown.begin(), shown.end(), by_self);
    const auto write_line = [&](const CallGraph::Line& line) {
        out << '[' << names.number(line.name) << ',' << line.weights.self << ','
            << line.weights.total << ',' << line.weights.calls << ']';
    };
    write_each(out, '[', shown, ']', [&](const CallGraph::Function* function) {
        out << '[';
        write_line(*function);
        for (const std::span<const CallGraph::Line> lines :
             {std::span(function->callers), std::span(function->callees)})
            write_each(out << ',', '[', lines.first(std::min(lines.size(), most_neighbours)), ']',
                       write_line);
        out << ']';
    });
}

} // namespace

size_t flame_budget(const Subject& subject) {
    return has_stack_key(subject) || has_call_keys(subject) ? 400'000 : 0;
}

void write_flame_graph(Buffer& out, const Subject& subject, const Tally& tally,
                       const Figure& sort) {
    if (flame_budget(subject) == 0 || tally.series.empty())
        return;
    const Figure figure = weighing_figure(subject, tally, sort);
    FlameTree tree;
    for (const Series& series : tally.series)
        if (const Value weight = weight_of(series.histogram, figure); weight > 0)
            tree.add(has_stack_key(subject) ? frames_of(subject, series.key) : std::vector<Frame>{},
                     weight);
    const CallGraph graph(subject, tally, sort);
    FrameNames names;
    Buffer data;
    const size_t left_out = tree.write(data << R"({"frames":[)", names);
    write_top_functions(data << R"(],"functions":)", graph, names);
    data << R"(,"leftOut":)" << left_out << R"(,"hasCalls":)"
         << (graph.has_calls() ? "true" : "false");
    write_json_string(data << R"(,"unit":)", figure.is_sum() ? unit_name(subject.unit) : "events");
    data << R"(,"names":[)" << names.list() << "]}";

    out << "<style>\n" << flame_css << R"(</style><script type="application/json" id="stacks">)";
    write_json_in_page(out, data.text());
    out << "</script>\n<noscript>The flame graph and the top functions need JavaScript.</noscript>"
           "<script>\n"
        << flame_js << "</script>\n";
}

} // namespace khist
