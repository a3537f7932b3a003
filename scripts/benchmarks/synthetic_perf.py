"""Writes the workload of synthetic_traces as a perf.data, for any machine and at any size."""

import struct
from collections.abc import Iterator
from pathlib import Path

from synthetic_traces import BLOCK_NS, CPUS, FIELDS, Event, Machine, block_events

SAMPLE_TYPE = 0x10587  # IDENTIFIER, IP, TID, TIME, CPU, PERIOD and RAW
LOST, COMM, SAMPLE, LOST_SAMPLES = 2, 3, 9, 13
ATTRIBUTE, TRACING_DATA, FINISHED_ROUND = 64, 66, 68
ATTRIBUTE_SIZE, HEADER_SIZE = 112, 104
MARK = 0x7A7A7A7A00000000
"""Added to the times of a block, so that they can be found in its bytes."""


class PerfWriter:
    def __init__(self, machine: Machine | None = None) -> None:
        self.machine = machine or Machine()
        self.pack = self.machine.pack

    def record(self, kind: int, body: bytes = b"") -> bytes:
        return self.pack("IHH", kind, 1, 8 + len(body)) + body

    def side_record(self, kind: int, body: bytes, time: int = 0, cpu: int = 0) -> bytes:
        return self.record(kind, body + self.pack("IIQIIQ", 0, 0, time, cpu, 0, 1))

    def sample(self, event: Event, start: int) -> bytes:
        raw = self.machine.record(event)
        raw += bytes(-(len(raw) + 4) % 8)
        tid, identifier = event.task[1], list(FIELDS).index(event.name) + 1
        return self.record(SAMPLE, self.pack("QQIIQIIQI", identifier, 0, tid, tid,
                                             start + event.nanoseconds, event.cpu, 0, 1, len(raw)) + raw)

    def names(self) -> bytes:
        return b"".join(self.side_record(COMM, self.pack("II", 1000 + cpu, 1000 + cpu) + b"sender%d\0" % cpu)
                        for cpu in range(CPUS))

    def rounds(self, blocks: int) -> Iterator[bytes]:
        """Each CPU's block comes whole, so the file is not in the order of time."""
        events = [event for cpu in range(CPUS) for event in block_events(cpu)]
        pieces = [self.sample(event, MARK).split(self.pack("Q", MARK + event.nanoseconds)) for event in events]
        time = struct.Struct(self.machine.order + "Q").pack
        for number in range(blocks):
            start = (10000 + number) * BLOCK_NS
            yield b"".join(time(start + event.nanoseconds).join(piece)
                           for event, piece in zip(events, pieces)) + self.record(FINISHED_ROUND)

    def attribute(self, index: int) -> bytes:
        sample_id_all = 1 << (18 if self.machine.order == "<" else 63 - 18)
        fields = self.pack("IIQQQQQ", 2, ATTRIBUTE_SIZE, 100 + index, 1, SAMPLE_TYPE, 0, sample_id_all)
        return fields.ljust(ATTRIBUTE_SIZE, b"\0")

    def tracing_data(self) -> bytes:
        data = self.machine.headers().replace(b"tracing6\0", b"tracing0.6\0")
        data = data[:data.rindex(b"options  ") - 4]
        return data + bytes(-len(data) % 8)

    def pipe_header(self) -> bytes:
        data = self.tracing_data()
        return (self.pack("QQ", 0x32454C4946524550, 16)
                + b"".join(self.record(ATTRIBUTE, self.attribute(index) + self.pack("Q", index + 1))
                           for index in range(len(FIELDS)))
                + self.record(TRACING_DATA, self.pack("II", len(data), 0)) + data)

    def file_header(self, size: int) -> bytes:
        """For records of that size, which the sections of file_ending() follow."""
        count, entry = len(FIELDS), ATTRIBUTE_SIZE + 16
        attributes = HEADER_SIZE + 8 * count
        tracing_data_and_host_name = self.pack("l", 0b1010).ljust(32, b"\0")
        return (self.pack("9Q", 0x32454C4946524550, HEADER_SIZE, entry, attributes, entry * count,
                          attributes + entry * count, size, 0, 0) + tracing_data_and_host_name
                + self.pack(f"{count}Q", *range(1, count + 1))
                + b"".join(self.attribute(index) + self.pack("QQ", HEADER_SIZE + 8 * index, 8)
                           for index in range(count)))

    def file_ending(self, offset: int) -> bytes:
        data, host = self.tracing_data(), self.machine.sized("I", "test\0\0\0\0")
        return self.pack("4Q", offset + 32, len(data), offset + 32 + len(data), len(host)) + data + host

    def file(self, records: bytes) -> bytes:
        start = self.file_header(len(records)) + records
        return start + self.file_ending(len(start))


def write_perf_data(path: Path, size: int, machine: Machine | None = None) -> int:
    """Writes about `size` bytes, and returns how many blocks each CPU has."""
    writer = PerfWriter(machine)
    block = len(next(writer.rounds(1)))
    blocks = max(1, size // block)
    with path.open("wb") as file:
        file.write(writer.file_header(len(writer.names()) + blocks * block) + writer.names())
        file.writelines(writer.rounds(blocks))
        file.write(writer.file_ending(file.tell()))
    return blocks
