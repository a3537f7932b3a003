#include "plan/expression.hpp"

#include <array>
#include <utility>
#include <variant>

#include <fmt/format.h>

#include "event/syscalls.hpp"
#include "plan/address.hpp"
#include "plan/literals.hpp"
#include "plan/pointers.hpp"
#include "plan/scanner.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// A part of an expression. Each kind becomes the other where its place asks for that.
using Term = std::variant<Operand, Condition>;

struct BinaryOperator {
    std::string_view token;
    std::string_view not_before;
    Operation operation;
    int precedence;
};

// As in C, except that all of these bind tighter than comparisons.
constexpr std::array<BinaryOperator, 10> binary_operators{{
    {"|", "|", Operation::bit_or, 1},
    {"^", "", Operation::bit_xor, 2},
    {"&", "&", Operation::bit_and, 3},
    {"<<", "", Operation::shift_left, 4},
    {">>", "", Operation::shift_right, 4},
    {"+", "", Operation::add, 5},
    {"-", ">", Operation::subtract, 5},
    {"*", "", Operation::multiply, 6},
    {"/", "", Operation::divide, 6},
    {"%", "", Operation::remainder, 6},
}};

constexpr std::array<std::pair<std::string_view, Relation>, 7> relations{{
    {"==", Relation::equal},
    {"!=", Relation::unequal},
    {"<=", Relation::at_most},
    {">=", Relation::at_least},
    {"<", Relation::less},
    {">", Relation::greater},
    {"~", Relation::like},
}};

/// The types are needed only while parsing, and hold on to megabytes.
void drop_types(Operand& operand) {
    operand.field.c_type = nullptr;
    for (Operand& input : operand.inputs)
        drop_types(input);
}

void drop_types(Condition& condition) {
    drop_types(condition.operand);
    for (Condition& child : condition.children)
        drop_types(child);
}

class Parser {
public:
    Parser(std::string_view text, const Vocabulary& words) : in_(text), words_(words) {}

    Term whole() {
        Term term = conditional();
        if (in_.accept(")"))
            reject("this ) closes nothing");
        if (in_.accept("="))
            reject("expected a comparison here", "use == != < <= > >= & or ~");
        if (!in_.at_end())
            reject("expected an operator, && or || here");
        return term;
    }

    /// A pointer to characters stands for its text, unless it is followed or cast.
    [[nodiscard]] Operand value(Term term) const {
        if (const auto* condition = std::get_if<Condition>(&term))
            return truth_of(*condition);
        auto& operand = std::get<Operand>(term);
        if (!operand.field.c_type || is_address(operand.field))
            return std::move(operand);
        const CType type = operand.field.c_type();
        if (type.kind == CType::Kind::record)
            reject(fmt::format("{} is a {}", operand.field.name, type.name),
                   "name one of its members");
        return type.is_string() ? string_at(std::move(operand), words_.checks_memory) : operand;
    }

    [[nodiscard]] Operand number(Term term) const {
        Operand operand = value_or_address(std::move(term));
        const std::string& name = operand.field.name;
        if (operand.field.kind == Field::Kind::array)
            reject(name + " is an array", fmt::format("compare an element, such as {}[0]", name));
        if (!operand.is_integer())
            reject(name + " is a string", "compare it with ==, != or ~");
        if (is_stack(operand) || operand.origin == Operand::Origin::cgroup)
            reject(name + " is no number", "use it as a key");
        return operand;
    }

    [[nodiscard]] Operand value_or_address(Term term) const {
        auto* pointer = std::get_if<Operand>(&term);
        return pointer != nullptr && pointer->is_integer() ? std::move(*pointer)
                                                           : value(std::move(term));
    }

    [[nodiscard]] Condition condition(Term term) const {
        auto* condition = std::get_if<Condition>(&term);
        return condition != nullptr ? std::move(*condition) : is_set(number(std::move(term)));
    }

