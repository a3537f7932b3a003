#include "cli/next_command.hpp"

#include <algorithm>

#include "cli/command_line.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

bool is_part_of_name(const std::string& word, size_t at) {
    return at < word.size() &&
           (std::isalnum(static_cast<unsigned char>(word[at])) != 0 || word[at] == '_');
}

/// False unless the slip stands as a whole name in the words before any command.
bool correct(std::vector<std::string>& words, const Correction& correction) {
    const auto& [typed, meant] = correction;
    bool found = false;
    for (std::string& word :
         std::span(words.begin(), std::find(words.begin(), words.end(), "--"))) {
        for (size_t at = 0; !typed.empty() && (at = word.find(typed, at)) != std::string::npos;
             ++at) {
            if (is_part_of_name(word, at - 1) || is_part_of_name(word, at + typed.size()))
                continue;
            word.replace(at, typed.size(), meant);
            at += meant.size();
            found = true;
        }
    }
    return found;
}

} // namespace

std::string with_next_command(const Error& error, std::vector<std::string> words) {
    std::string message = error.what();
    if (error.status() != Status::usage)
        return message;
    if (correct(words, error.correction()))
        return message + "\ntry: khist " + as_typed(words);
    if (message.find("khist ", message.find("; ")) != std::string::npos)
        return message;
    const bool has_own_help = !words.empty() && is_subcommand(words.front());
    return message + "\nsee: khist " + (has_own_help ? words.front() + ' ' : "") + "--help";
}

} // namespace khist
