// Evaluates filter text the way the kernel's trace_events_filter.c does, quirks included.
#pragma once

#include <fnmatch.h>

#include <map>
#include <stdexcept>
#include <string>

#include "event/event.hpp"

namespace khist::test {

inline Value convert(Value value, IntType type) {
    const Value modulus = Value{1} << (8 * type.bytes);
    return ((value - type.min()) & (modulus - 1)) + type.min();
}

struct Record {
    struct Integer {
        IntType type;
        Value value;
    };
    std::map<std::string, Integer> integers;
    /// A whole array of characters: the text, its NUL, and stale bytes.
    std::map<std::string, std::string> texts;
};

class KernelModel {
public:
    static bool passes(std::string_view filter, const Record& record) {
        KernelModel model(filter, record);
        const bool result = filter.empty() || model.any();
        if (!model.rest_.empty())
            throw std::runtime_error("text after the filter");
        return result;
    }

private:
    KernelModel(std::string_view filter, const Record& record) : rest_(filter), record_(record) {}

    bool eat(std::string_view token) {
        const bool there = rest_.starts_with(token);
        rest_.remove_prefix(there ? token.size() : 0);
        return there;
    }

    std::string until(std::string_view ends) {
        std::string word(rest_.substr(0, rest_.find_first_of(ends)));
        rest_.remove_prefix(word.size());
        return word;
    }

    bool any() {
        bool result = all();
        while (eat("||"))
            result = all() || result;
        return result;
    }

    bool all() {
        bool result = term();
        while (eat("&&"))
            result = term() && result;
        return result;
    }

    bool term() {
        if (eat("!"))
            return !term();
        if (eat("(")) {
            const bool result = any();
            if (!eat(")"))
                throw std::runtime_error("no closing parenthesis");
            return result;
        }
        const std::string name = until("=!<>&~");
        for (const std::string_view how : {"~", "!=", "==", "<=", "<", ">=", ">", "&"})
            if (eat(how))
                return record_.texts.contains(name) ? text_test(record_.texts.at(name), how)
                                                    : integer_test(record_.integers.at(name), how);
        throw std::runtime_error("no operator");
    }

    bool integer_test(Record::Integer field, std::string_view how) {
        const std::string digits = until("&|)");
        if (!field.type.is_signed && digits.starts_with('-'))
            throw std::runtime_error("a negative constant for an unsigned field");
        const Value constant =
            convert(field.type.is_signed ? Value{std::stoll(digits, nullptr, 0)}
                                         : Value{std::stoull(digits, nullptr, 0)},
                    field.type);
        if (how == "&")
            return (field.value & constant) != 0;
        const char order = field.value < constant ? '<' : field.value > constant ? '>' : '=';
        return how == "!=" ? order != '=' : how.find(order) != std::string_view::npos;
    }

    bool text_test(const std::string& array, std::string_view how) {
        const std::string quote(rest_.substr(0, 1));
        eat(quote);
        const std::string pattern = until(quote);
        eat(quote);
        const std::string text = array.substr(0, array.find('\0'));
        if (how == "==")
            return text == pattern.substr(0, array.size());
        const bool negated = pattern.starts_with('!');
        return glob_test(array, pattern.substr(negated ? 1 : 0)) != negated;
    }

    static bool glob_test(const std::string& array, const std::string& pattern) {
        const std::string text = array.substr(0, array.find('\0'));
        if (pattern[0] >= '0' && pattern[0] <= '9')
            return text == pattern;
        const size_t special = pattern.find_first_of("*?[\\", 1);
        if (pattern[0] == '*' && special == std::string::npos)
            return array.substr(0, array.size() - 1).ends_with(pattern.substr(1));
        if (pattern[0] == '*' && special == pattern.size() - 1 && pattern.back() == '*')
            return array.find(pattern.substr(1, special - 1)) != std::string::npos;
        return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
    }

    std::string_view rest_;
    const Record& record_;
};

} // namespace khist::test
