// atrace's markers. "B|pid|name" and "E" nest in a thread. "S|pid|name|cookie" pairs with an "F"
// of the same text, and "G|pid|track|name|cookie" with "H|pid|track|cookie".

#include <unordered_set>

#include "collect/replay/calls.hpp"
#include "event/call_fields.hpp"
#include "recording/text/numbers.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

class Slices final : public CallReader {
public:
    Slices(const Event& marker, const SourceName& source)
        : pattern_(source.target), text_(*marker.field("buf")) {
        for (const bool is_asynchronous : {false, true}) {
            Call& call = add_call(source.text, {&marker}, {&marker}, 0);
            std::erase_if(call.entry.fields,
                          [](const Field& field) { return field.name != "func"; });
            call.exit.fields.clear();
            call.nests = true;
            if (!is_asynchronous)
                continue;
            Field token = frame_field();
            token.name = "token";
            call.match = {token.name};
            call.entry.fields.push_back(token);
            call.exit.fields.push_back(token);
        }
    }

    [[nodiscard]] bool gives_pid() const override { return true; }

    std::optional<CallEnd> read(Recording& recording, Tasks& tasks) override {
        std::string_view text = recording.bytes(text_);
        while (text.ends_with('\n') || text.ends_with(' '))
            text.remove_suffix(1);
        if (text == "E" || text.starts_with("E|"))
            return open_.pop(tasks.tid()) ? std::optional(CallEnd{nested_exit}) : std::nullopt;
        if (text.size() < 2 || text[1] != '|')
            return std::nullopt;
        const char kind = text[0];
        text.remove_prefix(2);
        const size_t bar = text.find('|');
        const std::optional<uint64_t> pid =
            bar != std::string_view::npos ? printed_number(text.substr(0, bar)) : std::nullopt;
        if (pid)
            tasks.learn_pid(tasks.tid(), static_cast<uint32_t>(*pid));
        const std::string_view rest = pid ? text.substr(bar + 1) : text;
        if (kind != 'B')
            return pid ? read_asynchronous(kind, *pid, rest) : std::nullopt;
        // One that lacks its pid has an E too, which must not end the slice around it.
        const bool wanted = is_wanted(rest);
        open_.push(tasks.tid(), wanted);
        return wanted ? std::optional(CallEnd{nested_entry, rest}) : std::nullopt;
    }

    void forget() override {
        open_.clear();
        unwanted_.clear();
    }

private:
    enum End : size_t { nested_entry, nested_exit, asynchronous_entry, asynchronous_exit };

    std::optional<CallEnd> read_asynchronous(char kind, uint64_t pid, std::string_view text) {
        const std::hash<std::string_view> hash;
        const std::string_view name = text.substr(0, text.rfind('|'));
        const uint64_t cookie = hash(text.substr(name.size())) + pid;
        if (kind == 'S' || kind == 'F') {
            if (!is_wanted(name))
                return std::nullopt;
            return CallEnd{kind == 'S' ? asynchronous_entry : asynchronous_exit, name,
                           hash(name) * 3 + cookie};
        }
        const uint64_t token = hash(name.substr(0, name.find('|'))) * 5 + cookie;
        if (kind == 'H' && unwanted_.extract(token).empty())
            return CallEnd{asynchronous_exit, {}, token};
        if (kind == 'G') {
            if (const std::string_view own = name.substr(name.find('|') + 1); is_wanted(own))
                return CallEnd{asynchronous_entry, own, token};
            unwanted_.insert(token);
        }
        return std::nullopt;
    }

    bool is_wanted(std::string_view name) {
        // A name may itself hold brackets, as "draw [0]" does.
        return pattern_ == "*" || name == pattern_ || glob_matches(pattern_, name_.assign(name));
    }

    std::string pattern_, name_;
    const Field& text_;
    OpenCalls open_;
    std::unordered_multiset<uint64_t> unwanted_; ///< Open on tracks, whose ends have no name.
};

} // namespace

std::unique_ptr<CallReader> read_slices(Recording& recording, const SourceName& source) {
    const Event* marker = recording.find_event("ftrace:print");
    if (marker == nullptr || marker->field("buf") == nullptr)
        reject(recording.facts().path + " has no trace markers, and so no slices",
               "record with atrace, or write B|PID|NAME and E to trace_marker");
    if (source.target.empty())
        reject("slice: needs a name", "slice:'*' stands for all");
    return std::make_unique<Slices>(*marker, source);
}

} // namespace khist
