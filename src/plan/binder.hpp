// Binding the names in a request to the probes that can read them.
#pragma once

#include "plan/expression.hpp"
#include "plan/names.hpp"
#include "plan/sources.hpp"

namespace khist {

/// In a pair, a name is read at the start if it can be, else at the end. In --end-filter it is read
/// at the end. The prefixes `start.` and `end.` say otherwise.
class Binder {
public:
    Binder(Source& source, Catalog& catalog, const Request& request);

    /// The struct that an expression is, or points to.
    [[nodiscard]] CType record_at(const std::string& text) const;

    void bind_value(Plan& plan);
    void bind_keys(Plan& plan);
    void bind_filters();
    void bind_scope();
    /// Last: gives the task keys to the probes of Role::own, or drops them where no task matters.
    void bind_owners(const Plan& plan);

private:
    /// Each probe is in one pair at least. Where a probe counts by itself, there is no end.
    struct Pair {
        Probe* start;
        Probe* end;
        /// Several starts can share an end. The first of their pairs sets it up.
        bool sets_start, sets_end;
        std::vector<Carried> carried;
    };

    [[nodiscard]] std::optional<Operand> find_at(const Pair& pair, bool at_end,
                                                 std::string_view name, Use use) const;
    [[nodiscard]] const std::vector<Field>& arguments_of(const Event& event) const;
    /// What is no field and no task key: `event`, `curtask`, and a tracepoint's arguments.
    [[nodiscard]] std::optional<Operand> find_other(const Probe& probe,
                                                    std::string_view name) const;
    [[nodiscard]] Operand parse_key(const Pair& pair, const std::string& text) const;
    [[nodiscard]] Vocabulary vocabulary(const Pair& pair, Use use, bool for_end = false) const;
    [[noreturn]] void reject_name(const Pair& pair, std::string_view name, Use use,
                                  bool for_end) const;
    void bind_filters(Pair& pair);

    Source& source_;
    Catalog& catalog_;
    const Request& request_;
    std::vector<Pair> pairs_;
    mutable std::map<std::string, std::vector<Field>> arguments_; ///< By tracepoint.
};

} // namespace khist
