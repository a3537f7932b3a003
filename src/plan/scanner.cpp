#include "plan/scanner.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr std::string_view number_characters =
    ".0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

} // namespace

bool Scanner::at_end() {
    mark_ = at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ == text_.size();
}

std::string_view Scanner::take_until(size_t end) {
    at_ = std::min(end, text_.size());
    return text_.substr(mark_, at_ - mark_);
}

bool Scanner::accept(std::string_view token, std::string_view not_before) {
    if (at_end() || !rest().starts_with(token) ||
        rest().substr(token.size(), 1).find_first_of(not_before) == 0)
        return false;
    at_ += token.size();
    return true;
}

std::string_view Scanner::identifier() {
    at_end();
    return take_until(text_.find_first_not_of(number_characters.substr(1), at_));
}

std::string_view Scanner::number() {
    if (at_end() || rest().find_first_of(".0123456789") != 0)
        return {};
    return take_until(text_.find_first_not_of(number_characters, at_));
}

std::string_view Scanner::bare_word() {
    at_end();
    return take_until(text_.find_first_of(" \t\r\n()&|=!<>~\"'", at_));
}

std::optional<std::string> Scanner::quoted() {
    if (!accept("\"") && !accept("'"))
        return std::nullopt;
    const size_t close = text_.find(text_[mark_], at_);
    if (close == std::string_view::npos)
        reject("this string does not end", "add the closing quote");
    at_ = close + 1;
    return std::string(text_.substr(mark_ + 1, close - mark_ - 1));
}

std::string Scanner::pointer() const {
    constexpr size_t reach = 60;
    const size_t from = mark_ - std::min(mark_, reach);
    const std::string before = printable(text_.substr(from, mark_ - from));
    const auto columns = std::count_if(before.begin(), before.end(),
                                       [](char byte) { return (byte & 0xc0) != 0x80; });
    return fmt::format("\n  {}{}\n  {:{}}^", before, printable(text_.substr(mark_, reach)), "",
                       columns);
}

} // namespace khist
