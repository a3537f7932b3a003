// The events that CTF metadata declares.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "recording/ctf/fields.hpp"

namespace khist {

inline constexpr uint32_t no_member = UINT32_MAX;

/// One declaration of an event. Channels and traces each have their own.
struct CtfClass {
    Event* event = nullptr;
    std::vector<uint32_t> members; ///< Of the payload, by Field::offset.
    uint32_t cpu = no_member;      ///< Of the packet's context.
    uint32_t tid = no_member, pid = no_member, comm = no_member; ///< Of the event's context.
    bool of_kernel = false;
    bool selected = false;
};

class CtfClasses {
public:
    /// Adds all that the trace declares, unless that was done before.
    void add(const bt_trace* trace);

    [[nodiscard]] const Event* named(const std::string& name) const;
    [[nodiscard]] const std::deque<Event>& events() const { return events_; }

    std::unordered_map<const bt_event_class*, CtfClass> by_class;

private:
    void add_event(const bt_event_class* declared, CtfClass added);

    std::deque<Event> events_;
    std::map<std::string, Event*> by_name_;
};

} // namespace khist
