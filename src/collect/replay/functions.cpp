// The function entries and exits that a program built with -finstrument-functions reports to LTTng.
#include <fmt/format.h>

#include "collect/replay/calls.hpp"
#include "collect/replay/programs.hpp"
#include "elf/names.hpp"
#include "event/call_fields.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

class Functions final : public CallReader {
public:
    Functions(Recording& recording, const std::string& source, const Event& entry,
              const Event& exit, const std::string& file, std::string pattern)
        : entry_(entry), exit_(exit), entry_address_(*entry.field("addr")),
          exit_address_(exit.field("addr")), pattern_(std::move(pattern)),
          programs_(recording, file) {
        Call& call = add_call(source, {&entry}, {&exit}, 0);
        call.nests = true;
        std::erase_if(call.exit.fields, [](const Field& field) { return field.name == "func"; });
        if (exit_address_ != nullptr) {
            call.entry.fields.push_back(frame_field());
            call.exit.fields.push_back(frame_field());
        }
        for (const Event* event : programs_.events())
            watch(event);
        require_match(file);
    }

    std::optional<CallEnd> read(Recording& recording, Tasks& tasks) override {
        const Event* event = recording.record().event;
        if (event != &entry_ && event != &exit_) {
            programs_.learn();
            known_.clear();
            return std::nullopt;
        }
        const bool is_exit = event == &exit_;
        // The "fast" provider's exits carry no address.
        if (is_exit && exit_address_ == nullptr)
            return open_.pop(tasks.tid()) ? std::optional(CallEnd{1}) : std::nullopt;
        const uint64_t address = recording.integer(is_exit ? *exit_address_ : entry_address_, 0);
        const std::optional<std::string>& name = wanted_name(recording.record().pid, address);
        if (exit_address_ == nullptr)
            open_.push(tasks.tid(), name.has_value());
        if (!name)
            return std::nullopt;
        return CallEnd{is_exit ? 1U : 0U, *name, address};
    }

    void forget() override { open_.clear(); }

private:
    [[nodiscard]] bool is_wanted(const std::string& symbol, const std::string& name) const {
        return glob_matches(pattern_, bare_name(name)) || symbol == pattern_ ||
               names_function(pattern_, name);
    }

    void require_match(const std::string& file) {
        // A function that has no symbol goes by its address.
        if (file == "*" || pattern_ == "*" || pattern_.starts_with("0x"))
            return;
        std::vector<std::string> names;
        for (const Function& function : programs_.chosen_functions()) {
            const std::string name = demangle(function.symbol);
            if (is_wanted(function.symbol, name))
                return;
            names.push_back(bare_name(name));
        }
        reject(fmt::format("{} has no function {}", file, pattern_),
               suggest(pattern_, names, "give a build that has its symbols, or use '*'"));
    }

    const std::optional<std::string>& wanted_name(uint32_t pid, uint64_t address) {
        const auto [entry, is_new] = known_[pid].try_emplace(address);
        if (!is_new)
            return entry->second;
        const std::optional<std::string> symbol = programs_.symbol_at(pid, address);
        if (!symbol)
            return entry->second;
        const std::string name =
            symbol->empty() ? fmt::format("{:#x}", address) : demangle(*symbol);
        if (is_wanted(*symbol, name))
            entry->second = name;
        return entry->second;
    }

    const Event& entry_;
    const Event& exit_;
    const Field& entry_address_;
    const Field* exit_address_;
    std::string pattern_;
    Programs programs_;
    std::unordered_map<uint32_t, std::unordered_map<uint64_t, std::optional<std::string>>> known_;
    OpenCalls open_;
};

std::unique_ptr<CallReader> read_between(Recording& recording, const std::string& source,
                                         const std::string& entry_name,
                                         const std::string& exit_name, const std::string& file,
                                         const std::string& pattern) {
    const Event* entry = recording.find_event(entry_name);
    const Event* exit = recording.find_event(exit_name);
    if (entry == nullptr || exit == nullptr || entry->field("addr") == nullptr)
        reject(fmt::format("{} does not have both {} and {}", recording.facts().path, entry_name,
                           exit_name),
               "build with -finstrument-functions, and record with liblttng-ust-cyg-profile.so "
               "preloaded");
    return std::make_unique<Functions>(recording, source, *entry, *exit, file, pattern);
}

} // namespace

std::unique_ptr<CallReader> read_functions(Recording& recording, const SourceName& source) {
    const size_t colon = source.target.find(':');
    if (colon == std::string::npos || colon == 0 || colon + 1 == source.target.size())
        reject(source.text + " does not name a file and a function",
               "write uprobe:FILE:SYMBOL; either may be '*'");
    std::string provider = "lttng_ust_cyg_profile";
    if (recording.find_event(provider + "_fast:func_entry") != nullptr)
        provider += "_fast";
    return read_between(recording, source.text, provider + ":func_entry", provider + ":func_exit",
                        source.target.substr(0, colon), source.target.substr(colon + 1));
}

std::unique_ptr<CallReader> read_functions(Recording& recording, const SourceName& entry,
                                           const SourceName& exit) {
    return read_between(recording, entry.text, entry.text, exit.text, "*", "*");
}

} // namespace khist
