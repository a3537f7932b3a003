#include "collect/bpf/attach.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fmt/format.h>

#include "collect/bpf/architecture.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"

namespace khist {
namespace {

/// Where each probe is an event of its own, removing one waits for the kernel's grace periods.
constexpr size_t most_single_probes = 512;

// libbpf 1.1 and its kernel headers predate uprobe_multi, which Linux has had since 6.6.
constexpr auto uprobe_multi_type = static_cast<bpf_attach_type>(48);
struct UprobeMultiAttributes {
    __u32 program, target = 0, attach_type = uprobe_multi_type, link_flags = 0;
    const char* path;
    const __u64 *offsets, *semaphores = nullptr, *cookies;
    __u32 count, is_return, pid;
    __u32 padding = 0;
};

bool has_uprobe_multi() {
    return kernel_is_at_least(6, 6);
}

bool is_exit(const Event& event) {
    return event.kind == Event::Kind::syscall_exit || event.kind == Event::Kind::kfunc_exit ||
           event.kind == Event::Kind::uprobe_exit;
}

bool is_return_probe(const Event& event, const Site& site) {
    return is_exit(event) && site.hijacks_return;
}

/// See KHIST_FROM_COOKIE and KHIST_THEN_FRAME.
__u64 cookie_of(const Event& event, const Site& site) {
    return site.func | __u64{is_return_probe(event, site) ? return_address_size : 0} << 32;
}

/// The only process that needs a user probe, or -1 for all.
pid_t probed_process(const Scope& scope) {
    return scope.pids.size() == 1 && scope.tids.empty() ? static_cast<pid_t>(scope.pids[0]) : -1;
}

[[noreturn]] void fail_attach(int code, const std::string& what) {
    fail_if_locked_down();
    if (code == EPERM || code == EACCES)
        fail("the kernel does not permit a probe on " + what,
             "run as root, or with CAP_PERFMON and the sysctl kernel.perf_event_paranoid at 2 or "
             "less");
    constexpr int not_supported = 524; // The kernel's own ENOTSUPP, which libc has no words for.
    fail_system(code == not_supported ? EOPNOTSUPP : code, "cannot attach to " + what,
                "khist check shows what this kernel allows");
}

void keep_link(bpf_link* link, const std::string& what, Links& links) {
    if (link == nullptr)
        fail_attach(errno, what);
    links.links.emplace_back(link, bpf_link__destroy);
}

void keep_descriptor(long descriptor, const std::string& what, Links& links) {
    if (descriptor < 0)
        fail_attach(errno, what);
    links.descriptors.emplace_back(descriptor);
}

void attach_perf_event(bpf_program& program, perf_event_attr attributes, int cpu,
                       const std::string& what, Links& links, __u64 cookie = 0) {
    attributes.size = sizeof attributes;
    const Descriptor event(
        syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC));
    if (!event)
        fail_attach(errno, what);
    bpf_link_create_opts options{.sz = sizeof options};
    options.perf_event.bpf_cookie = cookie;
    keep_descriptor(
        bpf_link_create(bpf_program__fd(&program), event.get(), BPF_PERF_EVENT, &options), what,
        links);
}

/// The program runs on every CPU whether or not the event is enabled. Left disabled, the event
/// costs nothing itself.
void attach_tracepoint(bpf_program& program, uint64_t id, const std::string& what, Links& links,
                       __u64 cookie = 0) {
    perf_event_attr attributes{.type = PERF_TYPE_TRACEPOINT, .config = id};
    attributes.disabled = 1;
    attach_perf_event(program, attributes, sched_getcpu(), what, links, cookie);
}

void attach_timers(bpf_program& program, const Event& event, Links& links) {
    perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
    attributes.sample_period = std::nano::den / event.id;
    for (const uint32_t cpu : cpu_numbers("online"))
        attach_perf_event(program, attributes, static_cast<int>(cpu), event.name, links);
}

void attach_kprobes(bpf_program& program, const Event& event, Links& links) {
    // The kernel's limit for one function, or a share of what fits in a few megabytes.
    const size_t calls = std::min<size_t>(4096, 65536 / event.sites.size());
    for (const Site& site : event.sites) {
        if (auto probe = is_exit(event) ? ReturnProbe::define(site.name, calls) : nullptr) {
            const uint64_t id = links.definitions.emplace_back(std::move(probe))->tracepoint_id();
            attach_tracepoint(program, id, site.name, links, cookie_of(event, site));
            continue;
        }
        const bpf_kprobe_opts options{
            .sz = sizeof options, .bpf_cookie = cookie_of(event, site), .retprobe = is_exit(event)};
        keep_link(bpf_program__attach_kprobe_opts(&program, site.name.c_str(), &options), site.name,
                  links);
    }
}

void attach_uprobes(bpf_program& program, const Event& event, pid_t pid, Links& links) {
    for (const Site& site : event.sites) {
        const bpf_uprobe_opts options{.sz = sizeof options,
                                      .bpf_cookie = cookie_of(event, site),
                                      .retprobe = is_return_probe(event, site)};
        keep_link(bpf_program__attach_uprobe_opts(&program, pid, event.file.c_str(), site.offset,
                                                  &options),
                  site.name, links);
    }
}

void attach_uprobes_at_once(bpf_program& program, const Event& event, pid_t pid, Links& links) {
    for (const bool is_return : {false, true}) {
        std::vector<__u64> offsets;
        std::vector<__u64> cookies;
        for (const Site& site : event.sites) {
            if (is_return_probe(event, site) == is_return) {
                offsets.push_back(site.offset);
                cookies.push_back(cookie_of(event, site));
            }
        }
        if (offsets.empty())
            continue;
        // Before 6.10, a pid here means one thread and not its process.
        const UprobeMultiAttributes attributes{
            .program = static_cast<__u32>(bpf_program__fd(&program)),
            .path = event.file.c_str(),
            .offsets = offsets.data(),
            .cookies = cookies.data(),
            .count = static_cast<__u32>(offsets.size()),
            .is_return = is_return ? 1U : 0U,
            .pid = pid > 0 && kernel_is_at_least(6, 10) ? static_cast<__u32>(pid) : 0};
        keep_descriptor(syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof attributes),
                        event.name, links);
    }
}

