"""Fortran's values and expressions, and C's types that are only known at run time."""
import re
from decimal import Decimal

import pytest
from harness import build, run
from self_judged import agrees, disagreements
from test_data import answers, check

FLAGS = ("-ffree-line-length-none", "-fno-inline", "-fno-ipa-cp", "-fno-ipa-sra")


def judged(*flags):
    return build("values/judged.F90", *FLAGS, *flags, compiler="gfortran")


def is_right(kind, expression, expected, answer):
    value = answer.removeprefix(f"{expression} = ")
    if kind == "real":  # The fewest digits that tell the number from its neighbours.
        shown = Decimal(value) if re.fullmatch(r"[-\d.]+", value) else Decimal("Inf")
        return shown.is_finite() and Decimal(expected) - shown < Decimal(10) ** min(
            shown.as_tuple().exponent, -6) > shown - Decimal(expected)
    if kind == "list":
        return re.sub(r"\[\d+\] =|[(),]", " ", value).split() == expected.split()
    if kind == "text":
        return value == f'"{expected[:-1]}"'
    return agrees(kind, expression, expected, answer)


@pytest.mark.parametrize("flags", ["-O0 -fuse-ld=bfd", "-O0 -gdwarf-4 -fuse-ld=gold",
                                   "-O2 -fuse-ld=lld", "-O2 -fuse-ld=mold"])
def test_the_program_judges_its_expressions(flags):
    program, commands, questions = judged(*flags.split()), [], {}
    for part in run(program).out.split("check\n")[:-1]:
        commands += ["cont", "up"] if commands else ["up"]
        for kind, text, expected in re.findall(r"^(\w+) (.*) => (.*)$", part, re.M):
            questions[len(commands)] = kind, text, expected
            commands.append(f"print {text}")
    shown = [" ".join(text.split()) for text in answers(program, "in REACH_CHECK", commands)]
    wrong = [(*question, shown[index]) for index, question in questions.items()
             if not is_right(*question, shown[index])]
    lost = [row for row in wrong if "-O2" in flags
            and re.search("optimized out|cannot find the variables", row[-1])]
    assert len(questions) > 55 and len(lost) <= 12 and wrong == lost


def test_assignments_and_declarations():
    check(judged("-O0"), "in One::Dummies", [
        ("assign grid(0, :) = [1.5, 2., 3.]", ""), ("print grid(0, :)", "grid(0, :) = (1, 2, 3)"),
        ("assign title(1:3) = 'my'", ""), ("print title", 'title = "my itle"'),
        ("assign shared /= 1", ""), ("print judged::ca", "judged::ca = 9"),
        ("whatis grid", "integer(kind=4), allocatable :: grid(-1:2,3)"),
        ("whatis base", "type base\n    integer(kind=4) :: id\nend type base"),
    ])


def test_nested_functions_and_variable_members_of_c():
    assert disagreements(build("values/nested.c", "-O0", "-Wl,-z,execstack"), at_least=5) == []
