#include "collect/replay/calls.hpp"

#include <algorithm>

namespace khist {
namespace {

std::vector<Field> shared_fields(const std::vector<const Event*>& events) {
    std::vector<Field> fields = events.front()->fields;
    std::erase_if(fields, [&](const Field& field) {
        return field.name == "func" || field.name == "__syscall_nr" ||
               std::any_of(events.begin(), events.end(), [&](const Event* event) {
                   const Field* same = event->field(field.name);
                   return same == nullptr || same->kind != field.kind || same->type != field.type;
               });
    });
    return fields;
}

} // namespace

Call& CallReader::add_call(const std::string& source, const std::vector<const Event*>& entries,
                           const std::vector<const Event*>& exits, uint32_t func_size) {
    const auto end_of = [&](const std::vector<const Event*>& events) {
        Event end{.name = source, .id = first_id + ends_.size(), .fields = shared_fields(events)};
        end.fields.push_back({.name = "func",
                              .type_name = "text",
                              .kind = Field::Kind::text,
                              .storage = Field::Storage::function,
                              .size = func_size,
                              .type = {1, false}});
        ends_.push_back(events);
        for (const Event* event : events)
            watch(event);
        return end;
    };
    calls_.push_back({.entry = end_of(entries), .exit = end_of(exits)});
    return calls_.back();
}

void CallReader::watch(const Event* event) {
    if (event != nullptr && std::find(inputs_.begin(), inputs_.end(), event) == inputs_.end())
        inputs_.push_back(event);
}

void OpenCalls::push(uint32_t tid, bool wanted) {
    threads_[tid].push_back(wanted);
}

bool OpenCalls::pop(uint32_t tid) {
    std::vector<bool>& open = threads_[tid];
    if (open.empty())
        return true;
    const bool wanted = open.back();
    open.pop_back();
    return wanted;
}

} // namespace khist
