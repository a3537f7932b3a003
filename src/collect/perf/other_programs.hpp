// Other tools' BPF programs on a tracepoint. One that returns 0 hides the event from every perf
// counter.
#pragma once

#include "collect/perf/counter_group.hpp"

namespace khist {

class OtherPrograms {
public:
    OtherPrograms(perf_event_attr what, std::string event_name);

    /// Asks the kernel. The kernel gives no notice when a program comes, so call this often.
    void look();
    /// Whether there has been one since the last call. Warns of it.
    bool were_there();

private:
    Descriptor event_;
    std::string event_name_;
    bool are_there_ = false, were_there_ = false, has_warned_ = false;
};

} // namespace khist
