// Which reports of which runs have been counted.
#pragma once

#include "hist/report.hpp"
#include "hist/spans.hpp"

namespace khist {

class Ledger {
public:
    /// Notes the report, and returns what is new in it: nothing if all its events are counted
    /// already. Fails if only some are, unless it is cumulative and replaces those.
    std::vector<Coverage> admit(const Report& report);
    void add(const std::vector<Coverage>& parts);
    [[nodiscard]] std::vector<Coverage> coverage() const;

private:
    struct Run {
        Spans sequences;
        bool cumulative = false; ///< One cumulative report holds all that is counted of it.
    };

    std::map<std::string, Run> runs_;
};

} // namespace khist
