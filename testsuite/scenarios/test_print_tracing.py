"""cdbx-print: the reports of the heap, locks, counters and time off the CPU."""
import json
import random

import pytest

from forge import (CLOCK, CONDITION, FORK, HEAP, MANUAL, MS, OFFCPU, READ_LOCK, SYNC, WRITE_LOCK,
                   Story)
from harness import build, functions, report, run

TEST = "test.1.er"
MEGABYTE = 1 << 20


def sites(sheet):
    return [(row["name"], row["bytes"], row.get("count")) for row in sheet]


@pytest.fixture
def heap():
    story = Story(HEAP)
    story.allocate("main cache", 0x100, 1000)
    story.allocate("main buffer", 0x200, 5000)
    story.idle(200)
    story.add("sample", reason=MANUAL, label="loaded")
    story.release(0x200)
    for _ in range(3):
        story.allocate("main scratch", 0x300, 10)
        story.release(0x300)
    story.idle(200)
    story.allocate("main cache", 0x400, 24)
    story.release(0x999)
    story.save()


def test_allocs_and_leaks(heap):
    assert sites(report("-allocs", TEST)["rows"]) == [
        ("<Total>", 6054, 6), ("buffer", 5000, 1), ("cache", 1024, 2), ("scratch", 30, 3)]
    assert report("-sort", "i.heapalloccnt", "-allocs", TEST)["rows"][1]["name"] == "scratch"
    leaks = report("-leaks", TEST)["rows"]
    assert sites(leaks) == [("<Total>", 1024, 2), ("cache", 1024, 2)]
    assert leaks[1]["stack"] == ["cache in [generated]", "main in [generated]"]


def test_a_block_released_after_the_selection_is_no_leak(heap):
    assert sites(report("-sample_select", "loaded", "-leaks", TEST)["rows"]) == [
        ("<Total>", 1000, 1), ("cache", 1000, 1)]


