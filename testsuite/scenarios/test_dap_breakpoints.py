"""`cdbx --dap`: breakpoints of every kind, exception filters, and the profiler."""
import shutil
from pathlib import Path

import pytest

import dap
from dap import finished_clients  # noqa: F401
from harness import TARGETS, build, line_of, need, run

TOUR = "editor/tour.c"
SOURCE = TARGETS / TOUR
PLUGIN = "editor/late_plugin.c"


@pytest.fixture
def tour():
    return build(TOUR, "-O0")


def values_at_stops(client, text):
    """Runs to the end, and gives the expression's value at each stop on the way."""
    values = []
    while True:
        while not (news := [each for each in client.events
                            if each["event"] in ("stopped", "terminated")]):
            client.receive()
        if news[0]["event"] == "terminated":
            return values
        client.thread = client.event("stopped")["threadId"]
        values.append(int(client.value(text)))
        client.ask("continue", threadId=client.thread)


def test_each_line_is_verified_moved_or_refused(tour):
    client = dap.load(tour)
    moved, beyond, wrong, zero = client.set_lines(
        SOURCE, line_of(TOUR, "NO CODE"), 9999,
        {"line": line_of(TOUR, "IN WORK"), "condition": "absent > 1"}, 0)
    assert (moved["verified"], moved["line"]) == (True, line_of(TOUR, "AFTER CALLS"))
    assert [each["reason"] for each in (beyond, wrong, zero)] == ["failed"] * 3
    assert "9999" in beyond["message"] and "absent" in wrong["message"]
    assert client.start("breakpoint")["hitBreakpointIds"] == [moved["id"]]
    assert client.top()["source"] == {"name": "tour.c", "path": str(SOURCE)}
    located = client.ask("breakpointLocations", source={"path": str(SOURCE)},
                         line=line_of(TOUR, "TWO CALLS"), endLine=line_of(TOUR, "END OF WORK"))
    assert [each["line"] for each in located["breakpoints"]] == [
        line_of(TOUR, marker) for marker in ("TWO CALLS", "AFTER CALLS", "END OF WORK")]


def test_conditions_and_hit_counts(tour):
    client = dap.load(tour, "count")
    for fields, stops in [
            ({"hitCondition": "9"}, [9, 10]), ({"hitCondition": ">= 9"}, [9, 10]),
            ({"hitCondition": ">9"}, [10]), ({"hitCondition": "== 4"}, [4]),
            ({"hitCondition": "<3"}, [1, 2]), ({"hitCondition": "<= 1"}, [1]),
            ({"hitCondition": "% 4"}, [4, 8]), ({"hitCondition": "%5 == 0"}, [5, 10]),
            ({"condition": "i % 2", "hitCondition": "=2"}, [3]),
            ({"condition": "i > 9", "hitCondition": " ", "logMessage": ""}, [10])]:
        client.set_lines(SOURCE, {"line": line_of(TOUR, "IN LOOP"), **fields})
        client.ask("restart" if client.bodies("process") else "configurationDone")
        assert values_at_stops(client, "i") == stops, fields
        client.exit_code()
    for text in "often", "== 0", "< 1", "% 0", "-1", "1 2":
        [refused] = client.set_lines(SOURCE, {"line": 40, "hitCondition": text})
        assert "is not a hit count" in refused["message"]


def test_a_breakpoint_that_is_sent_again_keeps_its_id_and_count(tour):
    client = dap.load(tour, "count")
    counted = {"line": line_of(TOUR, "IN LOOP"), "hitCondition": "== 7"}
    first, _ = client.set_lines(SOURCE, counted, {"line": counted["line"], "condition": "i == 5"})
    client.start("breakpoint")
    assert client.set_lines(SOURCE, counted)[0]["id"] == first["id"]
    client.ask("continue", threadId=client.thread)
    assert values_at_stops(client, "i") == [7]


def test_a_condition_that_fails_stops_and_says_why(tour):
    client = dap.load(tour)
    [set_one] = client.set_lines(SOURCE, {"line": line_of(TOUR, "IN WORK"),
                                          "condition": "shape.next->next->small"})
    stop = client.start("breakpoint")
    assert "cannot test" in stop["description"] and stop["hitBreakpointIds"] == [set_one["id"]]


