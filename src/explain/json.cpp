// An explanation, for programs.
#include "render/json.hpp"

#include "explain/explanation.hpp"

namespace khist::explain {
namespace {

void write_text(Buffer& out, std::string_view name, std::string_view text) {
    write_json_string(out << '"' << name << "\":", text);
}

/// Writes the items that the stages have in `list`, as one list.
template <typename Item, typename Write>
void write_by_stage(Buffer& out, const Explanation& explanation,
                    std::vector<Item> StageAccount::*list, Write write) {
    std::vector<std::pair<std::string_view, const Item*>> items;
    for (const StageAccount& account : explanation.stages)
        for (const Item& item : account.*list)
            items.emplace_back(name_of(account.stage).name, &item);
    write_each(out, '[', items, ']', [&](const auto& entry) {
        write_text(out << '{', "stage", entry.first);
        write(*entry.second);
        out << '}';
    });
}

template <typename Item>
void write_total(Buffer& out, const Item& item) {
    out << R"(,"total_ns":)" << item.total.count() << R"(,"count":)" << item.count;
}

} // namespace

std::string to_json_line(const Explanation& explanation) {
    const Marker& marker = explanation.marker;
    Buffer out;
    out << R"({"version":1,"cpu":)" << marker.cpu << R"(,"tid":)" << marker.tid << R"(,"stages":)";
    write_each(out, '{', explanation.stages, '}', [&](const StageAccount& account) {
        out << '"' << name_of(account.stage).name << "\":" << account.length.count();
    });
    write_by_stage(out << R"(,"locks":)", explanation, &StageAccount::locks,
                   [&](const LockUse& use) {
                       write_text(out << ',', "caller", use.caller);
                       write_text(out << ',', "function", use.function);
                       write_total(out, use);
                       write_text(out << ',', "kind", use.held ? "held" : "waited");
                   });
    write_text(out << ',', "comm", explanation.comm);
    write_text(out << ',', "source", marker.source.empty() ? "cyclictest" : marker.source);
    out << R"(,"time_ns":)" << marker.time.count() << R"(,"length_ns":)";
    write_json_integer(out,
                       marker.length ? std::optional<Value>(marker.length->count()) : std::nullopt);
    if (const StageAccount* largest = explanation.largest())
        write_text(out << ',', "largest", name_of(largest->stage).name);
    else
        out << R"(,"largest":null)";
    write_by_stage(out << R"(,"occupants":)", explanation, &StageAccount::occupants,
                   [&](const Occupant& occupant) {
                       out << R"(,"cpu":)" << occupant.cpu;
                       write_text(out << ',', "kind", occupant.kind);
                       write_text(out << ',', "name", occupant.name);
                       write_json_integer(out << R"(,"tid":)",
                                          occupant.kind == "task"
                                              ? std::optional<Value>(occupant.tid)
                                              : std::nullopt);
                       write_total(out, occupant);
                   });
    const auto write_string = [&](const std::string& text) { write_json_string(out, text); };
    write_each(out << R"(,"notes":)", '[', explanation.notes, ']', write_string);
    write_each(out << R"(,"missing":)", '[', explanation.missing, ']', write_string);
    return std::string((out << "}\n").text());
}

} // namespace khist::explain
