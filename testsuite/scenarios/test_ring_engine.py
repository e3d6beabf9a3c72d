"""Clock profiling from outside the target."""
import json
import os
import re

import pytest
from pytest import approx

from harness import build, cdbx, collect, cpu, functions, run, truths
from privileges import as_ordinary_user, need_perf, with_kernel, without_perf


def assert_matches(rows, truth):
    """The kernel's timestamps include what a hypervisor steals, which a CPU clock leaves out."""
    total = sum(truth.values())
    assert 0.98 * total < cpu(rows, "<Total>") < 1.15 * total + 0.05
    for name, seconds in truth.items():
        assert cpu(rows, name) / cpu(rows, "<Total>") == approx(seconds / total, abs=0.1)


def header():
    return run("cdbx-print", "-header", "test.1.er").out


@pytest.mark.parametrize("user", [with_kernel, as_ordinary_user])
def test_splits_time_among_functions_and_threads(user):
    program = build("workloads/split.c")
    result = run(*user(), "cdbx-collect", "--engine", "ring", "-p", "1", program, 0.2, 4)
    assert_matches(functions(), truths(result.out))
    assert "ring" in header()


def test_a_static_program_is_profiled_with_whole_stacks():
    need_perf()
    result = collect("-p", "1", build("workloads/split.c", "-static"), 0.6)
    rows = functions()
    assert_matches(rows, truths(result.out))
    assert cpu(rows, "_start") > 0.95 * cpu(rows, "worker")


def test_a_static_program_without_perf_events_is_refused_with_both_reasons():
    program = build("workloads/split.c", "-static")
    result = run(*without_perf(), "cdbx-collect", program, status=1)
    assert "static" in result.err and "perf_event_open is refused" in result.err


@pytest.mark.parametrize("user, interval, engine", [
    (with_kernel, "200u", "ring"), (with_kernel, "20", "signal"),
    (as_ordinary_user, "200u", "signal"), (without_perf, "200u", "signal")])
def test_auto_takes_the_ring_only_below_the_tick_and_with_the_kernel(user, interval, engine):
    run(*user(), "cdbx-collect", "-p", interval, "true")
    assert re.search(rf"\b{engine} engine", header())


def test_kernel_time_is_under_the_system_call():
    with_kernel()
    truth = truths(collect("--engine", "ring", "-p", "1", build("kernel/phases.c")).out)
    rows = functions()
    assert cpu(rows, "in_kernel") == approx(truth["in_kernel"], rel=0.2)
    assert cpu(rows, "vfs_read") > 0.8 * cpu(rows, "in_kernel")


def test_kernel_time_that_a_user_may_not_see_is_unattributed():
    program = build("kernel/phases.c")
    result = run(*as_ordinary_user(), "cdbx-collect", "--engine", "ring", "-p", "1", program)
    assert cpu(functions(), "<Unattributed>") > 0.5 * truths(result.out)["in_kernel"]
    assert "perf_event_paranoid" in header()


def test_a_thread_too_deep_for_the_copy_moves_to_signals():
    need_perf()
    truth = truths(collect("--engine", "ring", "-p", "1", build("kernel/phases.c"), "deep").out)
    rows = functions()
    assert cpu(rows, "<Total>") == approx(truth["descend"], rel=0.15)
    assert cpu(rows, "_start") > 0.5 * truth["descend"]


def test_totals_hold_with_200_threads_and_an_ordinary_users_limits():
    program = build("workloads/split.c")
    result = run(*as_ordinary_user(), "prlimit", "--nofile=1024", "--memlock=8388608",
                 "cdbx-collect", "--engine", "ring", "-p", "100u", program, 0.003, 200)
    total = sum(truths(result.out).values())
    assert 0.98 * total < cpu(functions(), "<Total>") < 1.15 * total + 0.1


def test_a_collector_that_cannot_keep_up_samples_less_often():
    program = build("workloads/split.c", "-static")
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    run(*as_ordinary_user(), *one_cpu, "cdbx-collect", "-p", "100u", program, 0.02, 200)
    assert "went on with one every 10 ms" in header()
    rows = functions()
    assert cpu(rows, "worker") > 0.4 * cpu(rows, "<Total>")


def test_records_lost_while_the_collector_is_held_up_are_counted():
    need_perf()
    program = build("workloads/split.c")
    script = f"kill -STOP $PPID; {program} 0.3; kill -CONT $PPID"
    truth = truths(collect("--engine", "ring", "-p", "100u", "sh", "-c", script).out)
    assert cpu(functions(), "<Total>") > 0.98 * sum(truth.values())
    assert re.search(r"\d+ ring records of stacks were lost", header())
    assert "went on with" not in header()


def assert_only_second_ran(rows):
    """A sample can fall in the trap at the start of in_kernel, which then has that one."""
    assert "first" not in rows and cpu(rows, "in_kernel") < 0.03
    assert cpu(rows, "<Total>") == approx(0.2, rel=0.15)


def test_the_last_stretch_has_its_own_time_and_no_other():
    need_perf()
    session = cdbx(build("kernel/phases.c"), "collector profile engine ring profile timer 1 enable;"
                   "stop in second; stop in in_kernel; run; cont;"
                   "analyze -last -printmode json -functions; kill")
    [line] = [line for line in session.out.splitlines() if line.startswith("{")]
    rows = {row["name"]: row for row in json.loads(line)["rows"]}
    assert_only_second_ran(rows)
    assert cpu(rows, "second") > 0.9 * cpu(rows, "<Total>")


def test_work_while_paused_is_absent():
    need_perf()
    cdbx(build("kernel/phases.c"), "collector profile engine ring; collector enable -paused; "
         "stop in second; stop in in_kernel; run; collector resume; cont; collector pause; cont")
    rows = functions()
    assert_only_second_ran(rows)
