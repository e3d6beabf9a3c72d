"""Python's frames in recorded stacks, against what the interpreter says of itself."""
import json
import re
import shutil
from collections import Counter

import pytest

from harness import TARGETS, build, collect, functions, report, run
from pythons import ALL, python, stripped_copy

SCRIPT = TARGETS / "python_stacks.py"
HAZARDS = TARGETS / "python_hazards.py"
PYTHON_FRAME = re.compile(r"(\S+) at (.*\.py|<.*>):(\d+)")


def marked_rows(*settings):
    rows = report(*settings, "-limit", "none", "-leaks", "test.1.er")["rows"]
    return [row for row in rows[1:] if 70000 < row["mean_bytes"] < 71000]


def python_frames(stack):
    return tuple((found[1], found[2], int(found[3]))
                 for found in map(PYTHON_FRAME.fullmatch, stack) if found)


def check_marks(output, *settings):
    """Returns the recorded stacks of the marks."""
    expected, recorded = Counter(), Counter()
    for size, stack in map(json.loads, output.splitlines()):
        expected[tuple(map(tuple, stack))] += size
    rows = marked_rows(*settings)
    for row in rows:
        recorded[python_frames(row["stack"])] += row["bytes"]
    assert len(expected) > 55 and recorded == expected
    return [row["stack"] for row in rows]


@pytest.mark.parametrize("name", ALL)
def test_each_allocation_has_the_stack_that_python_reports(name):
    done = collect("-H", "on", "-A", "off", python(name), SCRIPT)
    for stack in check_marks(done.out):
        if any(frame.startswith("_PyEval_EvalFrameDefault") for frame in stack):
            callees = {callee.split()[0] for callee, caller in zip(stack, stack[1:])
                       if python_frames([caller]) and not python_frames([callee])}
            assert callees == {"_PyEval_EvalFrameDefault"}


@pytest.mark.parametrize("name", ["debian", "3.10", "3.14"])
def test_the_same_when_every_object_comes_from_malloc(name):
    done = collect("-H", "on", "-A", "off", python(name), SCRIPT, env={"PYTHONMALLOC": "malloc"})
    check_marks(done.out, "-frames", "python")
    assert "own allocator" not in run("cdbx-print", "-heap", "test.1.er").out


def test_a_stripped_interpreter_under_another_name():
    stripped_copy("tool")
    shutil.copy(SCRIPT, "script.py")
    done = collect("-H", "on", "-A", "off", "./tool", "script.py", env={"PYTHONHOME": "/usr"})
    for stack in check_marks(done.out, "-frames", "python"):
        assert not [frame for frame in stack if "tool" in frame.replace("functools", "")]


def test_the_three_choices_of_frames():
    collect("-H", "on", python("debian"), SCRIPT)
    exclusive, inclusive = "e.heapallocbytes", "i.heapallocbytes"
    rows = {frames: {(row["name"], row.get("object")): (row[exclusive], row[inclusive])
                     for row in report("-frames", frames, "-functions", "test.1.er")["rows"]
                     if row[inclusive]}
            for frames in ("mixed", "python", "native")}
    objects = {frames: {where for _, where in rows[frames]} for frames in rows}
    interpreter = python("debian").resolve().name
    assert rows["native"].items() < rows["mixed"].items()
    assert not [where for where in objects["native"] if str(where).endswith(".py")]
    assert interpreter in objects["mixed"] - objects["python"]
    for key in ("<Total>", None), ("Thing.__init__", SCRIPT.name), ("finish", SCRIPT.name):
        assert rows["python"].get(key, (0, 0))[1] == rows["mixed"].get(key, (0, 0))[1]
    assert rows["mixed"]["_compile_bytecode", "<frozen importlib._bootstrap_external>"][0] == 0
    assert rows["python"]["_compile_bytecode", "<frozen importlib._bootstrap_external>"][0] > 0
    assert functions() == functions("test.1.er", "-frames", "mixed")


def test_python_off_records_native_frames_only():
    collect("-H", "on", "--python", "off", python("debian"), SCRIPT)
    stacks = [row["stack"] for row in marked_rows()]
    assert len(stacks) > 5 and not any(map(python_frames, stacks))


@pytest.mark.parametrize("name", ["debian", "3.10", "3.14t"])
@pytest.mark.parametrize("hazard, blocks, depth", [
    ("deep", 1, 3001), ("foreign_threads", 20, 2), ("lent_state", 1, 2), ("daemons", 0, 0),
    ("forks_among_threads", 5, 2)])
def test_moments_at_which_frames_are_hard_to_read(name, hazard, blocks, depth):
    done = collect("-H", "on", "-s", "on", "-p", "hi", "-A", "off", python(name), HAZARDS, hazard,
                   build("python_lender.c", "-shared", "-fPIC"))
    rows = marked_rows("-frames", "python")
    assert done.out == "done\n" and sum(row["count"] for row in rows) == blocks
    for row in rows:
        assert sum(frame.startswith("recurse at") for frame in row["stack"]) == depth


@pytest.mark.parametrize("name", [name for name in ALL if not name.endswith("t")])
def test_a_subinterpreters_frames_stand_under_those_that_called_it(name):
    collect("-H", "on", "-A", "off", python(name), HAZARDS, "subinterpreter")
    [row] = [row for row in report("-limit", "none", "-allocs", "test.1.er")["rows"][1:]
             if 70005 < row["mean_bytes"] < 70100]
    assert [name for name, _, _ in python_frames(row["stack"])] == [
        "inner", "<module>", "subinterpreter", "<module>"]


def test_a_thread_goes_on_although_its_stack_takes_longer_to_read_than_the_interval():
    done = collect("-p", "1", "-A", "off", python("debian"), HAZARDS, "busy_and_deep")
    assert done.out == "done\n"


def test_a_stack_that_is_too_deep_is_marked_as_cut():
    collect("-H", "on", "-A", "off", python("debian"), HAZARDS, "too_deep")
    rows = functions("test.1.er", "-frames", "python")
    assert rows["<Truncated-stack>"]["i.heapallocbytes"] >= 70002
    assert rows["recurse"]["i.heapallocbytes"] >= 70002
