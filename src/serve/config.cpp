#include "serve/config.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>

#include <fmt/format.h>

#include "event/source_name.hpp"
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

// The keys of a histogram. The command line's other options concern output, which serve fixes.
constexpr std::string_view list_keys = "buckets by match pid tid cpu";
constexpr std::string_view other_keys =
    "name source value latency power max linear unit filter "
    "end-filter keep max-keys children comm cgroup backend attach";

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
    const bool is_list = is_one_of(pair.key, list_keys);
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
    if (pair.key == "latency" && events.size() == 1 &&
        parse_source(events[0]).kind != SourceName::Kind::uprobe)
        events = split(events[0], " \t");
    if (events.empty() || events.size() > 2)
        reject("latency takes a WHAT, or a start and an end",
               R"(write latency = "block", or latency = ["START", "END"])");
    histogram.source = {pair.key, events.front(), pair.line};
    histogram.end = events.size() == 2 ? events.back() : "";
}

void check_key(const std::string& key) {
    if (is_one_of(key, list_keys) || is_one_of(key, other_keys))
        return;
    if (key == "listen" || key == "user")
        reject(key + " is not a key of a histogram", "move it above the first [[histogram]]");
    const auto keys = split(fmt::format("{} {}", other_keys, list_keys), " ");
    reject(fmt::format("unknown key \"{}\"", key),
           suggest(key, keys, "a histogram takes " + join(keys, ", ")));
}

HistogramConfig read_histogram(const ServeConfig& config, const toml::table& table) {
    HistogramConfig histogram;
    for (const Pair& pair : in_file_order(table))
        config.on_line(pair.line, [&] {
            check_key(pair.key);
            if (pair.key == "name")
                read_name(pair, histogram);
            else if (pair.key == "source" || pair.key == "latency")
                read_source(pair, histogram);
            else if (pair.key == "children" && !pair.value->is_boolean())
                reject("children must be true or false", "write children = true");
            else if (pair.key == "children" && pair.value->value_or(false))
                histogram.options.push_back({pair.key, "", pair.line});
            else if (pair.key != "children")
                histogram.options.push_back(entry_of(pair));
        });
    if (histogram.name.line == 0 || histogram.source.line == 0)
        throw config.at(table.source().begin.line,
                        {Status::usage,
                         histogram.name.line == 0 ? "this histogram has no name"
                                                  : "this histogram has no source or latency",
                         "add that key"});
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

/// Puts quotes around the names that look like numbers, so that `comm = 1.10` keeps its 0. The
/// columns in `parsed` count bytes.
std::string with_names_quoted(std::string text, const toml::table& parsed) {
    std::vector<toml::source_position> quotes;
    const toml::array* histograms = parsed["histogram"].as_array();
    for (size_t index = 0; histograms != nullptr && index < histograms->size(); ++index)
        for (const char* key : {"comm", "cgroup"})
            if (const auto value = parsed["histogram"][index][key]; value.is_number())
                quotes.insert(quotes.end(),
                              {value.node()->source().begin, value.node()->source().end});
    std::vector<size_t> lines{0};
    for (size_t at = 0; (at = text.find('\n', at)) != std::string::npos;)
        lines.push_back(++at);
    std::sort(quotes.begin(), quotes.end());
    for (; !quotes.empty(); quotes.pop_back())
        text.insert(
            std::min(lines.at(quotes.back().line - 1) + quotes.back().column - 1, text.size()),
            "\"");
    return text;
}

/// Only strings and comments may have characters outside ASCII. toml++ has undefined behaviour for
/// some that stand elsewhere, so it first gets a copy without any, to find fault with.
toml::table parse_toml(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    std::string ascii(text);
    std::replace_if(
        ascii.begin(), ascii.end(), [](unsigned char byte) { return byte >= 0x80; }, '?');
    return toml::parse(with_names_quoted(std::string(text), toml::parse(ascii)));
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
        file = parse_toml(text);
    } catch (const toml::parse_error& error) {
        throw config.at(error.source().begin.line,
                        {Status::usage, fmt::format("not valid TOML ({})", error.description()),
                         "write key = \"text\" with plain quotes and spaces, or key = number, and "
                         "begin comments with #"});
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
