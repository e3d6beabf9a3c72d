"""Probes in other people's code, and among threads that never sleep. Each check yields (subject,
finding, whether it passes)."""
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import build, need, run, truths

HEADINGS = ("Check", "On", "Finding", "Verdict")
WORKLOADS = Path(__file__).resolve().parent / "workloads"
Findings = Iterator[tuple[str, str, bool]]


def debug(program: str, lines: list[str]) -> str:
    Path("script").write_text("\n".join(lines) + "\n")
    return run("cdbx", "-q", "--batch", "-c", "source script", program).out


def everywhere(command: list[str], library: str) -> tuple[str, str, bool]:
    """Puts a condition that is never true on each function that the unwind tables describe."""
    need("readelf", "nm", command[0])
    program = str(shutil.which(command[0]))
    path = re.findall(rf"=> (\S*/{re.escape(library)}\S*)", run("ldd", program).out)[0]
    starts = re.findall(r"FDE cie=\w+ pc=(\w+)", run("readelf", "--debug-dump=frames", path).out)
    address, anchor = re.findall(r"(\w+) T (\w+)", run("nm", "-D", path).out)[0]
    arguments = " ".join(f"'{word}'" for word in command[1:])
    out = debug(program, [
        "stop in __libc_start_main -temp", f"run {arguments} > out",
        *(f"stopi at (char *){anchor} + {int(start, 16) - int(address, 16)} -if $sp == 0"
          for start in starts), "cont", "status"])
    probes = out.count("    by probe\n")
    is_usual = Path("out").read_text() == run(*command).out and "exit code is 0" in out
    return (library, f"{probes} of {len(starts)} entries took a probe; "
            f"{'the usual' if is_usual else 'ANOTHER'} result",
            is_usual and probes > 0.95 * len(starts))


def probes_everywhere() -> Findings:
    sqlite = ["sqlite3", ":memory:", f".read {WORKLOADS / 'queries.sql'}"]
    thrower = [str(build("probes/objects.cc", "-std=c++17"))]
    yield everywhere(sqlite, "libsqlite3")
    yield everywhere(thrower, "libstdc++")
    yield everywhere(thrower, "libgcc_s")


def probes_in_rounds() -> Findings:
    rounds, threads, calls = 200, 8, 501
    lines = ["stop in round_done", f"run {rounds + 1} {threads}"]
    for number in range(3, rounds + 3):
        place = ("hot", "hot_middle", "(char *)hot + 2")[number % 3]
        lines += [f"stopi at {place} -if $arg1 > 0 -count infinity", "cont", f"status -v {number}",
                  f"delete {number}"]
    out = debug(str(build("probes/busy.c", "-pthread", "-DPAUSE_US=0")), [*lines, "cont"])
    exact = out.count(f"    hit {threads * calls} times")
    yield (f"{threads} busy threads", f"{exact} of {rounds} counts exact; "
           f"{out.count('by probe')} by probe", exact == rounds and truths(out)["faults"] == 0)


ALL = [probes_everywhere, probes_in_rounds]
