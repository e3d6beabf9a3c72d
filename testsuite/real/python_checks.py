"""Profiles of Python: against a program's own figures and against py-spy's, and CPython's
regression tests with everything on. Each check yields (subject, finding, whether it passes)."""
import math
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import TARGETS, background, collect, conda_tool, cpu, functions, report, run
from pythons import ALL as BUILDS
from pythons import python

HEADINGS = ("Check", "On", "Finding", "Verdict")
WORKLOADS = Path(__file__).resolve().parent / "workloads"
TICK_S = 0.004
EVERYTHING = ["-p", "100u", "--offcpu", "-H", "on", "-s", "on", "-r", "deadlock", "-i", "on"]


def whole_share():
    """The percentage of CPU time whose stack is not cut, and has a Python frame above its outermost
    evaluation loop if it has one."""
    names = {row["name"] for row in report("-functions", "test.1.er")["rows"]
             if re.fullmatch(r".*\.py|<.*>", row.get("object") or "")}
    run("cdbx-print", "-export", "folded", "folded", "test.1.er")
    sums = Counter()
    for line in Path("folded").read_text().splitlines():
        stack, cost = line.rsplit(" ", 1)
        outer, loop, _ = stack.partition(";_PyEval_EvalFrameDefault")
        is_cut = stack.startswith(("<Truncated-stack>", "<Unattributed>"))
        sums[not is_cut and (not loop or outer.split(";")[-1].split(" (")[0] in names)] += int(cost)
    return 100 * sums[True] / sums.total()


def python_layers():
    """A part runs without a break, so only its first and last samples can be misplaced."""
    for name in BUILDS:
        done = collect("-O", "test.1.er", "-p", "1", "-H", "on", python(name),
                       TARGETS / "workloads/layers.py")
        rows = functions("test.1.er", "-frames", "python")
        truths = re.findall(r"^truth (\S+) (\S+) (\S+)$", done.out, re.M)
        error = max(abs((cpu(rows, part) or cpu(rows, part.split(".")[-1])) - float(value))
                    for kind, part, value in truths if kind == "cpu")
        extra = [rows.get(part, {}).get("i.heapallocbytes", 0) - int(value)
                 for kind, part, value in truths if kind == "bytes"]
        is_hidden = name.endswith("t") and "mimalloc" in run("cdbx-print", "-heap", "test.1.er").out
        whole = whole_share()
        # Each of the ten blocks also holds a NUL and, in some builds, a header.
        is_exact = extra[0] == extra[1] and extra[0] in range(10, 1000, 10)
        sizes = "hidden, with a note" if is_hidden else f"{extra[0] // 10} more for each block"
        passes = error <= 8 * TICK_S and (is_hidden or is_exact) and whole >= 99
        yield (name, f"CPU time off by {1000 * error:.0f} ms of 500; bytes {sizes}; "
               f"{whole:.1f}% whole", passes)


def python_whole_stacks():
    for name in BUILDS:
        collect("-O", "test.1.er", "-p", "1", python(name),
                TARGETS / "workloads/interpreter.py", 40)
        whole = whole_share()
        yield name, f"{whole:.2f}% of the CPU time has a whole stack", whole >= 99


def python_numpy():
    """py-spy watches the very run that cdbx profiles. It samples by the wall clock."""
    parts = ["sorts", "copies", "transforms", "powers", "loops"]
    job = background("cdbx-collect", "-p", "1", conda_tool("py-spy", "python3"), "-c",
                     "import os, runpy; print(os.getpid(), flush=True); input();"
                     f"runpy.run_path('{WORKLOADS / 'arrays.py'}')")
    spy = background(conda_tool("py-spy", "py-spy"), "record", "--nonblocking", "-r", 200, "-f",
                     "raw", "-o", "spied", "-p", job.stdout.readline().strip())
    spy.stdout.readline()
    job.communicate("\n")
    spy.communicate()
    theirs = Counter()
    for line in Path("spied").read_text().splitlines():
        for part in parts:
            theirs[part] += int(line.split()[-1]) * (f";{part} (" in line)
    rows = functions("test.1.er", "-frames", "python")
    for part in parts:
        ours = cpu(rows, part) / sum(cpu(rows, each) for each in parts)
        share = theirs[part] / theirs.total()
        noise = 3 * math.sqrt(2 * share * (1 - share) / theirs.total())
        yield part, f"{100 * ours:.1f}%; py-spy {100 * share:.1f}%", abs(ours - share) <= noise


def regression_verdicts(prefix, part):
    background(*prefix, python("debian"), "-m", "test", "--junit-xml", "results.xml", part,
               stdout=open("out", "a"), stderr=open("errors", "a")).wait()
    return {(case.get("name"), *(each.tag for each in case if "system" not in each.tag))
            for case in ElementTree.parse("results.xml").iter("testcase")}


def python_regression():
    if run(python("debian"), "-c", "import test.test_gc", status=None).status:
        pytest.skip("needs CPython's test suite")
    for part in "test_threading", "test_signal", "test_gc", "test_asyncio", "test_generators":
        alone = regression_verdicts(["env", "--default-signal"], part)
        Path("results.xml").unlink()
        changed = alone ^ regression_verdicts(
            ["env", "--default-signal", "cdbx-collect", "-O", f"{part}.er", *EVERYTHING], part)
        names = " ".join(sorted({case[0] for case in changed}))
        yield part, f"{len(alone)} tests; different: {names or 'none'}", not changed


def check(function, show):
    verdicts = []
    for subject, finding, passes in function():
        show(function.__name__, subject, finding, "pass" if passes else "FAIL")
        verdicts.append(passes)
    return all(verdicts)


ALL = [python_layers, python_whole_stacks, python_numpy, python_regression]
