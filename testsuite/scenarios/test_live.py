"""Asking the profiler at a stop, and stops that the profiler sets off."""
import json
import re
import time
from pathlib import Path

import pytest
from harness import background, build, cdbx, functions, line_of, need, report, run

JSON = "analyze printmode json; "


def reports(session):
    return [json.loads(line) for line in session.out.splitlines() if line.startswith('{"')]


def by_name(rows, key="name"):
    return {row[key]: row for row in rows}


def cost_lines(session):
    return re.findall(r"^cost.*", session.out, re.M)


def test_last_holds_the_work_between_two_stops_and_nothing_else():
    """The ring engine, which also counts time that a hypervisor steals, has a test of its own."""
    session = cdbx(build("live/phases.c"), JSON +
                   "collector profile timer 1m profile engine signal enable; "
                   "stop in checkpoint; run; cont; analyze -last functions; analyze functions; "
                   "cont; analyze -last functions; analyze functions")
    last, so_far, to_the_exit, closed = [by_name(each["rows"]) for each in reports(session)]
    assert {"second", "helper"} <= last.keys() and not {"first", "third"} & last.keys()
    assert last["<Total>"]["i.totalcpu"] == pytest.approx(0.26, abs=0.03)
    assert "first" in so_far and "third" not in so_far
    assert not {"first", "second"} & to_the_exit.keys()
    assert closed["<Total>"] == functions()["<Total>"]


def test_analyze_follows_to_the_next_experiment():
    session = cdbx(build("live/phases.c"), JSON + "collector enable; stop in checkpoint; run; "
                   "analyze functions; collector disable enable; cont; analyze functions")
    before, after = [by_name(each["rows"]) for each in reports(session)]
    assert "first" in before and "second" in after and "first" not in after


def test_summary_fits_a_screen():
    session = cdbx(build("live/phases.c"), "collector enable; run; echo ====; analyze")
    summary = session.out.split("====\n")[1]
    assert re.match(r"test.1.er: .* wall, .* CPU \(\d+% in second\)", summary)
    assert len(summary.splitlines()) <= 24


def test_each_stop_tells_what_the_stretch_cost():
    session = cdbx(build("live/phases.c"), "collector heaptrace on synctrace on profile timer 1m "
                   "enable; stop in checkpoint; run; cont; dbxenv stop_cost off; next")
    first, second = cost_lines(session)
    assert re.search(r"wall, 1\d\d.* ms CPU \(\d+% in first\), heap \+3 MB, 0 lock waits", first)
    assert re.search(r"% in second\), heap -3 MB", second)


def test_next_over_a_call_tells_its_price_and_list_shows_it():
    line = line_of("live/phases.c", "calls second")
    session = cdbx(build("live/phases.c", "-O0"), f"collector enable; stop at phases.c:{line}; "
                   f"run; next; list {line},{line}; dbxenv stop_cost off; list {line},{line}")
    assert "% in second)" in cost_lines(session)[1]
    with_cost, without = session.out.splitlines()[-2:]
    assert re.search(r"\d ms +\d+\.\d%.*second\(\);", with_cost) and "%" not in without


def test_showblock_gives_both_stacks():
    session = cdbx(build("live/heap.c"), "collector heaptrace on enable; stop in checkpoint; run; "
                   "cont; cont; showblock -a blocks[1] + 5; echo ====; showblock -a blocks[0]; "
                   "echo ====; showblock -a &blocks")
    live, released, neither = session.out.split("====")
    assert "is 5 bytes into a live block of 1000 bytes" in live and "discard" not in live
    assert re.search(r"released block.*allocated.*fill at.*released.*discard at", released, re.S)
    assert "no traced block" in neither


def test_crash_in_a_released_block_says_so():
    session = cdbx(build("live/heap.c"), "collector heaptrace on enable; run dangling", status=1)
    assert re.search(r"signal SEGV.*1048576 bytes into a released block.*main at.*discard at",
                     session.out, re.S)


def test_showmemuse_gives_growth():
    session = cdbx(build("live/heap.c"), JSON + "collector heaptrace on enable; "
                   "stop in checkpoint; run; showmemuse; cont; showmemuse; cont; showmemuse")
    rows = [each["rows"][0] for each in reports(session)]
    assert [(row["bytes"], row.get("growth_bytes")) for row in rows] == [
        (10000, None), (20000, 10000), (19000, -1000)]
    assert rows[0]["stack"][0].startswith("fill at")