void attach_usdt(bpf_program& program, const Event& event, pid_t pid, Links& links) {
    for (const Site& site : event.sites) {
        const size_t colon = site.name.find(':');
        const bpf_usdt_opts options{.sz = sizeof options, .usdt_cookie = site.func};
        bpf_link* link = bpf_program__attach_usdt(&program, pid, event.file.c_str(),
                                                  site.name.substr(0, colon).c_str(),
                                                  site.name.substr(colon + 1).c_str(), &options);
        if (link == nullptr && errno == EINVAL)
            fail(fmt::format("an argument of {} is in a place that libbpf cannot read", site.name),
                 "build the program with -DSTAP_SDT_ARG_CONSTRAINT=nr");
        keep_link(link, site.name, links);
    }
}

void check_single_probes(const Event& event) {
    if (event.sites.size() > most_single_probes)
        reject(fmt::format("{} needs {} probes, and on this kernel khist sets at most {}",
                           event.name, event.sites.size(), most_single_probes),
               "narrow the glob");
}

} // namespace

ProgramType program_type(const ProgramSpec& spec) {
    switch (spec.hook) {
    case Hook::fentry:
        return {BPF_PROG_TYPE_TRACING,
                is_exit(spec.probe->event) ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY};
    case Hook::raw:
        return {BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP};
    case Hook::classic:
        return {BPF_PROG_TYPE_TRACEPOINT};
    case Hook::timer:
        return {BPF_PROG_TYPE_PERF_EVENT};
    default:
        if (spec.hook == Hook::kprobe && !has_kprobes())
            fail("the kernel is built without kprobes");
        return {BPF_PROG_TYPE_KPROBE, spec.hook == Hook::uprobe && has_uprobe_multi()
                                          ? uprobe_multi_type
                                          : bpf_attach_type{}};
    }
}

void attach_typed(bpf_program& program, Links& links) {
    const int link = bpf_raw_tracepoint_open(nullptr, bpf_program__fd(&program));
    if (link < 0)
        fail(errno == EPERM ? "the kernel does not permit it"
                            : "the kernel cannot attach a program there");
    links.descriptors.emplace_back(link);
}

void attach_program(bpf_program& program, const ProgramSpec& spec, const Scope& scope,
                    Links& links) {
    const Event& event = spec.probe->event;
    switch (spec.hook) {
    case Hook::fentry:
    case Hook::raw:
        return attach_typed(program, links);
    case Hook::classic:
        return attach_tracepoint(program, event.id, event.name, links);
    case Hook::timer:
        return attach_timers(program, event, links);
    case Hook::usdt:
        check_single_probes(event);
        return attach_usdt(program, event, probed_process(scope), links);
    case Hook::kprobe:
        check_single_probes(event);
        return attach_kprobes(program, event, links);
    case Hook::uprobe:
        if (has_uprobe_multi())
            return attach_uprobes_at_once(program, event, probed_process(scope), links);
        check_single_probes(event);
        return attach_uprobes(program, event, probed_process(scope), links);
    }
}

} // namespace khist
