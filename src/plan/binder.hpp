// Binding the names in a request to the probes that can read them.
#pragma once

#include "plan/expression.hpp"
#include "plan/names.hpp"
#include "plan/sources.hpp"

namespace khist {

/// In a pair, a name is read at the start if it can be, else at the end.
class Binder {
public:
    Binder(Source& source, Catalog& catalog, std::string source_name);

    void bind_value(const std::string& name, Plan& plan);
    void bind_keys(const std::vector<std::string>& names, Plan& plan);
    void bind_filters(const std::string& filter, const std::string& end_filter);
    void bind_scope(const Scope& scope);
    /// Last: gives the task keys to the probes of Role::own, or drops them where no task matters.
    void bind_owners(const Plan& plan);

private:
    [[nodiscard]] std::optional<Operand> find(const Probe& probe, std::string_view name,
                                              Use use) const;
    /// Names are looked for at `probe`, and else at the first end, with `at_end` set.
    [[nodiscard]] Vocabulary vocabulary(const Probe& probe, Use use) const;
    [[noreturn]] void reject_name(const Probe& probe, std::string_view name, Use use) const;
    [[nodiscard]] Operand require(const Probe& probe, std::string_view text, Use use) const;
    [[nodiscard]] Condition parse(const Probe& probe, const std::string& filter) const;
    /// The probes that read a name which require() found, or did not find, `at_end`.
    [[nodiscard]] std::vector<Probe*> readers(bool at_end) const;

    Source& source_;
    Catalog& catalog_;
    std::string source_name_;
    std::vector<Probe*> starts_, ends_; ///< A probe that counts by itself is among the starts.
};

} // namespace khist
