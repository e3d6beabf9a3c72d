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

from harness import run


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


def disagreements(program, at_least, stop="reach_check"):
    """Asks each question in the caller of the function `stop`, and lists the wrong answers."""
    commands, questions = [f"stop in {stop}"], []
    for index, part in enumerate(run(program).out.split("check\n")[:-1]):
        commands += ["cont" if index else "run >/dev/null", "up"]
        for question in re.findall(r"^(expect|shown|exact|refused) (.*) => (.*)$", part, re.M):
            commands += ["echo @question", f"print {question[1]}", "echo @end"]
            questions.append(question)
    session = run("sh", "-c", 'exec cdbx -q "$0" 2>&1', program, stdin="\n".join(commands) + "\n",
                  status=None).out
    answers = [" ".join(answer.split())
               for answer in re.findall(r"@question\n(.*?)@end\n", session, re.S)]
    assert len(answers) == len(questions) >= at_least and "Sanitizer" not in session, session[-4000:]
    assert "runtime error" not in session, session[-4000:]
    return [f"{kind} {expression} => {expected}, but: {answer}"
            for (kind, expression, expected), answer in zip(questions, answers, strict=True)
            if not agrees(kind, expression, expected, answer)]
