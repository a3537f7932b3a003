#include "plan/hints.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "plan/presets.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

struct Job {
    std::string_view names; ///< Separated by spaces.
    std::string_view arguments;
};

// clang-format off
constexpr std::array<Job, 33> known_jobs{{
    {"biolatency biolatpcts disk io iolatency", "latency block --by disk"},
    {"biotop biosnoop iotop iosnoop", "latency block --by comm,disk,op --format table"},
    {"bitesize", "block:block_rq_issue bytes --by comm"},
    {"runqlat runqslower sched schedlat", "latency runq"},
    {"runqlen", "profile:99 'curtask->se.cfs_rq->load.weight'"},
    {"offcputime", "latency offcpu --by comm,kstack --sort sum --format folded"},
    {"cpudist", "latency oncpu"},
    {"cpuwalk cpu", "profile:99 --by comm"},
    {"profile flamegraph", "profile:99 --by comm,ustack,kstack --format folded"},
    {"hardirqs", "latency irq --by name"},
    {"softirqs", "latency softirq --by vec"},
    {"klockstat", "latency lock --by kstack"},
    {"opensnoop", "syscall:openat --by comm,filename,errno"},
    {"statsnoop", "syscall:newfstatat,statx --by comm,filename"},
    {"execsnoop pidpersec", "sched:sched_process_exec --by filename"},
    {"killsnoop sigsnoop", "signal:signal_generate --by sig,comm"},
    {"syscount strace", "'syscall:*' --by func"},
    {"filetop fileslower", "syscall:read,write ret -f 'ret > 0' --by file --sort sum --format table"},
    {"ext4dist xfsdist btrfsdist nfsdist fsdist ext4slower xfsslower", "latency syscall:read,write,pread64,pwrite64,fsync --by func"},
    {"vfsstat vfscount funccount", "'kfunc:vfs_*' --by func"},
    {"funclatency", "latency kfunc:vfs_read"},
    {"stackcount", "sched:sched_switch --by kstack"},
    {"argdist", "syscall:read count"},
    {"gethostlatency", "latency uprobe:libc:getaddrinfo --by arg0:str"},
    {"tcpretrans", "tcp:tcp_retransmit_skb --by daddr,dport"},
    {"tcprtt", "tcp:tcp_probe srtt --unit us --by daddr"},
    {"tcpconnect", "sock:inet_sock_set_state -f 'newstate == TCP_SYN_SENT' --by comm,daddr,dport"},
    {"tcpconnlat", "latency connect --by daddr,dport"},
    {"wakeuptime offwaketime", "latency offcpu --by kstack,waker,waker.kstack --format folded"},
    {"drsnoop", "latency reclaim --by comm --worst 10"},
    {"memleak", "leaks --comm nginx"},
    {"tcptop", "syscall:sendto,recvfrom ret -f 'ret > 0' --by comm,file --sort sum --format table"},
    {"llcstat", "counter:cache-misses --by comm"},
}};
// clang-format on

} // namespace

std::optional<std::string> command_for_tool(std::string_view name) {
    // The tools of BCC and bpftrace are installed as NAME-bpfcc and NAME.bt.
    const std::string bare(name.substr(0, name.find_first_of("-.")));
    for (const Job& job : known_jobs)
        if (is_one_of(bare, job.names))
            return fmt::format("khist {} 10", job.arguments);
    return std::nullopt;
}

void reject_event(const SourceName& name, Catalog& catalog, bool or_preset) {
    const std::string& text = name.text;
    const std::string cause =
        fmt::format("no event is named \"{}\"{}", text, catalog.live() ? "" : " in the recording");
    if (is_glob(text))
        reject(fmt::format("{} is a glob, and START and END are named in full", text),
               fmt::format("see the matches: khist list '{}'", text));
    if (text.starts_with("syscalls:") && !text.starts_with("syscalls:sys"))
        reject(cause, suggest(text, std::array{"syscall" + text.substr(text.find(':'))}, ""));
    if (text.find('{') != std::string::npos)
        reject("khist takes a source and a value, and no program",
               "for hist(args->count), write: khist syscalls:sys_enter_read count 10");
    std::vector<std::string> names = catalog.event_names();
    std::string remedy =
        catalog.live() ? "khist list shows the events" : "khist list --input shows its events";
    if (name.kind == SourceName::Kind::word && catalog.live()) {
        if (const auto command = command_for_tool(text))
            reject(cause, "for that job, run: " + *command);
        if (std::count(names.begin(), names.end(), "syscalls:sys_enter_" + text) != 0)
            reject(cause, fmt::format("for the syscall, run: khist {}syscall:{} 10",
                                      or_preset ? "latency " : "", text));
        remedy = fmt::format("a kernel function is kfunc:{}, and {}", text, remedy);
    }
    for (const Preset& preset : or_preset ? presets() : std::span<const Preset>{})
        names.emplace_back(preset.name);
    reject(cause, suggest(text, names, remedy));
}

} // namespace khist
