"""Strings, members, arithmetic, plain counts and the keys that go with them, on known events."""

import re
import shlex
import subprocess
import sys

import pytest

from harness import IN_GUEST, ROOT, WORKLOADS, Tracing, counts, in_shell, report, reports, run, workload
from machine import OWN_NETWORK, cgroups, do

READ = ["syscalls:sys_enter_read", "count"]
REQUESTS = WORKLOADS / "requests"


def python(script, *prefix):
    return ["--", *prefix, sys.executable, "-S", "-c", script]


def only(found):
    (histogram,) = found["histograms"]
    return histogram


def test_texts_are_whole_and_need_not_be_utf_8():
    names = [b"/no/" + b"x" * 250 + b"/" + b"y" * 250 + end for end in (b"/a", b"/b")] + [b"/no/\xff", b"/no/\xfe"]
    script = f"import ctypes\nfor name in {names}: ctypes.CDLL(None).open(name, 0)"
    found = report("syscall:openat", "--by", "filename,errno", "-f", 'ret < 0 && filename ~ "/no/*"', *python(script))
    assert counts(found) == {(name.decode(errors="backslashreplace"), "ENOENT"): 1 for name in names}


@pytest.mark.parametrize("request_", [["syscall:openat"], ["latency", "syscall:openat"]], ids=["count", "latency"])
def test_a_path_in_a_page_that_was_never_touched(request_, tmp_path):
    (tmp_path / "name").write_bytes(b"/no/such/page\0")
    script = (f"import ctypes, mmap; page = mmap.mmap(__import__('os').open('{tmp_path}/name', 2), 0); "
              "ctypes.CDLL(None).open(ctypes.byref(ctypes.c_char.from_buffer(page)), 0)")
    assert counts(report(*request_, "--by", "filename", *python(script)))["/no/such/page"] == 1


@pytest.mark.host
def test_a_buffer_and_a_pointer_that_is_asked_for_stay_addresses():
    found = report("syscall:write", "--by", "buf", "--", "echo")
    assert all(key.startswith("0x") for key in counts(found))
    found = report("syscall:openat", "filename", "--by", "filename:u64", "-f", "filename != 0", "--", "cat", "/dev/null")
    assert found["histograms"] and all(h["key"]["filename:u64"] == h["min"] for h in found["histograms"])


def test_the_members_of_a_user_functions_argument():
    keys = "request->kind,request->priority,request->client->name,request->client->region,query"
    found = report("latency", f"uprobe:{REQUESTS}:handle", "--by", keys, "--", REQUESTS)
    assert counts(found) == {("KIND_READ", -3, "ann", "north", "select 1"): 3, ("KIND_WRITE", -3, "ann", "north", "select 1"): 4,
                             (*["[unreadable]"] * 4, "select 1"): 2}
    found = report(f"uprobe:{REQUESTS}:handle", "request->size * 2", "-f", "request->urgent", "--", REQUESTS)
    assert (only(found)["sum"], found["lost"]["unreadable"]) == (1400, 2)


def test_a_struct_behind_a_syscalls_argument():
    found = report("syscalls:sys_enter_nanosleep", "rqtp->tv_nsec", "--", *workload("sleep", 3, 70))
    assert (only(found)["count"], only(found)["sum"]) == (3, 210_000)


def test_arithmetic_across_both_ends_and_a_division_by_zero():
    steps = workload("read", 4, 100, "read", 1, 0, "bad-read")
    found = report("syscall:read", "count - ret", "-f", "ret < count && latency > 0ns", "--", *steps)
    assert only(found)["count"] >= 1 and only(found)["min"] > 0
    found = report(READ[0], "1000 / count", "-f", "fd == 777", "--by", "count % 7", "--", *steps)
    assert (counts(found), only(found)["sum"], found["lost"]["unreadable"]) == ({2: 4}, 40, 1)


def test_only_slow_calls_are_counted():
    found = report("syscall:nanosleep", "rqtp->tv_nsec", "-f", "latency > 300ms", "--", *workload("sleep", 2, 1, "sleep", 1, 400_000))
    assert (only(found)["count"], only(found)["max"]) == (1, 400_000_000)


def test_a_tracepoints_arguments_and_the_running_task():
    with Tracing("net:net_dev_queue", "skb->len", "-f", "skb->len == 375", "--by", "skb->dev->name,curtask->comm") as khist:
        do("name", "sender", "udp", 6, 333, prefix=OWN_NETWORK)
        assert counts(khist.stop()[0]) == {("lo", "sender"): 6}


