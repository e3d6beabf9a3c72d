"""gdb is the judge of frames, lines and values, across compilers and their options."""
import json
import math
import os
import re
import shutil
from itertools import zip_longest
from pathlib import Path

import pytest
from harness import TARGETS, build, need, run

FRAME = re.compile(r'^..\[\d+\] (?:---- called from signal handler ----|(?P<function>.*)\(\), '
                   r'(?:line (?P<line>\d+) in "(?P<file>.*)"|at 0x\w+))$')
PYTHON_LINE = re.compile(r"..\[p\d+\] | {10}")  # a frame, or its source
# Both programs must get the same environment, or their stacks lie at different addresses.
DEBUGGERS_OWN = ["LINES", "COLUMNS", "_"]
MATRIX = [(compiler, optimization, version) for compiler in ("gcc", "clang")
          for optimization in ("-O0", "-O2") for version in ("-gdwarf-4", "-gdwarf-5")]


def ask_gdb(command, places, saves_cores=False, doubts_scratch=False):
    need("gdb")
    plan = {"places": places, "saves_cores": saves_cores, "doubts_scratch": doubts_scratch,
            "unset": DEBUGGERS_OWN}
    Path("plan.json").write_text(json.dumps(plan))
    result = run("sh", "-c", 'exec "$@"', "sh", "gdb", "-nx", "-batch", "-iex", "set auto-load off",
                 "-x", TARGETS / "values/judge.py", "--args", *command, status=None)
    if "not supported in this copy of GDB" in result.err:
        pytest.skip("needs gdb with Python")
    assert Path("gdb.json").exists(), result.err
    return json.loads(Path("gdb.json").read_text())


def question(expression, expected):
    if isinstance(expected, float):
        return f"print -l (double){expression}"
    return f"print -l {expression}" if expected is None else f"print -l (__int128){expression}"


def ask_cdbx(program, moves, stops):
    """Yields, after each move, the lines of the stack and the answers to gdb's expressions."""
    script = [f"unsetenv {name}" for name in DEBUGGERS_OWN]
    for move, frames in zip(moves, stops):
        script += [move, "echo @stop", "where -q"]
        for index, frame in enumerate(frames, 1):
            script += ["echo @frame", f"frame {index}"]
            for expression, expected in frame["values"]:
                script += ["echo @value", question(expression, expected)]
        script.append("echo @end")
    out = run("sh", "-c", 'exec cdbx -q "$0" 2>&1', program, stdin="\n".join(script),
              status=None).out
    for stop in out.split("@stop\n")[1:]:
        where, *frames = stop.split("@end\n")[0].split("@frame\n")
        yield ([FRAME.match(line) for line in where.splitlines() if not PYTHON_LINE.match(line)],
               [[answer.strip() for answer in frame.split("@value\n")[1:]] for frame in frames])


def bare(function):
    """A function's name without scope, parameters or glibc's prefixes, where the two differ."""
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", function)) != function:
        function = shorter
    return re.sub(r"^(__GI_)?_*", "", function.replace(" const", "").split("::")[-1]).strip()


def agrees(expected, answer):
    if expected is None:
        # gdb also lists the variables of blocks that have no code, wherever those were.
        return "optimized out" in answer or "is not defined in the scope" in answer
    try:
        if isinstance(expected, float):
            return float(answer) == expected or (math.isnan(expected) and "nan" in answer)
        return int(answer) == expected
    except ValueError:
        return False


def differences(program, moves, stops):
    """Returns the number of values compared, and a line for each difference."""
    answers = list(ask_cdbx(program, moves, stops))
    assert len(answers) == len(stops)
    found, count = [], 0
    for number, (frames, (lines, values)) in enumerate(zip(stops, answers)):
        wanted = [None if frame["is_signal"] else (bare(frame["function"] or ""), frame["file"],
                                                   frame["line"]) for frame in frames]
        shown = [line and line["function"] and
                 (bare(line["function"]), line["file"], int(line["line"] or 0)) for line in lines]
        if wanted != shown:
            one, other = next(pair for pair in zip_longest(wanted, shown) if pair[0] != pair[1])
            found.append(f"stop {number}: gdb has {one} where cdbx has {other}")
            continue
        for frame, own in zip(frames, values):
            for (expression, expected), answer in zip(frame["values"], own, strict=True):
                count += 1
                if not agrees(expected, answer):
                    found.append(f"stop {number}, {frame['function']}: {expression} is "
                                 f"{expected} in gdb, {answer} in cdbx")
    return count, found


def correct_line_of_call(frame, source):
    """gdb 13 puts a call of mark() on an earlier line if that has no instructions of its own."""
    lines = (TARGETS / source).read_text().splitlines()
    frame["line"] = next(number for number, text in enumerate(lines, 1)
                         if number >= frame["line"] and "mark();" in text)


def judge_tour(source, compiler, flags, stop_count, least_values):
    program = build(source, *flags, compiler=compiler)
    # Clang leaves variables in registers that a call destroys, and gdb shows what it finds there.
    stops = ask_gdb([program], ["break *mark"],
                    doubts_scratch="clang" in compiler and "-O2" in flags)
    for frames in stops:
        if frames[1]["file"] == Path(source).name:
            correct_line_of_call(frames[1], source)
    count, found = differences(program, ["stopi in mark; run"] + ["cont"] * stop_count, stops)
    assert not found, "\n".join(found)
    assert len(stops) == stop_count and count >= least_values


@pytest.mark.parametrize("compiler, optimization, version", MATRIX)
def test_c_agrees_with_gdb(compiler, optimization, version):
    judge_tour("values/tour.c", compiler, [optimization, version], 26, 500)


@pytest.mark.parametrize("compiler, optimization, version", MATRIX)
def test_cplusplus_agrees_with_gdb(compiler, optimization, version):
    compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    judge_tour("values/tour.cc", compiler, [optimization, version], 9, 50)


def test_cpython_agrees_with_gdb():
    need("python3.11-dbg")
    python = os.path.realpath(shutil.which("python3.11-dbg"))
    Path("job.py").write_text("print(sorted([2.5, 1.5]))")
    stops = ask_gdb([python, "-S", "job.py"], ["tbreak builtin_sorted", "tbreak float_repr"],
                    saves_cores=True)
    moves = [f"debug {python} core.{number}" for number in range(len(stops))]
    count, found = differences(python, moves, stops)
    assert not found, "\n".join(found)
    assert len(stops) == 2 and count >= 1000
