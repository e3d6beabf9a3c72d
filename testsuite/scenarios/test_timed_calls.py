"""Spans and counts: by cdbx-collect's probes, by cdbx's probes and by its breakpoints alike."""
import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import (background, build, cdbx, collect, functions, need, report,
                     run, truths, wait_until)

WAYS = ["collect", "probes", "breakpoints"]


def record(way, program, argument, *, span=None, count=None, **options):
    """With probes, cdbx must not fall back on breakpoints."""
    if way == "collect":
        flags = [*(["--span", span] if span else []), *(["--count", count] if count else [])]
        return collect(*flags, program, argument, **options)
    session = cdbx(program, f"dbxenv probes {'on' if way == 'probes' else 'off'}; ignore USR1; "
                   + (f"collector span {span}; " if span else "")
                   + (f"collector count '{count}'; " if count else "")
                   + f"collector enable; stop in exit; run {argument}; collector span; cont")
    assert not span or ("by probe" in session.err) == (way == "probes"), session.err
    return session


def labels(kind="slowest"):
    spans = report("-spans", "test.1.er")[kind]
    return [row["label"] for row in sorted(spans, key=lambda row: row["start_seconds"])]


def calls(experiment="test.1.er"):
    return {name: row["e.calls"] for name, row in functions(experiment).items()
            if row["e.calls"] and name != "<Total>"}


@pytest.mark.parametrize("way", WAYS)
def test_span_lasts_through_tail_calls(way):
    record(way, build("timed/shapes.c"), "tails", span="forward -label way")
    spans = report("-spans", "test.1.er")["slowest"]
    assert sorted(row["label"] for row in spans) == ["0", "1", "2"]
    assert min(row["other_seconds"] for row in spans) > 0.015


def test_tail_call_that_no_probe_follows_is_reported():
    assert "1 of the spans end at a tail call" in record(
        "collect", build("timed/shapes.c"), "tail_by_pointer", span="forward").err


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("way", WAYS)
def test_longjmp_leaves_spans_unfinished(way, level):
    record(way, build("timed/shapes.c", level), "jumps", span="leap -label number")
    assert (labels("unfinished"), labels()) == (["1", "2", "3"], ["5", "6"])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("way", WAYS)
def test_exceptions_pass_through_spans_and_counts(way, level):
    session = record(way, build("timed/throwing.cc", level), "", span="shop::parse -label text",
                     count="shop::*")
    assert truths(session.out) == {"caught": 1, "cleanups": 6}
    assert labels("unfinished") == ["bad"] * 2
    assert labels() == ["good"] * 2 + ["a text that is too long to lie in its string"] * 2
    assert list(calls().values()) == [6]


@pytest.mark.parametrize("way", WAYS)
def test_spans_of_coroutines_overlap(way):
    record(way, build("timed/shapes.c"), "coroutines", span="yield_in -label number")
    assert (labels(), labels("unfinished")) == (["1", "2"], [])


@pytest.mark.parametrize("label, first", [
    ("request->number", "-1234567890123"), ("request->path", 'a\\tb"c'), ("request->tag", "full"),
    ("request->colour", "BLUE"), ("request->is_urgent", "true"), ("request->letter", "'\\n'"),
    ("request->bits", "5")])
def test_label_reads_the_same_with_and_without_a_debugger(label, first):
    """The program also passes a null pointer, and one to memory that it has just unmapped."""
    seen = []
    for way in "collect", "breakpoints":
        run("rm", "-rf", "test.1.er")
        record(way, build("timed/shapes.c"), "labels", span=f"serve -label {label}")
        seen.append([re.sub(r"0x\w{5,}", "ADDRESS", text) for text in labels()])
    assert seen[0] == seen[1] and seen[0][0] == first and "cannot access" in seen[0][4]


def test_label_that_needs_the_debugger_falls_back_or_warns():
    program = build("timed/shapes.c")
    session = cdbx(program, "collector span serve -label request->weight enable; stop in exit; "
                   "run labels; collector span; cont")
    assert "by trap: " in session.err and labels()[0] == "0.5"
    assert "will lack the label" in collect("--span", "serve -label request->weight", program,
                                            "labels").err


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_program_sees_its_own_registers_and_return_addresses(level):
    program = build("timed/shapes.c", level)
    assert collect("--span", "blend -label count", "--span", "look_back", "--count", "*", program,
                   "results").out == run(program, "results").out
    assert [row["count"] for row in report("-spans", "test.1.er")["rows"]] == [20000, 1]


