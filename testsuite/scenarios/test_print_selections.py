"""cdbx-print: selections, descendants, groups and comparisons."""
import resource
from pathlib import Path

import pytest

from forge import (CLOCK, CONTINUED, EXEC, FORK, HEAP, MPI, MS, PERIODIC, SPAWN, STOP, STOPPED,
                   SYNC, Story)
from harness import build, collect, functions, report, run

TEST = "test.1.er"


def milliseconds(*settings, experiment=TEST, metric="e.totalcpu"):
    return {name: round(row[metric] * 1000) for name, row in
            functions(experiment, *settings).items() if row[metric] and name != "<Total>"}


@pytest.fixture
def phases():
    story = Story()
    story.cpu("main load", 10)
    story.add("sample", reason=STOP, label="solve (demo.c:20)", user_ns=10 * MS)
    story.cpu("main solve step", 20)
    story.add("sample", reason=PERIODIC, user_ns=30 * MS)
    story.tid = 101
    story.add("thread", name="worker")
    story.cpu("work step", 5)
    story.tid = 100
    story.add("sample", reason=STOP, label="save(int, int) (demo.c:30)", user_ns=35 * MS)
    story.cpu("main save", 7)
    story.add("sample", reason=STOP, label="exit", user_ns=42 * MS)
    story.save()


@pytest.mark.parametrize("settings, expected", [
    (["-sample_select", "3"], {"step": 20}),
    (["-sample_select", "2,4-"], {"load": 10, "step": 5, "save": 7}),
    (["-sample_select", "save"], {"step": 25}),
    (["-sample_select", "demo.c:20"], {"load": 10}),
    (["-sample_select", "solve..exit"], {"step": 25, "save": 7}),
    (["-thread_select", "2"], {"step": 5}),
    (["-thread_select", "worker"], {"step": 5}),
    (["-thread_select", "101"], {"step": 5}),
    (["-thread_select", "1", "-sample_select", "save"], {"step": 20}),
    (["-thread_select", "2", "-thread_select", "all"], {"load": 10, "step": 25, "save": 7}),
    (["-time_select", "5.5ms-0.0125"], {"load": 5, "step": 2}),
    (["-time_select", "40500US-"], {"save": 2}),
    (["-focus", "solve"], {"step": 20}),
])
def test_a_selection_narrows_the_profile(phases, settings, expected):
    assert milliseconds(*settings) == expected


def test_a_report_says_what_is_selected(phases):
    assert report("-time_select", "0.01-0.02", "-focus", "main", "-functions", TEST)["notes"] == [
        "Selection: time_select 10 ms to 20 ms; focus main"]


def test_threads(phases):
    rows = report("-threads", TEST)["rows"]
    assert [(row.get("thread"), row["name"], row["e.totalcpu"]) for row in rows] == [
        (None, "<Total>", 0.042), (1, "demo", 0.037), (2, "worker", 0.005)]


def test_samples_and_statistics_have_what_each_stretch_used(phases):
    assert [(row["sample"], row["reason"], row["user_seconds"]) for row in
            report("-samples", TEST)["rows"]] == [
        (1, "start", 0), (2, "stop", 0.01), (3, "periodic", 0.02), (4, "stop", 0.005),
        (5, "stop", 0.007)]
    assert report("-sample_select", "3-4", "-statistics", TEST)["rows"][0]["user_seconds"] == 0.025


def test_a_kernel_id_that_is_used_again_is_another_thread():
    story = Story()
    story.tid = 101
    for name, length in ("first", 2), ("second", 3):
        story.add("thread", name=name)
        story.cpu(name, length)
        story.add("thread_end")
    story.save()
    assert milliseconds("-thread_select", "first") == {"first": 2}
    assert milliseconds("-thread_select", "second") == {"second": 3}


