"""Handlers that are changed, made by pattern, listed and saved."""
import re
from pathlib import Path

import pytest

from control import BASICS, marked, stops, values
from harness import TARGETS, build, cdbx, run

pytestmark = pytest.mark.usefixtures("probes_on_and_off")


@pytest.fixture
def namesakes():
    folder = TARGETS / "control/namesakes"
    return build("control/namesakes/main.c", "-O0", folder / "net/util.c", folder / "disk/util.c")


def test_a_condition_that_is_refused_leaves_the_old_one(basics):
    result = run("cdbx", "-q", basics, status=1, stdin="b add if amount == 2\n"
                 "condition $bpnum amount == 4\ncondition 2 amuont == 5\nrun\np amount\n")
    assert "amuont" in result.err and values(result.out, "amount") == ["4"]


def test_the_condition_of_a_watch_can_change(basics):
    out = cdbx(basics, "start; watch total; condition 3 total > 20; c; p total").out
    assert values(out, "total") == ["21"]


def test_ignored_hits_count_and_leave_signals_alone(basics):
    result = cdbx(basics, "b add; ignore 2 5; status; run; p amount; info b; catch")
    assert "(2) stop in add -ignore 5\n" in result.out and "INT TRAP" in result.err
    assert values(result.out, "amount") == ["6"] and "hit 6 times" in result.out
    assert {"INT", "TRAP"} <= set(result.out.split("hit 6 times")[1].split())


def test_two_numbers_without_such_a_handler_are_signals_and_say_so():
    result = cdbx(None, "ignore 10 12; ignore")
    assert "USR1 USR2" in result.err and {"USR1", "USR2"} <= set(result.out.split())
    assert "there is no handler 3" in cdbx(None, "ignore 3 100", status=1).err


def test_commands_run_after_the_stop_and_end_at_a_resumption(basics):
    out = cdbx(basics, "b add if amount > 8\ncommands\np amount\nif amount < 100\nc\nend\n"
               "echo last\nend\nrun\necho prompt").out
    assert values(out, "amount") == ["9", "10", "100"] and len(stops(out)) == 3
    assert out.endswith("amount = 100\nlast\nprompt\n") and out.count("last") == 1


def test_silent_commands_continue_through_more_hits_than_commands_can_nest():
    Path("many.c").write_text("void f(void) {}\n"
                              "int main(void) { for (int i = 0; i < 2000; i++) f(); }\n")
    out = cdbx(build(Path("many.c").resolve(), "-O0"),
               "set $n = 0; b f; commands; silent; set $n++; continue; end; run; p $n").out
    assert values(out, "$n") == ["2000"] and not stops(out)


def test_a_temporary_handler_runs_its_commands_and_they_can_be_removed(basics):
    out = cdbx(basics, "tbreak add; commands; echo once; end; b wrapper; commands; echo never; end;"
               "commands 3; end; run; c").out
    assert "once\n" in out and "never" not in out and len(stops(out)) == 2


def test_a_command_that_fails_is_reported_and_the_program_stays_stopped(basics):
    result = run("cdbx", "-q", basics, status=1,
                 stdin="b add\ncommands\np missing\nc\nend\nrun\np amount\n")
    assert "in the commands of a handler" in result.err and values(result.out, "amount") == ["1"]


def test_everything_that_was_changed_is_saved(basics):
    first = cdbx(basics, "b add; cond 2 amount > 2; ignore 2 3; enable count 2 2\n"
                 "commands\n  p amount\n  c\nend\nsave breakpoints saved; echo ====; run").out
    again = cdbx(basics, "source saved; status -s > again; echo ====; run; status").out
    assert Path("again").read_text() == Path("saved").read_text()
    assert values(first, "amount") == values(again, "amount") == ["6", "7"]
    assert "[2] stop in add" in again


def test_ranges_pass_over_gaps(basics):
    out = cdbx(basics, "b add; b main; b wrapper; b compare; b factorial; delete 4; delete 3-5; "
               "disable 2-9; echo ====; status").out
    assert re.findall(r"^\[(\d)\]", out.split("====")[1], re.M) == ["2", "6"]
    for wrong in "7-9", "3-2", "2-", "2-99999999999":
        assert f"no handler {wrong}" in cdbx(basics, f"b add; delete {wrong}", status=1).err


