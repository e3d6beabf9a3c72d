"""gdb is the judge of frames, lines and values, across compilers and their options."""
import json
import math
import re
from pathlib import Path

import pytest
from harness import TARGETS, build, need, run

FRAME = re.compile(r'^..\[\d+\] (?:---- called from signal handler ----|(?P<function>.*)\(\), '
                   r'(?:line (?P<line>\d+) in "(?P<file>.*)"|at 0x\w+))$')
MATRIX = [(compiler, optimization, version) for compiler in ("gcc", "clang")
          for optimization in ("-O0", "-O2") for version in ("-gdwarf-4", "-gdwarf-5")]


def ask_gdb(command, functions, most):
    need("gdb")
    if run("gdb", "-nx", "-batch", "-ex", "python pass", status=None).status != 0:
        pytest.skip("needs gdb with Python")
    run("gdb", "-nx", "-batch", "-x", TARGETS / "values/judge.py", "--args", *command,
        env={"JUDGE_STOPS": json.dumps({"functions": functions, "most": most})})
    return json.loads(Path("gdb.json").read_text())


def question(expression, expected):
    if isinstance(expected, float):
        return f"print -l (double){expression}"
    return f"print -l {expression}" if expected is None else f"print -l (__int128){expression}"


def ask_cdbx(command, functions, stops):
    """Yields, for each stop, the lines of the stack and the answers to gdb's expressions."""
    script = [f"stopi in {function}" for function in functions]
    for number, frames in enumerate(stops):
        script += ["cont" if number else "run " + " ".join(map(str, command[1:])),
                   "echo @stop", "where -q"]
        for index, frame in enumerate(frames, 1):
            script += ["echo @frame", f"frame {index}"]
            for expression, expected in frame["values"]:
                script += ["echo @value", question(expression, expected)]
        script.append("echo @end")
    Path("script").write_text("\n".join(script) + "\n")
    with open("script") as commands:
        out = run("sh", "-c", 'exec cdbx -q "$0" 2>&1', command[0], stdin=commands.read(),
                  status=None).out
    for stop in out.split("@stop\n")[1:]:
        where, *frames = stop.split("@end\n")[0].split("@frame\n")
        yield ([FRAME.match(line) for line in where.splitlines()],
               [[answer.strip() for answer in frame.split("@value\n")[1:]] for frame in frames])


def bare(function):
    """A function's own name: the debuggers qualify those of C++ and of glibc differently."""
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", function)) != function:
        function = shorter
    return re.sub(r"^(__GI_)?_*", "", function.replace(" const", "").split("::")[-1]).strip()


def agrees(expected, answer):
    if expected is None:
        return "optimized out" in answer
    try:
        if isinstance(expected, float):
            return float(answer) == expected or (math.isnan(expected) and "nan" in answer)
        return int(answer) == expected
    except ValueError:
        return False


def differences(command, functions, most=1000):
    """Returns the numbers of stops and of values compared, and a line for each difference."""
    stops = ask_gdb(command, functions, most)
    answers = list(ask_cdbx(command, functions, stops))
    assert len(answers) == len(stops)
    found, count = [], 0
    for number, (frames, (lines, values)) in enumerate(zip(stops, answers)):
        wanted = [None if frame["is_signal"] else (bare(frame["function"] or ""), frame["file"],
                                                   frame["line"]) for frame in frames]
        shown = [line and line["function"] and
                 (bare(line["function"]), line["file"], int(line["line"] or 0)) for line in lines]
        if wanted != shown:
            found.append(f"stop {number}: gdb has {wanted}, cdbx {shown}")
            continue
        for frame, own in zip(frames, values):
            for (expression, expected), answer in zip(frame["values"], own, strict=True):
                count += 1
                if not agrees(expected, answer):
                    found.append(f"stop {number}, {frame['function']}: {expression} is "
                                 f"{expected} in gdb, {answer} in cdbx")
    return len(stops), count, found


@pytest.mark.parametrize("compiler, optimization, version", MATRIX)
def test_c_agrees_with_gdb(compiler, optimization, version):
    program = build("values/tour.c", optimization, version, compiler=compiler)
    stops, values, found = differences([program], ["mark"])
    assert stops >= 24 and values >= 500
    assert found == []


@pytest.mark.parametrize("compiler, optimization, version", MATRIX)
def test_cplusplus_agrees_with_gdb(compiler, optimization, version):
    compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    program = build("values/tour.cc", optimization, version, compiler=compiler)
    stops, values, found = differences([program], ["mark"])
    assert stops == 9 and values >= 50
    assert found == []