@pytest.mark.parametrize("way", ["collect", "probes"])
def test_threads_and_their_signal_handlers_lose_no_call(way):
    session = record(way, build("timed/shapes.c"), "threads", span="tick", count="tick")
    spans = report("-limit", 1, "-spans", "test.1.er")
    assert calls()["tick"] == spans["rows"][0]["count"] == truths(session.out)["ticks"]


def test_counting_the_c_library_leaves_out_the_collectors_own_calls():
    program = build("timed/shapes.c")
    session = collect("-H", "on", "--count", "libc.so*`*", "--count", "tick", program, "threads")
    counted = calls()
    assert counted["tick"] == truths(session.out)["ticks"]
    assert counted["timer_delete"] == 16 and "clock_gettime" not in counted


def test_forked_and_executed_descendants_have_probes():
    collect("--span", "tick", "--count", "tick", build("timed/shapes.c"), "family")
    spans = report("-spans", "test.1.er")["slowest"]
    assert sorted(Counter(row["thread"] for row in spans).values()) == [10, 100, 1001]
    assert calls() == {"tick": 1111}


def test_probes_reach_a_program_that_another_tool_traces():
    need("strace")
    program = build("timed/shapes.c")
    collect("--count", "tick", "strace", "-f", "-o", "/dev/null", program, "family")
    assert calls() == {"tick": 1111}


@pytest.mark.parametrize("way", WAYS)
def test_library_has_probes_before_its_constructor_each_time_it_is_loaded(way):
    build("timed/plugin.c", "-shared", "-fPIC", "-Wl,-Bsymbolic", output="plugin.so")
    record(way, build("timed/shapes.c"), "plugins", span="plugged -label number", count="plug*")
    assert labels() == [label for each in "012" for label in ("-1", each, "-2")]
    assert calls() == {"plugged": 9, "plugins": 1}


def test_killed_program_keeps_its_counts_and_open_spans():
    collect("--span", "perish -label number", "--count", "tick", build("timed/shapes.c"), "killed",
            status=-signal.SIGKILL)
    assert labels("unfinished") == ["9"] and calls() == {"tick": 7}


def test_deep_recursion_is_timed_at_every_level():
    collect("--span", "descend -label depth", build("timed/shapes.c"), "deep")
    spans = report("-spans", "test.1.er")["slowest"]
    assert [row["label"] for row in spans] == [str(depth) for depth in range(3000, -1, -1)]


def test_refused_executable_memory_leaves_the_program_running():
    build("timed/plugin.c", "-shared", "-fPIC", "-Wl,-Bsymbolic", output="plugin.so")
    session = collect("--span", "plugged", build("timed/shapes.c"), "hardened")
    is_hardened = truths(session.out)["hardened"]
    assert ("may not make memory executable" in session.err) == bool(is_hardened)
    assert len(labels()) == (0 if is_hardened else 9)


def greet(*arguments):
    session = collect("--span", "greet -label name", "--count", "greet", build("timed/hazards.c"),
                      *arguments)
    [row] = report("-limit", 1, "-spans", "test.1.er")["rows"]
    assert row["count"] == calls()["greet"] == truths(session.out)["calls"]
    return truths(session.out)


def test_nearly_full_stacks_of_threads_and_coroutines_are_enough():
    greet("cramped", 700)


def test_label_survives_another_thread_taking_its_memory_away():
    greet("vanishing")


def test_signal_handler_unwinds_through_probes():
    assert greet("backtraces")["broken"] == 0


def test_tasks_that_share_thread_local_storage_are_left_out_with_a_warning():
    session = collect("--span", "greet -label name", "--count", "greet", build("timed/hazards.c"),
                      "cloned")
    [row] = report("-limit", 1, "-spans", "test.1.er")["rows"]
    assert row["count"] == calls()["greet"] == 50000
    assert truths(session.out)["calls"] == 150000
    assert "200000 of the spans and counted calls were lost" in session.err


def ask(server, ticks):
    server.stdin.write(f"{ticks}\n")
    server.stdin.flush()
    return server.stdout.readline().strip()


