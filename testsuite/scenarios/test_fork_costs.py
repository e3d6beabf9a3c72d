"""The collector and its events while a server and its workers are all debugged."""
import json
import re

import pytest

from harness import build, cdbx, report

BOTH = "dbxenv follow_fork_mode both; dbxenv output_process_events off; analyze printmode json; "
MB = 1 << 20


@pytest.fixture
def prefork():
    return build("control/prefork.c", "-O0")


def reports(output):
    return [json.loads(line) for line in output.splitlines() if line.startswith('{"')]


def stopped(output):
    found = re.findall(r"^process (\d+) .*stopped in (\S+)", output, re.M)
    return sorted((int(number), name) for number, name in found)


def test_one_experiment_holds_every_process_and_outlasts_the_first(prefork):
    cdbx(prefork, BOTH + "collector enable; stop in work; run daemon; cont")
    assert sorted(row["outcome"] for row in report("-processes", "test.1.er")["rows"]
                  if row.get("outcome")) == ["exit 5", "exit 7"]


def test_the_collector_is_loaded_into_workers_that_exist(prefork):
    """Each worker is held at its own first line, which is a safe point."""
    session = cdbx(prefork, BOTH + "stop in burn -temp; run costly 1;"
                   "collector heaptrace on enable; stop in work; cont; showmemuse")
    assert reports(session.out)[0]["rows"][0]["bytes"] == 4 * MB


def test_a_worker_inside_the_allocator_gets_the_collector_when_it_leaves(prefork):
    session = cdbx(prefork, BOTH + "stop sysin mmap -in burn -temp; run stuck 1;"
                   "collector synctrace on enable; stop lockwait 50ms; cont")
    assert (2, "hold_lock") in stopped(session.out) and "warning" not in session.err


def test_a_large_allocation_stops_its_worker(prefork):
    out = cdbx(prefork, BOTH + "stop alloc 6MB; run costly 3; cont; cont").out
    assert stopped(out) == [(3, "burn"), (4, "burn")] and "statuses 6" in out


def test_each_worker_has_a_heap_size_of_its_own(prefork):
    """The master holds 2 MB, which each worker releases before it grows twice to its own size."""
    out = cdbx(prefork, BOTH + "when heapsize 2560KB { echo over $process $[index]; };"
               "run grow 4").out
    assert sorted(re.findall(r"^over (.*)", out, re.M)) == ["4 2560"] * 2 + ["5 2560"] * 2


def test_a_lock_wait_stops_its_worker(prefork):
    out = cdbx(prefork, BOTH + "stop lockwait 50ms; run stuck 2; cont").out
    assert stopped(out) == [(2, "hold_lock"), (3, "hold_lock")]
    assert out.count("held by t@1") == 2


def test_a_deadlock_stops_its_worker(prefork):
    out = cdbx(prefork, BOTH + "stop deadlock; run deadlock 1").out
    assert [number for number, _ in stopped(out)] == [2]


@pytest.mark.usefixtures("probes_on_and_off")
def test_slow_calls_and_spans_are_timed_in_each_worker(prefork):
    out = cdbx(prefork, BOTH + "collector enable; collector span burn -label id;"
               "stop slow costly 100ms; run costly 2; cont; cont;"
               "analyze printmode text spans").out
    assert stopped(out) == [(2, "start"), (3, "start")]
    assert sorted(re.findall(r"^ +[12] .* burn +(\d)$", out, re.M)) == ["1", "2"]


def test_growth_is_measured_against_the_same_process(prefork):
    out = cdbx(prefork, BOTH + "collector heaptrace on enable; stop lockwait 50ms; run stuck 2;"
               "cont" + "; process 2; showmemuse; process 3; showmemuse" * 2).out
    assert [(each["rows"][0]["bytes"], each["rows"][0].get("growth_bytes"))
            for each in reports(out)] == [(4 * MB, None), (8 * MB, None), (4 * MB, 0), (8 * MB, 0)]
