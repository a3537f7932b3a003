#include "event/format.hpp"

#include <event-parse.h>

#include <algorithm>
#include <memory>

#include "event/print_format.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// libtraceevent's own element size is wrong where the bound is a name, as in [TASK_COMM_LEN], and
/// it takes every array of bytes for a string.
void describe_array(Field& field, const tep_format_field& source, uint32_t long_bytes) {
    const bool is_text = type_words(field.type_name) == std::vector<std::string>{"char"};
    field.kind = is_text ? Field::Kind::text : Field::Kind::array;
    const bool fixed = field.storage == Field::Storage::record && source.arraylen != 0 &&
                       field.size % source.arraylen == 0;
    if (const auto declared = declared_integer(field.type_name, long_bytes))
        field.type = *declared;
    else if (fixed && is_integer_size(field.size / source.arraylen))
        field.type.bytes = field.size / source.arraylen;
    else
        field.type = {1, false};
}

Field describe_field(const tep_format_field& source, bool of_syscall, uint32_t long_bytes) {
    Field field;
    field.name = source.name;
    field.type_name = source.type;
    field.offset = static_cast<uint32_t>(source.offset);
    field.size = static_cast<uint32_t>(source.size);
    field.type.is_signed = (source.flags & TEP_FIELD_IS_SIGNED) != 0;
    if ((source.flags & TEP_FIELD_IS_DYNAMIC) != 0)
        field.storage = (source.flags & TEP_FIELD_IS_RELATIVE) != 0 ? Field::Storage::rel_loc
                                                                    : Field::Storage::data_loc;
    if ((source.flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) != 0 ||
        !is_integer_size(field.size)) {
        describe_array(field, source, long_bytes);
        return field;
    }
    field.type.bytes = field.size;
    // The format calls every syscall argument an unsigned long.
    if (const auto declared =
            of_syscall ? declared_integer(field.type_name, long_bytes) : std::nullopt)
        field.type = {std::min(declared->bytes, field.size), declared->is_signed};
    if (field.type_name.find('*') != std::string::npos)
        field.display = Field::Display::hex;
    else if (field.type_name == "dev_t")
        field.display = Field::Display::disk;
    return field;
}

/// The kernel has one way to declare a copy of a task's name. Newer kernels use a string of any
/// length for it, under the names that they have always given it.
bool holds_task_name(const Field& field) {
    constexpr uint32_t task_comm_len = 16;
    if (field.kind != Field::Kind::text)
        return false;
    return field.storage == Field::Storage::record
               ? field.size == task_comm_len && field.name.ends_with("comm")
               : is_one_of(field.name, "comm parent_comm child_comm");
}

/// The print format shows a preemption, the bit above all states, with an expression of its own.
void name_preemption(Event& event) {
    for (Field& field : event.fields) {
        if (field.name != "prev_state" || field.symbols.empty())
            continue;
        uint64_t highest = 0;
        for (const Symbol& state : field.symbols)
            highest = std::max(highest, state.value);
        field.symbols.push_back({highest << 1, "R+"});
    }
}

/// Events print these in several ways, and users know one.
void use_usual_displays(Event& event) {
    for (Field& field : event.fields) {
        if (field.display == Field::Display::hex &&
            (field.type_name == "ino_t" || is_one_of(field.name, "ino *_ino")))
            field.display = Field::Display::plain;
        if (!event.name.starts_with("tcp:") || field.name != "state" || !field.symbols.empty())
            continue;
        field.display = Field::Display::symbols;
        field.symbols = tcp_states();
    }
}

} // namespace

Event event_from_format(tep_event& format) {
    Event event;
    const std::string group = format.system;
    event.name = group + ":" + format.name;
    event.id = static_cast<uint64_t>(format.id);
    const bool of_syscall = group == "syscalls";
    const uint32_t long_bytes = tep_get_long_size(format.tep) == 4 ? 4 : 8;
    for (const tep_format_field* field = format.format.fields; field != nullptr;
         field = field->next)
        event.fields.push_back(describe_field(*field, of_syscall, long_bytes));
    for (Field& field : event.fields)
        field.is_task_name = holds_task_name(field);
    apply_print_format(format, event, !of_syscall);
    use_usual_displays(event);
    if (event.name == "sched:sched_switch")
        name_preemption(event);
    return event;
}

Event parse_format(const std::string& group, std::string_view text, int long_size) {
    tep_set_loglevel(TEP_LOG_NONE);
    const std::unique_ptr<tep_handle, decltype(&tep_free)> tep(tep_alloc(), tep_free);
    if (!tep)
        throw std::bad_alloc();
    tep_set_long_size(tep.get(), long_size);
    tep_event* format = nullptr;
    // A print format that libtraceevent cannot follow costs only the names of values.
    if (tep_parse_format(tep.get(), &format, text.data(), text.size(), group.c_str()) != 0 ||
        format == nullptr || format->format.common_fields == nullptr)
        fail("cannot understand the format of an event in the group " + group);
    return event_from_format(*format);
}

} // namespace khist