def test_a_selection_takes_its_part_of_a_wait_and_none_of_a_stop():
    story = Story(SYNC)
    story.add("wait_begin", stack="main lock", object=0x50)
    story.idle(30)
    story.add("sample", reason=STOP, label="here")
    story.add("state", state=STOPPED)
    story.idle(5000)
    story.add("state", state=CONTINUED)
    story.idle(20)
    story.add("wait_end", duration_ns=50 * MS)
    story.add("sample", reason=STOP, label="there")
    story.save()
    assert [milliseconds("-sample_select", label, metric="e.sync") for label in
            ("here", "there", "all")] == [{"lock": 30}, {"lock": 20}, {"lock": 50}]


def test_an_mpi_call_is_not_charged_for_a_stop():
    story = Story(MPI)
    start_ns = story.now
    story.idle(30)
    story.add("state", state=STOPPED)
    story.idle(5000)
    story.add("state", state=CONTINUED)
    story.idle(20)
    story.add("mpi_call", stack="main exchange", start_ns=start_ns)
    story.save()
    assert milliseconds(metric="e.mpitime") == {"exchange": 50}


def test_statistics_has_the_resident_size_between_samples():
    story = Story()
    story.add("resident", bytes=9000)
    story.add("sample", reason=PERIODIC, resident_bytes=5000)
    story.add("sample", reason=PERIODIC)
    story.save()
    assert report("-statistics", TEST)["rows"][0]["resident_bytes"] == 9000
    assert [row.get("resident_bytes") for row in report("-samples", TEST)["rows"]] == [
        None, 5000, None]


def test_a_descendant_that_was_not_seen_to_end_has_no_lifetime():
    story = Story(HEAP)
    story.start_process(2, FORK)
    story.allocate("main", 0x100, 10)
    story.idle(50)
    story.save()
    rows = report("-processes", TEST)["rows"][1:]
    assert {row["lineage"]: "lifetime_seconds" in row for row in rows} == {
        "founder": True, "_f1": False}
    assert "unless it was seen to end" in report("-heap", TEST)["notes"][0]


def test_descendants_are_summed_and_selected():
    story = Story()
    story.cpu("main", 1)
    story.start_process(2, FORK)
    story.cpu("main forked", 2)
    story.start_process(3, EXEC, parent=2, pid=200, command="cc1")
    story.cpu("compile", 4)
    story.add("process_end", wait_status=9)
    story.start_process(4, SPAWN)
    story.cpu("spawned", 8)
    story.save()
    assert milliseconds() == {"main": 1, "forked": 2, "compile": 4, "spawned": 8}
    rows = report("-processes", TEST)["rows"][1:]
    assert [(row["lineage"], row["outcome"]) for row in rows[:3]] == [
        ("_f2_x1", "not seen to end"), ("_f1_x1", "signal KILL"), ("_f1", "exec")]
    for name in "_f1_x1", "cc1", "3":
        assert milliseconds("-process_select", name) == {"compile": 4}
    assert milliseconds("-process_select", "200") == {"forked": 2, "compile": 4}


def save_rank(rank, **experiment):
    story = Story(CLOCK | MPI, **experiment)
    story.add("mpi_rank", rank=rank, rank_count=40)
    story.cpu("main", rank + 1)
    story.add("mpi_call", stack="main MPI_Send", start_ns=story.now + 2 - MS, bytes_sent=8)
    return story.save(f"job/job.{rank}.er")


def test_a_group_as_people_save_it_sums_its_ranks():
    Path("job").mkdir()
    for rank in range(3):
        save_rank(rank)
    Path("job/job.erg").write_bytes(b"\xef\xbb\xbf#analyzer experiment group\r\n\r\n job.0.er \r\n"
                                    b"# again\r\njob.0.er/\r\njob/job.1.er\r\njob.2.er")
    assert milliseconds(experiment="job/job.erg") == {"main": 6}
    assert milliseconds("-rank_select", "0,2", experiment="job/job.erg") == {"main": 4}
    send = functions("job/job.erg")["MPI_Send"]
    assert (send["e.mpitime"], send["e.mpibytessent"], send["e.mpibytesrcvd"]) == (0.003, 24, 0)


