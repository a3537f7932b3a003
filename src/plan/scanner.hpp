// Reading the tokens of an expression. What a word may hold depends on where it stands, so the
// parser asks for the kind that it expects.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace khist {

class Scanner {
public:
    explicit Scanner(std::string_view text) : text_(text) {}

    /// These all skip blanks first.
    bool at_end();
    /// Takes the token, unless one of the characters `not_before` follows it.
    bool accept(std::string_view token, std::string_view not_before = {});
    /// Letters, digits and underscores. Empty if there are none.
    std::string_view identifier();
    /// The same with dots, as in 1.5ms, if a digit comes first.
    std::string_view number();
    /// All up to the next blank, parenthesis, quote or comparison, as in kworker/0:1.
    std::string_view bare_word();
    /// Rejects a string that does not end.
    std::optional<std::string> quoted();

    /// The text that is left, blanks included.
    [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }
    /// Two lines that show where the last token began, each after a newline.
    [[nodiscard]] std::string pointer() const;

private:
    std::string_view take_until(size_t end);

    std::string_view text_;
    size_t at_ = 0;
    size_t mark_ = 0;
};

} // namespace khist