def is_traced(pid):
    return "TracerPid:\t0\n" not in Path(f"/proc/{pid}/status").read_text()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_attached_probes_need_no_tracer_and_go_with_the_collector(ending):
    server = start_server()
    for name in "first.er", "second.er":
        collector = background("cdbx-collect", "-o", name, "--span", "tick", "--count", "descend",
                               "-P", server.pid)
        wait_until(lambda: ask(server, 0) == "patched" and not is_traced(server.pid))
        ask(server, 25)
        collector.send_signal(ending)
        collector.wait()
        wait_until(lambda: ask(server, 1) == "original")
        assert report("-spans", name)["rows"][0]["count"] == 25


def test_counts_are_exact_in_each_round_among_threads_signals_and_forks():
    server = background(build("timed/hazards.c"), "rounds")
    for number in range(int(os.environ.get("PROBE_ROUNDS", 3))):
        assert ask(server, "round") == "original"
        name = f"round.{number}.er"
        collector = background("cdbx-collect", "-o", name, "--span", "greet -label name", "--span",
                               "churn", "--count", "greet", "--count", "churn", "-P", server.pid)
        wait_until(lambda: ask(server, "") == "patched" and not is_traced(server.pid))
        ask(server, "round")
        collector.send_signal(signal.SIGINT)
        assert collector.wait() == 0
        spans = {row["name"]: row["count"] for row in report("-limit", 1, "-spans", name)["rows"]}
        assert calls(name)["greet"] == spans["greet"] == 8 * 101 + 10


def start_server(*prefix):
    server = background(*prefix, build("timed/shapes.c"), "server")
    assert server.stdout.readline() == "ready\n"
    return server


def tell(debugger, commands):
    debugger.stdin.write(f"{commands}\n")
    debugger.stdin.flush()


@pytest.mark.parametrize("ending", ["detach", "kill"])
def test_attached_debugger_leaves_no_probe_behind(ending):
    server = start_server()
    debugger = background("cdbx", "-q", "-", server.pid)
    tell(debugger, "collector count tick span descend -label depth enable; stop in tick -if "
         "*calls == 40; cont")
    wait_until(lambda: ask(server, 0) == "patched")
    ask(server, 25)
    if ending == "kill":
        debugger.kill()
    else:
        server.stdin.write("16\n")
        server.stdin.flush()
        tell(debugger, "detach; quit")
        server.stdout.readline()
    debugger.wait()
    wait_until(lambda: not is_traced(server.pid) and ask(server, 0) == "original")
    assert ask(server, 100) == "original"
    assert ending == "kill" or calls() == {"tick": 41}


def test_debugger_can_stop_among_the_instructions_that_another_collector_has_moved():
    server = start_server("cdbx-collect", "--span", "descend", "--count", "tick")
    [pid] = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    session = cdbx(None, f"debug - {pid}; dis descend /1; stop in descend -if depth == 2; cont; "
                   "print depth; stepi; stepi; stepi; where; detach")
    assert "depth = 2\n" in session.out and "spin(" in session.out and "jmp" not in session.out
    ask(server, 5)
    server.stdin.close()
    assert server.wait() == 0 and calls() == {"tick": 5}


@pytest.mark.parametrize("probes", ["on", "off"])
@pytest.mark.parametrize("mode, count", [("parent", 1001), ("both", 1111)])
def test_debugger_times_the_processes_that_it_debugs(probes, mode, count):
    cdbx(build("timed/shapes.c"), f"dbxenv probes {probes}; dbxenv follow_fork_mode {mode}; "
         "collector span tick enable; run family")
    assert report("-limit", 1, "-spans", "test.1.er")["rows"][0]["count"] == count


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("function, shape, all_labels", [("leap", "jumps", "12356"),
                                                         ("stir", "inlined", "123")])
def test_breakpoint_on_a_function_sees_its_span_and_label(function, shape, all_labels, level):
    """Neither a call nor a step from there may pass the probes a second time."""
    session = cdbx(build("timed/shapes.c", level),
                   f"collector span {function} -label number enable; stop in {function}; "
                   f"run {shape}; analyze spans; print descend(2); stepi; cont; next; delete all; "
                   "cont")
    assert re.search(rf" {function} +1\n", session.out), session.out
    assert "".join(sorted(labels() + labels("unfinished"))) == all_labels


