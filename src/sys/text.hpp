// Splitting, matching and escaping of text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sys/error.hpp"

namespace khist {

/// The non-empty pieces of `text` between any of the `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);
/// The items of a list with commas. A comma inside brackets, parentheses or quotes belongs to its
/// item.
std::vector<std::string> split_list(std::string_view text);
std::string join(std::span<const std::string> pieces, std::string_view separator);
/// A command line, in which words are quoted where a shell would need it.
std::string as_typed(std::vector<std::string> words);
/// At most this many bytes, and so at most as many columns. "..." marks a cut.
std::string shortened(std::string text, size_t most);
std::string_view trim(std::string_view text);

/// Valid UTF-8 that a terminal shows as text: control characters, direction overrides and
/// invalid bytes become \xNN. Applying it twice changes nothing more.
std::string printable(std::string_view text);

/// Shell-style matching of names: * ? [...]
bool glob_matches(const std::string& pattern, const std::string& name);
/// Whether any of the names or globs, which spaces separate, matches.
bool is_one_of(const std::string& name, std::string_view globs);
bool is_glob(std::string_view pattern);

/// "did you mean a or b?" for the names nearest to a misspelt one, else `otherwise`.
Suggestion suggest(std::string_view misspelt, std::span<const std::string> names,
                   std::string otherwise);

} // namespace khist