def test_showmemuse_says_when_nothing_is_live():
    session = cdbx(build("live/heap.c"), "collector heaptrace on enable; stop in main; run; "
                   "showmemuse")
    assert "No traced block is live" in session.out


def leak_verdicts(program, commands):
    [leaks] = reports(cdbx(program, JSON + commands + "; showleaks"))
    return leaks, {row["name"]: (row["bytes"], row["count"]) for row in leaks["rows"]}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_showleaks_agrees_with_valgrind(level):
    program = build("live/leaks.c", level)
    leaks, verdicts = leak_verdicts(program,
                                    "collector heaptrace on enable; stop in checkpoint; run")
    assert verdicts["definitely lost"] == (48 + 24 + 72 + 2**20 + 200 + 104, 6)
    assert verdicts["indirectly lost"] == (2 * 48 + 4 * 24 + 104, 7)
    assert 500 in [row["bytes"] for row in leaks["possible"]]

    need("valgrind")
    # At its usual low addresses, a count of cycles that the loader keeps can pass for a pointer.
    judged = run("valgrind", "--aspace-minaddr=0x1f0000000", "--leak-check=summary",
                 program).err.replace(",", "")
    for verdict in ("definitely lost", "indirectly lost"):
        found = re.search(verdict + r": (\d+) bytes in (\d+) blocks", judged)
        assert verdicts[verdict] == (int(found[1]), int(found[2]))


def test_showleaks_after_a_late_start_reports_only_true_leaks():
    leaks, verdicts = leak_verdicts(build("live/leaks.c"), "stop in lose; stop in checkpoint; run; "
                                    "collector heaptrace on enable; cont")
    assert verdicts["definitely lost"][0] >= 2**20
    assert all("lose" in "".join(row["stack"]) for row in leaks["lost"])
    assert "tracing began after" in leaks["notes"][0]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.usefixtures("probes_on_and_off")
def test_spans_nest_under_recursion_in_each_thread(level):
    cdbx(build("live/calls.c", level),
         "collector span descend -label depth * 10 enable; run recursion")
    spans = report("-spans", "test.1.er")
    assert spans["rows"][0]["count"] == 7
    assert sorted((row["thread"], row["label"]) for row in spans["slowest"]) == [
        (1, "0"), (1, "10"), (1, "20"), (1, "30"), (2, "0"), (2, "10"), (2, "20")]
    for row in spans["slowest"]:
        assert row["cpu_seconds"] >= int(row["label"]) / 1000 + 0.009


@pytest.mark.usefixtures("probes_on_and_off")
def test_span_splits_into_cpu_lock_and_other_waiting():
    cdbx(build("live/calls.c"), "collector synctrace on span mixed enable; run mixed")
    [span] = report("-spans", "test.1.er")["slowest"]
    assert span["cpu_seconds"] == pytest.approx(0.05, abs=0.025)
    assert span["lock_seconds"] >= 0.19 and span["other_seconds"] >= 0.09
    assert span["wall_seconds"] == pytest.approx(
        span["cpu_seconds"] + span["lock_seconds"] + span["other_seconds"])


@pytest.mark.usefixtures("probes_on_and_off")
def test_spans_leave_out_stops_and_mark_what_did_not_return():
    started = time.monotonic()
    session = cdbx(build("live/calls.c"), JSON + "collector span job -label number enable; "
                   "stop in checkpoint; run jobs; analyze spans; sh sleep 2; cont; analyze spans")
    unstopped_s = time.monotonic() - started - 2
    at_the_stop, at_the_end = reports(session)
    assert sorted(row["label"] for row in at_the_stop["unfinished"]) == ["1", "2"]
    assert [row["label"] for row in at_the_end["unfinished"]] == ["1"]
    assert by_name(at_the_end["slowest"], "label")["2"]["wall_seconds"] < unstopped_s


@pytest.mark.usefixtures("probes_on_and_off")
def test_span_label_cannot_steer_the_terminal():
    session = cdbx(build("live/calls.c"),
                   "collector span job -label name enable; run jobs; analyze spans")
    assert "[2Jjob" in session.out and "\033" not in session.out


@pytest.mark.usefixtures("probes_on_and_off")
def test_until_is_not_fooled_by_inner_or_missing_ends():
    cdbx(build("live/calls.c"), "collector span statement_open -until statement_close "
         "-label (char *)$arg1 enable; run statements")
    spans = by_name(report("-spans", "test.1.er")["slowest"], "label")
    assert spans["long"]["cpu_seconds"] == pytest.approx(0.06, abs=0.025)
    assert spans["short"]["cpu_seconds"] < 0.025