def test_log_points(tour):
    client = dap.load(tour)
    _, unclosed = client.set_lines(
        SOURCE, {"line": line_of(TOUR, "IN WORK"),
                 "logMessage": "{{n}} \\{ {n + 1} {last.name} {shape.corner} "
                               "{'}'} {absent} {shape.name}"},
        {"line": line_of(TOUR, "IN TWICE"), "logMessage": "{n"})
    assert "{ with no }" in unclosed["message"]
    client.ask("configurationDone")
    assert client.exit_code() == 3
    [logged] = [body for body in client.bodies("output") if "line" in body]
    assert logged["output"].startswith("{n} { 101 last {x = 1, y = 2} '}' <")
    assert "absent" in logged["output"] and "\033" not in logged["output"]
    assert (logged["line"], logged["source"]["path"]) == (line_of(TOUR, "IN WORK"), str(SOURCE))


def test_functions_and_instructions(tour):
    client = dap.load(tour)
    found, absent, _ = client.set_functions("work", "nowhere", {"name": "twice", "condition": "!n"})
    assert found["verified"] and (absent["verified"], absent["reason"]) == (False, "pending")
    assert client.start("function breakpoint")["hitBreakpointIds"] == [found["id"]]
    start = client.evaluate("plus_one")["memoryReference"]
    second = client.ask("disassemble", memoryReference=start, instructionCount=2)["instructions"][1]
    placed, wrong = client.ask("setInstructionBreakpoints", breakpoints=[
        {"instructionReference": start, "offset": int(second["address"], 16) - int(start, 16)},
        {"instructionReference": "main"}])["breakpoints"]
    assert "must be an address" in wrong["message"]
    stop = client.resume("continue", "instruction breakpoint")
    assert stop["hitBreakpointIds"] == [placed["id"]]
    assert client.top()["instructionPointerReference"] == second["address"]


@pytest.mark.parametrize("name", ["same", "link", "mapped"])
def test_a_librarys_breakpoints_are_verified_when_it_loads(tour, name):
    """The editor may know the file by another path than the compiler did."""
    Path("built").mkdir()
    shutil.copy(TARGETS / PLUGIN, "built")
    run("gcc", "-g", "-shared", "-fPIC", Path("built/late_plugin.c").resolve(), "-o", "plugin.so")
    here = Path.cwd()
    source = here / ("built" if name == "same" else "edited") / "late_plugin.c"
    if name == "link":
        Path("edited").symlink_to("built")
    if name == "mapped":
        Path("built").rename("edited")
    client = dap.load(tour, "load", "./plugin.so",
                      sourceMap={str(here / "built"): "edited"} if name == "mapped" else {})
    [line] = client.set_lines(source, line_of(PLUGIN, "IN PLUGIN"))
    assert (line["verified"], line["reason"]) == (False, "pending")
    assert client.start("breakpoint")["hitBreakpointIds"] == [line["id"]]
    changed = client.bodies("breakpoint")[-1]["breakpoint"]
    assert (changed["id"], changed["verified"]) == (line["id"], True)
    top = client.top()
    assert top["source"]["path"] == changed["source"]["path"] == str(source)
    modules = {each["id"]: each for each in client.ask("modules")["modules"]}
    assert modules[top["moduleId"]]["name"] == "plugin.so"
    assert modules.keys() == {each["module"]["id"] for each in client.bodies("module")}
    assert str(source) in [each["path"] for each in client.ask("loadedSources")["sources"]]


def test_a_file_of_the_same_name_is_not_taken_for_the_programs(tour):
    shutil.copy(SOURCE, ".")
    [pending] = dap.load(tour).set_lines(Path("tour.c").resolve(), line_of(TOUR, "IN WORK"))
    assert not pending["verified"]
    assert str(SOURCE) in pending["message"] and "sourceMap" in pending["message"]


def test_a_breakpoint_that_the_console_deletes_is_removed(tour):
    client = dap.load(tour)
    [set_one] = client.set_lines(SOURCE, line_of(TOUR, "IN WORK"))
    client.start("breakpoint")
    assert "tour.c" in client.type("status")
    client.type("delete all")
    removed = client.event("breakpoint", lambda body: body["reason"] == "removed")
    assert removed["breakpoint"]["id"] == set_one["id"]


