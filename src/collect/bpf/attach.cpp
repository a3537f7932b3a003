#include "collect/bpf/attach.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>

#include <fmt/format.h>

#include "bpf/config.h"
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

long link_uprobes(const UprobeMultiAttributes& attributes) {
    return syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof attributes);
}

/// Why the kernel refuses uprobe_multi on a folder, which shows how far it understood the request.
int refusal_of_folder(__u32 pid) {
    const Descriptor program = load_empty_program({BPF_PROG_TYPE_KPROBE, uprobe_multi_type});
    const __u64 offset = 0;
    const Descriptor link(link_uprobes({.program = static_cast<__u32>(program.get()),
                                        .path = "/",
                                        .offsets = &offset,
                                        .count = 1,
                                        .pid = pid}));
    return program ? errno : EINVAL;
}

bool has_uprobe_multi() {
    static const bool has = refusal_of_folder(0) == EBADF;
    return has;
}

/// At first a pid meant one thread there. The change that made it mean a process also has the
/// kernel refuse a negative one, before it looks at the file.
bool uprobe_multi_takes_process() {
    static const bool takes = refusal_of_folder(~0U) == EINVAL;
    return takes;
}

bool is_return_probe(const Target& target, const Site& site) {
    return target.is_return && site.hijacks_return;
}

/// See khist_cookie.
__u64 cookie_of(const Target& target, const Site& site) {
    const auto rise =
        static_cast<__u16>(is_return_probe(target, site) ? return_address_size : -site.frame_size);
    return site.func | __u64{rise} << KHIST_COOKIE_RISE |
           (site.is_stepped ? 1ULL << KHIST_COOKIE_STEPS : 0) |
           (site.has_result ? 1ULL << KHIST_COOKIE_HAS_RESULT : 0);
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
    if (!event &&
        (attributes.type == PERF_TYPE_HARDWARE || attributes.type == PERF_TYPE_HW_CACHE) &&
        (errno == ENOENT || errno == EOPNOTSUPP))
        fail("this machine has no such counter as " + what + ", which is usual in a virtual one",
             "sample by time instead: khist profile:99 --by comm 10");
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

void attach_timers(bpf_program& program, const Target& target, Links& links) {
    const Sampling& sampling = target.sampling;
    perf_event_attr attributes{.type = sampling.type, .config = sampling.config};
    attributes.sample_period =
        sampling.is_rate ? std::nano::den / sampling.period : sampling.period;
    for (const uint32_t cpu : cpu_numbers("online"))
        attach_perf_event(program, attributes, static_cast<int>(cpu), target.name, links);
}

void attach_kprobe(bpf_program& program, const Target& target, const Site& site, Links& links) {
    if (target.is_return) {
        // The kernel's limit for one function, or a share of what fits in a few megabytes.
        const size_t calls = std::min(ReturnProbe::most_calls, 65536 / target.sites.size());
        const std::string place =
            site.has_namesake ? fmt::format("{:#x}", site.address) : site.name;
        links.definitions.push_back(std::make_unique<ReturnProbe>(place, calls));
        return attach_tracepoint(program, links.definitions.back()->tracepoint_id(), site.name,
                                 links, cookie_of(target, site));
    }
    const bpf_kprobe_opts options{.sz = sizeof options,
                                  .bpf_cookie = cookie_of(target, site),
                                  .offset = site.has_namesake ? site.address : 0};
    keep_link(bpf_program__attach_kprobe_opts(
                  &program, site.has_namesake ? nullptr : site.name.c_str(), &options),
              site.name, links);
}

/// Of the functions that share a name, some may be closed to tracing. Before Linux 6.5 only trying
/// tells.
void attach_kprobes(bpf_program& program, const Target& target, Links& links) {
    std::map<std::string, size_t> left;
    for (const Site& site : target.sites)
        ++left[site.name];
    for (const Site& site : target.sites) {
        try {
            attach_kprobe(program, target, site, links);
        } catch (const Error&) {
            if (errno != EINVAL || --left[site.name] == 0)
                throw;
        }
    }
}

void attach_kprobes_at_once(bpf_program& program, const Target& target, Links& links) {
    std::vector<const char*> names;
    std::vector<unsigned long> addresses;
    std::vector<__u64> cookies;
    for (const Site& site : target.sites) {
        names.push_back(site.name.c_str());
        addresses.push_back(site.address);
        cookies.push_back(cookie_of(target, site));
    }
    const bool by_name = std::count(addresses.begin(), addresses.end(), 0) != 0;
    bpf_link_create_opts options{.sz = sizeof options};
    options.kprobe_multi = {.flags = target.is_return ? __u32{BPF_F_KPROBE_MULTI_RETURN} : 0U,
                            .cnt = static_cast<__u32>(names.size()),
                            .syms = by_name ? names.data() : nullptr,
                            .addrs = by_name ? nullptr : addresses.data(),
                            .cookies = cookies.data()};
    keep_descriptor(bpf_link_create(bpf_program__fd(&program), 0, BPF_TRACE_KPROBE_MULTI, &options),
                    target.name, links);
}

void attach_uprobes(bpf_program& program, const Target& target, Links& links) {
    for (const Site& site : target.sites) {
        const bpf_uprobe_opts options{.sz = sizeof options,
                                      .ref_ctr_offset = site.semaphore,
                                      .bpf_cookie = cookie_of(target, site),
                                      .retprobe = is_return_probe(target, site)};
        keep_link(bpf_program__attach_uprobe_opts(&program, target.pid, target.file.c_str(),
                                                  site.offset, &options),
                  site.name, links);
    }
}

void attach_uprobes_at_once(bpf_program& program, const Target& target, Links& links) {
    for (const bool is_return : {false, true}) {
        std::vector<__u64> offsets;
        std::vector<__u64> semaphores;
        std::vector<__u64> cookies;
        for (const Site& site : target.sites) {
            if (is_return_probe(target, site) == is_return) {
                offsets.push_back(site.offset);
                semaphores.push_back(site.semaphore);
                cookies.push_back(cookie_of(target, site));
            }
        }
        if (offsets.empty())
            continue;
        const bool takes_pid = target.pid > 0 && uprobe_multi_takes_process();
        keep_descriptor(link_uprobes({.program = static_cast<__u32>(bpf_program__fd(&program)),
                                      .path = target.file.c_str(),
                                      .offsets = offsets.data(),
                                      .semaphores = semaphores.data(),
                                      .cookies = cookies.data(),
                                      .count = static_cast<__u32>(offsets.size()),
                                      .is_return = is_return ? 1U : 0U,
                                      .pid = takes_pid ? static_cast<__u32>(target.pid) : 0}),
                        target.name, links);
    }
}

void attach_typed(bpf_program& program, Links& links) {
    const int link = bpf_raw_tracepoint_open(nullptr, bpf_program__fd(&program));
    if (link < 0)
        fail(errno == EPERM ? "the kernel does not permit it"
                            : "the kernel cannot attach a program there");
    links.descriptors.emplace_back(link);
}

void check_single_probes(const Target& target) {
    if (target.sites.size() > most_single_probes)
        reject(fmt::format("{} needs {} probes, and on this kernel khist sets at most {}",
                           target.name, target.sites.size(), most_single_probes),
               "narrow the glob");
}

} // namespace