    [[nodiscard]] std::string pointer() const { return in_.pointer(); }

private:
    template <typename Parse>
    Term nested(Parse parse) {
        if (++depth_ > max_nesting)
            reject(fmt::format("it is nested more than {} deep", max_nesting),
                   "remove some parentheses");
        Term term = (this->*parse)();
        --depth_;
        return term;
    }

    void expect(std::string_view token) {
        if (!in_.accept(token))
            reject(fmt::format("expected {} or an operator here", token));
    }

    Term conditional() {
        Term test =
            chain("||", any_of, [&] { return chain("&&", all_of, [&] { return negation(); }); });
        if (!in_.accept("?"))
            return test;
        ++open_choices_;
        Operand if_true = number(nested(&Parser::conditional));
        --open_choices_;
        expect(":");
        Operand if_false = number(nested(&Parser::conditional));
        return selected(number(std::move(test)), std::move(if_true), std::move(if_false));
    }

    template <typename Parse>
    Term chain(std::string_view token, Condition (*join)(std::vector<Condition>), Parse parse) {
        Term first = parse();
        if (!in_.accept(token))
            return first;
        std::vector<Condition> terms{condition(std::move(first))};
        do
            terms.push_back(condition(parse()));
        while (in_.accept(token));
        return join(std::move(terms));
    }

    /// As in the kernel's filters, ! applies to a whole comparison.
    Term negation() {
        if (in_.accept("!"))
            return negation_of(condition(nested(&Parser::negation)));
        Term left = arithmetic(0);
        for (const auto& [token, relation] : relations)
            if (in_.accept(token))
                return comparison(is_compared_as_address(left, relation) ? place(std::move(left))
                                                                         : value(std::move(left)),
                                  relation);
        return left;
    }

    /// As in `filename != 0`.
    [[nodiscard]] bool is_compared_as_address(const Term& left, Relation relation) const {
        const auto* operand = std::get_if<Operand>(&left);
        const std::string_view word = Scanner(in_).bare_word();
        return operand != nullptr && operand->is_integer() && relation != Relation::like &&
               (word == "0" || word.starts_with("0x") ||
                (relation != Relation::equal && relation != Relation::unequal));
    }

    Condition comparison(Operand left, Relation relation) {
        if (++comparisons_ > max_comparisons)
            reject(fmt::format("it has more than {} comparisons", max_comparisons),
                   "use ranges and globs to shorten it");
        if (left.field.kind == Field::Kind::array && !is_address(left.field))
            static_cast<void>(number(left));
        if (const auto text = literal(left, relation))
            return compare(left, relation, *text, words_.numbers);
        Operand right = beside(left, 0);
        return compare(number(std::move(left)), relation, std::move(right));
    }

    /// The right side of a comparison, if it is a text, an address or the name of a number.
    std::optional<std::string> literal(const Operand& left, Relation relation) {
        if (auto text = in_.quoted())
            return text;
        Scanner ahead = in_;
        const std::string word(ahead.bare_word());
        if (word.empty() && (!left.is_integer() || ahead.at_end()))
            reject("expected a number or a quoted string here");
        const auto& symbols = left.field.symbols;
        const std::string_view first = Scanner(word).identifier();
        const bool is_name = !first.empty() && std::isdigit(first[0]) == 0 && !words_.find(first) &&
                             !words_.find(word) && !error_named(first);
        if (left.is_integer() && left.origin != Operand::Origin::cgroup &&
            relation != Relation::like && !is_name &&
            !(is_address(left.field) && word.find_first_of(".:") != std::string::npos) &&
            std::none_of(symbols.begin(), symbols.end(),
                         [&](const Symbol& symbol) { return symbol.name == word; }))
            return std::nullopt;
        in_ = ahead;
        return word;
    }

    /// A number in which the names and the unit of `other` may be used.
    Operand beside(const Operand& other, int precedence) {
        const bool tells = !other.field.symbols.empty() || other.field.unit != Unit::none;
        const Operand* outer = std::exchange(neighbour_, tells ? &other : neighbour_);
        Operand operand = number(arithmetic(precedence));
        neighbour_ = outer;
        return operand;
    }

