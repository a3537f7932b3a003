#include "elf/names.hpp"

#include <cxxabi.h>
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

namespace khist {
namespace {

constexpr size_t nowhere = std::string::npos;

/// Where the bracket opens that closes at `close`.
size_t opening(std::string_view text, size_t close, char open) {
    int depth = 0;
    for (size_t at = close + 1; at-- > 0;) {
        depth += text[at] == text[close] ? 1 : text[at] == open ? -1 : 0;
        if (depth == 0)
            return at;
    }
    return nowhere;
}

/// Only a template's name has a return type, which ends at the last blank outside brackets.
size_t return_type_length(std::string_view name) {
    if (!name.ends_with('>'))
        return 0;
    size_t length = 0;
    int depth = 0;
    for (size_t at = 0; at < name.size() && !name.substr(at).starts_with("operator"); ++at) {
        depth += name[at] == '<' || name[at] == '('   ? 1
                 : name[at] == '>' || name[at] == ')' ? -1
                                                      : 0;
        if (depth == 0 && name[at] == ' ')
            length = at + 1;
    }
    return length;
}

struct NameParts {
    std::string bare, parameters, qualifiers;
};

NameParts parts_of(std::string name) {
    for (size_t tag = 0; (tag = name.find("[abi:", tag)) != nowhere;)
        name.erase(tag, std::min(name.find(']', tag), name.size()) - tag + 1);
    // A clone keeps its suffix: it may take other arguments than the function that it came from.
    constexpr std::string_view clone_mark = " [clone ";
    std::string clones;
    for (size_t at = 0; name.ends_with(']') && (at = name.rfind(clone_mark)) != nowhere;) {
        name.pop_back();
        clones.insert(0, name.substr(at + clone_mark.size()));
        name.resize(at);
    }
    NameParts parts;
    const size_t close = name.rfind(')');
    const size_t open = close == nowhere ? nowhere : opening(name, close, '(');
    if (open != nowhere && name.find_first_of(":.>]", close) == nowhere) {
        parts.parameters = name.substr(open, close + 1 - open);
        parts.qualifiers = name.substr(close + 1);
        name.resize(open);
    }
    constexpr size_t rust_hash = std::string_view("::h0123456789abcdef").size();
    if (parts.parameters.empty() && name.size() > rust_hash &&
        name.rfind("::h") == name.size() - rust_hash)
        name.resize(name.size() - rust_hash);
    parts.bare = name.substr(return_type_length(name)) + clones;
    return parts;
}

std::string unspaced(std::string_view text) {
    std::string result(text);
    std::erase(result, ' ');
    return result;
}

} // namespace

std::string demangle(const std::string& symbol) {
    if (!symbol.starts_with("_Z") && !symbol.starts_with("_R"))
        return symbol;
    // Rust's older names are valid C++ names too, so its demangler has the first try.
    std::unique_ptr<char, void (*)(void*)> text(rust_demangle(symbol.c_str(), 0), std::free);
    if (!text && symbol.starts_with("_Z"))
        text.reset(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr));
    return text ? text.get() : symbol;
}

std::string bare_name(std::string name) {
    return parts_of(std::move(name)).bare;
}

bool names_function(std::string_view typed, const std::string& demangled) {
    if (typed == demangled)
        return true;
    if (demangled.find_first_of(":(") == nowhere)
        return false;
    const std::string wanted = unspaced(typed);
    const NameParts parts = parts_of(demangled);
    const std::string bare = unspaced(parts.bare);
    const std::string parameters = unspaced(parts.parameters);
    const size_t arguments = bare.ends_with('>') ? opening(bare, bare.size() - 1, '<') : nowhere;
    return wanted == bare || wanted == bare.substr(0, arguments) || wanted == bare + parameters ||
           wanted == bare + parameters + unspaced(parts.qualifiers);
}

bool is_cold_part(std::string_view symbol) {
    return symbol.ends_with(".cold") || symbol.find(".cold.") != nowhere;
}

} // namespace khist