@pytest.mark.parametrize("hook", ["auto", "kprobe"])
@pytest.mark.guest
def test_a_kernel_functions_members(hook):
    script = ("import socket; s = socket.create_server(('127.0.0.1', 4321)); c = socket.create_connection(('127.0.0.1', 4321)); "
              "[c.send(b'x' * 10) for _ in range(5)]")
    found = report("kfunc:tcp_sendmsg", "size", "--attach", hook, "--by", "sk->__sk_common.skc_dport",
                   "-f", "((struct tcp_sock *)sk)->mss_cache > 0", *python(script, *OWN_NETWORK))
    assert (counts(found), only(found)["sum"]) == ({4321: 5}, 50)
    found = report("kfunc:do_sys_openat2", "--attach", hook, "--by", "filename", "--", "cat", "/proc/self/wchan")
    assert counts(found)["/proc/self/wchan"] == 1


@pytest.mark.host
def test_a_profile_has_a_value_of_the_running_task():
    found = report("profile:997", "curtask->static_prio", "--", "nice", "-n", 40, *workload("read", 300_000, 1))
    assert only(found)["percentiles"]["50"] == 139


@pytest.mark.parametrize("network,expected", [("127.0.0.0/8", 4), ("127.0.0.0/31", 4), ("127.0.0.2/31", 0), ("10.0.0.0/8", 0), ("0.0.0.0/0", 4)])
@pytest.mark.host
def test_networks(network, expected):
    with Tracing("tcp:tcp_probe", "snd_nxt - snd_una", "-f", f"data_len == 335 && daddr == {network}") as khist:
        do("tcp", 4, 335, prefix=OWN_NETWORK)
        assert only(khist.stop()[0])["count"] == expected


def test_files_as_their_process_names_them(tmp_path):
    for folder in ("real", "bound", "root/etc"):
        (tmp_path / folder).mkdir(parents=True)
    script = f"""
import os, socket
def write(path, times):
    fd = os.open(path, os.O_WRONLY | os.O_CREAT) if isinstance(path, str) else path
    if path == "gone": os.unlink(path)
    for _ in range(times): os.write(fd, b"x" * 77)
    os.close(fd)
os.chdir("{tmp_path}")
os.system("mount --bind real bound")
write("real/one", 1); write("bound/one", 2); write("gone", 3); write(os.pipe()[1], 4)
server = socket.create_server(("127.0.0.1", 4321))
write(socket.create_connection(("127.0.0.1", 4321)).detach(), 5)
os.chroot("root"); write("/etc/inner", 6)
"""
    found = report("latency", "syscall:write,fsync", "--by", "file", *python(script, "unshare", "--mount", *OWN_NETWORK))
    expected = {f"{tmp_path}/real/one": 1, f"{tmp_path}/bound/one": 2, f"{tmp_path}/gone": 3, "pipe": 4,
                "tcp 127.0.0.1:4321": 5, "/etc/inner": 6}
    assert expected.items() <= counts(found).items()


@pytest.mark.parametrize("backend", ["bpf", "perf"])
def test_with_no_value_events_are_counted(backend):
    request = ["--backend", backend, "-f", "fd == 777", READ[0], "--", *workload("read", 12, 1)]
    assert only(report(*request))["count"] == 12
    assert re.search(r"^count 12, [0-9.]+/s$", run(*request).stdout, re.M)


@pytest.mark.host
def test_counts_by_key_are_a_ranked_list():
    lines = run("-q", "--by", "count", "-f", "fd == 777", READ[0], "--", *workload("read", 1, 5, "read", 2, 6)).stdout.splitlines()
    assert lines[0].split() == ["COUNT", "COUNT", "RATE", "DISTRIBUTION"]
    assert [(line.split()[:2], line.count("#")) for line in lines[1:3]] == [(["6", "2"], 38), (["5", "1"], 19)]


@pytest.mark.parametrize("source,expected", [
    ("sched:sched_process_*", {"sched:sched_process_fork": 3, "sched:sched_process_exit": 4}),
    ("tracepoint:sched:sched_process_fork,sched_process_exit", {"sched:sched_process_fork": 3, "sched:sched_process_exit": 4}),
    ("syscall:nanosleep,lseek", {"nanosleep": 2, "lseek": 1})])
