"""Processes in other namespaces and under other roots, recorded from the host."""
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import (background, build, cdbx, collect, cpu, functions, need, need_root, report, run,
                     wait_until)
from privileges import as_ordinary_user, need_perf, succeeds
from services import WORKERS, Pool, attach, children, processes, titles

EVERY_NAMESPACE = ("unshare", "--map-root-user", "--pid", "--time", "--fork")


def unshared(offset_s, *flags):
    need("unshare")
    command = (*EVERY_NAMESPACE, f"--monotonic={offset_s}", *flags)
    if not succeeds(*command, "true"):
        pytest.skip("needs the right to make a namespace")
    return command


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def make_root(program, *flags):
    """A root that holds only the program, as /program, and its libraries."""
    built = build(program, *flags)
    for library in re.findall(r"/\S+", run("ldd", built).out):
        copy = Path("root", library[1:])
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)
    shutil.move(built, "root/program")
    return sorted(Path("root").rglob("*"))


def assert_recorded_like_any_other(pids):
    assert titles() == WORKERS
    assert {row["pid"] for row in processes() if row["title"] in WORKERS} <= set(pids)
    assert functions()["serve"]["i.heapalloccnt"] == 21
    assert functions()["contend"]["i.syncn"] >= 3
    assert [row["e.totalcpu"] for row in processes() if row["title"] in WORKERS] == \
        [pytest.approx(0.05, abs=0.02)] * 3
    threads = report("-threads", "test.1.er")["rows"][1:]
    assert min(row["tid"] for row in threads) > 20
    assert all(0 <= row["start_seconds"] < 170 for row in threads)


@pytest.mark.parametrize("offset_s, own_proc, engine", [
    (100000, [], "signal"), (-5, ["--mount-proc"], "ring")])
def test_a_launched_container_has_the_hosts_ids_and_times(offset_s, own_proc, engine):
    need_perf()
    pool = Pool("cdbx-collect", "--engine", engine, "-H", "on", "-s", "on", "--offcpu",
                *unshared(offset_s, *own_proc))
    pids = descendants(pool.pid)
    pool.ask(0.05)
    pool.ask("kill")
    wait_until(lambda: [row["outcome"] for row in processes() if row["title"] == "pool: writer"]
               == ["ended, status unknown"])
    pool.finish()
    assert_recorded_like_any_other(pids)
    assert len(processes()) == 6 and os.listdir("test.1.er") == ["records"]


def test_a_collector_in_a_time_namespace_reads_the_kernels_rings():
    need_perf()
    run(*unshared(-5, "--mount-proc"), "cdbx-collect", "--engine", "ring",
        build("services/daemon.c"))
    assert cpu(functions(), "work") == pytest.approx(0.2, abs=0.06)


PIVOT = ("mount --bind root root && mount -o remount,bind,ro root && cd root && "
         "exec unshare --root=. /program")


@pytest.mark.parametrize("way", ["chroot_as_another_user", "read_only_in_every_namespace"])
def test_a_running_container_with_nothing_in_its_root_is_traced(way):
    if way == "chroot_as_another_user":
        need_root()
        prefix = ()
        files = make_root("services/pool.c", "-Wl,--build-id=none")
        pool = Pool("chroot", "--userspec=65534:65534", "root", program="/program")
    else:
        prefix = as_ordinary_user()
        files = make_root("services/pool.c")
        pool = Pool(*prefix, *unshared(-5, "--mount"), "sh", "-c", program=PIVOT)
    pids = descendants(pool.pid)
    descriptors = [os.listdir(f"/proc/{pid}/fd") for pid in pids]
    collector = attach("-P", pool.pid, "-H", "on", "-s", "on", prefix=prefix)
    pool.ask(0.05)
    assert [os.listdir(f"/proc/{pid}/fd") for pid in pids] == descriptors
    pool.finish()
    assert collector.communicate()[1] == ""
    assert sorted(Path("root").rglob("*")) == files
    shutil.rmtree("root")
    assert_recorded_like_any_other(pids)


def test_a_program_that_is_launched_under_another_root_is_entered_as_it_runs():
    need_root()
    make_root("services/pool.c")
    with open("errors", "w") as errors:
        pool = Pool("cdbx-collect", "-H", "on", "chroot", "root", program="/program", stderr=errors)
    wait_until(lambda: all("test.1.er/events" in Path(f"/proc/{pid}/maps").read_text() and
                           "TracerPid:\t0" in Path(f"/proc/{pid}/status").read_text()
                           for pid in pool.workers))
    pool.ask(0)
    pool.finish()
    assert functions()["serve"]["i.heapalloccnt"] == 21
    assert titles() == WORKERS
    assert "first allocations and waits are missing" in Path("errors").read_text()


def test_every_cost_event_fires_in_a_container():
    container = background(*unshared(-5, "--mount-proc", "--kill-child"), build("services/costs.c"))
    assert container.stdout.readline() == "ready\n"
    [pid] = children(container.pid)
    out = cdbx(None, f"attach {pid}; collector heaptrace on synctrace on tha deadlock enable;"
               "stop alloc 2MB; stop heapsize 8MB; stop slow dawdle 10ms; stop lockwait 20ms -temp;"
               "assign go = 1; cont; where; cont; where; cont; cont; assign go = 2; cont").out
    [holder] = set(os.listdir(f"/proc/{pid}/task")) - {str(pid)}
    assert re.search(r"take_much.*grow.*dawdle.*first.*t@2.*hold.*deadlock of 2", out, re.S), out
    assert {f"l@{pid}", f"l@{holder}"} <= set(re.findall(r"l@\d+", out.split("deadlock of")[1]))


def test_deep_stacks_in_a_container_move_to_the_signal_engine():
    need_perf()
    collect("--engine", "ring", "-p", "hi", *unshared(100000), build("services/costs.c"), 200)
    rows = functions()
    assert cpu(rows, "main") > 0.2
    assert cpu(rows, "<Total>") == pytest.approx(0.4, abs=0.05)


def test_processes_that_start_together_in_a_container_are_all_identified():
    assert collect(*unshared(0, "--mount-proc"), "sh", "-c",
                   "for i in $(seq 40); do true & done; wait").err == ""
    assert len({row["pid"] for row in processes()}) == 43
    assert "not seen to end" not in {row["outcome"] for row in processes()}
