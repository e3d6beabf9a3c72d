"""Experiments with made-up records, for tests that need every figure to be exact.

    story = Story(CLOCK)
    story.cpu("main parse", 30)     # 30 ms in parse, called from main
    story.save("test.1.er")

Functions are generated code, named by code records, so no binary is needed.
"""
import functools
import re

from harness import SOURCE, TARGETS, made_once, need, run

MS = 1_000_000
CLOCK, OFFCPU, HEAP, SYNC, MPI = 1, 2, 4, 8, 16
START, END, PERIODIC, STOP, MANUAL = range(5)
PAUSED, RESUMED, STOPPED, CONTINUED, CLOSED = range(5)
FORK, EXEC, SPAWN = 1, 2, 3
MUTEX, READ_LOCK, WRITE_LOCK, CONDITION = range(4)
KERNEL = 0xffff_ffff_8000_0000


@functools.cache
def layouts():
    """For each kind of record, its number and its fields with their codings."""
    need("gcc")
    text = run("gcc", "-E", "-P", "-xc", f"-I{SOURCE}", SOURCE / "common/format/records.def").out
    return {name: (number, re.findall(r"([A-Z]+)\((\w+)\)", fields)) for name, number, fields in
            re.findall(r"\bRECORD\(\w+, (\w+), (\d+), \w+,((?:\s*[A-Z]+\(\w+\))*)", text)}


def format_program(name):
    """Builds a program of targets/analyzer that uses common/format."""
    need("gcc")
    basics = ("buffer", "error", "file", "log", "memory", "table", "text", "units")
    sources = [TARGETS / f"analyzer/{name}.c", *(SOURCE / "common/format").glob("*.c"),
               *(SOURCE / f"common/{basic}.c" for basic in basics)]
    return made_once(name, lambda folder: run(
        "gcc", "-D_GNU_SOURCE", f"-I{SOURCE}", *sources, "-lzstd", "-lm", "-pthread", "-o",
        folder / name)) / name


class Story:
    """The records of one experiment. New records belong to `process` and `tid`."""

    def __init__(self, contents=CLOCK, start_ns=1000 * MS, **experiment):
        self.lines, self.addresses = [], {}
        self.now, self.process, self.tid = start_ns, 1, 100
        self.add("experiment", **{"contents": contents, "clock_interval_ns": MS, "cpu_count": 2,
                                  "realtime_ns": 1_700_000_000_000 * MS, "clock_engine": "signal",
                                  "host": "here", "clock": "one", **experiment})
        self.add("process_start", pid=100, path="/bin/demo", command="demo --fast")
        self.add("thread", name="demo")
        self.add("sample", reason=START)

    def address(self, function):
        """`f+4` is an address inside f, and a number is an address with no name."""
        if function.startswith("0x"):
            return int(function, 16)
        name, offset = re.fullmatch(r"(.*?)(?:\+(\d+))?", function).groups()
        if name not in self.addresses:
            is_kernel = name.startswith("sys_")
            self.addresses[name] = KERNEL * is_kernel + 0x1000 * (len(self.addresses) + 1)
            self.add("code_load", start=self.addresses[name], size=0x100, name=name, file="demo.c",
                     is_kernel=int(is_kernel))
        return self.addresses[name] + int(offset or 0)

    def stack(self, functions):
        """Functions are listed outermost first. A leading `...` marks a truncated stack."""
        functions = functions.split() if isinstance(functions, str) else functions
        return ",".join(each if each == "..." else str(self.address(each))
                        for each in reversed(functions))

    def add(self, kind, /, **values):
        number, fields = layouts()[kind]
        assert set(values) <= {name for _, name in fields}
        empty = {"TEXT": "", "STACK": "", "TIME": self.now}
        cells = [self.stack(values.get(name, "")) if coding == "STACK"
                 else values.get(name, empty.get(coding, 0)) for coding, name in fields]
        self.now += 1
        self.lines.append("\t".join(map(str, [number, self.process, self.tid, self.now, *cells])))

    def idle(self, milliseconds):
        self.now += int(milliseconds * MS)

    def cpu(self, stack, milliseconds):
        """One clock sample for each millisecond."""
        for _ in range(milliseconds):
            self.idle(1)
            self.add("clock", stack=stack, cpu_ns=MS)

    def allocate(self, stack, address, size):
        self.add("allocation", stack=stack, address=address, size=size)

    def release(self, address):
        self.add("release", address=address)

    def wait(self, stack, lock, milliseconds, kind=MUTEX):
        self.add("wait_begin", stack=stack, object=lock, kind=kind)
        self.idle(milliseconds)
        self.add("wait_end", duration_ns=milliseconds * MS)

    def start_process(self, number, origin, parent=1, pid=None, command="child"):
        self.process, self.tid = number, pid or 100 * number
        self.add("process_start", pid=self.tid, parent=parent, origin=origin,
                 path=f"/bin/{command}", command=command)

    def take_text(self):
        """The records added since the last call, as input for the forge program."""
        text, self.lines = "".join(line + "\n" for line in self.lines), []
        return text.encode(errors="surrogateescape")

    def save(self, name="test.1.er", state="closed"):
        if state == "closed":
            self.add("state", state=CLOSED)
        run(format_program("forge"), name, state, stdin=self.take_text())
        return name
