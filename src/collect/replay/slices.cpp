// atrace's markers: "B|pid|name" and "E" nest in a thread; "S|pid|name|cookie" and "F|..." pair by
// their text.

#include "collect/replay/calls.hpp"
#include "recording/text/numbers.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

class Slices final : public CallReader {
public:
    Slices(const Event& marker, const std::string& source)
        : pattern_(source.substr(source.find(':') + 1)), text_(*marker.field("buf")) {
        for (const bool is_asynchronous : {false, true}) {
            Call& call = add_call(source, {&marker}, {&marker}, 0);
            std::erase_if(call.entry.fields,
                          [](const Field& field) { return field.name != "func"; });
            call.exit.fields.clear();
            call.nests = true;
            if (!is_asynchronous)
                continue;
            call.match = {"token"};
            call.entry.fields.push_back(frame_field("token"));
            call.exit.fields.push_back(frame_field("token"));
        }
    }

    [[nodiscard]] bool gives_pid() const override { return true; }

    std::optional<CallEnd> read(Recording& recording, Tasks& tasks) override {
        std::string_view text = recording.bytes(text_);
        while (text.ends_with('\n') || text.ends_with(' '))
            text.remove_suffix(1);
        if (text == "E" || text.starts_with("E|"))
            return open_.pop(tasks.tid()) ? std::optional(CallEnd{1}) : std::nullopt;
        const size_t name_start = text.find('|', 2) + 1;
        if (name_start == 0 || text[1] != '|')
            return std::nullopt;
        const std::optional<uint64_t> pid = printed_number(text.substr(2, name_start - 3));
        if (!pid)
            return std::nullopt;
        tasks.learn_pid(tasks.tid(), static_cast<uint32_t>(*pid));
        std::string_view name = text.substr(name_start);
        if (text[0] == 'B') {
            const bool wanted = is_wanted(name);
            open_.push(tasks.tid(), wanted);
            return wanted ? std::optional(CallEnd{0, name}) : std::nullopt;
        }
        name = name.substr(0, name.rfind('|'));
        if ((text[0] != 'S' && text[0] != 'F') || !is_wanted(name))
            return std::nullopt;
        return CallEnd{text[0] == 'S' ? 2U : 3U, name,
                       std::hash<std::string_view>()(text.substr(1))};
    }

    void forget() override { open_.clear(); }

private:
    bool is_wanted(std::string_view name) {
        // A name may itself hold brackets, as "draw [0]" does.
        return pattern_ == "*" || name == pattern_ || glob_matches(pattern_, name_.assign(name));
    }

    std::string pattern_, name_;
    const Field& text_;
    OpenCalls open_;
};

} // namespace

std::unique_ptr<CallReader> read_slices(Recording& recording, const std::string& source) {
    const Event* marker = recording.find_event("ftrace:print");
    if (marker == nullptr || marker->field("buf") == nullptr)
        reject(recording.facts().path + " has no trace markers, and so no slices",
               "record with atrace, or write B|PID|NAME and E to trace_marker");
    if (source == "slice:")
        reject("slice: needs a name", "slice:'*' stands for all");
    return std::make_unique<Slices>(*marker, source);
}

} // namespace khist
