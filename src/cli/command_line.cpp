#include "cli/command_line.hpp"

#include <algorithm>
#include <array>

#define CXXOPTS_NO_REGEX // Compiling its expressions would take longer than the rest of start-up.
#include <cxxopts.hpp>
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "plan/presets.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

struct Subcommand {
    std::string_view name;
    unsigned usage;
    std::string_view operands;
    std::string_view purpose;
    int (*run)(const Settings&);
};

constexpr std::array<Subcommand, 7> subcommands{{
    {"", for_values, "SOURCE VALUE [SECONDS] [-- COMMAND...]", "histogram of a value",
     run_histogram},
    {"latency", for_latency, "WHAT|START END [SECONDS] [-- COMMAND...]", "histogram of a duration",
     run_histogram},
    {"list", for_list, "[PATTERN]", "events, and the fields of one", run_list},
    {"check", for_check, "", "what this kernel and these privileges allow", run_check},
    {"report", for_report, "FILE...", "merge saved JSON reports, and print them", run_report},
    {"explain", for_explain, "FILE", "split a recorded outlier into its causes", run_explain},
    {"serve", for_serve, "CONFIG", "keep histograms running for Prometheus", run_serve},
}};

constexpr std::string_view sources_help = R"(
SOURCE and VALUE:
  GROUP:EVENT               an integer field of a tracepoint
  syscall:NAME              an argument, ret or errno
  kfunc:NAME                an argument or ret
  uprobe:FILE:SYMBOL        argN or ret
  usdt:FILE:PROVIDER:NAME   argN
  profile:HZ                none: it counts samples --by key

Examples:
  khist net:net_dev_xmit len 10
  khist --by comm --top 5 syscalls:sys_enter_read count 10
  khist latency block --by disk,op 10
)";

std::string durations_help() {
    std::string text = "\nWHAT:\n  syscall:NAME, kfunc:NAME, uprobe:FILE:SYMBOL, slice:NAME\n"
                       "            from the call to its return\n";
    for (const Preset& preset : presets())
        text += fmt::format("  {:9} {}\n", preset.name, preset.measures);
    return text;
}

cxxopts::Options make_parser(unsigned usage) {
    constexpr size_t help_width = 96;
    cxxopts::Options parser("khist");
    parser.custom_help("").set_width(help_width);
    for (const Option& option : options()) {
        if ((option.usage & usage) == 0)
            continue;
        const std::shared_ptr<cxxopts::Value> value =
            option.argument.empty() ? cxxopts::value<bool>() : cxxopts::value<std::string>();
        parser.add_option("", option.letter == 0 ? "" : std::string(1, option.letter),
                          std::string(option.name), std::string(option.help), value,
                          std::string(option.argument));
    }
    return parser;
}

std::string help_text(const Subcommand& chosen) {
    const bool general = chosen.name.empty();
    std::string text = "Usage:\n";
    for (const Subcommand& command : subcommands)
        if (general || &command == &chosen)
            text += fmt::format(
                "  {:<66} {}\n",
                join(split(fmt::format("khist {} [OPTIONS] {}", command.name, command.operands),
                           " "),
                     " "),
                command.purpose);
    const std::string listed = make_parser(general ? for_all : chosen.usage).help({}, false);
    text += "\nOptions:\n" + listed.substr(listed.find_first_not_of('\n'));
    if (general || chosen.usage == for_latency)
        text += durations_help();
    return general ? text + std::string(sources_help) : text;
}

/// The words before "--", sorted into options and operands.
struct Words {
    std::vector<std::string> options{"khist"}; ///< Each as --NAME, or as --NAME and its argument.
    std::vector<std::string> operands;
    std::optional<std::vector<std::string>> command;
};

/// cxxopts takes neither -i0.5 nor an argument that is "--", so each option is first spelt out.
Words sort_words(std::span<const std::string> words) {
    Words sorted;
    for (auto word = words.begin(); word != words.end(); ++word) {
        if (*word == "--") {
            sorted.command.emplace(word + 1, words.end());
            break;
        }
        if (word->size() < 2 || word->front() != '-' || std::isdigit((*word)[1]) != 0) {
            sorted.operands.push_back(*word);
            continue;
        }
        const bool is_long = word->starts_with("--");
        for (std::string_view rest = std::string_view(*word).substr(is_long ? 2 : 1);
             !rest.empty();) {
            const std::string_view name = rest.substr(0, is_long ? rest.find('=') : 1);
            const Option& option = find_option(name, for_all);
            rest.remove_prefix(name.size());
            sorted.options.push_back(fmt::format("--{}", option.name));
            if (option.argument.empty() && is_long && !rest.empty())
                reject(sorted.options.back() + " takes no argument", "leave out the =");
            if (option.argument.empty())
                continue;
            if (rest.empty() && ++word == words.end())
                reject(sorted.options.back() + " needs an argument",
                       fmt::format("give {}", option.argument));
            sorted.options.emplace_back(rest.empty() ? *word : rest.substr(is_long ? 1 : 0));
            break;
        }
    }
    return sorted;
}

const Subcommand& take_subcommand(std::vector<std::string>& operands) {
    if (operands.empty())
        return subcommands.front();
    std::vector<std::string> names;
    for (const Subcommand& command : std::span(subcommands).subspan(1)) {
        names.emplace_back(command.name);
        if (operands.front() == command.name) {
            operands.erase(operands.begin());
            return command;
        }
    }
    const std::string& first = operands.front();
    if (first.find(':') == std::string::npos)
        if (const std::string nearest = suggest(first, names, ""); !nearest.empty())
            reject(fmt::format("\"{}\" is no subcommand and no GROUP:EVENT", first), nearest);
    return subcommands.front();
}

} // namespace

Invocation parse_command_line(std::span<const std::string> words) {
    Words sorted = sort_words(words);
    if (!sorted.operands.empty() && sorted.operands.front() == "help") {
        sorted.operands.erase(sorted.operands.begin());
        sorted.options.emplace_back("--help");
    }
    const Subcommand& command = take_subcommand(sorted.operands);
    std::vector<const char*> arguments;
    arguments.reserve(sorted.options.size());
    for (const std::string& word : sorted.options)
        arguments.push_back(word.c_str());
    const auto parsed =
        make_parser(for_all).parse(static_cast<int>(arguments.size()), arguments.data());
    if (parsed.count("help") != 0)
        return {.answer = help_text(command)};
    if (parsed.count("version") != 0)
        return {.answer = "khist " KHIST_VERSION "\n"};

    Invocation invocation{.run = command.run};
    Settings& settings = invocation.settings;
    settings.operands = std::move(sorted.operands);
    settings.request.durations = command.usage == for_latency;
    for (const cxxopts::KeyValue& given : parsed.arguments())
        find_option(given.key(), command.usage).apply(settings, given.value());
    if (sorted.command && (command.usage & for_runs) == 0)
        settings.operands.insert(settings.operands.end(), sorted.command->begin(),
                                 sorted.command->end());
    else if (sorted.command && sorted.command->empty())
        reject("no COMMAND follows --", "name one, or drop the --");
    else if (sorted.command)
        settings.request.command = std::move(*sorted.command);
    return invocation;
}

} // namespace khist
