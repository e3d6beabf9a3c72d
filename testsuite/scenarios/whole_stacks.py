"""The whole stacks of test.1.er, for tests of where costs are placed."""
from pathlib import Path

from harness import run


def folded(*settings):
    """Each stack, outermost first, with its cost."""
    run("cdbx-print", *settings, "-export", "folded", "stacks.txt", "test.1.er")
    lines = [line.rpartition(" ") for line in Path("stacks.txt").read_text().splitlines()]
    return [(stack.split(";"), float(cost)) for stack, _, cost in lines]
