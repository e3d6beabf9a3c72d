"""The time to reach a breakpoint and print the stack in a large program, beside gdb's."""
import shutil
import time

import harness
import measure


def seconds_to_stack(*command):
    start = time.perf_counter()
    out = harness.run(*command, is_timed=True).out
    elapsed = time.perf_counter() - start
    assert "Py_RunMain" in out, out
    return elapsed


def bench_first_stack():
    harness.need("gdb", "python3.11-dbg")
    python = shutil.which("python3.11-dbg")
    times = measure.alternate(
        times=3,
        cdbx=lambda: seconds_to_stack("cdbx", "-q", "--batch", "-c",
                                      "stop in builtin_print; run -c 'print(1)'; where", python),
        gdb=lambda: seconds_to_stack("gdb", "-nx", "-batch", "-ex", "break builtin_print", "-ex",
                                     "run", "-ex", "backtrace", "--args", python, "-c", "print(1)"))
    measure.show("CPython, start to first stack", times["cdbx"], times["gdb"], unit="s",
                 against="gdb", at_most=1 / 4)
