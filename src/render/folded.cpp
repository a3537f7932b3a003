// "frame;frame;frame weight" lines, for flame graphs.
#include <algorithm>

#include "hist/runs.hpp"
#include "render/renderer.hpp"
#include "render/stacks.hpp"
#include "render/words.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

class Folded final : public Renderer {
public:
    explicit Folded(const View& view) : view_(view) {}

    void add(Buffer& out, const Report& report) override {
        // Flame graph tools add up equal stacks, so no line may repeat the events of another.
        const Tally& tally = increments_.of(report);
        const Figure sort = view_.options.sort.value_or(Figure("count"));
        for (const Series* series : Ranking(tally.series, sort, view_.options.top)) {
            const Histogram& histogram = series->histogram;
            const Value weight =
                view_.subject.has_values() ? weight_of(histogram, sort) : histogram.count;
            if (weight < 0 && histogram.count > 0)
                fail(fmt::format("the sum for {} is {}, and cannot weigh a stack",
                                 frames(series->key), histogram.sum ? "negative" : "unknown"),
                     "leave out --sort sum, or the negative values with -f");
            if (weight > 0)
                out << frames(series->key) << ' ' << weight << '\n';
            out.relieve();
        }
    }

private:
    [[nodiscard]] std::string frames(const Key& key) const {
        std::string line;
        for (const Frame& frame : frames_of(view_.subject, key)) {
            std::string part(frame.name);
            std::replace(part.begin(), part.end(), ';', ':');
            line += line.empty() || part.empty() ? part : ';' + part;
        }
        return line.empty() ? printable(view_.subject.source) : line;
    }

    const View& view_;
    Increments increments_;
};

} // namespace

std::unique_ptr<Renderer> make_folded(const View& view) {
    return std::make_unique<Folded>(view);
}

} // namespace khist