@pytest.mark.usefixtures("probes_on_and_off")
def test_span_names_the_slow_query_of_stripped_sqlite():
    need("sqlite3")
    slow = ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 1500000) "
            "select count(*) from n, t;")
    Path("queries.sql").write_text(f"create table t as select 1 as a;\n{slow}\n"
                                   + "select a from t;\n" * 50)
    cdbx(build("live/queries.c", "-l:libsqlite3.so.0"), "collector enable; "
         "collector span sqlite3_prepare_v2 -until sqlite3_finalize -label (char *)$arg2; "
         "run < queries.sql")
    slowest = report("-spans", "test.1.er")["slowest"][0]
    assert slowest["label"] == slow
    profile = functions("test.1.er", "-span_select", "slowest")
    assert profile["sqlite3_step"]["i.totalcpu"] > 0.7 * slowest["cpu_seconds"]


def test_heapsize_fires_once_at_each_crossing_in_the_users_frame():
    session = cdbx(build("live/heap.c"), "collector heaptrace on enable; stop heapsize 2000000; "
                   "run waves; print i; cont; print i; cont")
    assert session.out.count(f"stopped in fill at line {line_of('live/heap.c', '/* fills')}") == 2
    assert session.out.count("i = 2000\n") == 2 and "execution completed" in session.out


def test_alloc_fires_in_the_responsible_thread_and_starts_tracing_itself():
    session = cdbx(build("live/heap.c"), "stop alloc 1MB; run large; cont; cont")
    assert re.findall(r"allocation of (\d+) bytes", session.out) == [str(2 << 20), str(3 << 20)]
    line = line_of("live/heap.c", "the large one")
    assert re.search(rf"t@2 .*stopped in allocate_large at line {line}", session.out)


def test_events_work_with_when_and_trace():
    session = cdbx(build("live/heap.c"), "when heapsize 2000000 { print i; }; trace alloc 1000 "
                   "-count 3000; run waves")
    assert session.out.count("i = 2000\n") == 2
    assert session.out.count("allocation of 1000 bytes") == 2


def test_lockwait_fires_during_the_wait_and_names_the_holder():
    session = cdbx(build("live/server.c"), "stop lockwait 50ms; run stall")
    assert re.search(r"t@2 has waited .* for mutex cache_lock .*held by t@1 .* in write_snapshot",
                     session.out)
    assert "stopped in cache_page" in session.out


@pytest.mark.parametrize("kinds, seconds, fires", [("", 2, False), ("cond", 3600, True)])
def test_lockwait_takes_condition_variables_only_on_request(kinds, seconds, fires):
    session = cdbx(build("live/calls.c"), f"stop lockwait 20ms {kinds}; run condition {seconds}")
    assert ("condition variable never" in session.out) == fires


def test_slow_shows_the_arguments_and_needs_no_experiment():
    session = cdbx(build("live/calls.c", "-O0"), "stop slow job 900ms; run sleeper; cont")
    assert re.search(r'job\(number = 3, name = 0x\w+ "nap"\) took [\d.]+ s', session.out)
    assert session.out.count("stopped in main") == 1


@pytest.mark.usefixtures("probes_on_and_off")
def test_last_after_slow_is_that_one_call():
    session = cdbx(build("live/phases.c"), JSON + "collector profile timer 1m enable; "
                   "stop slow second 190ms; run; analyze -last functions")
    profile = by_name(reports(session)[0]["rows"])
    assert "second" in profile and not {"first", "helper"} & profile.keys()
    assert profile["<Total>"]["i.totalcpu"] == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("commands, message", [
    ("analyze functions", '"collector enable" starts one'),
    ("showleaks", "needs heap tracing"),
    ("showleaks -n x", "needs heap tracing"),
    ("showmemuse -x", "needs heap tracing"),
    ("stop heapsize lots", "lots"),
    ("stop slow job", "FUNCTION TIME"),
    ("stop lockwait 5", "5"),
    ("collector span job -label 1 +", "-label"),
    ("collector span job -until", "-until needs a function"),
    ("collector enable; stop in main; run; stop alloc 1MB", "heaptrace on enable"),
    ("collector span job enable; run jobs; analyze span_select zebra", 'the label "zebra"'),
])
def test_refusals(commands, message):
    assert message in cdbx(build("live/calls.c", "-O0"), commands, status=1).err


