"""Go programs: names and lines with no symbols, whole stacks, and what cannot be seen."""
import os
import shutil
from pathlib import Path

import pytest

from harness import TARGETS, collect, conda_tool, line_of, made_once, need, report, run
from privileges import need_perf
from whole_stacks import folded

GARBAGE, WITH_C = "runtimes/garbage.go", "runtimes/with_c.go"
# One for each layout of the table of functions; Debian 12 has 1.19.
VERSIONS = ["1.15", "1.17", "debian", "1.26"]
# The C compiler links this one, and leaves the table in no section of its own.
STRIPPED_PIE = ["-ldflags=-s -w", "-buildmode=pie"]


def go_build(source, version, *flags):
    if version == "debian":
        need("go")
    go = "go" if version == "debian" else conda_tool(f"go-{version}", "go")
    cache = made_once(("go cache", version), lambda folder: None)
    environment = {"GOCACHE": str(cache), "GOFLAGS": "", "GO111MODULE": "off", "CC": "gcc",
                   "CGO_ENABLED": str(int(source == WITH_C)),
                   "GOGC": "800", "GOMAXPROCS": "1"}  # some builds compile all of Go's runtime
    folder = made_once((source, version, flags), lambda folder: run(
        go, "build", *flags, "-o", folder / "program", TARGETS / source, env=environment))
    return Path(shutil.copy(folder / "program", os.getcwd()))


def share(wanted, among=lambda stack: True):
    chosen = [(stack, cost) for stack, cost in folded() if among(stack)]
    return sum(cost for stack, cost in chosen if wanted(stack)) / sum(cost for _, cost in chosen)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stripped_program_has_names_lines_and_whole_stacks(version):
    need_perf()
    collect("-p", "hi", go_build(GARBAGE, version, "-ldflags=-s -w"))
    lines = {(row["name"], row["line"]) for row in report("-lines", "test.1.er")["rows"]
             if row.get("file", "").endswith("garbage.go")}
    assert lines >= {("main.mix", line_of(GARBAGE, "the inlined line")),
                     ("main.leaf", line_of(GARBAGE, "the inlined call")),
                     ("main.compute", line_of(GARBAGE, "the call of leaf"))}
    # A function with no frame must not hide its caller.
    assert share(lambda stack: stack[:5] == ["runtime.goexit", "runtime.main", "main.main",
                                             "main.compute", "main.leaf"],
                 among=lambda stack: "main.mix" in stack) > 0.95
    assert any({"main.allocate", "runtime.systemstack"} <= set(stack) for stack, _ in folded())
    assert share(lambda stack: "<Truncated-stack>" in stack) < 0.05


@pytest.mark.parametrize("engine", ["signal", "ring"])
def test_stacks_lead_through_calls_of_c_and_back(engine):
    if engine == "ring":
        need_perf()
    collect("-p", "hi", "--engine", engine, go_build(WITH_C, "debian", *STRIPPED_PIE))
    for inner in "runtime.asmcgocall", "main.leaf":
        assert share(lambda stack: stack[:4] == ["runtime.goexit", "runtime.main", "main.main",
                                                 "main.outer"],
                     among=lambda stack: inner in stack) > 0.9, inner
    assert share(lambda stack: "main.callback" in stack,
                 among=lambda stack: "main.leaf" in stack) > 0.9


def test_gos_own_heap_and_locks_are_said_to_be_unseen():
    collect("-p", "off", "-H", "on", go_build(WITH_C, "debian", *STRIPPED_PIE))
    assert "program holds Go code, whose heap, locks and channels are not seen" in run(
        "cdbx-print", "-heap", "test.1.er").err
    static = go_build(GARBAGE, "debian", "-ldflags=-s -w")
    refusal = collect("-s", "on", static, status=None)
    assert refusal.status != 0 and "Go's own heap and locks are never seen" in refusal.err
