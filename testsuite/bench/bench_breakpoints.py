"""The cost of a breakpoint whose condition is false, beside gdb's."""
import re

import harness
from measure import alternate, show, wall_seconds


def microseconds_a_hit(command_for, hits):
    """Subtracts a run with one hit, so that the debugger's start-up time does not count."""
    return (wall_seconds(*command_for(hits)) - wall_seconds(*command_for(1))) / hits * 1e6


def bench_false_condition():
    harness.need("gdb")
    program = harness.build("workloads/ticks.c")

    def ours(hits):
        commands = f"dbxenv probes off; stop in tick -if i < 0; run {hits}"
        return "cdbx", "-q", "--batch", "-c", commands, program

    def gdb(hits):
        return "gdb", "-nx", "-batch", "-ex", "break tick if i < 0", "-ex", f"run {hits}", program

    costs = alternate(ours=lambda: microseconds_a_hit(ours, 40000),
                      gdb=lambda: microseconds_a_hit(gdb, 5000))
    show("trap whose condition is false", costs["ours"], costs["gdb"], unit="us",
         against="gdb", at_most=1 / 8)


def bench_false_condition_in_a_probe():
    """The program times its own loop, and the figure is what a debugger adds to one call."""
    harness.need("gdb")
    program = harness.build("workloads/calls.c")
    condition, calls = "request->number < 0", 100000000

    def nanoseconds(*command):
        return float(re.search(r"ns_per_op (\S+)", harness.run(*command).out)[1])

    costs = alternate(
        alone=lambda: nanoseconds(program, calls),
        ours=lambda: nanoseconds("cdbx", "-q", "--batch", "-c",
                                 f"stop in handle -if {condition}; run {calls}", program),
        gdb=lambda: nanoseconds("gdb", "-nx", "-batch", "-ex", f"break handle if {condition}",
                                "-ex", "run 5000", program))
    show("probe whose condition is false", costs["ours"] - costs["alone"],
         (costs["gdb"] - costs["alone"]) / 10000, unit="ns", against="1/10,000 of gdb's", at_most=1)
