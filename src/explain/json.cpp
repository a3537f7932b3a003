// An explanation, for programs.
#include <nlohmann/json.hpp>

#include "explain/explanation.hpp"

namespace khist::explain {

std::string to_json_line(const Explanation& explanation) {
    using Json = nlohmann::ordered_json;
    Json stages = Json::object();
    Json locks = Json::array();
    Json occupants = Json::array();
    for (const StageAccount& account : explanation.stages) {
        const std::string stage(name_of(account.stage).name);
        stages[stage] = account.length.count();
        for (const LockUse& use : account.locks)
            locks.push_back({{"stage", stage},
                             {"caller", use.caller},
                             {"function", use.function},
                             {"total_ns", use.total.count()},
                             {"count", use.count},
                             {"kind", use.held ? "held" : "waited"}});
        for (const Occupant& occupant : account.occupants)
            occupants.push_back({{"stage", stage},
                                 {"cpu", occupant.cpu},
                                 {"kind", occupant.kind},
                                 {"name", occupant.name},
                                 {"tid", occupant.kind == "task" ? Json(occupant.tid) : Json()},
                                 {"total_ns", occupant.total.count()},
                                 {"count", occupant.count}});
    }
    const Marker& marker = explanation.marker;
    const StageAccount* largest = explanation.largest();
    const Json whole = {
        {"version", 1},
        {"cpu", marker.cpu},
        {"tid", marker.tid},
        {"stages", stages},
        {"locks", locks},
        {"comm", explanation.comm},
        {"source", marker.source.empty() ? "cyclictest" : marker.source},
        {"time_ns", marker.time.count()},
        {"length_ns", marker.length ? Json(marker.length->count()) : Json()},
        {"largest", largest != nullptr ? Json(name_of(largest->stage).name) : Json()},
        {"occupants", occupants},
        {"notes", explanation.notes},
        {"missing", explanation.missing},
    };
    return whole.dump() + "\n";
}

} // namespace khist::explain
