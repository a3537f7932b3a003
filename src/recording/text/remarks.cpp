#include "recording/text/remarks.hpp"

#include "recording/text/numbers.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// "# entries-in-buffer/entries-written: 116/240   #P:1"
void read_entries(const std::vector<std::string>& words, Remarks& remarks, ReadSoFar& coverage) {
    if (words.size() < 5)
        return;
    const auto kept = printed_number(words[3]);
    const auto written = printed_number(words[4]);
    if (!kept || !written)
        return;
    remarks.announced += *kept;
    coverage.lost += *written > *kept ? *written - *kept : 0;
}

} // namespace

bool Remarks::read(std::string_view line, ReadSoFar& coverage) {
    if (line.starts_with("# entries-in-buffer/entries-written:")) {
        read_entries(split(line, " /"), *this, coverage);
    } else if (line.starts_with("# arch : ")) {
        machine = split(line, " ").back();
    } else if (line.starts_with("##### CPU ") && line.ends_with(" buffer started ####")) {
        ++coverage.gaps;
    } else if (line.starts_with("CPU:") &&
               (line.ends_with("EVENTS]") || line.ends_with("DROPPED]"))) {
        // "CPU:0 [LOST 12 EVENTS]" or "CPU:0 [12 EVENTS DROPPED]", or either with no number.
        std::optional<uint64_t> lost;
        for (const std::string& word : split(line, " []"))
            lost = lost ? lost : printed_number(word);
        coverage.add(Gap{lost.value_or(0), !lost});
    } else {
        return line.empty() || line.starts_with('#');
    }
    return true;
}

} // namespace khist
