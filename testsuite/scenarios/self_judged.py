"""Compares cdbx with a program that prints its own expressions and their values.

    assert disagreements(build("values/mine.cc"), at_least=40) == []

C and C++ use targets/values/expect.h. Any other language prints the same lines, and then calls a
function of its own that prints `check`:

    expect EXPRESSION => NUMBER
    shown EXPRESSION => REGULAR EXPRESSION for the whole value, on one line
    exact EXPRESSION => TEXT of the whole value, on one line, in which @ is an address
    refused EXPRESSION => REGULAR EXPRESSION for a part of the error
"""
import re
from pathlib import Path

from harness import need, run

NEWEST_CLANG = max((path.name for path in Path("/usr/bin").glob("clang++-[1-9][0-9]")),
                   default="clang++")


def as_number(value):
    """A truth value or a character as the integer that the program printed for it."""
    if character := re.fullmatch(r"[LuU]?'(.)'", value):
        return str(ord(character[1]))
    return {"true": "1", "false": "0"}.get(value) or re.sub(r" '.+'$", "", value)


def agrees(kind, expression, expected, answer):
    if kind == "refused":
        return answer.startswith("cdbx: ") and re.search(expected, answer)
    if kind == "exact":
        expected = re.escape(expected).replace("@", "0x[0-9a-f]+")
    label = " ".join(expression.split()) + " = "
    value = answer.removeprefix(label)
    return answer.startswith(label) and (
        as_number(value) == expected if kind == "expect" else re.fullmatch(expected, value))


def ask(program, commands):
    return run("sh", "-c", 'exec cdbx -q "$@" 2>&1', "sh", *program,
               stdin="\n".join(commands) + "\n", status=None).out


def save_cores(program, stop, count):
    need("gdb")
    steps = [f"break {stop}"]
    for index in range(count):
        steps += ["continue" if index else "run >/dev/null", f"gcore core.{index}"]
    options = [f"--eval-command={step}" for step in steps]
    run("gdb", "-nx", "-batch", "-readnever", *options, program)


def disagreements(program, at_least, stop="reach_check", setup=(), from_cores=False):
    """Asks each question in the caller of the function `stop`, and lists the wrong answers.

    `setup` holds commands to run first. With `from_cores`, the questions are put to core files."""
    stages, questions = [], []
    for part in run(program).out.split("check\n")[:-1]:
        stages.append(["up"])
        for question in re.findall(r"^(expect|shown|exact|refused) (.*) => (.*)$", part, re.M):
            stages[-1] += ["echo @question", f"print {question[1]}", "echo @end"]
            questions.append(question)
    if from_cores:
        save_cores(program, stop, len(stages))
        session = "".join(ask([program, f"core.{index}"], [*setup, *stage])
                          for index, stage in enumerate(stages))
    else:
        commands = [*setup, f"stop in {stop}"]
        for index, stage in enumerate(stages):
            commands += ["cont" if index else "run >/dev/null", *stage]
        session = ask([program], commands)
    answers = [" ".join(answer.split())
               for answer in re.findall(r"@question\n(.*?)@end\n", session, re.S)]
    assert len(answers) == len(questions) >= at_least, session[-4000:]
    assert "Sanitizer" not in session and "runtime error" not in session, session[-4000:]
    return [f"{kind} {expression} => {expected}, but: {answer}"
            for (kind, expression, expected), answer in zip(questions, answers, strict=True)
            if not agrees(kind, expression, expected, answer)]
