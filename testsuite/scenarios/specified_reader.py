"""A second reader of undamaged experiments, written only from what docs/format.md says."""
import ctypes
import heapq
import io
import itertools
import re
import struct
from collections import defaultdict
from dataclasses import dataclass

from harness import SOURCE

SPECIFICATION = (SOURCE / "docs/format.md").read_text()
LAYOUTS = {int(kind): re.findall(r"(\w+) `(\w)`", fields) for kind, fields
           in re.findall(r"^\| (\d+)\*? \| `\w+` \| (.*) \|$", SPECIFICATION, re.M)}
MPI_FUNCTIONS = re.findall(r"`(\w+)`", SPECIFICATION.split("| From | Functions |")[1].split("#")[0])
CONTEXT, PROCESS_START, FRAME, ALLOCATION, RELEASE = 1, 4, 14, 21, 22
PAGE, WRAP = 4096, 1 << 64


@dataclass
class Record:
    kind: int
    process: int
    tid: int
    time: int
    fields: dict

    def __str__(self):
        """Returns the value in the form that targets/analyzer/dump.c prints."""
        fields = [value.hex() if isinstance(value, bytes)
                  else f"MPI_{MPI_FUNCTIONS[value]}" if name == "function" else value
                  for name, value in self.fields.items()]
        fields += [len(value) for name, value in self.fields.items() if name in ("format", "data")]
        return "\t".join(map(str, [self.kind, self.process, self.tid, self.time, *fields]))


def varint(source):
    number = 0
    for shift in itertools.count(0, 7):
        [byte] = source.read(1)
        number |= (byte & 127) << shift
        if byte < 128:
            return number


def unzigzag(number):
    return -(number + 1) // 2 if number % 2 else number // 2


def read_field(source, coding, time, last, next_node):
    if source.tell() == len(source.getbuffer()):  # the field was added in a later version
        return b"" if coding in "xb" else 0
    if coding == "x":
        return b"".join(iter(lambda: source.read(1), b"\0"))
    number = varint(source)
    if coding == "b":
        return source.read(number)
    if coding in "ac":
        step = unzigzag(number % 2**61) * 8 + (number >> 61) if coding == "a" else unzigzag(number)
        last[coding] = (last[coding] + step) % WRAP
        return last[coding]
    return {"i": unzigzag(number), "t": time - unzigzag(number),
            "p": next_node - number}.get(coding, number) % WRAP


def read_blocks(source):
    zstd = ctypes.CDLL("libzstd.so.1")
    while size := int.from_bytes(source.read(4), "little"):
        block, columns = io.BytesIO(source.read(size)), defaultdict(io.BytesIO)
        while block.tell() < size:
            number, plain, packed = varint(block), varint(block), varint(block)
            out = ctypes.create_string_buffer(plain)
            zstd.ZSTD_decompress(out, ctypes.c_size_t(plain), block.read(packed),
                                 ctypes.c_size_t(packed))
            columns[number] = io.BytesIO(out.raw)
        yield columns


def read_closed(data):
    process, tid, time, next_node = 0, 0, 0, 2
    last = defaultdict(lambda: defaultdict(int))
    for columns in read_blocks(io.BytesIO(data[32:])):
        for kind in columns[0].read():
            time += 0 if kind == CONTEXT else unzigzag(varint(columns[1]))
            fields = {name: read_field(columns[16 * kind + i], coding, time, last[tid % 64],
                                       next_node) for i, (name, coding) in enumerate(LAYOUTS[kind])}
            if kind == FRAME:
                fields["node"] = next_node
                next_node += 1
            if kind == CONTEXT:
                process, tid = fields.values()
            else:
                yield Record(kind, process, tid, time, fields)


def find_streams(data):
    streams, offset = defaultdict(bytes), 4194304
    while offset < struct.unpack_from("<Q", data, 64)[0]:
        mark, size, stream, used = struct.unpack_from("<QIII", data, offset)
        is_chunk = mark == int.from_bytes(b"cdbxchnk", "little") + offset
        if is_chunk:
            streams[stream] += data[offset + 24:offset + used]
        offset += size if is_chunk else PAGE
    return streams.values()


def read_packed(first, source, last):
    """The kind, the step in time and the fields."""
    word = int.from_bytes(first + source.read(3), "big")
    last["a"] = (last["a"] + (word % 2**21 - 2**20) * 8) % WRAP
    if word >> 30 & 1:
        return RELEASE, word >> 21 & 511, {"stack": 0, "address": last["a"]}
    stack, size = divmod(int.from_bytes(source.read(4), "big"), 2**12)
    return ALLOCATION, word >> 21 & 511, {"stack": stack, "address": last["a"], "size": size}


def read_stream(source):
    """Gives each record with the stream's list of nodes, which the caller extends at each frame."""
    process, tid, time, last, nodes = 0, 0, 0, defaultdict(int), [0, 1]
    while first := source.read(1):
        if first[0] >= 128:
            kind, step, fields = read_packed(first, source, last)
        else:
            kind, rest = first[0], io.BytesIO(source.read(varint(source)))
            step = unzigzag(varint(rest))
            fields = {name: read_field(rest, coding, time + step, last, len(nodes))
                      for name, coding in LAYOUTS[kind]}
        time += step
        if kind == CONTEXT:
            process, tid = fields.values()
        else:
            yield Record(kind, process, tid, time, fields), nodes


def read_open(data):
    streams = [read_stream(io.BytesIO(stream)) for stream in find_streams(data)]
    new_nodes, latest, from_outside, aliases = itertools.count(2), {}, set(), {}
    for record, nodes in heapq.merge(*streams, key=lambda pair: pair[0].time):
        fields = record.fields
        fields.update({name: nodes[fields[name]] for name, coding in LAYOUTS[record.kind]
                       if coding in "sp"})
        if record.kind == FRAME:
            fields["node"] = next(new_nodes)
            nodes.append(fields["node"])
        if record.kind == PROCESS_START:
            pid = fields["pid"]
            if fields["is_from_outside"]:
                from_outside.add(pid)
            elif pid in from_outside:
                from_outside.remove(pid)
                aliases[record.process] = latest[pid]
                continue
            latest[pid] = record.process
            fields["parent"] = aliases.get(fields["parent"], fields["parent"])
        record.process = aliases.get(record.process, record.process) or latest.get(record.tid, 0)
        yield record


def read_records(experiment):
    if (experiment / "records").exists():
        return read_closed((experiment / "records").read_bytes())
    return read_open((experiment / "events").read_bytes())
