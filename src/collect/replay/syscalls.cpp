// Syscalls, from the events of each call or else from raw_syscalls.
#include "event/syscalls.hpp"
#include "collect/replay/calls.hpp"
#include "event/call_fields.hpp"
#include "recording/syscall_names.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr std::string_view entry_prefix = "syscalls:sys_enter_", exit_prefix = "syscalls:sys_exit_";
constexpr uint32_t longest_syscall_name = 32;
constexpr size_t most_syscall_numbers = 10000;

class Syscalls final : public CallReader {
public:
    Syscalls(Recording& recording, const SourceName& source)
        : source_(source.text), pattern_(source.target), machine_(recording.facts().machine) {
        if (never_returns(pattern_))
            reject(pattern_ + " does not return", "count syscalls:sys_enter_" + pattern_);
        if (!is_glob(pattern_) && add_own_events(recording, {std::string(entry_prefix) + pattern_}))
            return;
        // raw_syscalls has every call, and the other events only those that were enabled.
        if (is_glob(pattern_) && knows_numbers() && add_raw_events(recording))
            return;
        const std::vector<std::string> names = recording.enabled_event_names();
        // It is a late exit that shows a missed call, since exit_group is an entry too.
        if (add_own_events(recording, names))
            recording.refuse_unlisted("sys_exit_" + pattern_);
        else if (!add_raw_events(recording))
            reject_unknown(recording, names);
    }

    std::optional<CallEnd> read(Recording& recording, Tasks& tasks) override {
        const Input& input = by_event_.at(recording.record().event->id);
        const Named* call =
            input.number != nullptr ? &numbered(recording.integer(*input.number, 0)) : &input.call;
        if (exits_are_nameless_) {
            const Named*& entered = entered_[tasks.tid()];
            call = input.result == nullptr ? entered = call : std::exchange(entered, nullptr);
        }
        if (call == nullptr || !call->wanted)
            return std::nullopt;
        // A new process also returns from the call that made it.
        if (input.result != nullptr && call->forks && recording.integer(*input.result, 0) == 0)
            return std::nullopt;
        return CallEnd{input.result != nullptr ? 1U : 0U, call->name};
    }

    void forget() override { entered_.clear(); }

private:
    struct Named {
        std::string name;
        bool wanted = false, forks = false;
    };
    struct Input {
        Named call;
        const Field* number = nullptr; ///< Where the event does not name the call.
        const Field* result = nullptr; ///< Of an exit.
    };

    [[nodiscard]] bool knows_numbers() const {
        return recorded_syscall_name(machine_, 64).has_value();
    }

    [[nodiscard]] Named named(const std::string& traced) const {
        const std::string name = usual_name_of_syscall(traced);
        const bool returns = !never_returns(name);
        return {name, (glob_matches(pattern_, name) || traced == pattern_) && returns,
                makes_task(name)};
    }

    const Named& numbered(uint64_t number) {
        if (by_number_.size() > most_syscall_numbers)
            by_number_.clear();
        const auto [entry, is_new] = by_number_.try_emplace(number);
        if (is_new) {
            const std::string digits = std::to_string(static_cast<int64_t>(number));
            entry->second = named(recorded_syscall_name(machine_, number).value_or(digits));
            entry->second.wanted |= digits == pattern_;
            // rt_sigreturn replaces the register that holds the number. Its exit counts only where
            // its entry could not be told from the others.
            if (number == UINT64_MAX)
                entry->second.wanted &= !knows_numbers();
        }
        return entry->second;
    }

    void add_input(const Event& event, Input input) {
        by_event_.resize(std::max<size_t>(by_event_.size(), event.id + 1));
        by_event_[event.id] = std::move(input);
        watch(&event);
    }

    void add(const std::vector<const Event*>& entries, const std::vector<const Event*>& exits) {
        Call& call = add_call(source_, entries, exits, longest_syscall_name);
        // LTTng records some arguments at the exit, and only for some calls.
        std::erase_if(call.exit.fields, [&](const Field& field) {
            return field.name == "args" ||
                   (field.name != "func" && call.entry.field(field.name) != nullptr);
        });
        call.exit.fields.push_back(errno_field());
    }

    bool add_own_events(Recording& recording, const std::vector<std::string>& names) {
        std::vector<const Event*> entries, exits;
        const Event* shared_exit = recording.expect_event("raw_syscalls:sys_exit");
        // LTTng before 2.6 has one event for every exit.
        exits_are_nameless_ = shared_exit != nullptr && shared_exit->field("id") == nullptr &&
                              shared_exit->field("ret") != nullptr;
        for (const std::string& name :
             exits_are_nameless_ ? recording.enabled_event_names() : names) {
            if (!name.starts_with(entry_prefix))
                continue;
            const std::string traced = name.substr(entry_prefix.size());
            const Named call = named(traced);
            const Event* entry =
                call.wanted || exits_are_nameless_ ? recording.find_event(name) : nullptr;
            if (entry == nullptr)
                continue;
            add_input(*entry, {call});
            if (!call.wanted)
                continue;
            entries.push_back(entry);
            const Event* exit = exits_are_nameless_
                                    ? shared_exit
                                    : recording.find_event(std::string(exit_prefix) + traced);
            if (exit != nullptr && exit->field("ret") != nullptr) {
                add_input(*exit, {call, nullptr, exit->field("ret")});
                exits.push_back(exit);
            }
        }
        if (!exits.empty())
            add(entries, exits);
        return !exits.empty();
    }

    bool add_raw_events(Recording& recording) {
        const Event* entry = recording.find_event("raw_syscalls:sys_enter");
        const Event* exit = recording.find_event("raw_syscalls:sys_exit");
        if (entry == nullptr || exit == nullptr || entry->field("id") == nullptr ||
            exit->field("id") == nullptr || exit->field("ret") == nullptr)
            return false;
        if (pattern_ != "*" && pattern_.find_first_not_of("0123456789") != std::string::npos &&
            !names_a_number())
            reject(recording.facts().path +
                       (knows_numbers()
                            ? " is of a machine that has no " + source_
                            : " has syscalls by number, and does not say on what kind of machine"),
                   "give the number, as in syscall:0, or syscall:'*'");
        exits_are_nameless_ = false;
        add_input(*entry, {{}, entry->field("id")});
        add_input(*exit, {{}, exit->field("id"), exit->field("ret")});
        add({entry}, {exit});
        return true;
    }

    bool names_a_number() {
        for (uint64_t number = 0; number < most_syscall_numbers && knows_numbers(); ++number)
            if (const auto name = recorded_syscall_name(machine_, number);
                name && named(*name).wanted)
                return true;
        return false;
    }

    [[noreturn]] void reject_unknown(Recording& recording,
                                     const std::vector<std::string>& events) const {
        std::vector<std::string> calls;
        for (const std::string& name : events)
            if (name.starts_with(exit_prefix))
                calls.push_back(usual_name_of_syscall(name.substr(exit_prefix.size())));
        reject(
            recording.facts().path + " does not have both the entry and the exit of " + source_,
            suggest(pattern_, calls, "record both, or raw_syscalls; khist list shows what it has"));
    }

    std::string source_, pattern_, machine_;
    std::vector<Input> by_event_;
    std::unordered_map<uint64_t, Named> by_number_;
    bool exits_are_nameless_ = false;
    std::unordered_map<uint32_t, const Named*> entered_;
};

} // namespace

std::unique_ptr<CallReader> read_syscalls(Recording& recording, const SourceName& source) {
    return std::make_unique<Syscalls>(recording, source);
}

} // namespace khist
