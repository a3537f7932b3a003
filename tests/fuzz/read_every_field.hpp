// What the fuzzers of recordings do with one.
#pragma once

#include <cstdlib>

#include "recording/recording.hpp"
#include "sys/error.hpp"

namespace khist {

inline void read_every_field(Recording& recording) {
    std::vector<const Event*> events;
    for (const std::string& name : recording.event_names()) {
        events.push_back(recording.find_event(name));
        if (events.back() == nullptr)
            std::abort();
    }
    recording.keep_quiet();
    recording.select(events);
    while (const Record* record = recording.next()) {
        recording.comm();
        for (const Field& field : record->event->fields) {
            try {
                recording.bytes(field);
                if (field.kind != Field::Kind::text)
                    recording.integer(field, field.kind == Field::Kind::array ? 5 : 0);
            } catch (const Error&) {
                continue;
            }
        }
    }
}

} // namespace khist
