"""What users of dbx and gdb type without looking it up."""
from pathlib import Path

import pytest

from control import BASICS, marked, stops, values
from harness import build, cdbx, line_of

OPERATORS = "values/operators.cc"


def test_handlers_are_saved_by_redirection_and_read_back(basics):
    first = cdbx(basics, "stop in add -if amount > 9; status -s > saved; echo '# end' >>saved")
    assert Path("saved").read_text() == "stop in add -if amount > 9\n# end\n"
    assert first.out == "(2) stop in add -if amount > 9\n"
    assert values(cdbx(basics, "source saved; run; print amount").out, "amount") == ["10"]


def test_arrows_and_quoted_signs_are_no_redirection():
    assert cdbx(None, "echo a -> b '>' c >>> d").out == "a -> b > c >>> d\n"


@pytest.mark.parametrize("command", ["echo a > missing/file", "echo a > /dev/full", "echo a >"])
def test_a_redirection_that_fails_is_an_error(command):
    assert cdbx(None, command, status=1).out == ""


def test_pasted_blanks_work_in_expressions_and_stay_in_strings(basics):
    out = cdbx(basics, 'stop\u00a0in\u00a0add; print 1\u00a0+\u00a02, sizeof "\u00a0"').out
    assert "(2) stop in add\n1 + 2 = 3\n" in out
    assert out.endswith(" = 3\n") and out.count(" = 3\n") == 2


@pytest.mark.parametrize("typed, meant", [
    ("trace add", "trace in add"),
    ("stop total", "stop change total"),
    ("trace total in add", "trace change total -in add"),
])
def test_bare_names_of_old_dbx(basics, typed, meant):
    assert cdbx(basics, typed).out == f"(2) {meant}\n"


def test_stop_infile_and_inclass(basics):
    out = cdbx(basics, "stop infile basics.c; run; cont").out
    assert [name for name, _ in stops(out)] == ["main", "add"]
    out = cdbx(build(OPERATORS, "-O0"), "stop inclass money::Sum; run; cont").out
    assert {name for name, _ in stops(out)} == {"money::Sum::operator<", "money::Sum::operator[]"}


def test_advance_ends_at_the_place_or_in_the_caller_and_leaves_no_handler(basics):
    [line] = marked(BASICS, "after loop")
    out = cdbx(basics, f"tbreak add; run; advance {line}; until {line}; status -h").out
    [_, (caller, call_line), last] = stops(out)
    assert caller == "main" and call_line < line and last == ("main", line)
    assert "hidden" not in out


def test_print_takes_gdbs_format():
    assert cdbx(None, "print/x 255").out == "255 = 0xff\n"


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_overloaded_operators_and_the_scope_of_a_lambda(compiler):
    expected = {"small < large": "true", "large < small": "false", "(small + large).cents": "165",
                "large[1]": "4", "second->cents": "140", "entry->second": "9",
                "(*entry).first": "3"}
    out = cdbx(build(OPERATORS, "-O0", compiler=compiler),
               f"stop at {line_of(OPERATORS, 'in lambda')}; run; print rate; up; "
               f"print {', '.join(expected)}").out
    assert values(out, "rate") == ["7"]
    assert {text: values(out, text)[0] for text in expected} == expected


def test_stop_next_stops_at_each_line_outside_calls(basics):
    out = cdbx(basics, "stop in main; run; stop next" + "; cont" * 6).out
    assert [name for name, _ in stops(out)] == ["main"] * 7


def test_stop_fork_stops_the_parent():
    out = cdbx(build("control/family.c"), "stop fork; run fork; where; cont").out
    assert "forked process" in out and "have_child(" in out
    assert "child status 0x2a00" in out


def test_cont_follows_the_child_once():
    out = cdbx(build("control/family.c"),
               "stop in main; stop in shared; run fork; cont -follow child; print value; "
               "run fork; cont; print value").out
    assert values(out, "value") == ["41", "0"]


def test_dis_does_not_go_on_into_data_that_was_examined(basics):
    out = cdbx(basics, "stop in add; run; x &total/D; dis /1").out
    assert ": add+" in out.splitlines()[-1]
