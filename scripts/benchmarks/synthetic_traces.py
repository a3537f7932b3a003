"""Writes one made-up workload as trace text, as a trace.dat and as CTF, at any size.

The workload is a block of events that repeats on each of two CPUs. Only a block's start time
differs from one to the next, so a gigabyte takes seconds to write.
"""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Literal

CPUS = 2
ROUNDS = 8
PACKET_SIZES = [60 + 181 * number for number in range(ROUNDS)]
"""What one CPU sends in one block."""
RUNQ_WAIT_NS = 7000
PAGE = 4096
BLOCK_NS = 10**9

ByteOrder = Literal["<", ">"]
Values = dict[str, int | str]

# The fields of each event: a C type, and for text its size (0 where that varies).
FIELDS: dict[str, list[tuple[str, str, int]]] = {
    "sched:sched_wakeup": [
        ("char", "comm", 16),
        ("int", "pid", 0),
        ("int", "prio", 0),
        ("int", "target_cpu", 0),
    ],
    "sched:sched_switch": [
        ("char", "prev_comm", 16),
        ("int", "prev_pid", 0),
        ("int", "prev_prio", 0),
        ("long", "prev_state", 0),
        ("char", "next_comm", 16),
        ("int", "next_pid", 0),
        ("int", "next_prio", 0),
    ],
    "net:net_dev_xmit": [
        ("long", "skbaddr", 0),
        ("int", "len", 0),
        ("int", "rc", 0),
        ("char", "name", 0),
    ],
}
PRINTED = {
    "sched:sched_wakeup": "comm={comm} pid={pid} prio={prio} target_cpu={target_cpu}",
    "sched:sched_switch": "prev_comm={prev_comm} prev_pid={prev_pid} prev_prio={prev_prio} "
    "prev_state={prev_state} ==> next_comm={next_comm} "
    "next_pid={next_pid} next_prio={next_prio}",
    "net:net_dev_xmit": "dev={name} skbaddr={skbaddr} len={len} rc={rc}",
}


@dataclass
class Event:
    name: str
    nanoseconds: int
    """Since the start of its block."""
    cpu: int
    task: tuple[str, int]
    values: Values


def block_events(cpu: int) -> Iterator[Event]:
    idle, sender = (f"swapper/{cpu}", 0), (f"sender{cpu}", 1000 + cpu)

    def switch(time: int, old: tuple[str, int], state: int, new: tuple[str, int]) -> Event:
        return Event(
            "sched:sched_switch",
            time,
            cpu,
            old,
            {
                "prev_comm": old[0],
                "prev_pid": old[1],
                "prev_prio": 120,
                "prev_state": state,
                "next_comm": new[0],
                "next_pid": new[1],
                "next_prio": 120,
            },
        )

    for number, size in enumerate(PACKET_SIZES):
        time = number * 100_000 + cpu * 1000
        yield Event(
            "sched:sched_wakeup",
            time,
            cpu,
            idle,
            {"comm": sender[0], "pid": sender[1], "prio": 120, "target_cpu": cpu},
        )
        yield switch(time + RUNQ_WAIT_NS, idle, 0, sender)
        yield Event(
            "net:net_dev_xmit",
            time + 20_000,
            cpu,
            sender,
            {"skbaddr": 0x12345600 + number, "len": size, "rc": 0, "name": "eth0"},
        )
        yield switch(time + 30_000, sender, 1, idle)


def text_block() -> bytes:
    """As the kernel prints it, with @ for the seconds."""
    lines = []
    for event in sorted(
        (e for cpu in range(CPUS) for e in block_events(cpu)), key=lambda e: e.nanoseconds
    ):
        shown = dict(event.values)
        shown["prev_state"] = "S" if shown.get("prev_state") else "R"
        shown["skbaddr"] = f"{shown.get('skbaddr', 0):016x}"
        comm, tid = event.task
        lines.append(
            f"{comm if tid else '<idle>':>16}-{tid:<7} [{event.cpu:03}] d..2. "
            f"@.{event.nanoseconds // 1000:06}: {event.name.split(':')[1]}: "
            f"{PRINTED[event.name].format(**shown)}\n"
        )
    return "".join(lines).encode()


