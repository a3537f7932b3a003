#include "sys/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

namespace khist {
namespace {

/// The length of the character at the front of `text`, or 0 if it is not safe to show.
size_t printable_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80)
        return lead >= 0x20 && lead != 0x7f ? 1 : 0;
    const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || text.size() < length)
        return 0;
    char32_t code = lead & (0x7fU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if ((next & 0xc0) != 0x80)
            return 0;
        code = code << 6 | static_cast<char32_t>(next & 0x3f);
    }
    const char32_t lowest = length == 4 ? 0x10000 : length == 3 ? 0x800 : 0xa0;
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < lowest || code > 0x10ffff || surrogate || reorders ? 0 : length;
}

/// Two neighbours that have changed places count as one slip.
size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<size_t> above = row;
    std::vector<size_t> further_above = row;
    for (size_t at = 0; at < from.size(); ++at) {
        further_above.swap(above);
        above.swap(row);
        row[0] = at + 1;
        for (size_t i = 1; i < row.size(); ++i) {
            row[i] = std::min(
                {above[i - 1] + (from[at] == to[i - 1] ? 0 : 1), above[i] + 1, row[i - 1] + 1});
            if (at > 0 && i > 1 && from[at] == to[i - 2] && from[at - 1] == to[i - 1])
                row[i] = std::min(row[i], further_above[i - 2] + 1);
        }
    }
    return row.back();
}

} // namespace

std::vector<std::string> split(std::string_view text, std::string_view separators) {
    std::vector<std::string> pieces;
    size_t begin = text.find_first_not_of(separators);
    while (begin != std::string_view::npos) {
        const size_t end = text.find_first_of(separators, begin);
        pieces.emplace_back(text.substr(begin, end - begin));
        begin = text.find_first_not_of(separators, end);
    }
    return pieces;
}

std::vector<std::string> split_list(std::string_view text) {
    std::vector<std::string> items(1);
    size_t depth = 0;
    char quote = 0;
    for (const char character : text) {
        if (quote != 0 || character == '"' || character == '\'')
            quote = quote == 0 ? character : quote == character ? '\0' : quote;
        else if (character == '(' || character == '[')
            ++depth;
        else if ((character == ')' || character == ']') && depth > 0)
            --depth;
        if (character == ',' && depth == 0 && quote == 0)
            items.emplace_back();
        else
            items.back() += character;
    }
    for (std::string& item : items)
        item = std::string(trim(item));
    std::erase(items, "");
    return items;
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
    std::string joined;
    for (const std::string& piece : pieces) {
        if (&piece != pieces.data())
            joined += separator;
        joined += piece;
    }
    return joined;
}

std::string as_typed(std::vector<std::string> words) {
    for (std::string& word : words) {
        if (!word.empty() &&
            word.find_first_of(" \t\n'\"\\$`*?[]{}()<>|&;#~!") == std::string::npos)
            continue;
        for (size_t at = 0; (at = word.find('\'', at)) != std::string::npos; at += 4)
            word.replace(at, 1, "'\\''");
        word = fmt::format("'{}'", word);
    }
    return join(words, " ");
}

std::string shortened(std::string text, size_t most) {
    if (text.size() <= most)
        return text;
    size_t end = most - 3;
    while (end > 0 && (text[end] & 0xc0) == 0x80) // It continues a character.
        --end;
    return text.replace(end, std::string::npos, "...");
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string printable(std::string_view text) {
    std::string shown;
    shown.reserve(text.size());
    while (!text.empty()) {
        const size_t length = printable_length(text);
        if (length == 0)
            shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        else
            shown += text.substr(0, length);
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return shown;
}

bool glob_matches(const std::string& pattern, const std::string& name) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool is_one_of(const std::string& name, std::string_view globs) {
    const auto list = split(globs, " ");
    return std::any_of(list.begin(), list.end(),
                       [&](const std::string& glob) { return glob_matches(glob, name); });
}

bool is_glob(std::string_view pattern) {
    return pattern.find_first_of("*?[") != std::string_view::npos;
}

Suggestion suggest(std::string_view misspelt, std::span<const std::string> names,
                   std::string otherwise) {
    constexpr size_t most_shown = 3;
    constexpr size_t longest_compared = 128;
    misspelt = misspelt.substr(0, longest_compared);
    size_t best = std::clamp<size_t>(misspelt.size() / 2, 1, 4);
    std::vector<std::string> nearest;
    for (const std::string& name : names) {
        // A right name under a wrong or missing group is as near as one wrong letter.
        const bool same_tail =
            name.substr(name.rfind(':') + 1) == misspelt.substr(misspelt.rfind(':') + 1);
        const size_t distance = same_tail ? 1 : edit_distance(misspelt, name);
        if (distance < best)
            nearest.clear();
        best = std::min(best, distance);
        if (distance == best && nearest.size() < most_shown)
            nearest.push_back(name);
    }
    if (nearest.empty())
        return {std::move(otherwise), {}};
    return {"did you mean " + join(nearest, " or ") + "?",
            {std::string(misspelt), nearest.front()}};
}

} // namespace khist
