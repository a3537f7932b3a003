// The fields of one event in trace text. Text declares no types, so they come from samples.
#pragma once

#include "event/event.hpp"
#include "recording/text/form.hpp"

namespace khist {

class Payload {
public:
    /// `name` has no group.
    Payload(const std::string& name, const std::vector<std::string>& samples);

    /// A field's offset is its index.
    [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }

    /// Takes the text of another record. It is split only once a field is asked for.
    void load(std::string_view text) {
        text_ = text;
        is_split_ = false;
    }
    /// Nothing if the record lacks the field.
    std::optional<std::string_view> text(const Field& field);
    /// Nothing if the record lacks the field, or has no number of the field's type there.
    std::optional<uint64_t> integer(const Field& field, uint32_t element);

private:
    enum class Notation { text, decimal, hex, argument, result, device, symbols, task_state, list };

    /// A form, and the index of each field among its names.
    struct Reading {
        Form form;
        std::vector<size_t> places;
    };

    void add_field(const std::string& event, const std::string& key,
                   const std::vector<std::string_view>& samples, const Form& form);
    static Notation notation_of(const std::string& event, const Field& field,
                                const std::vector<std::string_view>& samples);
    [[nodiscard]] std::optional<uint64_t> argument(std::string_view word) const;

    std::vector<Field> fields_;
    std::vector<Notation> notations_;
    std::vector<Reading> readings_; ///< The likeliest first.
    std::string_view text_;
    bool is_split_ = false;
    const Reading* reading_ = nullptr;
    std::vector<std::string_view> values_;
};

} // namespace khist