def test_heap_event_made_at_a_stop_loads_the_collector():
    session = cdbx(build("live/heap.c", "-O0"),
                   "stop in main; run large; stop alloc 3MB -temp; cont")
    assert "allocation of 3145728 bytes" in session.out
    assert "stopped in allocate_large" in session.out


@pytest.mark.usefixtures("probes_on_and_off")
def test_each_of_two_slow_threads_is_reported_with_its_own_call():
    session = cdbx(build("live/calls.c"), JSON + "collector profile timer 1m enable; "
                   "when slow descend 1us { analyze -last threads; }; run recursion")
    threads = [[row["thread"] for row in each["rows"] if "thread" in row and row["e.totalcpu"]]
               for each in reports(session)]
    assert sorted(threads) == [[1]] * 4 + [[2]] * 3


def test_mistyped_function_gets_a_suggestion():
    session = cdbx(build("live/calls.c"), "collector span desend; stop slow desend 1s")
    assert session.err.count('did you mean "descend"?') == 2


def test_next_after_a_heap_event_steps_the_users_frame():
    session = cdbx(build("live/heap.c", "-O0"), "stop alloc 2MB -temp; run large; next")
    line = line_of("live/heap.c", "the large one")
    assert f"stopped in allocate_large at line {line + 1}" in session.out


def test_heapsize_fires_once_when_threads_cross_it_together():
    session = cdbx(build("live/heap.c"), "trace heapsize 1000000; run together")
    assert session.out.count("the live heap has passed") == 1


@pytest.mark.parametrize("threads", [1, 2])
def test_heapsize_is_on_time_after_small_blocks_are_released(threads):
    session = cdbx(build("live/crumbs.c"), "collector heaptrace on enable; stop in checkpoint; "
                   f"stop heapsize 1000000; run {threads}; cont; print i")
    assert "i = 9\n" in session.out


def test_heapsize_fires_again_when_blocks_older_than_the_handler_have_gone():
    session = cdbx(build("live/crumbs.c"), "collector heaptrace on enable; stop in checkpoint; "
                   "run 1; trace heapsize 50000; cont")
    assert session.out.count("the live heap has passed") == 2


def test_settings_given_with_a_report_hold_for_it_alone():
    session = cdbx(build("live/phases.c"), JSON + "collector enable; run; analyze limit 3; "
                   "analyze focus second limit 1 functions; analyze functions limit 2; "
                   "analyze printmode csv outfile saved.csv functions; analyze functions")
    focused, short, usual = reports(session)
    assert [len(each["rows"]) - 1 for each in (focused, short, usual)] == [1, 2, 3]
    assert usual["rows"][0]["i.totalcpu"] > focused["rows"][0]["i.totalcpu"] + 0.1
    assert "<Total>" in Path("saved.csv").read_text()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.usefixtures("probes_on_and_off")
def test_inlined_calls_are_timed_without_their_callers_work(compiler):
    cdbx(build("live/inlined.c", compiler=compiler),
         "collector span work enable; collector span last_step; run")
    spans = report("-limit", "none", "-spans", "test.1.er")
    rows = by_name(spans["rows"])
    assert (rows["work"]["count"], rows["last_step"]["count"]) == (6, 1)
    assert rows["work"]["cpu_seconds"] == pytest.approx(0.1, abs=0.015)
    assert rows["last_step"]["cpu_seconds"] == pytest.approx(0.03, abs=0.015)


def test_slow_fires_for_an_inlined_call():
    session = cdbx(build("live/inlined.c"), "stop slow work 70ms; run")
    assert re.search(r"work\(kind = \d\) took", session.out) and "stopped in main" in session.out
    assert "pending" not in session.err


def test_lockwait_finds_the_waits_of_a_process_that_already_hangs():
    program = build("live/hung.c")
    target = background(program)
    assert target.stdout.readline() == "hung\n"
    session = cdbx(None, f"debug {program} {target.pid}; stop lockwait 20ms cond" + "; cont" * 5)
    assert set(re.findall(r"has waited over .* for (.*) at 0x", session.out)) == {
        "mutex mutex", "read lock written", "write lock read_only", "semaphore semaphore",
        "condition variable condition"}
    assert re.search(r"mutex mutex .*held by t@1", session.out)
    assert "4 lock waits began before the tracing" in session.err


def test_deadlock_event_starts_the_collector_and_stops_in_the_users_frame():
    session = cdbx(build("live/hung.c"), "stop deadlock; run itself")
    line = line_of("live/hung.c", "a second time")
    assert re.search(rf"deadlock of 1 thread.*stopped in main at line {line}", session.out, re.S)
