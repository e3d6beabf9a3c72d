"""The ring engine beside perf's DWARF mode."""
import re
import shutil
from pathlib import Path

from harness import TARGETS, build, cdbx, collect, run
from measure import alternate, show, wall_seconds
from privileges import with_kernel

PERF_RECORD = ("perf", "record", "-q", "-N", "-e", "cpu-clock", "--call-graph", "dwarf")
PERF_REPORT = ("perf", "report", "--stdio", "--children", "-i", "perf.data")
PEER = "perf record --call-graph dwarf"


def bench_sample_cost():
    with_kernel()
    program = build("workloads/gaps.c")

    def microseconds(result):
        return int(re.search(r"ns_per_op (\d+)", result.out)[1]) / 1000

    figures = alternate(
        times=3,
        ours=lambda: microseconds(cdbx(program, "collector profile timer 100u; collector enable; "
                                       "run 0.5")),
        peer=lambda: microseconds(run(*PERF_RECORD, "-c", 100000, program, 0.5)))
    show("a sample of gaps.c at 100 us", figures["ours"], figures["peer"], unit="us", against=PEER,
         at_most=1.15)


def bench_size_and_report():
    with_kernel()
    workload = (shutil.which("python3", path="/usr/bin"), TARGETS / "workloads/interpreter.py", 80)
    collect("-p", "1", "-A", "off", "--python", "off", *workload)  # as perf does
    run(*PERF_RECORD, "-c", 1000000, *workload)
    size = sum(path.stat().st_size for path in Path("test.1.er").rglob("*"))
    show("disk space for interpreter.py at 1 ms", size / 1024,
         Path("perf.data").stat().st_size / 1024, unit="KB", against=PEER, at_most=0.01)
    figures = alternate(ours=lambda: wall_seconds("cdbx-print", "-functions", "test.1.er"),
                        peer=lambda: wall_seconds(*PERF_REPORT))
    show("printing its functions", figures["ours"], figures["peer"], unit="s",
         against="perf report --children", at_most=0.25)
