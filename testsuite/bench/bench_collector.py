"""What a clock profile costs on disk, and how much of it has whole stacks."""
from pathlib import Path

import harness
import measure


def bench_python_profile():
    harness.need("/usr/bin/python3")
    script = harness.TARGETS / "workloads/interpreter.py"
    session = harness.cdbx("/usr/bin/python3",
                           "collector profile timer 1m archive off enable; stop in Py_FinalizeEx; "
                           f"run {script} 240; collector status; cont")
    samples = int(session.out.split("clock events:")[1].split()[0])
    size = sum(path.stat().st_size for path in Path("test.1.er").iterdir())
    measure.show(f"interpreter.py 240, size of one of {samples} clock samples", size / samples, 100,
                 unit="bytes", against="budget", at_most=1)
    rows = harness.functions()
    total = rows["<Total>"]["i.totalcpu"]
    measure.show("interpreter.py 240, CPU time whose stack does not reach _start",
                 total - rows["_start"]["i.totalcpu"], total, unit="s", against="all",
                 at_most=0.005)
