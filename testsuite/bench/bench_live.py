"""The cost of `analyze` at a stop, and of a `stop heapsize` whose limit is never reached."""
import time

import harness
from measure import alternate, show, wall_seconds


def bench_analyze_after_a_minute():
    """Records a minute of CPU time at 1 ms. Two threads share the work, to halve the wait."""
    program = harness.build("workloads/split.c")
    session = harness.background("cdbx", "-q", program)

    def seconds_for(commands):
        start = time.perf_counter()
        session.stdin.write(f"{commands}; echo answered\n")
        session.stdin.flush()
        while session.stdout.readline() not in ("answered\n", ""):
            pass
        return time.perf_counter() - start

    seconds_for("dbxenv stop_cost off; collector profile timer 1m enable; stop in _exit; run 30 2")
    show("analyze functions after a minute at 1 ms", 1000 * seconds_for("analyze functions"), 100,
         unit="ms", against="budget", at_most=1)


def bench_armed_heapsize():
    program = harness.build("workloads/churn.c")

    def seconds_with(handler):
        commands = f"collector heaptrace on archive off enable; {handler} run"
        return lambda: wall_seconds("cdbx", "-q", "--batch", "-c", commands, program)

    seconds = alternate(times=3, armed=seconds_with("stop heapsize 100GB;"), plain=seconds_with(""))
    show("churn.c with stop heapsize", seconds["armed"], seconds["plain"], unit="s",
         against="heaptrace alone", at_most=1.1)
