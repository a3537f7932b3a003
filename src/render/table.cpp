// One line for each key.
#include "render/call_graph.hpp"
#include "render/grid.hpp"
#include "render/key_table.hpp"
#include "render/renderer.hpp"
#include "render/worst.hpp"

namespace khist {
namespace {

class Table final : public Renderer {
public:
    explicit Table(const View& view) : view_(view) {
        // Stacks are long, and so come after the figures.
        const std::vector<KeyColumn>& keys = view.subject.keys;
        for (size_t i = 0; i < keys.size(); ++i)
            (keys[i].kind == KeyColumn::Kind::stack ? trailing_ : leading_).push_back(i);
    }

    void add(Buffer& out, const Report& report) override {
        const Figure sort = sort_for(view_.options, view_.subject);
        const KeyTable table(view_.subject, combined(report.tally), sort);
        Grid grid;
        for (const size_t i : leading_)
            grid.column(view_.subject.keys[i].name, Grid::Align::left);
        for (const std::string_view name : table.columns())
            grid.column(name, Grid::Align::right);
        for (const size_t i : trailing_)
            grid.column(view_.subject.keys[i].name, Grid::Align::left);

        for (const Series* series :
             Ranking(report.tally.series, sort, view_.options.top.value_or(default_top))) {
            for (const size_t i : leading_)
                grid.cell(series->key[i].empty() ? "\"\"" : series->key[i]);
            for (Cell& one : table.line(series->histogram))
                grid.cell(std::move(one.shown));
            for (const size_t i : trailing_)
                grid.cell(series->key[i]);
        }
        write_heading(out, report, view_.options);
        grid.write(out);
        if (has_call_keys(view_.subject) && !report.tally.series.empty())
            CallGraph(view_.subject, report.tally, sort)
                .write(out << '\n', view_.options.top.value_or(default_top));
        write_caveats(out, report.tally);
        write_worst(out, view_.subject, report.tally.worst);
    }

private:
    const View& view_;
    std::vector<size_t> leading_, trailing_;
};

} // namespace

std::unique_ptr<Renderer> make_table(const View& view) {
    return std::make_unique<Table>(view);
}

} // namespace khist
