// Whether two reports measured the same thing, and choosing their keys.
#pragma once

#include "hist/report.hpp"

namespace khist {

enum class Purpose { merge, compare };

/// The first difference that forbids the purpose, as "filter 'a' and 'b'".
///
/// To merge, all must be the same but the values of pid, tid and command, which name one task on
/// one machine at one time. To compare, any scope may differ.
std::optional<std::string> difference(const Subject& a, const Subject& b, Purpose purpose);

/// Marks the details of `common` that `other` has otherwise, and returns their names.
std::vector<std::string> blur_details(Subject& common, const Subject& other);

/// Keeps the keys `by`, and adds up the series that then have the same. "host" is the report's
/// host unless it has a key of that name. Rejects any other name that it lacks.
void regroup(Report& report, const std::vector<std::string>& by);

} // namespace khist
