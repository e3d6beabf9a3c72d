"""Time spent blocked or waiting for a CPU."""
import os
import re

import pytest
from pytest import approx

from harness import build, cdbx, functions, report, run, truths
from privileges import as_ordinary_user, with_kernel, without_perf

USERS = [with_kernel, as_ordinary_user, without_perf]
REASONS = {"nap": "sleep", "retry_loop": "sleep", "take_lock": "lock", "read_pipe": "io",
           "await_events": "idle"}
WAIT_S = 0.3  # how long each of those functions is blocked
MOST_MISSED_S = 0.1


def missed_seconds():
    """The waiting time that the collector says it missed while it had no CPU itself."""
    warnings = " ".join(report("-functions", "test.1.er").get("warnings", []))
    return sum(int(ms) for ms in re.findall(r"(\d+) ms of waiting", warnings)) / 1000


# Frames at -O0 are based on rbp. /proc does not show rbp, so the collector has to search for it.
@pytest.mark.parametrize("user, optimization", [*((user, "-O2") for user in USERS),
                                                (as_ordinary_user, "-O0")])
def test_each_wait_is_under_its_caller_with_its_reason(user, optimization):
    program = build("kernel/waits.c", optimization)
    truth = truths(run(*user(), "cdbx-collect", "--offcpu", program).out)
    rows = functions()
    missed = min(missed_seconds(), MOST_MISSED_S)
    # The program's figures include waiting for a CPU after each wakeup. That time has a stack only
    # if the collector may take a sample at each context switch.
    with_stack = truth if user is with_kernel else dict.fromkeys(truth, WAIT_S)
    for name, reason in REASONS.items():
        row = rows.get(name, {})
        assert 0.6 * with_stack[name] - missed <= row.get("i.offcpu", 0) <= 1.4 * truth[name], name
        assert row.get(f"i.offcpu_{reason}", 0) > 0.15 - missed, name
    assert rows["main"]["i.offcpu"] > 0.8 * sum(with_stack.values()) - missed


@pytest.mark.parametrize("user", [as_ordinary_user, without_perf])
def test_waits_that_the_collector_missed_are_not_charged_to_the_next(user):
    truth = truths(run(*user(), "cdbx-collect", "--offcpu", build("kernel/waits.c"), "hold").out)
    rows = functions()
    waits = rows.get("await_events", {})
    assert waits.get("i.offcpu_idle", 0) < truth["await_events"] + 0.1
    assert rows["<Unattributed>"]["i.offcpu"] > 0.25
    assert missed_seconds() > 0.25


@pytest.mark.parametrize("user", USERS)
def test_a_threads_cpu_and_waiting_add_up_to_its_life(user):
    program = build("workloads/split.c")
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    run(*user(), "cdbx-collect", "--offcpu", *one_cpu, program, 0.2, 3)
    rows = report("-threads", "test.1.er")["rows"][1:]
    threads = [row for row in rows if row["e.totalcpu"] > 0.1]
    assert len(threads) == 3
    for row in threads:
        assert row["e.totalcpu"] + row["e.offcpu"] == approx(row["lifetime_seconds"], rel=0.15)
    assert functions()["worker"]["i.offcpu_runnable"] > 0.6
    assert {row["name"] for row in threads} == {"split"}


def test_the_delay_after_a_wakeup_is_not_taken_from_the_next_wait():
    with_kernel()
    if run("chrt", "-f", 1, "true", status=None).status:
        pytest.skip("needs real-time scheduling")
    run("cdbx-collect", "--offcpu", "-S", "off", "taskset", "-c", min(os.sched_getaffinity(0)),
        build("kernel/late_waker.c"))
    assert functions()["await_events"]["i.offcpu_idle"] > 0.25


def test_time_at_a_breakpoint_is_not_a_wait():
    program = build("kernel/waits.c")
    session = cdbx(program, "collector profile offcpu on; collector enable; stop in nap; run; "
                   "sh sleep 1; cont")
    assert functions()["nap"]["i.offcpu"] < truths(session.out)["nap"] - 0.9
