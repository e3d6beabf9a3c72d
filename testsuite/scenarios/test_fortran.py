"""Fortran's values and expressions, and C's types that are only known at run time."""
import re
from decimal import Decimal
from pathlib import Path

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


def wrong_answers(program, at_least):
    commands, questions = [], {}
    for part in run(program).out.split("check\n")[:-1]:
        commands += ["cont", "up"] if commands else ["up"]
        for kind, text, expected in re.findall(r"^(\w+) (.*) => (.*)$", part, re.M):
            questions[len(commands)] = kind, text, expected
            commands.append(f"print {text}")
    shown = [" ".join(text.split()) for text in answers(program, "in REACH_CHECK", commands)]
    assert len(questions) >= at_least
    return [(*question, shown[index]) for index, question in questions.items()
            if not is_right(*question, shown[index])]


@pytest.mark.parametrize("flags", ["-O0 -fuse-ld=bfd", "-O0 -gdwarf-4 -fuse-ld=gold",
                                   "-O2 -fuse-ld=lld", "-O2 -fuse-ld=mold"])
def test_the_program_judges_its_expressions(flags):
    wrong = wrong_answers(judged(*flags.split()), at_least=75)
    lost = [row for row in wrong if "-O2" in flags
            and re.search("optimized out|cannot find the variables", row[-1])]
    assert len(lost) <= 12 and wrong == lost


@pytest.mark.parametrize("flags", ["-O0", "-O0 -gdwarf-4", "-O1"])
def test_names_of_constructs_and_passed_objects(flags):
    program = build("values/constructs.F90", *FLAGS, *flags.split(), compiler="gfortran")
    wrong = wrong_answers(program, at_least=19)
    assert [row for row in wrong if "-O0" in flags or "optimized out" not in row[-1]] == []


def test_a_name_that_a_construct_hides_is_refused_without_the_source():
    source = Path("p.f90")
    source.write_text("i = 1\nblock\ninteger i, j\ni = 2; j = 3\nprint *, i, j\nend block\nend\n")
    run("gfortran", "-g", source, "-o", "p")
    source.write_text("! edited\n" * 9)
    hidden, own = answers("./p", "at p.f90:5", ["print i", "print j"])
    assert 'cannot tell which "i"' in hidden and own == "j = 3"


def test_an_associate_name_has_no_stale_value_on_its_first_statement():
    Path("p.f90").write_text("i = 7\nassociate(k => 2 * i)\n! comment\nprint *, k\nprint *, k\n"
                             "end associate\nend\n")
    run("gfortran", "-g", "p.f90", "-o", "p")
    first, _, second = answers("./p", "at p.f90:4", ["print k", "next", "print k"])
    assert first in ("k = 14", "k = <not set until this statement has begun>")
    assert second == "k = 14"


def test_a_pointer_to_a_derived_type_is_compared_and_cleared_as_in_c():
    Path("p.f90").write_text("type t\nlogical l\nend type\ntype(t), pointer :: p\n"
                             "allocate(p); p%l = .true.\nprint *, p\nend\n")
    run("gfortran", "-g", "p.f90", "-o", "p")
    check("./p", "at p.f90:6", [("print p.l", "p.l = true"), ("print p == 0", "p == 0 = 0"),
                                ("assign p = 0", ""), ("print p == 0", "p == 0 = 1")])


def test_assignments_and_declarations():
    check(judged("-O0"), "in One::Dummies", [
        ("assign grid(0, :) = [1.5, 2., 3.]", ""), ("print grid(0, :)", "grid(0, :) = (1, 2, 3)"),
        ("assign title(1:3) = 'my'", ""), ("print title", 'title = "my itle"'),
        ("assign shared /= 1", ""), ("print judged::ca", "judged::ca = 9"),
        ("whatis grid", "integer(kind=4), allocatable :: grid(-1:2,3)"),
        ("print none", "none = <not allocated>"), ("print $", "$ = <not allocated>"),
        ("whatis base", "type base\n    integer(kind=4) :: id\nend type base"),
    ])


def test_nested_functions_and_variable_members_of_c():
    assert disagreements(build("values/nested.c", "-O0", "-Wl,-z,execstack"), at_least=5) == []
