// Which keys and rows are shown, and in what order.
#pragma once

#include "render/output.hpp"

namespace khist {

/// How many keys text and table show without --top.
inline constexpr size_t default_top = 20;

Figure sort_for(const OutputOptions& options, const Subject& subject);

/// The `top` greatest series, and then one for the rest. It points into `series`.
class Ranking {
public:
    Ranking(const std::vector<Series>& series, const Figure& sort, std::optional<size_t> top);

    [[nodiscard]] auto begin() const { return shown_.begin(); }
    [[nodiscard]] auto end() const { return shown_.end(); }

private:
    std::vector<const Series*> shown_;
    std::unique_ptr<Series> other_;
};

/// The rows from `begin` up to, and not including, `end`.
struct RowRange {
    size_t begin = 0, end = 0;
};

/// Whether the rows go on to the end of the 64-bit numbers, so that most are empty.
bool is_unbounded(const Scale& scale);
/// For people: all rows, less the empty ones at both ends of an unbounded scale.
RowRange rows_to_show(const Subject& subject, const Counts& rows);
/// For programs: how many rows to list for each series. The last one listed is open.
size_t rows_to_list(const Subject& subject, const Tally& tally);

} // namespace khist
