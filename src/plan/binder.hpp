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
    void bind_shown(Plan& plan);
    void bind_blocks();
    /// After all that may have a start carry something.
    void bind_filters();
    void bind_scope();
    /// Last: gives the task keys to the probes of Role::own. Drops those probes, and the ones of
    /// Role::note, where nothing needs them.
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
    /// `end.NAME`. A pointer that only the start has is carried, and followed at the end.
    [[nodiscard]] std::optional<Operand> find_for_end(const Pair& pair, std::string_view name,
                                                      Use use) const;
    [[nodiscard]] const std::vector<Field>& arguments_of(const Event& event) const;
    /// What is no field and no task key: `event`, `curtask`, and a tracepoint's arguments.
    [[nodiscard]] std::optional<Operand> find_other(const Probe& probe,
                                                    std::string_view name) const;
    [[nodiscard]] Operand file_key(const Pair& pair) const;
    /// Nothing unless the text names the task of the note, as in waker.pid.
    [[nodiscard]] std::optional<Operand> noted_key(const std::string& text) const;
    [[nodiscard]] KeyPart parse_part(const Pair& pair, const std::string& text) const;
    /// Moves a part that is shown to the end, where that gives the same.
    void put_off(const Pair& pair, const std::string& text, KeyPart& part) const;
    /// Gives a part to the probes that read it. `parse` makes it for each pair.
    void hand_out(const KeyPart& part, const std::string& name,
                  const std::function<Operand(const Pair&)>& parse);
    [[nodiscard]] bool means_end(std::string_view name) const;
    /// Whether all probes of a pair are about one task.
    [[nodiscard]] bool has_one_task() const;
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
