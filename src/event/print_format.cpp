#include "event/print_format.hpp"

#include <event-parse.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace khist {
namespace {

/// For each argument of a printf format, its conversion: "d", "s", "pI4", or "*" for a width.
std::vector<std::string_view> conversions(std::string_view format) {
    std::vector<std::string_view> found;
    for (size_t at = format.find('%'); at < format.size(); at = format.find('%', at)) {
        size_t end = format.find_first_not_of("#0123456789.-+ *hlLzZtj", ++at);
        if (end == std::string_view::npos)
            break;
        for (; at < end; ++at)
            if (format[at] == '*')
                found.emplace_back("*");
        ++end;
        while (format[at] == 'p' && end < format.size() &&
               std::isalnum(static_cast<unsigned char>(format[end])) != 0)
            ++end;
        if (format[at] != '%')
            found.push_back(format.substr(at, end - at));
        at = end;
    }
    return found;
}

bool is_operator(const tep_print_arg* argument, std::string_view name) {
    return argument != nullptr && argument->type == TEP_PRINT_OP && argument->op.op != nullptr &&
           argument->op.op == name;
}

/// The field that an argument is, perhaps through casts or its address.
Field* field_of(const tep_print_arg* argument, Event& event) {
    if (argument == nullptr)
        return nullptr;
    if (argument->type == TEP_PRINT_TYPE)
        return field_of(argument->typecast.item, event);
    if (is_operator(argument, "&") && argument->op.left != nullptr &&
        argument->op.left->type == TEP_PRINT_NULL)
        return field_of(argument->op.right, event);
    const char* name = nullptr;
    if (argument->type == TEP_PRINT_FIELD)
        name = argument->field.name;
    else if (argument->type == TEP_PRINT_STRING)
        name = argument->string.string;
    else if (argument->type == TEP_PRINT_DYNAMIC_ARRAY && argument->dynarray.field != nullptr)
        name = argument->dynarray.field->name;
    for (Field& field : event.fields)
        if (name != nullptr && field.name == name)
            return &field;
    return nullptr;
}

void give_symbols(Field* field, const tep_print_flag_sym* entry, Field::Display display) {
    if (field == nullptr || field->kind != Field::Kind::integer || !field->symbols.empty())
        return;
    const uint32_t unused_bits = 64 - field->type.bytes * 8;
    for (; entry != nullptr; entry = entry->next) {
        if (entry->value == nullptr || entry->str == nullptr)
            continue;
        char* end = nullptr;
        const uint64_t top = std::strtoull(entry->value, &end, 0) << unused_bits;
        const std::string name = entry->str;
        // The kernel leaves some enumerators unresolved, and ends some lists with a null name.
        if (end == entry->value || name.empty() || name == "0")
            continue;
        field->symbols.push_back(
            {field->type.is_signed ? static_cast<uint64_t>(static_cast<int64_t>(top) >> unused_bits)
                                   : top >> unused_bits,
             name});
    }
    if (!field->symbols.empty())
        field->display = display;
}

/// Finds __print_symbolic and __print_flags. Returns the field that flags were given to.
Field* find_symbols(const tep_print_arg* argument, Event& event) {
    if (argument == nullptr)
        return nullptr;
    if (argument->type == TEP_PRINT_SYMBOL)
        give_symbols(field_of(argument->symbol.field, event), argument->symbol.symbols,
                     Field::Display::symbols);
    if (argument->type == TEP_PRINT_FLAGS) {
        const tep_print_arg* shown = argument->flags.field;
        Field* field = field_of(shown, event);
        if (field == nullptr && is_operator(shown, "&"))
            field = field_of(shown->op.left, event);
        give_symbols(field, argument->flags.flags, Field::Display::flags);
        return field;
    }
    if (argument->type != TEP_PRINT_OP)
        return nullptr;
    Field* flagged = find_symbols(argument->op.left, event);
    const tep_print_arg* right = argument->op.right;
    find_symbols(right, event);
    // In `flags ? __print_flags(...) : "R"`, the last part names 0.
    if (flagged != nullptr && flagged->display == Field::Display::flags &&
        is_operator(argument, ":") && right != nullptr && right->type == TEP_PRINT_ATOM &&
        right->atom.atom != nullptr && std::isalpha(static_cast<unsigned char>(*right->atom.atom)))
        flagged->symbols.push_back({0, right->atom.atom});
    return nullptr;
}

void apply_conversion(Field& field, std::string_view conversion, bool trust_hex) {
    const auto is = [&](std::initializer_list<std::string_view> prefixes) {
        return std::any_of(prefixes.begin(), prefixes.end(),
                           [&](std::string_view prefix) { return conversion.starts_with(prefix); });
    };
    const bool is_integer = field.kind == Field::Kind::integer;
    if (is({"pI4", "pi4", "pI6", "pi6", "pIS", "piS"})) {
        field.display = conversion[2] == 'S' ? Field::Display::sockaddr : Field::Display::ip;
        if (!is_integer)
            field.kind = Field::Kind::array;
    } else if (conversion == "s" && field.kind == Field::Kind::array && field.type.bytes == 1) {
        field.kind = Field::Kind::text;
    } else if (is_integer && is({"ps", "pS", "pf", "pF", "pB"})) {
        field.display = Field::Display::kernel_symbol;
    } else if (is_integer && field.display == Field::Display::plain &&
               (is({"p"}) || (trust_hex && is({"x", "X"}) && !field.type.is_signed))) {
        field.display = Field::Display::hex;
    }
}

} // namespace

void apply_print_format(const tep_event& format, Event& event, bool trust_hex) {
    if (format.print_fmt.format == nullptr)
        return;
    const tep_print_arg* argument = format.print_fmt.args;
    for (const std::string_view conversion : conversions(format.print_fmt.format)) {
        if (argument == nullptr)
            return;
        if (Field* field = field_of(argument, event))
            apply_conversion(*field, conversion, trust_hex);
        else
            find_symbols(argument, event);
        argument = argument->next;
    }
}

} // namespace khist
