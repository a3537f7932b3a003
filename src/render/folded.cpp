// "frame;frame;frame weight" lines, for flame graphs.
#include <algorithm>
#include <numeric>

#include "hist/runs.hpp"
#include "render/renderer.hpp"
#include "render/words.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

class Folded final : public Renderer {
public:
    explicit Folded(const View& view) : view_(view), order_(view.subject.keys.size()) {
        // Outermost first: the plain keys, then the user's stack, which calls the kernel's.
        const auto depth = [&](size_t i) {
            const KeyColumn& column = view.subject.keys[i];
            return column.kind != KeyColumn::Kind::stack ? 0
                   : column.name.ends_with("kstack")     ? 2
                                                         : 1;
        };
        std::iota(order_.begin(), order_.end(), 0);
        std::stable_sort(order_.begin(), order_.end(),
                         [&](size_t a, size_t b) { return depth(a) < depth(b); });
    }

    void add(Buffer& out, const Report& report) override {
        // Flame graph tools add up equal stacks, so no line may repeat the events of another.
        const Tally& tally = increments_.of(report);
        const Figure sort = view_.options.sort.value_or(Figure("count"));
        const bool by_sum = sort.kind() == Figure::Kind::total;
        for (const Series* series : Ranking(tally.series, sort, view_.options.top)) {
            const Histogram& histogram = series->histogram;
            // A flame graph adds the inner calls to their callers by itself.
            const Value weight =
                by_sum ? histogram.self.value_or(histogram.sum.value_or(-1)) : histogram.count;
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
        for (const size_t i : order_) {
            std::string part = key[i];
            if (view_.subject.keys[i].kind != KeyColumn::Kind::stack)
                std::replace(part.begin(), part.end(), ';', ':');
            else if (part == no_stack_key && order_.size() > 1)
                continue; // User code has no kernel stack, and a kernel thread has no user stack.
            line += line.empty() || part.empty() ? part : ';' + part;
        }
        return line.empty() ? printable(view_.subject.source) : line;
    }

    const View& view_;
    std::vector<size_t> order_;
    Increments increments_;
};

} // namespace

std::unique_ptr<Renderer> make_folded(const View& view) {
    return std::make_unique<Folded>(view);
}

} // namespace khist
