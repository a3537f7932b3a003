#include "recording/ctf/classes.hpp"

#include "recording/ctf/lttng.hpp"

namespace khist {
namespace {

uint32_t member_named(const Event& structure, std::string_view name, Field::Kind kind) {
    const Field* field = structure.field(name);
    return field != nullptr && field->kind == kind ? field->offset : no_member;
}

/// What all events of a stream have in common.
CtfClass context_of(const bt_stream_class* stream, bool of_kernel) {
    const Event packet{
        .fields = ctf_fields(bt_stream_class_borrow_packet_context_field_class_const(stream))};
    const Event common{.fields = ctf_fields(
                           bt_stream_class_borrow_event_common_context_field_class_const(stream))};
    // In a kernel trace, the numbers within namespaces would not agree with the scheduler's.
    return {.cpu = member_named(packet, "cpu_id", Field::Kind::integer),
            .tid = member_named(common, of_kernel ? "tid" : "vtid", Field::Kind::integer),
            .pid = member_named(common, of_kernel ? "pid" : "vpid", Field::Kind::integer),
            .comm = member_named(common, "procname", Field::Kind::text),
            .of_kernel = of_kernel};
}

} // namespace

void CtfClasses::add(const bt_trace* trace) {
    const bt_value* domain = bt_trace_borrow_environment_entry_value_by_name_const(trace, "domain");
    const bool of_kernel = domain != nullptr && bt_value_is_string(domain) != 0 &&
                           std::string_view(bt_value_string_get(domain)) == "kernel";
    const bt_trace_class* streams = bt_trace_borrow_class_const(trace);
    for (uint64_t number = 0; number < bt_trace_class_get_stream_class_count(streams); ++number) {
        const auto* stream = bt_trace_class_borrow_stream_class_by_index_const(streams, number);
        const CtfClass context = context_of(stream, of_kernel);
        for (uint64_t index = 0; index < bt_stream_class_get_event_class_count(stream); ++index) {
            const auto* declared = bt_stream_class_borrow_event_class_by_index_const(stream, index);
            if (!by_class.contains(declared))
                add_event(declared, context);
        }
    }
}

void CtfClasses::add_event(const bt_event_class* declared, CtfClass added) {
    const char* given = bt_event_class_get_name(declared);
    const std::string name = given != nullptr ? given : "unnamed";
    Event own{.name = usual_event_name(name),
              .fields = ctf_fields(bt_event_class_borrow_payload_field_class_const(declared))};
    if (added.of_kernel)
        use_usual_fields(own);
    Event*& event = by_name_[own.name];
    if (event == nullptr) {
        event = &events_.emplace_back(own);
        event->id = events_.size() - 1;
        for (uint32_t index = 0; index < event->fields.size(); ++index)
            event->fields[index].offset = index;
    }
    added.event = event;
    for (const Field& field : event->fields)
        added.members.push_back(member_named(own, field.name, field.kind));
    by_class.emplace(declared, std::move(added));
}

const Event* CtfClasses::named(const std::string& name) const {
    // The group was a guess, so the name is also tried as LTTng may have spelt it.
    const size_t colon = name.find(':');
    if (colon == std::string::npos)
        return nullptr;
    for (const std::string& spelling : {name, usual_event_name(name.substr(colon + 1)),
                                        usual_event_name(std::string(name).replace(colon, 1, "_"))})
        if (const auto found = by_name_.find(spelling); found != by_name_.end())
            return found->second;
    return nullptr;
}

} // namespace khist
