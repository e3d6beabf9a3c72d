"""Deadlocks and races."""
import functools
import re
import subprocess
from pathlib import Path

import pytest
from harness import (background, build, cdbx, collect, functions, line_of, report, run, truths,
                     wait_until)

ORDERS = "threads/orders.c"
RACY = "threads/racy.c"
order_line = functools.partial(line_of, ORDERS)
racy_line = functools.partial(line_of, RACY)


def deadlocks(mode):
    assert collect("-r", "deadlock", build(ORDERS), mode).out == "ok\n"
    return report("-deadlocks", "test.1.er")["rows"]


def test_opposite_orders_are_a_potential_deadlock():
    rows = deadlocks("inverted")
    assert [(row["kind"], row["holds"], row["held_line"], row["wants"], row["wanted_line"])
            for row in rows] == [
        ("potential", "accounts (mutex)", order_line("forward holds"),
         "journal (mutex)", order_line("forward wants")),
        ("potential", "journal (mutex)", order_line("backward holds"),
         "accounts (mutex)", order_line("backward wants"))]


@pytest.mark.parametrize("mode, threads", [("three", 3), ("writers", 2)])
def test_other_cycles_are_found_once(mode, threads):
    assert [row["deadlock"] for row in deadlocks(mode)] == [1] * threads


@pytest.mark.parametrize("mode", ["ordered", "gated", "tried", "readers", "renewed", "alone"])
def test_orders_that_cannot_hang_give_no_finding(mode):
    assert deadlocks(mode) == []


@pytest.mark.parametrize("mode, places", [
    ("hang", ["forward holds", "forward wants", "backward holds", "backward wants"]),
    ("hang-self", ["forward holds", "forward wants"]),
    ("hang-join", ["forward wants", "joins"]),
])
def test_a_deadlock_stops_the_target_and_shows_the_cycle(mode, places):
    session = cdbx(build(ORDERS), f"collector tha deadlock enable; run {mode}")
    shown = {int(line) for line in re.findall(r"(?:holds|wants) .*orders\.c:(\d+)", session.out)}
    assert shown >= {order_line(place) for place in places}
    assert {row["kind"] for row in report("-deadlocks", "test.1.er")["rows"]} == {"actual"}


def test_stop_deadlock_turns_the_analysis_on():
    session = cdbx(build(ORDERS), "stop deadlock; collector enable; run hang; where")
    assert "deadlock of 2 threads" in session.out
    assert re.search(r"\] (forward|backward)\(", session.out)


def test_a_lock_taken_before_enable_counts():
    session = cdbx(build(ORDERS), "stop in forward -temp; run hang-join; "
                   "collector tha deadlock enable; cont")
    assert "holds journal (mutex), in an unknown place" in session.out


def test_attaching_to_a_program_that_hangs_shows_its_deadlock():
    target = background(build(ORDERS), "hang")
    waits = Path(f"/proc/{target.pid}/task")
    wait_until(lambda: sum(" 0x80 0x2 " in path.read_text()
                           for path in waits.glob("*/syscall")) >= 2)
    session = cdbx(None, f"attach {target.pid}; collector tha deadlock enable")
    assert "deadlock of 2 threads" in session.out
    assert {row["wanted_line"] for row in report("-deadlocks", "test.1.er")["rows"]} == {
        order_line("forward wants"), order_line("backward wants")}


def test_collect_tells_of_a_deadlock_as_it_happens():
    target = background("cdbx-collect", "-r", "deadlock", build(ORDERS), "hang",
                        stderr=subprocess.PIPE)
    assert "deadlock of 2 threads" in target.stderr.readline()
    target.terminate()
    target.communicate()
    assert len(report("-deadlocks", "test.1.er")["rows"]) == 2


def build_racy(compiler, *flags):
    try:
        program = build(RACY, "-O1", "-fsanitize=thread", *flags, compiler=compiler)
    except AssertionError as failure:
        if "tsan" not in str(failure):
            raise
        pytest.skip(f"needs the ThreadSanitizer runtime of {compiler}")
    if "ThreadSanitizer: unexpected memory" in run(program, "careful", status=None).err:
        pytest.skip("needs an address space that this ThreadSanitizer knows")
    return program


@pytest.fixture(params=["gcc", "clang"])
def racy(request):
    return build_racy(request.param)


def test_races_have_both_lines_and_the_variable(racy):
    done = collect("-r", "race", "-p", "hi", racy, status=66)
    variable, block = report("-races", "test.1.er")["rows"]
    assert (variable["variable"], variable["line"], variable["previous_line"]) == (
        "balance", racy_line("later global"), racy_line("earlier global"))
    assert (block["variable"], block["line"], block["previous_line"], block["allocation_line"]) == (
        "heap block of size 8", racy_line("later heap"), racy_line("earlier heap"),
        racy_line("allocated */"))
    assert variable["stack"][1].endswith(f":{racy_line('withdraw();')}")
    assert variable["thread"] != variable["previous_thread"]
    assert functions()["compute"]["i.totalcpu"] == pytest.approx(truths(done.out)["compute"],
                                                                 rel=0.25)


@pytest.mark.parametrize("flags", [[], ["-DNESTED"]], ids=["in_main", "in_a_callee"])
def test_heap_tracing_keeps_the_line_that_allocated(flags):
    collect("-r", "race", "-H", "on", build_racy("gcc", *flags), status=66)
    marker = "allocated further in" if flags else "allocated */"
    assert report("-races", "test.1.er")["rows"][1]["allocation_line"] == racy_line(marker)


def test_corrected_twin_has_no_race(racy):
    collect("-r", "all", racy, "careful")
    assert report("-races", "test.1.er")["rows"] == []


def test_stop_race_stops_at_the_second_access(racy):
    session = cdbx(racy, "collector tha race enable; stop race; run; print is_careful")
    assert f"stopped in withdraw at line {racy_line('later global')} " in session.out
    assert "is_careful = 0" in session.out


def test_ordinary_program_is_never_said_to_have_no_races():
    assert "-fsanitize=thread" in collect("-r", "race", build(RACY)).err
    done = run("cdbx-print", "-races", "test.1.er", status=1)
    assert "-fsanitize=thread" in done.err and "no races" not in done.out + done.err
