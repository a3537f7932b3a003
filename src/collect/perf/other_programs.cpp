#include "collect/perf/other_programs.hpp"

#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "sys/error.hpp"

namespace khist {
namespace {

/// khist's own programs let every event through.
bool is_khists(__u32 id) {
    const Descriptor program(bpf_prog_get_fd_by_id(id));
    bpf_prog_info info{};
    __u32 size = sizeof info;
    return bpf_obj_get_info_by_fd(program.get(), &info, &size) == 0 &&
           std::string_view(info.name).starts_with("khist");
}

} // namespace

OtherPrograms::OtherPrograms(perf_event_attr what, std::string event_name)
    : event_name_(std::move(event_name)) {
    what.disabled = 1;
    event_ = open_perf_event(what, {.thread = 0});
}

void OtherPrograms::look() {
    // A struct perf_event_query_bpf: the room for ids, how many there are, and the ids.
    constexpr __u32 most_programs = 64; // The kernel's limit.
    std::array<__u32, 2 + most_programs> query{most_programs};
    if (ioctl(event_.get(), PERF_EVENT_IOC_QUERY_BPF, query.data()) == 0)
        are_there_ = !std::all_of(query.begin() + 2, query.begin() + 2 + query[1], is_khists);
    were_there_ = were_there_ || are_there_;
}

bool OtherPrograms::were_there() {
    look();
    if (were_there_ && !std::exchange(has_warned_, true))
        note("warning: another tool has a BPF program on " + event_name_ +
             ", which can hide any number of events from perf counters; stop that tool, or use "
             "--backend bpf");
    return std::exchange(were_there_, are_there_);
}

} // namespace khist
