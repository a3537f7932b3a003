// What the fuzzers of recordings do with one.
#pragma once

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include <event-parse.h>

#include "recording/recording.hpp"
#include "sys/error.hpp"
#include "sys/file.hpp"

// libtraceevent does not free all of a format that it gives up on.
// NOLINTNEXTLINE(*-reserved-identifier,*-naming,cert-*)
extern "C" [[gnu::used]] inline const char* __lsan_default_suppressions() {
    return "leak:libtraceevent";
}

// libtraceevent crashes on some damaged formats, and khist then exits with status 1. That would end
// the fuzzer too, so a child tries each new format first.
extern "C" [[gnu::used]] inline tep_errno tep_parse_format(tep_handle* tep, tep_event** eventp,
                                                           const char* buf, unsigned long size,
                                                           const char* sys) {
    static const auto parse =
        reinterpret_cast<decltype(&tep_parse_format)>(dlsym(RTLD_NEXT, "tep_parse_format"));
    static std::map<std::string, int> statuses;
    const auto [status, is_new] = statuses.try_emplace({buf, size});
    if (is_new) {
        const pid_t child = fork();
        if (child == 0) {
            parse(tep, eventp, buf, size, sys);
            _exit(0);
        }
        waitpid(child, &status->second, 0);
    }
    return status->second == 0 ? parse(tep, eventp, buf, size, sys) : TEP_ERRNO__PARSE_EVENT_FAILED;
}

namespace khist {

inline void read_every_field(Recording& recording) {
    std::vector<const Event*> events;
    for (const std::string& name : recording.event_names()) {
        events.push_back(recording.find_event(name));
        if (events.back() == nullptr)
            std::abort();
    }
    recording.keep_quiet();
    for (const Event* event : events) {
        try {
            recording.require_stacks(*event, StackSide::kernel);
        } catch (const Error&) {
            continue;
        }
    }
    recording.find_silences();
    recording.select(events);
    while (const Record* record = recording.next()) {
        recording.comm();
        for (const StackSide side : {StackSide::kernel, StackSide::user}) {
            recording.stack_hash(side);
            recording.stack(side);
        }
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

inline int read_binary_file(const uint8_t* data, size_t size) {
    const Descriptor file(memfd_create("trace", MFD_CLOEXEC));
    if (pwrite(file.get(), data, size, 0) < 0)
        return -1;
    try {
        read_every_field(*open_recording("/proc/self/fd/" + std::to_string(file.get())));
    } catch (const Error&) {
        return 0;
    }
    return 0;
}

} // namespace khist