def watch(client, info, **fields):
    [result] = client.ask("setDataBreakpoints",
                          breakpoints=[{"dataId": info["dataId"], **fields}])["breakpoints"]
    assert result["verified"], result
    return result


def test_data_breakpoints_on_a_local_variable(tour):
    client = dap.stop_at(tour, TOUR, "IN WORK")
    scope = client.scopes()["Locals"]["variablesReference"]
    info = client.ask("dataBreakpointInfo", variablesReference=scope, name="total")
    set_one = watch(client, info)
    stop = client.resume("continue", "data breakpoint")
    assert stop["description"] == "total changed from 1 to 101"
    assert stop["hitBreakpointIds"] == [set_one["id"]]
    client.set_lines(SOURCE, line_of(TOUR, "END OF MAIN"))
    for reason in "data breakpoint", "data breakpoint", "breakpoint":
        client.resume("continue", reason)
    assert client.event("breakpoint", lambda body: body["reason"] == "removed")


def test_data_breakpoints_on_reads_bytes_and_conditions(tour):
    client = dap.stop_at(tour, TOUR, "IN WORK")
    corner = client.children(client.locals()["shape"])["corner"]
    watch(client, client.ask("dataBreakpointInfo", name="x",
                             variablesReference=corner["variablesReference"]), accessType="read")
    client.resume("continue", "data breakpoint")
    assert client.top()["line"] == line_of(TOUR, "AFTER CALLS")
    for name in "1 + 2", "absent":
        assert client.ask("dataBreakpointInfo", name=name)["dataId"] is None

    client = dap.stop_at(tour, TOUR, "IN LOOP", "count")
    info = client.ask("dataBreakpointInfo", name=client.evaluate("counter")["memoryReference"],
                      asAddress=True, bytes=4)
    watch(client, info, condition="counter > 5", hitCondition="% 4")
    client.ask("continue", threadId=client.thread)
    assert values_at_stops(client, "counter") == [21, 55]


@pytest.mark.parametrize("filters, stops", [
    (None, ["SIGUSR1", "SIGUSR2"]), ({}, []), ({"signal": "usr2, PIPE"}, ["SIGUSR2"])])
def test_signals_stop_as_the_filter_says_and_are_delivered(tour, filters, stops):
    client = dap.load(tour, "signals")
    if filters is not None:
        client.set_filters(**filters)
    client.ask("configurationDone")
    for name in stops:
        assert client.stopped("exception")["text"] == name
        client.ask("continue", threadId=client.thread)
    assert client.exit_code() == 2


def test_a_crash_stops_without_any_filter(tour):
    client = dap.load(tour, "crash")
    client.set_filters()
    client.start("exception")
    info = client.ask("exceptionInfo", threadId=client.thread)
    assert info["exceptionId"] == "SIGSEGV" and info["description"].endswith("at 0x8")
    assert client.run_to_end() == 128 + 11


def test_filters_that_make_no_sense_are_not_verified(tour):
    client = dap.load(tour)
    assert {each["filter"] for each in client.capabilities["exceptionBreakpointFilters"]} >= {
        "throw", "panic", "signal", "sanitizer", "heapsize", "lockwait", "deadlock", "slow"}
    refused = client.set_filters(other=None, signal="NOPE", heapsize="much", slow=None,
                                 throw="int, long")
    assert [(each["verified"], each["reason"]) for each in refused] == [(False, "failed")] * 5


def test_throws():
    client = dap.load(build("editor/containers.cc", "-O0"))
    [set_one] = client.set_filters(throw="std::runtime_error")
    stop = client.start("exception")
    assert (stop["text"], stop["hitBreakpointIds"]) == ("std::runtime_error", [set_one["id"]])
    thrower = next(frame for frame in client.stack() if frame["name"].startswith("fail"))
    assert thrower["line"] == line_of("editor/containers.cc", "THROWS")
    assert client.run_to_end() == 0