def test_heap_has_the_peak_its_course_short_lives_and_sizes(heap):
    result = report("-heap", TEST)
    assert (result["rows"][0]["peak_bytes"], result["rows"][0]["short_lived"]) == (6000, 3)
    assert sites(result["peak"]) == [("<Total>", 6000, 2), ("buffer", 5000, 1), ("cache", 1000, 1)]
    assert sites(result["short_lived"]) == [("<Total>", 30, 3), ("scratch", 30, 3)]
    course = [row["heap_bytes"] for row in result["timeline"]]
    assert [course[len(course) // 4], course[-len(course) // 4], course[-1]] == [6000, 1000, 1024]
    assert [(row["up_to_bytes"], row["count"]) for row in result["sizes"]] == [
        (16, 3), (32, 1), (1024, 1), (8192, 1)]
    assert "warnings" not in result


def test_random_churn_gives_the_true_peak_and_leaks():
    chance, story, live, peak = random.Random(1), Story(HEAP), {}, {}
    for _ in range(20000):
        address = chance.choice([16, 4096]) * chance.randrange(1, 1500)
        if live.pop(address, None):
            story.release(address)
        else:
            live[address] = (f"site{chance.randrange(5)}", chance.randrange(1, 1000))
            story.allocate(live[address][0], address, live[address][1])
            size = sum(size for _, size in live.values())
            peak = dict(live, size=size) if size > peak.get("size", 0) else peak
    story.save()
    peak.pop("size")
    leaks, held = report("-leaks", TEST)["rows"], report("-heap", TEST)["peak"]
    for sheet, blocks in (leaks, live), (held, peak):
        assert {row["name"]: row["bytes"] for row in sheet[1:]} == {
            name: sum(size for site, size in blocks.values() if site == name)
            for name in (f"site{number}" for number in range(5))}


def test_sums_are_the_same_by_every_way_of_reading():
    """Alone, `allocs` and `leaks` take a shortcut; a selection makes events of every record."""
    run("cdbx-collect", "-H", "on", build("workloads/churn.c"), 20000, 2)

    def sums(*before):
        lines = run("cdbx-print", "-printmode", "json", "-limit", 30, *before, "-allocs", "-leaks",
                    TEST).out.splitlines()
        return [json.loads(line)["rows"] for line in lines[-2:]]

    assert len(sums()[0]) > 2
    assert sums() == sums("-heap") == sums("-functions") == sums("-time_select", "0-")


def test_a_child_neither_counts_nor_releases_its_parents_blocks():
    story = Story(HEAP)
    story.allocate("main", 0x100, 100)
    for number in 2, 3:
        story.start_process(number, FORK)
        story.release(0x100)
        story.allocate("main", 0x200, 10)
        story.add("process_end")
    story.save()
    assert functions()["main"]["e.heapleakbytes"] == 120
    assert report("-heap", TEST)["rows"][0]["peak_bytes"] == 110


def test_an_unmapping_may_take_part_of_a_mapping():
    story = Story(HEAP)
    story.add("map", stack="main arena", address=0x10000, size=0x4000)
    story.add("unmap", address=0x11000, size=0x1000)
    story.add("unmap", address=0x13000, size=0x8000)
    story.save()
    arena = functions()["arena"]
    assert (arena["e.mmapbytes"], arena["e.mmapleakbytes"], arena["e.heapallocbytes"]) == (
        0x4000, 0x2000, 0)
    assert sites(report("-leaks", TEST)["mappings"])[1] == ("arena", 0x2000, None)


def test_sampled_allocations_are_scaled():
    story = Story(HEAP, heap_sample_bytes=1000)
    story.allocate("small", 0x100, 10)
    story.allocate("large", 0x200, 3000)
    story.save()
    result = report("-allocs", TEST)
    assert sites(result["rows"])[1:] == [("large", 3000, 1), ("small", 1000, 100)]
    assert "estimates" in result["notes"][0]


def test_heap_warns_when_it_explains_little_of_the_resident_size():
    story = Story(HEAP)
    story.allocate("main", 0x100, MEGABYTE)
    story.add("resident", bytes=200 * MEGABYTE)
    story.save()
    assert "explains little of the resident size (200 MB)" in run("cdbx-print", "-heap", TEST).err


def test_past_the_limit_the_leak_report_says_that_it_is_incomplete():
    story = Story(HEAP, limit_bytes=MEGABYTE)
    story.allocate("main", 0x100, 8)
    story.lines.append("halt")
    story.release(0x100)
    story.save()
    result = run("cdbx-print", "-leaks", TEST)
    assert "This list is incomplete" in result.out
    assert "reached its limit of 1 MB, and 1 were dropped" in result.err


def test_locks_says_who_waited_and_who_held():
    story = Story(SYNC)
    for length in 10, 30:
        story.add("wait_begin", stack="main victim", object=0x50)
        story.idle(length)
        story.tid = 101
        story.add("lock_release", stack="work hog", object=0x50)
        story.tid = 100
        story.add("wait_end", duration_ns=length * MS)
    story.wait("main read", 0x60, 2, READ_LOCK)
    story.wait("main write", 0x60, 3, WRITE_LOCK)
    story.wait("main idle", 0x70, 500, CONDITION)
    story.add("wait_begin", stack="main brief", object=0x80)
    story.add("wait_end", is_dropped=1)
    story.save()
    result = report("-locks", TEST)
    assert [(row["name"], row["kind"], row["waits"], row["total_seconds"], row["longest_seconds"])
            for row in result["rows"]] == [("0x50", "mutex", 2, 0.04, 0.03),
                                           ("0x60", "read-write lock", 2, 0.005, 0.003)]
    worst = result["waiters"][0]
    assert (worst["waiting_threads"], worst["holding_threads"]) == ([1], [2])
    assert worst["stack"][0].startswith("victim") and worst["release_stack"][0].startswith("hog")
    assert [row["total_seconds"] for row in result["conditions"]] == [0.5]
    assert functions()["main"]["i.syncn"] == 5


@pytest.mark.parametrize("state", ["open", "closed"])
@pytest.mark.parametrize("settings", [[], ["-thread_select", 1]])
def test_a_wait_still_going_on_counts_and_is_marked(state, settings):
    story = Story(SYNC)
    story.add("wait_begin", stack="main stuck", object=0x50)
    story.idle(70)
    story.add("sample", reason=MANUAL)
    story.save(state=state)
    [lock] = report(*settings, "-locks", TEST)["rows"]
    assert (lock["waits"], lock["unfinished"], round(lock["total_seconds"], 3)) == (1, 1, 0.07)
    assert "1 still waiting" in run("cdbx-print", "-locks", TEST).out


def test_counters_are_metrics_with_exact_totals():
    story = Story(CLOCK)
    for number, name in enumerate(["cycles", "instructions", "sched:sched_switch"]):
        story.add("counter", counter=number, period=100, name=name)
        story.add("counter_hit", stack="main work", counter=number, count=100 * (number + 1))
    for total in 101, 150:
        story.add("sample", reason=MANUAL)
        story.add("counter_total", counter=0, total=total)
        story.add("energy", microjoules=total * 10_000)
    story.save()
    work = functions()["work"]
    assert (work["e.cycles"], work["e.sched:sched_switch"], work["e.ipc"]) == (100, 300, 2)
    assert set(functions(TEST, "-metrics", "i.sched:sched_switch:e.cycles")["<Total>"]) == {
        "name", "i.sched:sched_switch", "e.cycles"}
    [cycles] = [row for row in report("-overview", TEST)["rows"] if row["name"] == "cycles"]
    assert (cycles["total"], cycles["exact"]) == (100, 150)
    assert [(row["cycles"], row["energy_joules"]) for row in report("-samples", TEST)["rows"]] == [
        (0, 0), (101, 1.01), (49, 0.49)]


def test_time_off_the_cpu_is_split_by_kind():
    story = Story(CLOCK | OFFCPU)
    for reason, length in enumerate([1, 2, 4, 8, 16]):
        story.idle(length)
        story.add("offcpu", stack="main retry", reason=reason, duration_ns=length * MS)
    story.save()
    retry = functions()["retry"]
    kinds = "", "_lock", "_sleep", "_io", "_idle", "_runnable"
    assert [retry[f"e.offcpu{kind}"] for kind in kinds] == [.031, .001, .002, .004, .008, .016]


def test_a_program_that_only_sleeps_is_sorted_by_its_time_off_the_cpu():
    story = Story(CLOCK | OFFCPU)
    story.add("offcpu", stack="brief", duration_ns=MS)
    story.add("offcpu", stack="long", duration_ns=9 * MS)
    story.save()
    assert list(functions()) == ["<Total>", "long", "brief"]


def test_kernel_time_is_under_its_caller_with_clones_folded():
    story = Story()
    story.cpu("main read sys_read.isra.0", 3)
    story.save()
    assert functions()["sys_read"]["object"] == "[kernel]"
    assert functions()["read"]["i.totalcpu"] == 0.003
