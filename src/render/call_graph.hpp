// Each function with its callers and its callees.
#pragma once

#include <map>

#include "render/renderer.hpp"

namespace khist {

/// Whether it has the keys `caller` and `func`.
bool has_call_keys(const Subject& subject);

/// From those keys, or else from stacks.
class CallGraph {
public:
    struct Weights {
        uint64_t calls = 0; ///< Only where calls have values.
        Value self = 0, total = 0;
    };
    struct Line {
        std::string name;
        Weights weights;
    };
    /// Each list has its greatest first.
    struct Function : Line {
        std::vector<Line> callers, callees;
    };

    CallGraph(const Subject& subject, const Tally& tally, const Figure& sort);

    [[nodiscard]] const std::vector<Function>& functions() const { return functions_; }
    [[nodiscard]] bool has_calls() const { return has_calls_; }
    [[nodiscard]] bool is_by_sum() const { return is_by_sum_; }
    [[nodiscard]] std::string amount(Value weight) const;
    [[nodiscard]] std::string share(Value weight) const;
    void write(Buffer& out, size_t top) const;

private:
    void add_stack(const Subject& subject, const Key& key, Value weight);
    void add_call(const std::string& caller, const std::string& function,
                  const Histogram& histogram);
    void rank();

    bool has_calls_ = false;
    bool is_by_sum_ = false;
    Unit unit_ = Unit::none;
    Value whole_ = 0;
    std::map<std::string, Weights, std::less<>> nodes_;
    std::map<std::pair<std::string, std::string>, Weights> edges_; ///< By caller and callee.
    std::vector<Function> functions_;
};

} // namespace khist
