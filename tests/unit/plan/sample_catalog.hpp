// A catalog with two made-up events, for the tests of planning.
#pragma once

#include "event/call_fields.hpp"
#include "event/catalog.hpp"

namespace khist {

class SampleCatalog : public Catalog {
public:
    [[nodiscard]] bool live() const override { return false; }
    std::vector<std::string> event_names() override { return {"sample:event"}; }

    std::optional<Event> find_event(const std::string& name) override {
        if (name != "sample:event")
            return std::nullopt;
        const auto number = [](const char* field, uint32_t offset, IntType type) {
            return Field{.name = field, .offset = offset, .size = 8, .type = type};
        };
        return Event{
            .name = name,
            .fields = {number("s8", 0, {1, true}),
                       number("u32", 8, {4, false}),
                       number("s64", 16, {8, true}),
                       number("u64", 24, {8, false}),
                       {.name = "text", .kind = Field::Kind::text, .offset = 32, .size = 24},
                       {.name = "array",
                        .kind = Field::Kind::array,
                        .offset = 56,
                        .size = 8,
                        .type = {2, false}}}};
    }

    Event find_source(const SourceName& source) override { return {.name = source.text}; }

    std::vector<Call> find_calls(const SourceName& source) override {
        const Event entry{.name = source.text, .fields = {argument_field("arg0", 0, {}, "u64")}};
        const Event exit{.name = source.text, .fields = {result_field({8, true}, "long")}};
        return {{entry, exit, true}};
    }
};

} // namespace khist