def test_lists_and_globs(source, expected):
    found = report(source, "--by", "event", "--", *workload("forks", 3, "sleep", 2, 1, "seek", 1))
    assert expected.items() <= counts(found).items()


def test_a_software_counter():
    script = "import mmap\npages = mmap.mmap(-1, 4096 * 500)\nopen('/proc/self/comm', 'w', 1).write('toucher\\n')\n" \
             "for at in range(0, 4096 * 500, 4096): pages[at] = 1\n__import__('os')._exit(0)"
    assert 500 <= counts(report("counter:page-faults", "--by", "comm", *python(script)))["toucher\\x0a"] < 1000


def test_services_and_containers():
    container = f"docker-{'0123456789ab' * 5}cdef.scope"
    with cgroups("khist-web.service", "khist-web.service/worker", container) as (folder, path):
        steps = workload("cgroup", folder, "read", 1, 1, "cgroup", folder / "khist-web.service/worker", "read", 2, 1,
                         "cgroup", folder / container, "read", 3, 1)
        assert counts(report("--by", "service,container", *READ, "--", *steps)) == {
            ("[none]", "[none]"): 1, ("khist-web.service", "[none]"): 2, (container, "0123456789ab"): 3}
        assert only(report("--cgroup", "khist-web.service", *READ, "--", *steps))["count"] == 2
        for test, reads in [(f"cgroup == {path}", 1), (f'cgroup ~ "{path}/*"', 5), ("service != khist-web.service", 4)]:
            assert only(report("-f", test, *READ, "--", *steps))["count"] == reads


def test_children_present_and_future():
    script = f"{in_shell('ready', 'read', 1, 1)}; {in_shell('fork', 'read', 10, 1)}; true"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        request = ["-p", parent.pid, "-f", "fd == 777", *READ]
        assert "--children" in run(*request, 0.01).stderr
        with Tracing(*request, "--children", "--by", "ppid") as khist:
            do("read", 100, 1)
            parent.communicate()
            found = counts(khist.stop()[0])
    assert found.pop(parent.pid) == 11 and list(found.values()) == [10]


@pytest.mark.host
def test_two_user_functions_as_start_and_end():
    found = report("latency", f"uprobe:{REQUESTS}:main", f"uprobe:{REQUESTS}:handle", "--", REQUESTS)
    assert only(found)["count"] == 1


@pytest.mark.host
def test_other_tools_spellings():
    found = report("t:syscalls:sys_enter_read", "args->count", "-f", "args.fd == 777 && uid == root", "--", *workload("read", 2, 9))
    assert only(found)["sum"] == 18
    assert '"count":1,"sum":-11' in run("--json", "syscall:read", "retval", "-f", "ret == -EAGAIN", "--", *workload("bad-read")).stdout


@pytest.mark.host
def test_members_are_listed_and_suggested():
    assert re.search(r"skb->dev->name +char", run("list", "net:net_dev_queue", "skb->dev->na").stdout)
    assert "did you mean len" in run("net:net_dev_queue", "skb->lem", 1, status=2).stderr


@pytest.mark.parametrize("word", re.findall(r'^    {"(\w+)', (ROOT / "src/plan/hints.cpp").read_text(), re.M))
def test_a_tools_name_is_answered_with_a_command_that_works(word):
    command = shlex.split(run(word, status=2).stderr.split("run: khist ")[1])
    if IN_GUEST and "kfunc:" not in "".join(command):
        pytest.skip("it runs on the host")
    done = run(*command[:-1], 0.01, status=None)
    if "cannot trace kernel functions here" in done.stderr or "no such counter" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr


@pytest.mark.host
def test_tcp_states_have_names_and_inodes_are_decimal(tmp_path):
    with Tracing("sock:sock_send_length", "--by", "sk->__sk_common.skc_state", "-f", "ret == 336") as khist:
        do("tcp", 4, 336, prefix=OWN_NETWORK)
        assert counts(khist.stop()[0]) == {"TCP_ESTABLISHED": 4}
    found = report("filelock:flock_lock_inode", "--by", "i_ino", "--", "flock", tmp_path / "lock", "true")
    assert list(counts(found)) == [(tmp_path / "lock").stat().st_ino]


