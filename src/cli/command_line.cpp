#include "cli/command_line.hpp"

#include <algorithm>
#include <array>

#define CXXOPTS_NO_REGEX // Compiling its expressions would take longer than the rest of start-up.
#include <cxxopts.hpp>
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "plan/hints.hpp"
#include "plan/presets.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"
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

constexpr std::array<Subcommand, 10> subcommands{{
    {"", for_values, "SOURCE [VALUE] [SECONDS] [-- COMMAND...]", "histogram of a value",
     run_histogram},
    {"latency", for_latency, "WHAT|START END [SECONDS] [-- COMMAND...]", "histogram of a duration",
     run_histogram},
    {"overview", for_overview, "[SECONDS]", "the whole machine on one screen", run_overview},
    {"top", for_top, "[SOURCE [VALUE] | latency WHAT]", "that screen, or a request, live", run_top},
    {"leaks", for_leaks, "[SECONDS] [-- COMMAND...]", "memory that is allocated and not freed",
     run_leaks},
    {"list", for_list, "[PATTERN ['NAME->']]", "events, the fields of one, or members", run_list},
    {"check", for_check, "", "what this kernel and these privileges allow", run_check},
    {"report", for_report, "FILE...", "merge saved JSON reports, and print them", run_report},
    {"explain", for_explain, "FILE", "split a recorded outlier into its causes", run_explain},
    {"serve", for_serve, "CONFIG", "keep histograms running for Prometheus", run_serve},
}};

std::string sources_help() {
    std::string text = "\nSOURCE and VALUE (with no VALUE, khist counts the events):\n";
    for (const SourceKind& kind : source_kinds())
        text += fmt::format("  {:25} {}\n", kind.form, kind.values);
    return text;
}

constexpr std::string_view first_steps =
    R"(khist shows the distribution of anything that the kernel can trace. Try these first, as root:
  khist overview                              the whole machine, on one screen
  khist latency block --by disk 10            disk latency for each disk, for 10 seconds
  khist syscall:read count --by comm 10       the sizes of reads, for each program
  khist list net:net_dev_xmit                 the fields of an event, to use as VALUE or KEY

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
        parser.add_option(
            "", option.letter == 0 ? "" : std::string(1, option.letter), std::string(option.name),
            fmt::format(fmt::runtime(option.help), fmt::arg("formats", format_choices()),
                        fmt::arg("explanations", format_choices(&Format::explanation))),
            value, std::string(option.argument));
    }
    return parser;
}

std::string help_text(const Subcommand& chosen) {
    const bool general = chosen.name.empty();
    std::string text = std::string(general ? first_steps : "") + "Usage:\n";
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
    return general ? text + sources_help() : text;
}

/// The words of a command line, sorted by what they are.
struct Words {
    std::vector<std::pair<std::string_view, std::string>> options; ///< Long names, and arguments.
    std::vector<std::string> operands;
    std::optional<std::vector<std::string>> command;

    [[nodiscard]] bool has(std::string_view name) const {
        return std::any_of(options.begin(), options.end(),
                           [&](const auto& given) { return given.first == name; });
    }
};

/// `--pid $(pidof nginx)` gives several words. SECONDS would have to be the number of a process
/// with the same name to be taken for one of them.
bool is_another_pid(const std::string& first, const std::string& word) {
    const auto name_of = [](const std::string& pid) {
        return pid.find_first_not_of("0123456789") == std::string::npos
                   ? read_file("/proc/" + pid + "/comm")
                   : std::nullopt;
    };
    return first != word && name_of(word) && name_of(word) == name_of(first);
}

/// As getopt_long() would. cxxopts takes neither -i0.5 nor an argument that is "--", so it only
/// lays out the help.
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
            std::string& argument = sorted.options.emplace_back(option.name, "").second;
            if (option.argument.empty() && is_long && !rest.empty())
                reject(fmt::format("--{} takes no argument", option.name), "leave out the =");
            if (option.argument.empty())
                continue;
            if (rest.empty() && ++word == words.end())
                reject(fmt::format("--{} needs an argument", option.name),
                       fmt::format("give {}", option.argument));
            const std::string first(rest.empty() ? *word : rest.substr(is_long ? 1 : 0));
            argument = first;
            while (option.argument.ends_with("ID,...") && word + 1 != words.end() &&
                   is_another_pid(first, word[1]))
                argument += ',' + *++word;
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
    if (first.find(':') == std::string::npos && !command_for_tool(first))
        if (const Suggestion nearest = suggest(first, names, ""); !nearest.empty())
            reject(fmt::format("\"{}\" is no subcommand and no GROUP:EVENT", first), nearest);
    return subcommands.front();
}

} // namespace

bool is_subcommand(std::string_view word) {
    return std::any_of(subcommands.begin() + 1, subcommands.end(),
                       [&](const Subcommand& command) { return command.name == word; });
}

Invocation parse_command_line(std::span<const std::string> words) {
    Words sorted = sort_words(words);
    if (!sorted.operands.empty() && sorted.operands.front() == "help") {
        sorted.operands.erase(sorted.operands.begin());
        sorted.options.emplace_back("help", "");
    }
    const Subcommand& command = take_subcommand(sorted.operands);
    if (sorted.has("help"))
        return {.answer = help_text(command)};
    if (sorted.has("version"))
        return {.answer = "khist " KHIST_VERSION "\n"};

    Invocation invocation{.run = command.run};
    Settings& settings = invocation.settings;
    settings.operands = std::move(sorted.operands);
    std::vector<std::string>& operands = settings.operands;
    const bool tops_latency =
        command.usage == for_top && !operands.empty() && operands[0] == "latency";
    if (tops_latency)
        operands.erase(operands.begin());
    settings.request.durations = command.usage == for_latency || tops_latency;
    // What has been saved is in memory already, so a merge has room for every key.
    if (command.usage == for_report)
        settings.request.max_keys = SIZE_MAX;
    for (const auto& [name, argument] : sorted.options) {
        // With top, an option must also suit the request.
        if (command.usage == for_top && name != "interval")
            find_option(name, tops_latency                                     ? for_latency
                              : operands.empty() || parse_seconds(operands[0]) ? for_overview
                                                                               : for_values);
        find_option(name, command.usage).apply(settings, argument);
    }
    if (sorted.command && command.usage == for_top)
        reject("khist top has the terminal to itself, and runs no command",
               "start it elsewhere, and give its -p PID");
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
