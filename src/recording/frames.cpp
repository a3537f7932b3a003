#include "recording/frames.hpp"

#include <algorithm>

#include "sys/text.hpp"

namespace khist {

std::string join_frames(std::vector<std::string> names) {
    // Where frame pointers give out, the walk goes on through whatever the register held.
    while (names.size() > 1 && names.back() == unknown_frame)
        names.pop_back();
    for (std::string& name : names)
        std::replace(name.begin(), name.end(), ';', ':');
    std::reverse(names.begin(), names.end());
    return join(names, ";");
}

std::string without_tracer_frames(std::string stack) {
    for (size_t last = 0; (last = stack.rfind(';')) != std::string::npos; stack.resize(last))
        if (!is_one_of(stack.substr(last + 1),
                       "*trace_event_* perf_trace_* do_perf_trace_* __traceiter_* event_triggers_* "
                       "*trace_stack* stacktrace_*trigger trace_buffer_*"))
            break;
    return stack;
}

} // namespace khist
