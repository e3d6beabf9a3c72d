"""Debugging through the system's libraries and the collector's."""
import re

import pytest

from control import marked, stops, values
from harness import build, cdbx

SOURCE = "control/borrower.c"
COLLECT = "collector heaptrace on synctrace on enable; "


@pytest.fixture
def borrower():
    return build(SOURCE, "-O0", "-fno-builtin")


def frames(output):
    return re.findall(r"^(?:=>|  )\[\d+\] (\w+)", output, re.M)


def test_a_call_that_the_collector_wraps_stops_once_and_shows_no_wrapper(borrower):
    out = cdbx(borrower, COLLECT + "stop in pthread_join; run; where; up; cont").out
    callee, *callers = frames(out)
    assert "pthread_join" in callee and callers == ["main", "main"]
    assert "execution completed" in out


def test_where_shows_the_collectors_frames_on_request(borrower):
    out = cdbx(borrower, COLLECT + "stop in malloc -in take; run; where -h -l").out
    assert "libcollector" in out


@pytest.mark.parametrize("commands", ["stop in malloc -in take; run; step up",
                                      "stop returns malloc -in take; run"])
def test_a_wrapped_call_returns_to_the_program(borrower, commands):
    out = cdbx(borrower, COLLECT + commands).out
    assert stops(out)[-1] == ("take", *marked(SOURCE, "allocates"))


def test_the_collectors_own_calls_hit_no_breakpoint(borrower):
    out = cdbx(borrower, COLLECT + "stop in clock_gettime; run").out
    assert "execution completed" in out


@pytest.mark.parametrize("event", [COLLECT + "stop alloc 500KB", "stop change filled"])
def test_a_condition_sees_the_variables_of_the_programs_nearest_frame(borrower, event):
    result = cdbx(borrower, f"{event} -if round == 3 && size > 0; run; print take`round")
    assert values(result.out, "take`round") == ["3"]
    assert "cannot test" not in result.out


def test_a_function_that_the_program_links_to_is_not_called_pending(borrower):
    assert cdbx(borrower, "stop in pthread_join").err == ""
    assert "pending" in cdbx(borrower, "stop in pthread_exit").err


def test_a_private_variable_of_the_c_library_is_not_taken_for_a_local(borrower):
    start = "stop in take; run; "
    if cdbx(borrower, start + "print &::main_arena", status=None).status:
        pytest.skip("needs the debug information of the C library")
    assert "not defined" in cdbx(borrower, start + "print main_arena", status=1).err


def test_a_mistyped_global_gets_a_suggestion(borrower):
    assert "did you mean filled?" in cdbx(borrower, "print filed", status=1).err


def test_an_interrupted_wait_times_out(borrower):
    out = cdbx(borrower, "when timer 100ms -count 2 { echo tick; }; run wait").out
    assert "wait ends with 0" in out


@pytest.mark.parametrize("setup", ["", "collector enable; ", COLLECT])
def test_each_call_of_a_lock_counts_once_with_or_without_the_collector(borrower, setup):
    out = cdbx(borrower, setup + "stop in pthread_mutex_lock -in take -count infinity; run; "
               "handler -count 2").out
    assert out.endswith("5/infinity\n")


def test_the_start_of_the_collector_hits_no_breakpoint(borrower):
    out = cdbx(borrower, COLLECT + "stop in pthread_mutex_lock; run; where -h").out
    assert "main" in frames(out)


def test_the_stack_of_a_thread_that_has_just_made_another_reaches_main(borrower):
    out = cdbx(borrower, "stop thr_create; run; where all").out
    assert "main" in frames(out) and "ends early" not in out