def test_spans_come_and_go_at_stops_while_threads_are_inside_them():
    program = build("timed/shapes.c")
    rounds = "collector span tick span descend; cont; collector span off; cont; " * 4
    Path("lines").write_text("3\n" * 10)
    cdbx(program, f"collector enable; stop in strtol; run server < lines; {rounds} kill")
    rows = {row["name"]: row for row in report("-limit", 1, "-spans", "test.1.er")["rows"]}
    assert rows["tick"]["count"] == 12


@pytest.mark.parametrize("probes", ["on", "off"])
def test_slow_call_is_caught_with_its_arguments_after_its_tail_call(probes):
    session = cdbx(build("timed/shapes.c"), f"dbxenv probes {probes}; collector enable; "
                   "stop slow forward 15ms; run tails; cont; cont; cont")
    assert re.findall(r"forward\(way = (\d)\) took", session.out) == ["0", "1", "2"]


def test_stack_is_whole_while_a_probe_works_on_the_librarys_own_stack():
    """The thread's first span takes a chunk of the experiment, by way of syscall()."""
    os.mkfifo("lines")
    with open("lines", "r+b", buffering=0):
        session = cdbx(build("timed/shapes.c"), "collector profile off span descend enable; "
                       "stop in spin -thread t@2; "
                       "run server < lines; delete all; stopi at syscall -thread t@2; cont; where")
    assert re.search(r"\] descend\(depth = 30\).*\] spin\(", session.out, re.S), session.out


def test_static_program_is_counted_only_by_the_debugger():
    program = build("timed/shapes.c", "-static")
    assert "statically linked" in collect("--count", "tick", program, "hundred", status=1).err
    cdbx(program, "collector count tick enable; run hundred")
    assert calls() == {"tick": 100}


@pytest.mark.parametrize("engine", ["signal", "ring"])
def test_samples_inside_probes_have_whole_stacks(engine):
    collect("--engine", engine, "-p", "1m", "--span", "handle -label request->path", "--count",
            "handle", build("workloads/calls.c"), 1000000)
    rows = functions()
    assert "<Truncated-stack>" not in rows and not [name for name in rows if "0x" in name]
    handle = rows["handle"]
    assert handle["e.calls"] == 1000000 and handle["i.totalcpu"] > rows["main"]["i.totalcpu"] / 4
    assert handle.get("i.ns_per_call", 0) * 1e-3 <= handle["i.totalcpu"] * 1.001


def test_spans_report_takes_little_memory_and_has_a_histogram():
    collect("-p", "off", "--span", "tick", build("timed/shapes.c"), "many")
    few = report("-limit", 5, "-spans", "test.1.er")
    [row] = few["rows"]
    bins = few["histogram"]
    assert sum(each["count"] for each in bins) == row["count"] == 400000
    middle = next(each for each in bins if each["cumulative_percent"] >= 50)
    assert middle["from_seconds"] <= row["median_seconds"] < middle["to_seconds"]
    assert [each["position"] for each in few["slowest"]] == [1, 2, 3, 4, 5]

    def peak_kb(experiment):
        reader = background("cdbx-print", "-spans", experiment,
                            env={**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"})
        reader.stdout.read()
        return os.wait4(reader.pid, 0)[2].ru_maxrss

    collect("-p", "off", "--span", "tick", "./shapes", "hundred")
    assert peak_kb("test.1.er") - peak_kb("test.2.er") < 20000


@pytest.mark.parametrize("flags, message", [
    (["--span", ""], "the function comes first"),
    (["--span", "tick -until"], "-until needs a function"),
    (["--span", "tick -label 1 +"], "-label"),
    (["--span", "tick -lable x"], "unexpected -lable"),
    (["--span", "tick -until tick"], "must name another function"),
    (["--span", "tick", "--span", "tick -label 1"], "has a span already"),
    (["--count", "libc`"], "is no pattern")])
def test_refusals(flags, message):
    assert message in collect(*flags, "true", status=1).err


def test_names_that_match_nothing_get_a_warning():
    errors = collect("--span", "tock", "--count", "tock*", build("timed/shapes.c"), "hundred").err
    assert "no spans of tock" in errors and "no calls were counted for tock*" in errors