    /// Takes the operators that bind tighter than `precedence`.
    Term arithmetic(int precedence) {
        Term term = unary();
        for (const auto* op = binary_operators.begin(); op != binary_operators.end();) {
            if (op->precedence <= precedence || !in_.accept(op->token, op->not_before)) {
                ++op;
                continue;
            }
            Operand left = number(std::move(term));
            Operand right = beside(left, op->precedence);
            const std::vector<Symbol> symbols = left.field.symbols;
            Operand result = computed(op->operation, std::move(left), std::move(right));
            if (op->operation == Operation::bit_and)
                result.field.symbols = symbols;
            term = std::move(result);
            op = binary_operators.begin();
        }
        return term;
    }

    Term unary() {
        if (in_.accept("-")) {
            Operand operand = number(nested(&Parser::unary));
            if (operand.origin != Operand::Origin::constant)
                return computed(Operation::subtract, constant_operand(0), std::move(operand));
            if (-operand.constant() < lowest_value)
                reject("this number is below -2^63", "use a smaller one");
            return constant_operand(-operand.constant());
        }
        if (in_.accept("+"))
            return number(nested(&Parser::unary));
        if (in_.accept("~"))
            return computed(Operation::bit_xor, number(nested(&Parser::unary)),
                            constant_operand(highest_value));
        if (in_.accept("*"))
            return indexed(place(nested(&Parser::unary)), constant_operand(0),
                           words_.checks_memory);
        if (const auto type = cast())
            return cast_to(place(nested(&Parser::unary)), *type);
        return suffixes(primary());
    }

    /// An operand as C has it: a struct or a pointer to characters stays what it is.
    static Operand place(Term term) {
        auto* operand = std::get_if<Operand>(&term);
        return operand != nullptr ? std::move(*operand) : truth_of(std::get<Condition>(term));
    }

    std::optional<CType> cast() {
        Scanner ahead = in_;
        if (!ahead.accept("("))
            return std::nullopt;
        std::vector<std::string> words;
        for (std::string_view word; !(word = ahead.identifier()).empty();)
            words.emplace_back(word);
        size_t stars = 0;
        while (ahead.accept("*"))
            ++stars;
        const std::string name = join(type_words(join(words, " ")), " ");
        if (name.empty() || stars > max_pointer_depth || !ahead.accept(")") ||
            (stars == 0 && words_.find(name)))
            return std::nullopt;
        std::optional<CType> type;
        if (const auto integer = declared_integer(name); integer && !name.starts_with("enum "))
            type = integer_c_type(*integer, name);
        else if (name == "void")
            type = CType{.name = name};
        else if (words_.type && std::isdigit(name[0]) == 0)
            type = words_.type(name);
        if (!type && stars > 0)
            reject(fmt::format("no type is named \"{}\" here", name),
                   "write it as the source does, such as struct sock");
        if (type)
            in_ = ahead;
        for (; stars > 0; --stars)
            type = pointer_to(*type);
        return type;
    }

    Term suffixes(Term term) {
        for (;;) {
            if (in_.accept("->") || in_.accept(".")) {
                term = member_of(place(std::move(term)), in_.identifier(), words_.checks_memory);
            } else if (in_.accept("[")) {
                Operand index = number(nested(&Parser::conditional));
                term = indexed(place(std::move(term)), std::move(index), words_.checks_memory);
                expect("]");
            } else if (!type_suffix(term)) {
                return term;
            }
        }
    }

    bool type_suffix(Term& term) {
        Scanner ahead = in_;
        if (!ahead.accept(":"))
            return false;
        const std::string_view name = ahead.identifier();
        const auto integer = short_type(name);
        if (!integer && name != "str" && open_choices_ > 0)
            return false;
        in_ = ahead;
        Operand operand = place(std::move(term));
        if (integer)
            term = retyped(std::move(operand), *integer);
        else if (name != "str")
            reject_type(name);
        else if (operand.field.kind == Field::Kind::text)
            term = std::move(operand);
        else
            term = string_at(number(cast_to(std::move(operand), integer_c_type({}, "u64"))),
                             words_.checks_memory);
        return true;
    }

