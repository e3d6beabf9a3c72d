"""Time spent blocked or waiting for a CPU."""
import os

import pytest
from pytest import approx

from harness import build, cdbx, functions, report, run, truths
from privileges import as_ordinary_user, with_kernel, without_perf

USERS = [with_kernel, as_ordinary_user, without_perf]
REASONS = {"nap": "sleep", "retry_loop": "sleep", "take_lock": "lock", "read_pipe": "io",
           "await_events": "idle"}


# -O0 bases frames on rbp, which a look through /proc has to search for.
@pytest.mark.parametrize("user, optimization", [*((user, "-O2") for user in USERS),
                                                (as_ordinary_user, "-O0")])
def test_each_wait_is_under_its_caller_with_its_reason(user, optimization):
    program = build("kernel/waits.c", optimization)
    truth = truths(run(*user(), "cdbx-collect", "--offcpu", program).out)
    rows = functions()
    for name, reason in REASONS.items():
        assert rows[name]["i.offcpu"] == approx(truth[name], rel=0.4)
        assert rows[name][f"i.offcpu_{reason}"] > 0.15
    assert rows["main"]["i.offcpu"] > 0.8 * sum(truth.values())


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


def test_time_at_a_breakpoint_is_not_a_wait():
    program = build("kernel/waits.c")
    session = cdbx(program, "collector profile offcpu on; collector enable; stop in nap; run; "
                   "sh sleep 1; cont")
    assert functions()["nap"]["i.offcpu"] < truths(session.out)["nap"] - 0.9
