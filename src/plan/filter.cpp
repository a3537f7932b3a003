#include "plan/filter.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "event/block.hpp"
#include "plan/address.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

struct Literal {
    std::string text;
    bool quoted = false;
};

/// A leading 0 means octal, as in the kernel's filters.
Value parse_filter_number(const std::string& text) {
    const size_t first = text.starts_with('-') ? 1 : 0;
    if (text.size() < first + 2 || text[first] != '0' || std::isdigit(text[first + 1]) == 0)
        return parse_number("a comparison", text);
    uint64_t magnitude = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + first, end, magnitude, 8);
    if (parsed.ec != std::errc{} || parsed.ptr != end)
        reject(text + " is not an octal number", "drop the leading 0 for a decimal one");
    return first == 1 ? -Value{magnitude} : Value{magnitude};
}

Condition compare_number(const Operand& operand, std::string_view op, Value number) {
    const IntType type = operand.type;
    if (op == "&")
        return {.kind = Condition::Kind::bits,
                .operand = operand,
                .mask = static_cast<uint64_t>(number)};
    if (op[0] == '<')
        return in_range(operand, type.min(), op == "<" ? number - 1 : number);
    if (op[0] == '>')
        return in_range(operand, op == ">" ? number + 1 : number, type.max());
    return in_range(operand, number, number);
}

Condition compare_text(const Operand& operand, std::string_view op, const std::string& text) {
    const auto glob = [&](const std::string& pattern) {
        return Condition{.kind = Condition::Kind::glob, .operand = operand, .text = pattern};
    };
    if (op != "==" && op != "!=" && op != "~")
        reject(operand.field.name + " is a string", "compare it with ==, != or ~");
    // As with --comm, a long name stands for what the kernel keeps of it.
    const size_t kept = operand.field.name.ends_with("comm") ? comm_length : text.size();
    if (operand.field.display != Field::Display::rwbs_op)
        return op == "~" ? glob(text) : equal_to(operand, text.substr(0, kept));
    std::vector<Condition> spellings;
    for (const std::string& pattern : rwbs_globs(text))
        spellings.push_back(glob(pattern));
    if (spellings.empty())
        reject(fmt::format("\"{}\" is not an operation", text),
               "use read, write, flush or discard");
    return any_of(std::move(spellings));
}

/// Compares a number with a name that it is shown by, such as a disk's or a function's.
Condition compare_name(const Operand& operand, std::string_view op, const std::string& name,
                       const FilterNames& names) {
    const Field& field = operand.field;
    if (field.display == Field::Display::disk) {
        if (op == "~")
            reject("a disk is named in full", "join several with ||");
        const auto device = names.disk(name);
        if (!device)
            reject(fmt::format("no disk is named \"{}\"", name), "lsblk lists this machine's");
        return compare_number(operand, op, *device);
    }
    std::vector<Condition> matches;
    std::vector<std::string> known;
    for (const Symbol& symbol : field.symbols) {
        known.push_back(symbol.name);
        const Value number = operand.type.is_signed ? Value{static_cast<int64_t>(symbol.value)}
                                                    : Value{symbol.value};
        if (op == "~" ? glob_matches(name, symbol.name) : name == symbol.name)
            matches.push_back(compare_number(operand, op, number));
    }
    if (matches.empty())
        reject(fmt::format("{} is a number, and has no value named \"{}\"", field.name, name),
               suggest(name, known, "compare it with a number, using == != < <= > >= or &"));
    return any_of(std::move(matches));
}

class FilterParser {
public:
    FilterParser(std::string_view text, const FilterNames& names) : text_(text), names_(names) {}

    Condition parse() {
        Condition condition = parse_any(0);
        if (skip_blanks())
            reject(text_[at_] == ')' ? "this ) closes nothing" : "expected && or || here");
        return condition;
    }

    /// Where the part that was being read begins.
    [[nodiscard]] size_t mark() const { return mark_; }

private:
    /// False at the end of the text.
    bool skip_blanks() {
        mark_ = at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
        return at_ < text_.size();
    }

    bool accept(std::string_view token) {
        skip_blanks();
        const bool found = text_.substr(at_).starts_with(token);
        at_ += found ? token.size() : 0;
        return found;
    }

    std::string_view word() {
        skip_blanks();
        at_ = std::min(text_.find_first_of(" \t\r\n()&|=!<>~\"'", at_), text_.size());
        return text_.substr(mark_, at_ - mark_);
    }

