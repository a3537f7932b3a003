#include "plan/presets.hpp"

#include <array>

#include <fmt/format.h>

#include "event/block.hpp"
#include "event/call_fields.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// A task that was preempted has a bit above these, so in one byte it is running.
void show_as_state(Field& field) {
    field.type = {1, false};
    field.type_name = "R, S, D, T, t, X, Z, P or I";
    field.display = Field::Display::symbols;
    field.symbols = {{0, "R"}};
    for (const char letter : std::string_view("SDTtXZPI"))
        field.symbols.push_back({1ULL << (field.symbols.size() - 1), {letter}});
}

void add_field(Event& event, const PresetField& wanted) {
    std::erase_if(event.fields, [&](const Field& field) { return field.name == wanted.name; });
    Field field = hook_field(std::string(wanted.name), Field::Storage::formula, {}, "u64");
    field.formula = wanted.formula;
    if (wanted.type == PresetField::Type::rwbs) {
        field.type_name = "char[8]";
        field.kind = Field::Kind::text;
    }
    if (wanted.type == PresetField::Type::op) {
        field.type_name = "enum req_op";
        field.type.bytes = 1;
        field.display = Field::Display::symbols;
        field.symbols = block_operations();
    }
    if (wanted.type == PresetField::Type::state)
        show_as_state(field);
    event.fields.push_back(field);
}

void offer_fields(Event& event, std::string_view offers) {
    for (Field& field : event.fields)
        field.hidden = true;
    for (const std::string& offer : split(offers, " ")) {
        const auto names = split(offer, "=");
        for (Field& field : event.fields) {
            if (field.name == names.back()) {
                field.hidden = false;
                field.alias = names.front();
            }
        }
    }
}

} // namespace

const Preset* find_preset(std::string_view name) {
    for (const Preset& preset : presets())
        if (preset.name == name)
            return &preset;
    return nullptr;
}

Story story_of(std::string_view source) {
    for (const Preset& preset : presets())
        if (preset.name == source || (!preset.group.empty() && source.starts_with(preset.group)))
            return preset.story;
    return Story::task;
}

std::optional<Event> find_preset_event(const Preset& preset, const PresetProbe& probe,
                                       Catalog& catalog) {
    if (probe.when == (catalog.live() ? PresetProbe::For::recording : PresetProbe::For::live))
        return std::nullopt;
    const auto names = split(probe.events, " ");
    for (const std::string& name : names) {
        auto event = catalog.find_event(name);
        if (!event)
            continue;
        for (const PresetField& field : probe.fields)
            add_field(*event, field);
        offer_fields(*event, probe.offers);
        for (Field& field : event->fields) {
            field.is_task_state =
                probe.about && field.name == fmt::format("{}state", probe.about->prefix);
            if (field.is_task_state)
                show_as_state(field);
        }
        return event;
    }
    if (probe.optional)
        return std::nullopt;
    fail(fmt::format("latency {} needs the event {}, which this {} lacks", preset.name,
                     names.front(), catalog.live() ? "kernel" : "recording"),
         catalog.live() ? "use a newer kernel" : "record that event too");
}

} // namespace khist