def test_the_listing_has_places_hits_and_pending(basics):
    [line] = marked(BASICS, "in add")
    out = cdbx(basics, "b add; b plugin_start; run; c; watch total; p/x (long)$pc; echo ====; "
               "info breakpoints; echo ====; info watchpoints").out
    [pc] = values(out, "(long)$pc")
    _, listing, watches = out.split("====\n")
    assert f"    at {pc} in add, {TARGETS / BASICS}:{line}\n    hit 2 times\n" in listing
    assert "plugin_start\n    pending" in listing and listing.count("pending") == 1
    assert re.findall(r"^\((\d)\)", watches, re.M) == ["4"]


def test_a_pattern_makes_one_handler_and_rbreak_one_for_each(basics):
    out = cdbx(basics, "stop in jump_*; run; cont; status").out
    assert [name for name, _ in stops(out)] == ["jump_through", "jump_away"]
    assert out.endswith("*(2) stop in jump_*\n")
    out = cdbx(basics, "rbreak ^jump_; commands; silent; echo in $func; c; end; run").out
    assert "in jump_through\nin jump_away\n" in out


def test_a_pattern_waits_for_libraries_but_a_leading_wildcard_spares_the_systems(basics):
    out = cdbx(basics, "stop in qsor[t]; stop in *a*e*; run; status -v 3; delete 3; cont").out
    assert "libc" not in out.split("stop in *a*e*")[2].split("hit")[0]
    assert "stopped in qsort" in out or "stopped in __GI_qsort" in out


def test_rbreak_tells_cplusplus_functions_from_methods():
    Path("a.cc").write_text("struct S { int size() { return 1; } int operator*() { return 2; } };\n"
                            "int size() { return 3; }\n"
                            "int main() { S s; return s.size() + *s + size() - 6; }\n")
    out = cdbx(build(Path("a.cc").resolve(), "-O0"), "rbreak ^size$; rbreak S::op; run; c; c").out
    assert sorted(name for name, _ in stops(out)) == ["S::operator*", "size"]


@pytest.mark.parametrize("place", ["add", "basics.c:add", "*add"])
def test_clear_takes_a_function_or_an_address(basics, place):
    out = cdbx(basics, f"b {place}; b wrapper; clear {place}; run").out
    assert "cleared (2)" in out and stops(out)[0][0] == "wrapper"
    assert "no breakpoint at" in cdbx(basics, f"b wrapper; clear {place}", status=1).err


@pytest.mark.parametrize("command", ["stop at 11", "break +1", "break disk/util.c:helper",
                                     "rbreak disk/util.c:^help", "stop in disk/util.c:help*"])
def test_a_place_in_one_of_two_files_of_one_name_stays_there_when_saved(namesakes, command):
    out = cdbx(namesakes, f"tbreak disk_work; run; {command}; status -s > saved").out
    assert 'in file "disk/util.c"' in out
    out = cdbx(namesakes, "source saved; run; p kind; where; cont").out
    assert values(out, "kind") == ["2"] and len(stops(out)) == 1
    assert 'in "disk/util.c"' in out and 'in "main.c"' in out


def test_an_address_from_a_register_is_saved_as_a_number(basics):
    out = cdbx(basics, "start; stopi at $pc; p/x (long)$pc").out
    assert f"(3) stopi at {values(out, '(long)$pc')[0]}\n" in out


def test_names_are_listed_under_their_own_files(namesakes):
    out = cdbx(namesakes, "funcs ^helper$; vars ^kind$; funcs -f net/util.c").out
    listed = re.findall(r"(\w+)/util\.c:\n((?: +\d+   \w+\n)+)", out)
    assert [(folder, rows.split()) for folder, rows in listed] == [
        ("disk", ["3", "helper"]), ("net", ["3", "helper"]), ("disk", ["1", "kind"]),
        ("net", ["1", "kind"]), ("net", ["3", "helper", "8", "net_work"])]
