// An explanation, for programs.
#include "render/json.hpp"

#include "explain/explanation.hpp"
#include "sys/text.hpp"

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

void write_cause(Buffer& out, const Cause& cause) {
    write_text(out << '{', "kind", cause.name());
    out << R"(,"total_ns":)" << cause.total.count() << R"(,"certain":)"
        << std::string_view(cause.is_certain ? "true" : "false");
    write_text(out << ',', "evidence", cause.text);
    out << '}';
}

void write_sleep(Buffer& out, const Link& link, const Phase& sleep) {
    const Blockage blockage = sleep.blockage ? *sleep.blockage : Blockage{};
    const auto write_known = [&](std::string_view name, const std::string& text) {
        if (text.empty())
            out << ",\"" << name << "\":null";
        else
            write_text(out << ',', name, text);
    };
    out << R"({"total_ns":)" << sleep.within(link.period).length().count();
    write_known("state", !sleep.blockage ? "" : blockage.is_uninterruptible ? "D" : "S");
    write_known("call", call_of(blockage));
    write_json_integer(out << R"(,"fd":)", blockage.descriptor);
    write_known("file", link.file);
    write_known("lock", blockage.lock);
    write_known("interrupt", sleep.wakeup ? sleep.wakeup->handler : "");
    write_each(out << R"(,"kstack":)", '[', split(blockage.stack ? *blockage.stack : "", ";"), ']',
               [&](const std::string& frame) { write_json_string(out, frame); });
    out << '}';
}

void write_link(Buffer& out, const Link& link) {
    write_text(out << R"({"tid":)" << link.tid << ',', "comm", link.comm);
    out << R"(,"running_ns":)" << link.running.count() << R"(,"runnable_ns":)"
        << link.runnable.count() << R"(,"asleep_ns":)" << link.asleep.count() << R"(,"cause":)";
    if (link.restraint)
        write_cause(out, *link.restraint);
    else
        out << "null";
    out << R"(,"sleep":)";
    if (link.sleep)
        write_sleep(out, link, *link.sleep);
    else
        out << "null";
    out << '}';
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
                       out << R"(,"bystander_ns":)" << occupant.as_bystander.count();
                   });
    const auto write_string = [&](const std::string& text) { write_json_string(out, text); };
    write_each(out << R"(,"notes":)", '[', explanation.notes, ']', write_string);
    write_each(out << R"(,"missing":)", '[', explanation.missing, ']', write_string);
    write_each(out << R"(,"causes":)", '[', explanation.causes, ']',
               [&](const Cause& cause) { write_cause(out, cause); });
    write_each(out << R"(,"chain":)", '[', explanation.chain, ']',
               [&](const Link& link) { write_link(out, link); });
    return std::string((out << "}\n").text());
}

} // namespace khist::explain
