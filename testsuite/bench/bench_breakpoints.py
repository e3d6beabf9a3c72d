"""The cost of a breakpoint whose condition is false, beside gdb's."""
import harness
from measure import alternate, show, wall_seconds


def microseconds_a_hit(command_for, hits):
    """Subtracts a run with one hit, so that the debugger's start-up time does not count."""
    return (wall_seconds(*command_for(hits)) - wall_seconds(*command_for(1))) / hits * 1e6


def bench_false_condition():
    harness.need("gdb")
    program = harness.build("workloads/ticks.c")

    def ours(hits):
        return "cdbx", "-q", "--batch", "-c", f"stop in tick -if i < 0; run {hits}", program

    def gdb(hits):
        return "gdb", "-nx", "-batch", "-ex", "break tick if i < 0", "-ex", f"run {hits}", program

    costs = alternate(ours=lambda: microseconds_a_hit(ours, 40000),
                      gdb=lambda: microseconds_a_hit(gdb, 5000))
    show("breakpoint whose condition is false", costs["ours"], costs["gdb"], unit="us",
         against="gdb", at_most=1 / 8)
