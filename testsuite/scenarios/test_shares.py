"""Costs go where they arose, or the report says that it cannot tell."""
import os
import re
from pathlib import Path

import pytest
from pytest import approx

from forge import CLOCK, MS, OFFCPU, STOP, Story
from harness import background, build, cdbx, collect, cpu, functions, report, run, truths
from mpi_jobs import LIBRARIES, build_for, trace
from privileges import as_ordinary_user, need_perf, with_kernel, without_perf
from specified_reader import read_records

FIRST_SAMPLE, AFTER_LAST_SAMPLE = 2, 3
ONE_CPU = ("taskset", "-c", min(os.sched_getaffinity(0)))


def sentences(*arguments):
    result = report(*arguments)
    return " ".join(result.get("warnings", []) + result.get("notes", []))


@pytest.mark.parametrize("user, engine, kind", [
    (without_perf, "auto", "threads"), (as_ordinary_user, "auto", "forks"),
    (with_kernel, "ring", "threads")])
def test_threads_shorter_than_the_interval_get_their_share(user, engine, kind):
    program = build("collector/brief.c")
    truth = truths(run(*user(), "cdbx-collect", "--engine", engine, program, kind, 300, 2000).out)
    rows = functions()
    assert cpu(rows, "brief") == approx(truth["early"] + truth["late"], rel=0.25)
    assert cpu(rows, "steady") == approx(truth["steady"], rel=0.3)
    assert cpu(rows, "<Total>") > 0.98 * sum(truth.values())


def add_brief_thread(story, tid, routine, stack=None):
    """A thread of 2 ms, which meets a tick half-way if it has a stack."""
    story.tid = tid
    if stack:
        story.add("clock", stack=stack, cpu_ns=MS, part=FIRST_SAMPLE, tick_ns=4 * MS)
    story.add("clock", cpu_ns=MS if stack else 2 * MS, part=AFTER_LAST_SAMPLE, routine=routine)


def test_unsampled_threads_take_the_stacks_of_threads_like_them_and_of_no_others():
    story = Story()
    for number in range(200):
        stack = {0: "serve read", 2: "serve write"}.get(number % 4)
        add_brief_thread(story, 1000 + number, 1, stack)
        add_brief_thread(story, 2000 + number, 2)
    story.add("sample", reason=STOP)
    add_brief_thread(story, 3000, 1)
    rows = functions(story.save())
    assert cpu(rows, "<Total>") == approx(0.802)
    assert cpu(rows, "serve") == approx(0.394)  # all but the time before the third sample's thread
    assert cpu(rows, "read") == approx(cpu(rows, "write"), rel=0.1)
    assert {row["e.totalcpu"] for row in report("-threads", "test.1.er")["rows"][1:]} <= {0, 0.002}
    assert functions("test.1.er", "-focus", "read")["read"]["i.totalcpu"] == cpu(rows, "read")
    assert "threads like them" in sentences("-functions", "test.1.er")


def test_a_loop_of_pipelines_shows_what_starting_them_costs():
    collect("sh", "-c", "for i in $(seq 150); do echo $i | sort | wc -l; done")
    rows = functions()
    assert cpu(rows, "<Startup>") > 0.2 * cpu(rows, "<Total>") > cpu(rows, "<Unattributed>") / 1.5
    assert re.search(r"no stack: .*<Startup>.*--engine ring", sentences("-functions", "test.1.er"))


@pytest.mark.parametrize("unplaced_ms, is_said", [(45, False), (60, True)])
def test_reports_say_when_over_a_twentieth_has_no_stack(unplaced_ms, is_said):
    story = Story(CLOCK | OFFCPU)
    story.cpu("main work", 10)
    story.add("offcpu", stack="main nap", duration_ns=(1000 - unplaced_ms) * MS, reason=1)
    story.add("offcpu", duration_ns=unplaced_ms * MS, reason=4, is_unplaced=1)
    story.save()
    for words in ["-functions"], ["-calltree"], ["-header"], ["-export", "folded", "out"]:
        said = run("cdbx-print", *words, "test.1.er").err
        assert bool(re.search("6.0% of offcpu has no stack: .* as root", said)) == is_said
    assert functions()["work"]["i.offcpu"] == 0
    assert "no stack" not in sentences("-focus", "nap", "-functions", "test.1.er")


def test_the_closing_summary_says_so_too():
    command = "cdbx-collect sh -c 'for i in $(seq 40); do /bin/true; done'"
    assert "of totalcpu has no stack" in run("script", "-qec", command, "/dev/null").out