    Condition parse_any(size_t depth) {
        std::vector<Condition> alternatives;
        do {
            std::vector<Condition> terms;
            do {
                terms.push_back(parse_term(depth));
            } while (accept("&&"));
            alternatives.push_back(all_of(std::move(terms)));
        } while (accept("||"));
        return any_of(std::move(alternatives));
    }

    Condition parse_term(size_t depth) {
        if (depth > max_filter_depth)
            reject(fmt::format("it is nested more than {} deep", max_filter_depth),
                   "remove some parentheses");
        if (accept("!"))
            return negation_of(parse_term(depth + 1));
        if (!accept("("))
            return parse_comparison();
        Condition inner = parse_any(depth + 1);
        if (!accept(")"))
            reject("expected ), && or || here");
        return inner;
    }

    std::string_view parse_operator() {
        constexpr std::array<std::string_view, 8> operators{
            "==", "!=", "<=", ">=", "<", ">", "&", "~"};
        if (!accept("&&"))
            for (const std::string_view op : operators)
                if (accept(op))
                    return op;
        reject("expected a comparison here", "use == != < <= > >= & or ~");
    }

    Literal parse_literal() {
        if (!accept("\"") && !accept("'")) {
            const std::string_view bare = word();
            if (bare.empty())
                reject("expected a number or a quoted string here");
            return {std::string(bare), false};
        }
        const size_t close = text_.find(text_[mark_], at_);
        if (close == std::string_view::npos)
            reject("this string does not end", "add the closing quote");
        at_ = close + 1;
        return {std::string(text_.substr(mark_ + 1, close - mark_ - 1)), true};
    }

    Condition parse_comparison() {
        const std::string_view name = word();
        if (name.empty())
            reject("expected a field's name here");
        if (++comparisons_ > max_filter_comparisons)
            reject(fmt::format("it has more than {} comparisons", max_filter_comparisons),
                   "use ranges and globs to shorten it");
        const Operand operand = names_.operand(name);
        if (operand.field.kind == Field::Kind::array && !is_address(operand.field))
            reject(fmt::format("{} is an array", name),
                   fmt::format("compare an element, such as {}[0]", name));
        const std::string_view op = parse_operator();
        const Literal literal = parse_literal();
        const bool address =
            is_address(operand.field) && (operand.field.kind == Field::Kind::array ||
                                          literal.text.find_first_of(".:") != std::string::npos);
        if (address && op != "==" && op != "!=")
            reject(fmt::format("{} is an address", name), "compare it with == or !=");
        Condition condition =
            address ? has_address(operand, literal.text) : compare(operand, op, literal);
        return op == "!=" ? negation_of(std::move(condition)) : condition;
    }

    Condition compare(const Operand& operand, std::string_view op, const Literal& literal) {
        const std::string& text = literal.text;
        if (operand.field.kind == Field::Kind::text)
            return compare_text(operand, op, text);
        if (text.starts_with("-E"))
            reject(text + " is not a number", "on syscall:NAME, write errno == " + text.substr(1));
        const bool is_name =
            literal.quoted || op == "~" || std::isalpha(static_cast<unsigned char>(text[0])) != 0;
        if (!is_name)
            return compare_number(operand, op, parse_filter_number(text));
        if (operand.field.hidden && op == ">=")
            return {.kind = Condition::Kind::at_least,
                    .operand = operand,
                    .other = names_.operand(text)};
        return compare_name(operand, op, text, names_);
    }

    std::string_view text_;
    const FilterNames& names_;
    size_t at_ = 0;
    size_t mark_ = 0;
    size_t comparisons_ = 0;
};

/// The part of the text around `position`, over a line with a caret.
std::string point_at(std::string_view text, size_t position) {
    constexpr size_t reach = 60;
    const size_t from = position - std::min(position, reach);
    const std::string before = printable(text.substr(from, position - from));
    const auto columns = std::count_if(before.begin(), before.end(),
                                       [](char byte) { return (byte & 0xc0) != 0x80; });
    return fmt::format("\n  {}{}\n  {:{}}^", before, printable(text.substr(position, reach)), "",
                       columns);
}

} // namespace

Condition parse_filter(std::string_view text, const FilterNames& names) {
    if (text.size() > max_filter_bytes)
        reject(fmt::format("the filter is longer than {} bytes", max_filter_bytes),
               "use ranges and globs to shorten it");
    if (trim(text).empty())
        return {};
    FilterParser parser(text, names);
    try {
        return parser.parse();
    } catch (const Error& error) {
        throw Error(error.status(),
                    fmt::format("bad filter: {}{}", error.what(), point_at(text, parser.mark())));
    }
}

} // namespace khist