def write_text(path: Path, size: int) -> int:
    """Writes about `size` bytes, and returns how many blocks each CPU has. So do the others."""
    block = text_block()
    blocks = max(1, size // len(block))
    with path.open("wb") as file:
        file.write(b"# tracer: nop\n#\n")
        for number in range(blocks):
            file.write(block.replace(b"@", b"%d" % (10000 + number)))
    return blocks


@dataclass
class Machine:
    """How a kernel lays out its ring buffer."""

    order: ByteOrder = "<"
    long_size: int = 8

    def pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(
            self.order + layout.replace("l", "q" if self.long_size == 8 else "i"), *values
        )

    def sized(self, layout: str, text: str) -> bytes:
        return self.pack(layout, len(text)) + text.encode()

    def placed_fields(self, name: str) -> Iterator[tuple[str, str, int, int]]:
        """Each field's declaration, name, offset and size."""
        offset = 8
        for kind, field, length in FIELDS[name]:
            size = length or (self.long_size if kind == "long" else 4)
            offset += -offset % (1 if length else size)
            declared = (
                f"char {field}[{length}]"
                if length
                else f"__data_loc char[] {field}"
                if kind == "char"
                else f"{kind} {field}"
            )
            yield declared, field, offset, size
            offset += size

    def format(self, name: str) -> str:
        def line(declared: str, offset: int, size: int) -> str:
            signed = int(declared.startswith(("int", "long")))
            return f"\tfield:{declared};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"

        printed, arguments = PRINTED[name], []
        placed = list(self.placed_fields(name))
        for declared, field, _, _ in sorted(
            placed, key=lambda p: PRINTED[name].index(f"{{{p[1]}}}")
        ):
            printed = printed.replace(
                f"{{{field}}}",
                "%s" if "char" in declared else "%ld" if "long" in declared else "%d",
            )
            arguments.append(f"__get_str({field})" if "__data_loc" in declared else f"REC->{field}")
        return (
            f"name: {name.split(':')[1]}\nID: {list(FIELDS).index(name) + 100}\nformat:\n"
            + line("unsigned short common_type", 0, 2)
            + line("unsigned char common_flags", 2, 1)
            + line("unsigned char common_preempt_count", 3, 1)
            + line("int common_pid", 4, 4)
            + "\n"
            + "".join(line(declared, at, size) for declared, _, at, size in placed)
            + f'\nprint fmt: "{printed}", {", ".join(arguments)}\n'
        )

    def record(self, event: Event) -> bytes:
        data = self.pack("HBBi", list(FIELDS).index(event.name) + 100, 0, 0, event.task[1])
        tail = b""
        for declared, field, offset, size in self.placed_fields(event.name):
            value, data = event.values[field], data.ljust(offset, b"\0")
            if isinstance(value, int):
                data += self.pack("l" if declared.startswith("long") else "i", value)
            elif "__data_loc" in declared:
                tail = value.encode() + b"\0"
                data += self.pack("I", len(tail) << 16 | offset + size)
            else:
                data += value.encode().ljust(size, b"\0")
        return data + tail + bytes(-len(tail) % 4)

    def page(self, cpu: int) -> bytes:
        """One block, without the time stamp that begins its page."""
        body, time = b"", 0
        for event in block_events(cpu):
            data, delta = self.record(event), event.nanoseconds - time
            words, time = len(data) // 4, event.nanoseconds
            body += self.pack("I", delta << 5 | words if self.order == "<" else words << 27 | delta)
            body += data
        return (self.pack("l", len(body)) + body).ljust(PAGE - 8, b"\0")

    def headers(self) -> bytes:
        """Those of version 6, up to the table of CPUs."""
        page = (
            "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            f"\tfield: local_t commit;\toffset:8;\tsize:{self.long_size};\tsigned:1;\n"
            "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
            f"\tfield: char data;\toffset:{8 + self.long_size};"
            f"\tsize:{PAGE - 8 - self.long_size};\tsigned:1;\n"
        )
        groups = b"".join(
            name.split(":")[0].encode()
            + b"\0"
            + self.pack("I", 1)
            + self.sized("Q", self.format(name))
            for name in FIELDS
        )
        names = "".join(f"{1000 + cpu} sender{cpu}\n" for cpu in range(CPUS))
        return (
            b"\x17\x08\x44tracing6\0"
            + self.pack("BBI", self.order == ">", self.long_size, PAGE)
            + b"header_page\0"
            + self.sized("Q", page)
            + b"header_event\0"
            + self.sized("Q", "# compressed entry header\n")
            + self.pack("II", 0, len(FIELDS))
            + groups
            + self.pack("II", 0, 0)
            + self.sized("Q", names)
            + self.pack("I", CPUS)
            + b"options  \0\0\0flyrecord\0"
        )


def write_dat(path: Path, size: int, machine: Machine | None = None) -> int:
    machine = machine or Machine()
    blocks = max(1, size // (PAGE * CPUS))
    headers = machine.headers()
    first = -(-(len(headers) + 16 * CPUS) // PAGE) * PAGE
    for cpu in range(CPUS):
        headers += machine.pack("QQ", first + cpu * blocks * PAGE, blocks * PAGE)
    with path.open("wb") as file:
        file.write(headers.ljust(first, b"\0"))
        for cpu in range(CPUS):
            page = machine.page(cpu)
            for number in range(blocks):
                file.write(struct.pack(machine.order + "Q", (10000 + number) * BLOCK_NS) + page)
    return blocks


def ctf_metadata() -> str:
    """As lttng-modules has it, with its names for the fields."""

    def declare(kind: str, field: str, length: int) -> str:
        field = "_" + field.replace("pid", "tid")
        return (
            f"letter {field}[{length}];"
            if length
            else f"string {field};"
            if kind == "char"
            else f"s{64 if kind == 'long' else 32} {field};"
        )

    integer = "typealias integer {{ size = {}; align = 8; signed = {}; {} }} := {};\n".format
    return (
        "/* CTF 1.8 */\n"
        + integer(8, 0, "encoding = UTF8;", "letter")
        + "".join(
            integer(bits, 0, "", f"u{bits}") + integer(bits, 1, "", f"s{bits}")
            for bits in (16, 32, 64)
        )
        + "trace { major = 1; minor = 8; byte_order = le;\n"
        "  packet.header := struct { u32 magic; u32 stream_id; }; };\n"
        'env { domain = "kernel"; };\nclock { name = monotonic; freq = 1000000000; };\n'
        + "".join(
            integer(bits, 0, "map = clock.monotonic.value;", f"time{bits}") for bits in (32, 64)
        )
        + "stream { id = 0; event.header := struct { u16 id; time32 timestamp; };\n"
        "  packet.context := struct { time64 timestamp_begin; time64 timestamp_end;\n"
        "    u64 content_size; u64 packet_size; u32 cpu_id; }; };\n"
        + "".join(
            f'event {{ name = "{name.split(":")[1]}"; id = {number}; stream_id = 0;\n'
            f'  fields := struct {{ {" ".join(declare(*f) for f in fields)} }}; }};\n'
            for number, (name, fields) in enumerate(FIELDS.items())
        )
    )


def ctf_event(event: Event, start: int) -> bytes:
    data = struct.pack("<HI", list(FIELDS).index(event.name), start + event.nanoseconds)
    for kind, field, length in FIELDS[event.name]:
        value = event.values[field]
        data += (
            struct.pack("<q" if kind == "long" else "<i", value)
            if isinstance(value, int)
            else (value.encode() + b"\0").ljust(length, b"\0")
        )
    return data


def write_ctf(folder: Path, size: int) -> int:
    folder.mkdir()
    (folder / "metadata").write_text(ctf_metadata())
    # Events hold the low 32 bits of their time, which are the same in every packet.
    per_packet = min(512, max(1, size // PAGE))
    packets = 0
    for cpu in range(CPUS):
        events = list(block_events(cpu))
        body = b"".join(
            ctf_event(event, block * 10**6) for block in range(per_packet) for event in events
        )
        packets = max(1, size // (len(body) * CPUS))
        bits = (44 + len(body)) * 8
        with (folder / f"channel0_{cpu}").open("wb") as file:
            for number in range(1, packets + 1):
                file.write(
                    struct.pack(
                        "<IIQQQQI",
                        0xC1FC1FC1,
                        0,
                        number << 32,
                        (number + 1 << 32) - 1,
                        bits,
                        bits,
                        cpu,
                    )
                    + body
                )
    return packets * per_packet