@pytest.mark.host
def test_a_listeners_backlog():
    script = ("import socket; server = socket.create_server(('127.0.0.1', 4321)); "
              "clients = [socket.create_connection(('127.0.0.1', 4321)) for _ in range(5)]")
    listening = "sk->__sk_common.skc_num == 4321 && sk->__sk_common.skc_state == TCP_LISTEN"
    found = report("sock:sk_data_ready", "sk->sk_ack_backlog", "-f", listening, "-a", *python(script, *OWN_NETWORK))
    assert [only(found)[figure] for figure in ("count", "sum", "max")] == [5, 15, 5]


@pytest.mark.host
@pytest.mark.parametrize("form,raw", [("text", "\x1b"), ("table", "\x1b"), ("csv", ",=cmd"), ("html", "<img"),
                                      ("prometheus", 'x"y'), ("folded", ";b")])
def test_a_processs_text_stays_text(form, raw):
    script = r"""import ctypes; ctypes.CDLL(None).open(b'=cmd \x1b[2J <img src=x"y> a;b', 0)"""
    shown = run("syscall:openat", "flags", "--by", "filename", "-f", 'filename ~ "=cmd*"', "--format", form, "-q",
                *python(script)).stdout
    assert "cmd" in shown and raw not in shown


@pytest.mark.host
@pytest.mark.parametrize("line", [
    "lattency runq", "syscall:raed", "syscalls:read", "syscall:read cuont", "syscall:read count --by pdi",
    "syscall:read count -f 'cuont > 1 && cuont < 9'", "net:net_dev_xmt len", "net:net_dev_xmit name", "syscall:read --jsno",
    "uprobe:libc:mallok", "sock:inet_sock_set_state 'sk->sk_ack_baclog'", "latency offcpu -f 'state == Q'",
    "latency net:net_dev_xmit", "latency syscall:read count", "counter:page-fault", "profile:hz:0", "latency block --worst 0",
    "syscall:read count -f 'count = 3'", "latency block --by file", "syscall:read --format yaml", "runq",
    "'tracepoint:syscalls:sys_enter_read { @ = hist(args->count); }'"])
def test_a_refusal_ends_in_a_command_that_works(line):
    last_line = run(*shlex.split(line), 0.01, status=2).stderr.splitlines()[-1]
    command = shlex.split(last_line.rpartition(": khist ")[2])
    run(*command[:-1] if command[-1] in ("10", "0.01") else command, 0.01)


@pytest.mark.host
def test_a_pointer_from_the_start_is_followed_at_the_end():
    program = workload(name="by_value")
    found = report(f"uprobe:{program[0]}:grow", "end.pair->first - pair->first", "--", *program)
    assert [found["histograms"][0][name] for name in ("count", "sum")] == [3, 21]


def test_retransmits_are_those_that_the_kernel_counts():
    script = in_shell("socket-errors", "socket-errors") + "; cat /proc/net/snmp >&2"
    done = run("--json", "tcp:tcp_retransmit_skb", "-a", "-f", "daddr == 127.0.0.78", "--by", "daddr", "--", *OWN_NETWORK, "sh", "-c", script)
    names, numbers = (line.split() for line in done.stderr.splitlines() if line.startswith("Tcp:"))
    assert counts(reports(done.stdout)[0]) == {"127.0.0.78": int(numbers[names.index("RetransSegs")])}


def test_a_member_is_found_wherever_this_kernel_has_it():
    """The guests' kernels and the host's all lay struct task_struct out differently."""
    found = report("syscall:lseek", "--by", "curtask->real_parent->comm,curtask->tgid == pid,curtask->static_prio", "--",
                   "nice", "-n", 19, *workload("seek", 1))
    assert counts(found) == {("khist", 1, 139): 1}
    # Linux 6.14 renamed this one.
    answers = [run("profile:1", f"curtask->se.cfs_rq->{name}", 0.01, status=None) for name in ("nr_running", "nr_queued")]
    assert sorted(done.returncode for done in answers) == [0, 2]
    assert "struct cfs_rq has no member" in max(answers, key=lambda done: done.returncode).stderr


@pytest.mark.host
def test_a_struct_by_value_or_a_double_does_not_move_an_argument():
    program = workload(name="by_value")
    for function in ("after_double", "after_small", "after_pair", "after_mixed", "after_large"):
        done = run("--json", f"uprobe:{program[0]}:{function}", "--by", "wanted", "--", *program, status=None)
        assert counts(reports(done.stdout)[0]) == {42: 1} if done.returncode == 0 else (
            function != "after_double" and done.returncode == 2 and "wanted" in done.stderr), function
