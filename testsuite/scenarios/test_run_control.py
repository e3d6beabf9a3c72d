"""What run control says when it cannot do something, and what it tells of its own work."""
import pytest

from control import BASICS, marked, stops
from harness import background, build, cdbx, cpu, experiments, functions, run

SHARED_CALLER = "control/shared_caller.c"


@pytest.mark.parametrize("handler", ["stop returns work", "trace in work"])
def test_a_return_that_cannot_be_watched_is_reported_once(handler):
    result = cdbx(build(SHARED_CALLER, "-O0"), f"{handler}; run")
    assert result.err.count("warning: handler 2 will miss a return: ") == 1
    assert "exit code is 0" in result.out and "work returns" not in result.out


def test_the_return_of_an_outermost_function_is_no_warning():
    result = cdbx(build(BASICS, "-O0"), "stop returns _start; run")
    assert "execution completed" in result.out and not result.err


def test_a_watch_for_execution_stops_like_a_breakpoint():
    out = cdbx(build(BASICS, "-O0"), "stop access x &add; run").out
    assert stops(out)[0][0] == "add" and "watchpoint" not in out


def test_a_refused_call_leaves_an_exiting_program_stopped():
    result = run("cdbx", "-q", build(BASICS, "-O0"), status=None,
                 stdin="stop exit\nrun\ncall add(1)\nprint total\ncont\n")
    assert "which is exiting" in result.err
    assert result.out.index("total = 155") < result.out.index("execution completed")


def test_no_handler_is_marked_as_the_cause_of_a_stop_after_a_kill():
    out = cdbx(build(BASICS, "-O0"), "stop in add; run; status; kill; status").out
    assert out.count("*(2) stop in add") == 1


def test_a_watch_that_cannot_end_with_its_frame_says_so():
    [line] = marked(SHARED_CALLER, "changes")
    result = cdbx(build(SHARED_CALLER, "-O0"), f"stop at {line}; run; stop change local; cont")
    assert "handler 3 will miss the end of the frame that holds its object" in result.err
    assert "local changed from 1 to 2" in result.out


def test_an_enabled_collector_records_a_process_that_is_attached_later():
    target = background(build("workloads/split.c"), 600)
    out = cdbx(None, f"collector enable; attach {target.pid}; stop timer 0.5; cont; detach").out
    assert experiments() == ["test.1.er"] and "Creating experiment" in out
    assert cpu(functions(), "<Total>") > 0 and target.poll() is None


def test_a_handler_that_is_deleted_takes_its_waiting_stops_along(basics):
    out = cdbx(basics, "when in main { delete 3; }; stop in main; run", status=None).out
    assert not stops(out) and "execution completed" in out


def test_verbose_tells_what_the_debugger_did(basics):
    log = run("cdbx", "--debug", "verbose", "-q", "--batch", "-c", "stop in main; run; next",
              basics).err
    steps = ["breakpoint main resolves to 0x", "resuming process", 'has a cause "in" for a stop',
             "all threads are stopped", "for a step", 'has a cause "stepped"']
    places = [log.index(step) for step in steps]
    assert places == sorted(places)