Descriptor load_empty_program(ProgramType type, uint64_t attach_id) {
    const std::array<bpf_insn, 2> code{
        {{.code = BPF_ALU64 | BPF_MOV}, {.code = BPF_JMP | BPF_EXIT}}};
    bpf_prog_load_opts options{.sz = sizeof options,
                               .expected_attach_type = type.attach,
                               .attach_btf_id = static_cast<__u32>(attach_id)};
    return Descriptor(
        bpf_prog_load(type.program, "khist", "GPL", code.data(), code.size(), &options));
}

ProgramType program_type(const Target& target) {
    switch (target.hook) {
    case Hook::fentry:
        return {BPF_PROG_TYPE_TRACING, target.is_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY};
    case Hook::raw:
        return {BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP};
    case Hook::classic:
    case Hook::raw_syscalls:
        return {BPF_PROG_TYPE_TRACEPOINT};
    case Hook::timer:
        return {BPF_PROG_TYPE_PERF_EVENT};
    case Hook::kprobe_multi:
    case Hook::iterator:
        return {BPF_PROG_TYPE_KPROBE, BPF_TRACE_KPROBE_MULTI};
    case Hook::kprobe:
        return {BPF_PROG_TYPE_KPROBE};
    default:
        return {BPF_PROG_TYPE_KPROBE, has_uprobe_multi() ? uprobe_multi_type : bpf_attach_type{}};
    }
}

void attach_program(bpf_program& program, const Target& target, Links& links) {
    switch (target.hook) {
    case Hook::fentry:
    case Hook::raw:
        return attach_typed(program, links);
    case Hook::classic:
    case Hook::raw_syscalls:
        return attach_tracepoint(program, target.id, target.name, links);
    case Hook::timer:
        return attach_timers(program, target, links);
    case Hook::kprobe_multi:
    case Hook::iterator:
        return attach_kprobes_at_once(program, target, links);
    case Hook::kprobe:
        check_single_probes(target);
        return attach_kprobes(program, target, links);
    case Hook::uprobe:
    case Hook::usdt:
        if (has_uprobe_multi())
            return attach_uprobes_at_once(program, target, links);
        check_single_probes(target);
        return attach_uprobes(program, target, links);
    }
}

} // namespace khist