def test_threads_that_read_their_clocks_while_they_compete_get_a_warning():
    collect(*ONE_CPU, build("collector/no_clock.c"))
    assert "between readings" not in sentences("-functions", "test.1.er")
    collect(*ONE_CPU, build("workloads/split.c"), 0.3, 4)
    assert "between readings" in sentences("-functions", "test.2.er")


@pytest.mark.parametrize("user", [as_ordinary_user, without_perf])
def test_brief_waits_keep_their_time_on_a_busy_cpu(user):
    program, prefix = build("kernel/brief_waits.c"), user()
    background(*ONE_CPU, "sh", "-c", "while :; do :; done")
    truth = truths(run(*prefix, "cdbx-collect", "--offcpu", *ONE_CPU, program).out)
    waited = {name: row["i.offcpu"] for name, row in functions().items()}
    assert waited.get("compute", 0) < 0.05 * waited["<Total>"]
    assert waited["wait_long"] < 1.15 * truth["wait_long"] + 0.05
    assert waited["wait_briefly"] > 0.4 * truth["wait_briefly"]
    assert waited["wait_briefly"] + waited.get("<Unattributed>", 0) > 0.8 * truth["wait_briefly"]


def total_and_exact_count(name):
    [row] = [row for row in report("-overview", "test.1.er")["rows"] if row["name"] == name]
    return row["total"], row["exact"]


def test_a_counter_adds_up_when_a_thread_has_begun_a_period_on_each_cpu():
    need_perf()
    cdbx(build("kernel/wanderer.c"),
         "collector hwprofile counter page-faults 2000 enable; stop in midway; run; cont")
    total, exact = total_and_exact_count("page-faults")
    assert total == exact and 2100 < exact < 4700


def test_a_counter_sampled_by_frequency_adds_up_over_threads_and_a_time_limit():
    need_perf()
    clock = "software/config=0/"
    collect("-h", f"{clock},hi", "-t", "0.3", build("workloads/split.c"), 0.2, 4)
    total, exact = total_and_exact_count(clock)
    assert total == exact > 0
    assert "estimates" not in sentences("-header", "test.1.er")


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("source, compiler", [("constructors.c", "mpicc"),
                                              ("constructors.F90", "mpif90")])
def test_communicators_of_every_constructor_are_told_apart(library, source, compiler):
    program = build_for(library, source, compiler=compiler)
    count = int(trace(library, 2, program, "crosswise").out)
    calls = [record.fields for folder in Path().glob("*.er") for record in read_records(folder)]
    sent = {call["send_tag"]: call["communicator"] for call in calls if call.get("destination")}
    assert sent == {call["receive_tag"]: call["communicator"] for call in calls
                    if call.get("source")}
    assert len(set(sent.values()) - {0}) == count


@pytest.mark.parametrize("compiler, flag, cause", [
    ("gcc", "-fopenmp", "OpenMP runtime in libgomp"), ("gcc", "-DFENCES", "atomic_thread_fence"),
    ("clang", "-DFENCES", "atomic_thread_fence"), ("gcc", "./liborder.so", "in liborder.so")])
def test_a_race_that_the_sanitizer_cannot_judge_has_a_caveat(compiler, flag, cause):
    source = "threads/unseen_order.c"
    build(source, "-DLIBRARY", "-shared", "-fPIC", output="liborder.so")
    program = build(source, "-O1", "-w", "-fsanitize=thread", flag, compiler=compiler)
    session = cdbx(program, "collector tha race enable; stop race; run; analyze races; kill")
    assert len(re.findall(f"may be a false report: .*{cause}", session.out)) == 2


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_plain_race_has_none(compiler):
    collect("-r", "race", build("threads/racy.c", "-O1", "-fsanitize=thread", compiler=compiler),
            status=None)
    rows = report("-races", "test.1.er")["rows"]
    assert rows and not any("caveat" in row for row in rows)


@pytest.mark.parametrize("flags", [["-O2"], ["-O3"], ["-O2", "-g0"], ["-O0"]])
def test_a_split_function_is_one_frame_and_recursion_stays(flags):
    program = build("analyzer/split_up.c", *flags)
    assert (".part." in run("nm", program).out) == ("-O0" not in flags)
    collect("-H", "on", program)
    stacks = {row["bytes"]: [frame.split()[0] for frame in row["stack"]]
              for row in report("-allocs", "test.1.er")["rows"] if "stack" in row}
    assert [stacks[size].count("make_row") for size in (100, 200, 300)] == [1, 1, 1]
    if "-g0" not in flags:  # without debug information, inlined calls have no frames
        assert [stacks[size].count("descend") for size in (1000, 2000, 3000)] == [3, 4, 5]
    folded = run("cdbx-print", "-sort", "e.heapallocbytes", "-export", "folded", "-", "test.1.er")
    assert "make_row" in folded.out and "make_row;make_row" not in folded.out
