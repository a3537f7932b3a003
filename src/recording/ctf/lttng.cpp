#include "recording/ctf/lttng.hpp"

#include <array>

#include "recording/names.hpp"

namespace khist {
namespace {

struct Renaming {
    std::string_view lttng, usual;
};

/// Each is the start of a name. The last two are from before LTTng 2.6.
constexpr std::array<Renaming, 8> renamings{{
    {"syscall_entry_", "sys_enter_"},
    {"syscall_exit_", "sys_exit_"},
    {"net_if_", "netif_"},
    {"skb_kfree", "kfree_skb"},
    {"skb_consume", "consume_skb"},
    {"x86_", ""},
    {"sys_", "sys_enter_"},
    {"exit_syscall", "sys_exit"},
}};

} // namespace

std::string usual_event_name(const std::string& lttng_name) {
    if (lttng_name.find(':') != std::string::npos)
        return lttng_name;
    std::string name = lttng_name;
    for (const Renaming& renaming : renamings) {
        if (name.starts_with(renaming.lttng)) {
            name.replace(0, renaming.lttng.size(), renaming.usual);
            break;
        }
    }
    // LTTng puts the group before every name that does not begin with it.
    for (size_t bar = name.find('_'); bar != std::string::npos; bar = name.find('_', bar + 1)) {
        const std::string rest = name.substr(bar + 1);
        if (usual_group(rest) == name.substr(0, bar) && !rest.starts_with(name.substr(0, bar)))
            return name.replace(bar, 1, ":");
    }
    return usual_group(name) + ":" + name;
}

void use_usual_fields(Event& event) {
    const std::string name = event.name.substr(event.name.find(':') + 1);
    const Event recorded = event;
    for (Field& field : event.fields) {
        const std::string stem = field.name.substr(0, std::max<size_t>(field.name.size(), 3) - 3);
        // The scheduler's events call a thread's number "pid".
        if (name.starts_with("sched_") && recorded.field(stem + "tid") != nullptr) {
            if (field.name.ends_with("pid"))
                field.name = stem + "tgid";
            else if (field.name.ends_with("tid"))
                field.name = stem + "pid";
        }
        if (field.name == "prev_state") {
            field.symbols.clear();
            field.display = Field::Display::plain;
        }
        if (field.kind == Field::Kind::integer)
            apply_usual_display(name, field);
        if (field.name == "rwbs" && field.kind == Field::Kind::integer)
            field = {.name = field.name,
                     .type_name = "char[16]",
                     .kind = Field::Kind::text,
                     .offset = field.offset,
                     .size = 16,
                     .type = {1, false}};
    }
}

std::string rwbs_letters(uint64_t bits) {
    enum Bit { write, discard, read, ahead, barrier, sync, meta, secure, flush, fua, preflush };
    const auto has = [bits](Bit bit) { return (bits >> bit & 1) != 0; };
    const char* operation = has(write) ? "W" : has(discard) ? "D" : has(read) ? "R" : "";
    std::string letters = std::string(size_t{has(preflush)} + size_t{has(flush)}, 'F') + operation;
    if (*operation == '\0' && !has(flush))
        letters += 'N';
    for (const auto& [bit, letter] :
         {std::pair{secure, 'E'}, {fua, 'F'}, {ahead, 'A'}, {sync, 'S'}, {meta, 'M'}})
        if (has(bit))
            letters += letter;
    return letters;
}

} // namespace khist
