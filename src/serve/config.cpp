#include "serve/config.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include <fmt/core.h>

#include "sys/text.hpp"

// toml++ 3.3 asserts things that bad input makes false, though it goes on to report that input
// properly. With NDEBUG it would have the compiler assume them.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace khist {
namespace {

constexpr size_t largest_config = 1 << 20;
constexpr size_t most_histograms = 100;
// Each dot in a key nests a table, and toml++ recurses over those without a limit.
constexpr long most_dots = 5000;

/// The options that may be written as an array.
constexpr std::array<std::string_view, 6> list_options{"buckets", "by",  "match",
                                                       "pid",     "tid", "cpu"};

struct Pair {
    std::string key;
    const toml::node* value;
    uint32_t line;
};

std::vector<Pair> in_file_order(const toml::table& table) {
    std::vector<Pair> pairs;
    for (const auto& [key, value] : table)
        pairs.push_back({std::string(key.str()), &value, key.source().begin.line});
    std::stable_sort(pairs.begin(), pairs.end(),
                     [](const Pair& left, const Pair& right) { return left.line < right.line; });
    return pairs;
}

std::string scalar_text(const std::string& key, const toml::node& value) {
    if (const auto* number = value.as_integer())
        return std::to_string(number->get());
    if (const auto* number = value.as_floating_point())
        return fmt::format("{}", number->get());
    const auto* text = value.as_string();
    if (text == nullptr)
        reject(key + " must be a string or a number", "write its value in double quotes");
    if (text->get().find('\0') != std::string::npos)
        reject(key + " holds a NUL character", "remove it");
    return text->get();
}

std::vector<std::string> list_texts(const Pair& pair) {
    const toml::array* array = pair.value->as_array();
    if (array == nullptr)
        return {scalar_text(pair.key, *pair.value)};
    if (array->empty())
        reject(pair.key + " is an empty list", "fill it in, or leave it out");
    std::vector<std::string> texts;
    for (const toml::node& element : *array)
        texts.push_back(scalar_text("each item of " + pair.key, element));
    return texts;
}

ConfigEntry entry_of(const Pair& pair) {
    const bool is_list = std::count(list_options.begin(), list_options.end(), pair.key) != 0;
    return {pair.key, is_list ? join(list_texts(pair), ",") : scalar_text(pair.key, *pair.value),
            pair.line};
}

void read_name(const Pair& pair, HistogramConfig& histogram) {
    histogram.name = entry_of(pair);
    const std::string& name = histogram.name.value;
    const auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '-'; };
    if (name.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
        !std::all_of(name.begin(), name.end(), allowed))
        reject(fmt::format("\"{}\" cannot name a metric", name),
               "begin with a letter, and go on with letters, digits, _ and -");
}

void read_source(const Pair& pair, HistogramConfig& histogram) {
    if (histogram.source.line != 0)
        reject("a histogram takes source or latency, not both", "make two [[histogram]] tables");
    std::vector<std::string> events{pair.key == "latency" ? list_texts(pair)
                                                          : std::vector{entry_of(pair).value}};
    // "START END", as on the command line. A path or a symbol may hold spaces of its own.
    if (pair.key == "latency" && events.size() == 1 && !events[0].starts_with("uprobe:"))
        events = split(events[0], " \t");
    if (events.empty() || events.size() > 2)
        reject("latency takes a WHAT, or a start and an end",
               R"(write latency = "block", or latency = ["START", "END"])");
    histogram.source = {pair.key, events.front(), pair.line};
    histogram.end = events.size() == 2 ? events.back() : "";
}

/// Says what is missing, or the key that was probably meant to supply it.
void require_key(const ServeConfig& config, const HistogramConfig& histogram, uint32_t line,
                 const std::vector<std::string>& keys) {
    for (const ConfigEntry& option : histogram.options)
        if (const std::string hint = suggest(option.key, keys, ""); !hint.empty())
            throw config.at(option.line,
                            {Status::usage, fmt::format("unknown key \"{}\"", option.key), hint});
    throw config.at(line, {Status::usage, "this histogram has no " + join(keys, " or "), "add it"});
}

HistogramConfig read_histogram(const ServeConfig& config, const toml::table& table) {
    HistogramConfig histogram;
    for (const Pair& pair : in_file_order(table))
        config.on_line(pair.line, [&] {
            if (pair.key == "name")
                read_name(pair, histogram);
            else if (pair.key == "source" || pair.key == "latency")
                read_source(pair, histogram);
            else if (pair.key == "listen" || pair.key == "user")
                reject(pair.key + " is not a key of a histogram",
                       "move it above the first [[histogram]]");
            else
                histogram.options.push_back(entry_of(pair));
        });
    if (histogram.name.line == 0)
        require_key(config, histogram, table.source().begin.line, {"name"});
    if (histogram.source.line == 0)
        require_key(config, histogram, table.source().begin.line, {"source", "latency"});
    return histogram;
}

void read_top_level(const Pair& pair, ServeConfig& config) {
    const std::vector<std::string> keys{"listen", "user", "histogram"};
    if (pair.key == "listen")
        config.listen = parse_listen_address(entry_of(pair).value);
    else if (pair.key == "user")
        config.user = entry_of(pair);
    else if (pair.key != "histogram")
        reject(fmt::format("unknown key \"{}\"", pair.key),
               suggest(pair.key, keys, "only listen and user stand outside a [[histogram]]"));
    else if (!pair.value->is_array_of_tables())
        reject("histogram must be a list of tables", "begin each with the line [[histogram]]");
    else if (pair.value->as_array()->size() > most_histograms)
        reject(fmt::format("there are more than {} histograms", most_histograms),
               "join some with `by`, or run a second khist serve");
}

} // namespace

Error ServeConfig::at(uint32_t line, const Error& error) const {
    return {error.status(), fmt::format("{}:{}: {}", path, line, error.what())};
}

ServeConfig parse_serve_config(const std::string& path, std::string_view text) {
    if (text.size() > largest_config || std::count(text.begin(), text.end(), '.') > most_dots)
        reject(fmt::format("{} is too large for a configuration", path),
               fmt::format("the limits are {} bytes and {} dots", largest_config, most_dots));
    if (text.find('\0') != std::string_view::npos)
        reject(path + " is not UTF-8 text", "save it as UTF-8, not UTF-16");
    ServeConfig config{.path = path};
    toml::table file;
    try {
        file = toml::parse(text);
    } catch (const toml::parse_error& error) {
        throw config.at(error.source().begin.line,
                        {Status::usage, fmt::format("not valid TOML ({})", error.description()),
                         "write key = \"text\" or key = number, and begin comments with #"});
    }
    for (const Pair& pair : in_file_order(file))
        config.on_line(pair.line, [&] { read_top_level(pair, config); });
    const toml::array* tables = file["histogram"].as_array();
    if (tables == nullptr)
        reject(path + " has no histogram", "add a [[histogram]] table with name, source and value");
    for (const toml::node& table : *tables)
        config.histograms.push_back(read_histogram(config, *table.as_table()));
    return config;
}

ServeConfig read_serve_config(const std::string& path) {
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
    std::string text(largest_config + 1, '\0');
    if (file)
        text.resize(std::fread(text.data(), 1, text.size(), file.get()));
    if (!file || std::ferror(file.get()) != 0)
        fail_system(errno, "cannot read " + path);
    return parse_serve_config(path, text);
}

} // namespace khist
