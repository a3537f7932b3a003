#include "recording/frames.hpp"

#include "sys/text.hpp"

namespace khist {

std::string without_tracer_frames(std::string stack) {
    for (size_t last = 0; (last = stack.rfind(';')) != std::string::npos; stack.resize(last))
        if (!is_one_of(stack.substr(last + 1),
                       "*trace_event_* perf_trace_* do_perf_trace_* __traceiter_* event_triggers_* "
                       "*trace_stack* stacktrace_*trigger trace_buffer_*"))
            break;
    return stack;
}

} // namespace khist