def test_a_large_group_needs_few_descriptors():
    Path("job").mkdir()
    Path("job.erg").write_text("".join(save_rank(rank) + "\n" for rank in range(40)))
    result = run("cdbx-print", "-rank_select", 39, "-functions", "job.erg",
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (30, 30)))
    assert "0.040  100.00" in result.out


def test_ranks_on_other_clocks_share_one_timeline():
    Path("job").mkdir()
    ranks = [save_rank(0), save_rank(1, start_ns=90_000 * MS, clock="two")]
    assert [round(row["start_seconds"], 3)
            for row in report("-processes", *ranks)["rows"][1:]] == [0, 0]


def test_a_group_with_a_missing_member_names_the_line():
    Path("job.erg").write_text("#analyzer experiment group\ngone.er\n")
    assert "job.erg:2: cannot open gone.er" in run("cdbx-print", "-func", "job.erg", status=1).err


def save_build(name, contents=CLOCK, **costs):
    story = Story(contents)
    for function, cost in costs.items():
        story.cpu(f"main {function}", cost)
        story.allocate(f"main {function}", 0, cost)
    return story.save(name)


def test_compare_matches_by_name_and_marks_noise():
    pair = save_build("a.er", slow=200, same=200, gone=50), save_build("b.er", same=210, slow=400)
    rows = {row["name"]: row for row in report("-compare", "on", "-functions", *pair)["rows"]}
    assert [[rows[name][f"{part}e.totalcpu"] for part in ("base.", "", "delta.", "significant.")]
            for name in ("slow", "same", "gone")] == [
        [0.2, 0.4, 0.2, True], [0.2, 0.21, 0.01, False], [0.05, 0, -0.05, True]]
    lines = run("cdbx-print", "-compare", "on", "-functions", *pair).out.splitlines()
    assert ["~" in line for line in lines if line.endswith(("slow", "same"))] == [False, True]


@pytest.mark.parametrize("cost, percent, status", [(400, 50, 1), (400, 150, 0), (215, 10, 0),
                                                   (100, 5, 0)])
def test_fail_above_needs_a_larger_significant_rise(cost, percent, status):
    result = run("cdbx-print", "-compare", "on", "-fail_above", percent,
                 save_build("a.er", work=200), save_build("b.er", work=cost), status=status)
    assert ("rose by 100.0%" in result.err) == bool(status)


def test_fail_above_on_standard_input_is_never_passed_over():
    result = run("cdbx-print", save_build("a.er", work=200), save_build("b.er", work=400),
                 stdin="compare on\nfail_above 50\nheader\n", status=1)
    assert "rose by 100.0%" in result.err


def test_an_exact_metric_has_no_noise():
    pair = save_build("a.er", HEAP, work=10), save_build("b.er", HEAP, work=11)
    result = run("cdbx-print", "-compare", "on", "-sort", "i.heapallocbytes", "-fail_above", "5%",
                 "-functions", *pair, status=1)
    assert "i.heapallocbytes of <Total> rose by 10.0%" in result.err


def test_a_check_that_cannot_be_made_fails():
    clock, heap = save_build("a.er", work=1), save_build("b.er", HEAP, work=1)
    for arguments, message in [(["-fail_above", 5, "-functions", clock, clock], "compare on"),
                               (["-compare", "on", "-functions", clock], "needs two"),
                               (["-compare", "on", clock, heap], "b.er did not record totalcpu")]:
        assert message in run("cdbx-print", *arguments, status=1).err


def test_a_group_opens_each_binary_once():
    churn = build("workloads/churn.c")
    for _ in range(3):
        collect("-g", "job.erg", "-H", "on", churn, 10)
    result = run("cdbx-print", "--debug", "verbose=1", "-functions", "job.erg")
    assert result.err.count(f"reading {churn} ") == 1
    assert functions("job.erg")["leak_some"]["e.heapleakcnt"] == 300
