"""What heap and lock tracing add to the bare program, beside what the peers add."""
import os
import re
import shutil
from pathlib import Path

from harness import TARGETS, build, need, run
from measure import alternate, show, wall_seconds

PYTHON = ["/usr/bin/python3", TARGETS / "workloads/interpreter.py"]
MALLOC = {"PYTHONMALLOC": "malloc"}
COLLECT = ["cdbx-collect", "-O", "run.er", "-A", "off"]


def ns_per_op(*command):
    return float(re.search(r"ns_per_op (\S+)", run(*command).out)[1])


def size_of(path):
    return sum(file.stat().st_size for file in Path(path).rglob("*"))


def show_added(work, figures, **wording):
    show(work, figures["ours"] - figures["bare"], figures["peer"] - figures["bare"], **wording)


def compare_churn(*arguments, times=1):
    need("heaptrack")
    churn = [build("workloads/churn.c"), *arguments]
    return alternate(times=times, bare=lambda: ns_per_op(*churn),
                     ours=lambda: ns_per_op(*COLLECT, "-H", "on", *churn),
                     peer=lambda: ns_per_op("heaptrack", "-r", "-o", "peer", *churn))


def bench_heap_one_thread():
    show_added("churn, added to an allocation and release", compare_churn(times=2),
               unit="ns", against="heaptrack -r", at_most=1 / 4)
    [peer] = Path().glob("peer.raw.*")
    show("churn, closed experiment", size_of("run.er") / 1e6, peer.stat().st_size / 1e6, unit="MB",
         against="heaptrack -r", at_most=1)


def bench_heap_two_threads():
    show_added("churn on two threads, added to an allocation and release",
               compare_churn(1000000, 2), unit="ns", against="heaptrack -r", at_most=1 / 10)


def bench_heap_sampled():
    churn = [build("workloads/churn.c")]
    figures = alternate(times=7, bare=lambda: ns_per_op(*churn),
                        ours=lambda: ns_per_op(*COLLECT, "-H", 524288, *churn))
    show("churn, sampled every 512 KB", figures["ours"], figures["bare"], unit="ns",
         against="alone", at_most=1.1)


def bench_heap_python():
    """Like heaptrack, it records native frames only. bench_python.py has both kinds."""
    need("heaptrack", "heaptrack_print", PYTHON[0])
    native = [*COLLECT, "--python", "off"]
    figures = alternate(bare=lambda: wall_seconds(*PYTHON, env=MALLOC),
                        ours=lambda: wall_seconds(*native, "-H", "on", *PYTHON, env=MALLOC),
                        peer=lambda: wall_seconds("heaptrack", "-o", "peer", *PYTHON, env=MALLOC))
    show_added("python3, added to the whole command", figures, unit="s", against="heaptrack",
               at_most=1 / 4)
    [peer] = Path().glob("peer.*")
    figures = alternate(
        times=2, heap=lambda: wall_seconds("cdbx-print", "-heap", "-allocs", "-leaks", "run.er"),
        functions=lambda: wall_seconds("cdbx-print", "-functions", "run.er"),
        peer=lambda: wall_seconds("heaptrack_print", peer))
    for name, reports in ("heap", "heap, allocs and leaks"), ("functions", "functions"):
        show(f"python3, printing {reports}", figures[name], figures["peer"], unit="s",
             against="heaptrack_print", at_most=1 / 2)


def reading_cost(experiment):
    """The CPU seconds and peak kilobytes of cdbx-print. It is started by `time`, because a direct
    child of Python would inherit Python's peak memory use."""
    need("time")
    run("time", "-o", "usage", "-f", "%U %S %M", "cdbx-print", "-outfile", os.devnull, "-allocs",
        "-leaks", "-heap", experiment)
    user_s, system_s, peak_kb = map(float, Path("usage").read_text().split())
    return user_s + system_s, peak_kb


def bench_reading_scales():
    churn = build("workloads/churn.c")
    for name, count in ("small.er", 1000000), ("large.er", 10000000):
        run("cdbx-collect", "-o", name, "-H", "on", churn, count)
    (small_s, small_kb), (large_s, large_kb) = reading_cost("small.er"), reading_cost("large.er")
    show("reading ten times the events", large_s, small_s, unit="s", against="once", at_most=12)
    show("reading ten times the events", large_kb, small_kb, unit="KB", against="once", at_most=1.5)


def bench_free_locks():
    need("gprofng")
    locks = build("workloads/locks.c")

    def peer():
        shutil.rmtree("peer.er", ignore_errors=True)
        return ns_per_op("gprofng", "collect", "app", "-s", "on", "-o", "peer.er", locks)

    figures = alternate(bare=lambda: ns_per_op(locks),
                        ours=lambda: ns_per_op(*COLLECT, "-s", "on", locks), peer=peer)
    show_added("locks, added to a free lock and unlock", figures, unit="ns", against="gprofng",
               at_most=1 / 10)