    [[noreturn]] static void reject_type(std::string_view name) {
        reject(fmt::format("\"{}\" is not a type", name),
               "use u8, s8, u16, s16, u32, s32, u64, s64 or str");
    }

    Term primary() {
        if (in_.accept("(")) {
            Term inner = nested(&Parser::conditional);
            expect(")");
            return inner;
        }
        if (const std::string_view digits = in_.number(); !digits.empty())
            return constant_operand(parse_constant(
                digits, neighbour_ != nullptr ? neighbour_->field.unit : Unit::none));
        // bpftrace writes args->NAME or args.NAME.
        if (Scanner past = in_; past.identifier() == "args" &&
                                (past.accept("->") || past.accept(".")) && !words_.find("args"))
            in_ = past;
        const auto quoted = neighbour_ != nullptr ? in_.quoted() : std::nullopt;
        Scanner ahead = in_;
        const std::string name = quoted.value_or(std::string(ahead.identifier()));
        if (name.empty())
            reject("expected a field's name here");
        // A name may have a dot, as task.comm does. Those of a recording's fields may have
        // anything.
        for (const bool takes_all : {true, false}) {
            Scanner longer = takes_all ? in_ : ahead;
            const std::string word = takes_all ? std::string(longer.bare_word())
                                     : longer.accept(".")
                                         ? name + '.' + std::string(longer.identifier())
                                         : name;
            if (auto operand = word != name && !quoted ? words_.find(word) : std::nullopt) {
                in_ = longer;
                return std::move(*operand);
            }
        }
        if (!quoted)
            in_ = ahead;
        return named(name);
    }

    Operand named(const std::string& name) {
        if (neighbour_ != nullptr)
            for (const Symbol& symbol : neighbour_->field.symbols)
                if (symbol.name == name)
                    return constant_operand(value_of(*neighbour_, symbol));
        if (auto operand = words_.find(name))
            return std::move(*operand);
        if (const auto number = error_named(name))
            return constant_operand(*number);
        if (words_.reject_name)
            words_.reject_name(name);
        reject(fmt::format("nothing is named \"{}\"", name));
    }

    Scanner in_;
    const Vocabulary& words_;
    const Operand* neighbour_ = nullptr;
    size_t depth_ = 0;
    size_t comparisons_ = 0;
    size_t open_choices_ = 0; ///< Of the ?: that wait for their colon.
};

/// `finish` gives the term the kind that is wanted.
template <typename Finish>
auto parse_as(std::string_view what, std::string_view text, const Vocabulary& words,
              Finish finish) {
    if (text.size() > max_expression_bytes)
        reject(fmt::format("the {} is longer than {} bytes", what, max_expression_bytes),
               "use ranges and globs to shorten it");
    Parser parser(text, words);
    try {
        auto result = (parser.*finish)(parser.whole());
        drop_types(result);
        return result;
    } catch (const Error& error) {
        if (Scanner(text).identifier() == text)
            throw;
        throw Error(error.status(),
                    fmt::format("bad {}: {}{}", what, error.what(), parser.pointer()), {},
                    error.correction());
    }
}

} // namespace

Condition parse_filter(std::string_view text, const Vocabulary& words) {
    return trim(text).empty() ? Condition{} : parse_as("filter", text, words, &Parser::condition);
}

CType parse_record(std::string_view text, const Vocabulary& words) {
    Term term = Parser(text.substr(0, max_expression_bytes), words).whole();
    const auto* operand = std::get_if<Operand>(&term);
    const auto record = operand != nullptr ? record_of(*operand) : std::nullopt;
    if (!record)
        reject(fmt::format("{} is not known to be a struct or to point to one", text),
               "cast it, as in '((struct sock *)skaddr)->'");
    return *record;
}

Operand parse_operand(std::string_view text, const Vocabulary& words) {
    return parse_as("expression", text, words,
                    words.keeps_addresses ? &Parser::value_or_address : &Parser::value);
}

} // namespace khist