def test_a_panic():
    need("rustc")
    Path("panics.rs").write_text('fn main() {\n    let names = vec![1, 2];\n'
                                 '    let ages = std::collections::BTreeMap::from([("ada", 3)]);\n'
                                 '    panic!("{}", names.len() + ages.len());\n}\n')
    run("rustc", "-g", "panics.rs")
    client = dap.load("panics")
    assert client.start("exception")["text"] == "panic"
    frame = next(frame for frame in client.stack() if frame["name"] == "panics::main")
    second = client.children(client.locals(frame)["names"])["[1]"]
    assert (second["value"], second["evaluateName"]) == ("2", "names[1]")
    assert client.children(client.locals(frame)["ages"])['["ada"]']["value"] == "3"
    assert client.locals(frame)["names"]["type"].endswith("Vec<i32>")
    assert client.ask("setExpression", expression="names[1]", value="7",
                      frameId=frame["id"])["value"] == "7"


@pytest.mark.parametrize("is_on", [True, False])
def test_a_sanitizers_report(is_on):
    client = dap.load(build(TOUR, "-O0", "-fsanitize=address"), "overrun")
    client.ask("setExceptionBreakpoints", filters=["sanitizer"] * is_on)
    client.ask("configurationDone")
    if is_on:
        assert client.stopped("exception")["text"] == "heap-buffer-overflow"
        client.ask("continue", threadId=client.thread)
    assert client.exit_code() == 1 and "heap-buffer-overflow" in client.output("stderr")


@pytest.mark.parametrize("mode, name, condition, words", [
    ("grow", "heapsize", "50 MB", "passed 50 MB"), ("deadlock", "lockwait", "20ms", "has waited"),
    ("echo", "iowait", "20ms", "read"),
    ("deadlock", "deadlock", None, "eadlock"), ("burn", "slow", "burn 100ms", "took")])
def test_the_profilers_filters(tour, mode, name, condition, words):
    client = dap.load(tour, mode)
    assert client.set_filters(**{name: condition})[0]["verified"]
    assert client.start("exception")["text"] == name
    assert words in client.ask("exceptionInfo", threadId=client.thread)["description"]


@pytest.mark.parametrize("name", ["lockwait", "deadlock"])
def test_a_profilers_filter_that_is_set_while_the_program_runs(tour, name):
    client = dap.load(tour, "later")
    client.ask("configurationDone")
    client.await_output("spinning")
    assert client.set_filters(**{name: None})[0]["verified"]
    client.event("cdbx/costs", lambda body: body["collecting"])
    Path("release").touch()
    assert client.stopped("exception")["text"] == name


def test_each_stop_tells_its_cost(tour):
    client = dap.stop_at(tour, TOUR, "END OF MAIN", "burn", collect=True)
    costs = client.event("cdbx/costs", lambda body: "summary" in body)
    assert costs["collecting"] and "in burn" in costs["summary"]
    assert costs["experiment"] == str(Path("test.1.er").resolve())
    lines = {each["line"]: each for each in costs["lines"] if each["file"] == str(SOURCE)}
    for marker in "HOT", "CALLS BURN":
        line = lines[line_of(TOUR, marker)]
        shown = float(line["text"].split()[-1].removesuffix("%"))
        assert 0.5 < line["share"] <= 1 and abs(shown - 100 * line["share"]) < 0.06
    assert client.children(client.scopes()["Cost"])["Hottest function"]["value"].startswith("burn")
    assert "cost: " in client.output("console") and "burn" in client.type("analyze functions")

    assert client.run_to_end() == 3
    path = client.ask("cdbx/report")["path"]
    assert path == str(Path("test.1.html").resolve()) and "<html" in Path(path).read_text()


def test_collection_starts_and_stops_while_the_program_runs(tour):
    client = dap.load(tour, "spin")
    assert "nothing has been collected" in client.refusal("cdbx/report")
    client.ask("configurationDone")
    client.await_output("spinning")
    assert client.ask("cdbx/collect") == {"collecting": True,
                                          "message": "Collecting into test.1.er"}
    assert client.event("cdbx/costs")["collecting"]
    assert Path(client.ask("cdbx/report", path="running.html")["path"]).exists()
    assert not client.ask("cdbx/collect")["collecting"]
    assert not client.event("cdbx/costs")["collecting"]
    client.thread = 1
    client.resume("pause", "pause")
    assert "Cost" not in client.scopes()
    client.type("collector enable")
    assert client.event("cdbx/costs")["experiment"].endswith("test.2.er")
    Path("release").touch()
    assert client.run_to_end() == 3
