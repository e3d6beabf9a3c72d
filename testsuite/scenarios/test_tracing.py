"""Heap and lock tracing give the figures that the program, or Valgrind, knows to be true."""
import re
from functools import reduce
from pathlib import Path

import pytest
from harness import build, collect, functions, need, report, run, truths

QUERY = """create table t(a, b);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)
insert into t select i, printf('%.*c', i % 90, 'x') from n;
create index by_b on t(b); select count(distinct b) from t;"""


@pytest.mark.parametrize("threads", [1, 3])
def test_counts_and_bytes_are_exact(threads):
    truth = truths(collect("-H", "on", build("workloads/churn.c"), 100000, threads).out)
    rows = functions()
    assert rows["allocate"]["e.heapalloccnt"] == truth["allocations"]
    assert rows["worker"]["i.heapallocbytes"] == truth["bytes"]
    assert rows["worker"]["i.heapleakcnt"] == 0
    assert rows["leak_some"]["i.heapleakbytes"] == 100000


def folded(metric):
    run("cdbx-print", "-metrics", metric, "-export", "folded", metric, "test.1.er")
    return {stack: int(value) for stack, value
            in (line.rsplit(" ", 1) for line in Path(metric).read_text().splitlines())}


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_each_of_many_stacks_is_the_true_one(flag):
    truth = truths(collect("-H", "on", build("tracing/many_stacks.c", flag)).out)
    sizes, checked = folded("e.heapallocbytes"), []
    for stack, count in folded("e.heapalloccnt").items():
        letters = re.findall(r";([a-f])_", stack)
        if letters:
            size = reduce(lambda code, letter: (code * 7 + ord(letter)) % 4999, letters, 0) + 1
            assert sizes[stack] == count * size, stack
            checked.append(count)
    assert len(checked) > 10000 and sum(checked) == truth["allocations"]


@pytest.mark.parametrize("interval", [300, 524288])
def test_sampled_estimates_are_close(interval):
    count = 2000000 if interval > 300 else 100000
    truth = truths(collect("-H", interval, build("workloads/churn.c"), count).out)
    worker = functions()["worker"]
    assert worker["i.heapalloccnt"] == pytest.approx(truth["allocations"], rel=0.05)
    assert worker["i.heapallocbytes"] == pytest.approx(truth["bytes"], rel=0.05)
    assert worker["i.heapleakcnt"] == 0


def test_counts_agree_with_valgrind_on_sqlite():
    need("valgrind", "sqlite3")
    judged = run("valgrind", "--run-libc-freeres=no", "sqlite3", ":memory:", QUERY).err
    leaked_bytes, leaks, count, size = (
        int(number.replace(",", "")) for number in re.search(
            r"in use at exit: (\S+) bytes in (\S+) blocks\n.*usage: (\S+) allocs, \S+ frees, (\S+)",
            judged).groups())
    collect("-H", "on", "sqlite3", ":memory:", QUERY)
    total = functions()["<Total>"]
    assert (total["i.heapalloccnt"], total["i.heapleakcnt"]) == (count, leaks)
    # sqlite asks how large each block really is, which differs between the two allocators.
    assert total["i.heapallocbytes"] == pytest.approx(size, rel=0.02)
    assert total["i.heapleakbytes"] == leaked_bytes


def test_only_long_waits_are_kept():
    truth = truths(collect("-s", "100", build("workloads/locks.c"), 100000).out)
    rows = functions()
    assert rows["victim"]["i.syncn"] == truth["waits"]
    assert 0.2 <= rows["victim"]["i.sync"] <= truth["waited"]
    assert rows.get("uncontended", {}).get("i.syncn", 0) == 0


def test_wait_names_the_lock_its_holder_and_the_release():
    collect("-s", "100", build("workloads/locks.c"), 10)
    [wait] = [row for row in report("-locks", "test.1.er")["waiters"] if row["kind"] == "mutex"
              and row["stack"][0].startswith("victim")]
    assert (wait["name"], wait["holding_threads"]) == ("busy_lock", [2])
    assert wait["release_stack"][0].startswith("hog at")


def test_a_waiter_that_sleeps_through_its_threshold_learns_of_the_release():
    collect("-s", "50ms", build("tracing/starved_waiter.c"))
    [wait] = report("-locks", "test.1.er")["waiters"]
    assert wait["release_stack"][0].startswith("let_go at")


def test_threshold_above_every_wait_keeps_none():
    collect("-s", "60000000", build("workloads/locks.c"), 10)
    assert functions()["<Total>"].get("i.syncn", 0) == 0


@pytest.mark.parametrize("threshold, free_locks", [("all", 1000), ("calibrate", 0)])
def test_named_thresholds(threshold, free_locks):
    collect("-s", threshold, build("workloads/locks.c"), 1000)
    rows = functions()
    assert rows["victim"]["i.syncn"] == 20
    assert rows.get("uncontended", {}).get("i.syncn", 0) == free_locks


def test_wait_that_never_ends_counts():
    collect("-s", "100", build("tracing/unfinished_wait.c"), status=None)
    assert functions()["stuck"]["i.syncn"] == 1


def test_stacks_are_not_unwound_while_the_lock_is_held():
    source = "tracing/deep_holder.c"
    shim = build(source, "-DSHIM", "-shared", "-fPIC", output="libshim.so")
    spent = truths(collect("-p", "off", "-s", "all", build(source, shim)).out)
    assert spent["lock_held"] < spent["lock"] / 2
    assert spent["unlock_held"] < spent["unlock"] / 2
    assert functions()["hold"]["i.syncn"] == 1
    # The waiter is long gone by the time that the release has been unwound.
    [wait] = [row for row in report("-locks", "test.1.er")["waiters"]
              if row["stack"][0].startswith("wait_for_mutex")]
    assert wait["release_stack"][0].startswith("hold")
