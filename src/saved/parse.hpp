// One saved JSON report, back into a Report.
#pragma once

#include <string>

#include "hist/report.hpp"

namespace khist {

/// Fails, naming the member at fault, unless `json` is a whole report that agrees with itself.
/// It uses `json` as scratch space.
Report parse_report(std::string& json);

} // namespace khist
