// Text in the kernel's filter language, and the tests that mean there just what khist means.
#pragma once

#include <string>

#include "event/event.hpp"

namespace khist {

/// An expression, or a constant, which the language cannot write.
class Clause {
public:
    explicit Clause(bool holds) : shape_(holds ? Shape::always : Shape::never) {}
    static Clause test(std::string text) { return {Shape::test, std::move(text)}; }

    [[nodiscard]] bool always() const { return shape_ == Shape::always; }
    [[nodiscard]] bool never() const { return shape_ == Shape::never; }
    /// Empty for a constant.
    [[nodiscard]] const std::string& text() const { return text_; }

    friend Clause operator&(const Clause& left, const Clause& right);
    friend Clause operator|(const Clause& left, const Clause& right);
    friend Clause operator!(const Clause& clause);

private:
    enum class Shape { always, never, test, all, any };

    Clause(Shape shape, std::string text) : shape_(shape), text_(std::move(text)) {}

    Shape shape_;
    std::string text_;
};

/// An integer field, with the type that the kernel's filters give it.
struct StoredInteger {
    std::string name;
    IntType type;
};

// In these two, the field is first converted to the type `as`, as C would convert it.
Clause range_clause(const StoredInteger& field, IntType as, Value low, Value high);
Clause bits_clause(const StoredInteger& field, IntType as, uint64_t mask);

// These two refuse text that the language cannot quote.
Clause equals_clause(const std::string& field, const std::string& text);
Clause glob_clause(const std::string& field, std::string pattern);

} // namespace khist
