// A place in a JSON document. Asking it for the wrong type fails with a message that names it.
// For parse.cpp alone, which is the one file that includes RapidJSON.
#pragma once

#include <cmath>

#include <fmt/format.h>

// RapidJSON 1.1 adds to the null pointer of an empty stack, only to find that it must allocate.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/document.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include "hist/value.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {

class JsonNode {
public:
    JsonNode(const rapidjson::Value& value, std::string_view name) : value_(&value), name_(name) {}

    [[noreturn]] void refuse(std::string_view what) const {
        fail(fmt::format("\"{}\" {}", name_, what),
             "khist report reads what --format json wrote, unchanged");
    }

    [[nodiscard]] bool is_null() const { return value_->IsNull(); }
    [[nodiscard]] bool is_string() const { return value_->IsString(); }

    [[nodiscard]] std::optional<JsonNode> find(std::string_view name) const {
        for (const auto& member : members())
            if (view(member.name) == name)
                return JsonNode(member.value, name);
        return std::nullopt;
    }
    JsonNode operator[](std::string_view name) const {
        const std::optional<JsonNode> member = find(name);
        if (!member)
            refuse(fmt::format("has no \"{}\"", name));
        return *member;
    }

    template <typename Visit>
    void each_member(Visit visit) const {
        for (const auto& member : members())
            visit(view(member.name), JsonNode(member.value, name_));
    }
    [[nodiscard]] size_t size() const {
        if (!value_->IsArray())
            refuse("is not a list");
        return value_->Size();
    }
    /// `index` must be below size().
    [[nodiscard]] JsonNode at(size_t index) const { return {value_->Begin()[index], name_}; }
    /// The items of a member that is a list; none if there is no such member.
    [[nodiscard]] std::vector<JsonNode> optional_list(std::string_view name) const {
        std::vector<JsonNode> items;
        const std::optional<JsonNode> list = find(name);
        for (size_t i = 0; list && i < list->size(); ++i)
            items.push_back(list->at(i));
        return items;
    }

    [[nodiscard]] bool flag() const {
        if (!value_->IsBool())
            refuse("is neither true nor false");
        return value_->GetBool();
    }
    /// Through printable(); empty for null.
    [[nodiscard]] std::string text() const {
        if (!is_null() && !is_string())
            refuse("is not a string");
        return is_null() ? std::string() : printable(view(*value_));
    }
    [[nodiscard]] double real() const {
        if (!value_->IsNumber())
            refuse("is not a number");
        return value_->GetDouble();
    }
    [[nodiscard]] Value integer(Value least = lowest_value, Value most = highest_value) const {
        const Value number = value_->IsUint64()  ? Value{value_->GetUint64()}
                             : value_->IsInt64() ? Value{value_->GetInt64()}
                                                 : whole_real();
        if (number < least || number > most)
            refuse(fmt::format("is {}, which is out of range", number));
        return number;
    }
    [[nodiscard]] uint64_t count() const { return static_cast<uint64_t>(integer(0)); }
    /// Of a member, if there is such a one.
    [[nodiscard]] std::optional<uint64_t> optional_count(std::string_view name) const {
        const std::optional<JsonNode> member = find(name);
        return member ? std::optional(member->count()) : std::nullopt;
    }
    [[nodiscard]] std::optional<Value> integer_or_null() const {
        return is_null() ? std::nullopt : std::optional(integer());
    }

private:
    static std::string_view view(const rapidjson::Value& string) {
        return {string.GetString(), string.GetStringLength()};
    }

    [[nodiscard]] rapidjson::Value::ConstObject members() const {
        if (!value_->IsObject())
            refuse("is not an object");
        return value_->GetObject();
    }

    /// Other programs write 1000000 as 1e+06 or 1000000.0.
    [[nodiscard]] Value whole_real() const {
        const double number = real();
        if (!(std::fabs(number) <= 0x1p53))
            refuse("was rounded, as jq 1.6 rounds numbers above 2^53");
        if (number != std::floor(number))
            refuse("is not a whole number");
        return static_cast<int64_t>(number);
    }

    const rapidjson::Value* value_;
    std::string_view name_;
};

} // namespace khist
