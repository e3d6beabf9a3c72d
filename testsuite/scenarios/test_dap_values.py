"""`cdbx --dap`: stacks, variables, the debug console, memory and instructions."""
import base64
from pathlib import Path

import pytest

import dap
from dap import finished_clients  # noqa: F401
from harness import TARGETS, build, line_of, need, run

TOUR = "editor/tour.c"
CONTAINERS = "editor/containers.cc"


@pytest.fixture
def tour():
    return build(TOUR, "-O0")


@pytest.fixture
def client(tour):
    return dap.stop_at(tour, TOUR, "IN WORK")


@pytest.fixture
def containers():
    return dap.stop_at(build(CONTAINERS, "-O0"), CONTAINERS, "READY")


def values(variables):
    return {name: each["value"] for name, each in variables.items()}


def assign(client, parent, name, value):
    return client.ask("setVariable", variablesReference=parent["variablesReference"], name=name,
                      value=value)["value"]


def test_stacks_come_in_pages(tour):
    client = dap.stop_at(tour, TOUR, "IN TWICE", "deep", 500)
    whole = client.ask("stackTrace", threadId=1)
    names = [each["name"] for each in whole["stackFrames"]]
    assert (names, whole["totalFrames"]) == (["twice", *["descend"] * 501, "main"], 503)
    assert len({each["id"] for each in whole["stackFrames"]}) == 503
    for start, levels in (0, 1), (1, 19), (490, 20), (503, 5), (504, 0):
        page = client.ask("stackTrace", threadId=1, startFrame=start, levels=levels)
        assert page == {"stackFrames": whole["stackFrames"][start:start + levels],
                        "totalFrames": 503}
    assert client.locals(whole["stackFrames"][301])["depth"]["value"] == "300"
    [named] = client.stack(startFrame=18, levels=1, format={
        "parameters": True, "parameterTypes": True, "hex": True, "module": True})
    assert named["name"] == "tour`descend(int depth = 0x11)"
    assert len(client.stack(format={"includeAll": True})) > 503


def test_a_very_deep_stack_is_sent_in_part(tour):
    client = dap.stop_at(tour, TOUR, "IN TWICE", "deep", 30000,
                         client=dap.Client(["cdbx", "--dap"], checks=False).initialize())
    first = client.ask("stackTrace", threadId=1)
    assert first["totalFrames"] > len(first["stackFrames"]) == 10000
    assert [each["name"] for each in client.stack(startFrame=30001)] == ["descend", "main"]


def test_a_stack_has_no_start_up_code_even_if_main_has_left_it():
    Path("tail.c").write_text("__attribute__((noinline)) int last(int n) { return n > 9; }\n"
                              "int main(int argc, char **argv) { return last(argc); }\n")
    run("gcc", "-O2", "-g", "tail.c", "-o", "tail")
    client = dap.load("tail")
    client.set_functions("last")
    client.start("function breakpoint")
    named = [frame["name"] for frame in client.stack(format={"includeAll": True})]
    shown = [frame["name"] for frame in client.stack()]
    assert named[0] == "last" and "main" not in named and named[-1] == "_start"
    assert shown == named[:min(n for n, name in enumerate(named) if "__libc_start_" in name)]


def test_pythons_frames_and_variables():
    need("/usr/bin/python3")
    Path("job.py").write_text("import os\ndef job(names):\n    os.abort()\njob(['a', 7])\n")
    client = dap.load("/usr/bin/python3", "job.py")
    client.start("exception")
    frame = next(each for each in client.stack() if each["name"] == "job")
    assert (frame["source"]["path"], frame["line"]) == (str(Path("job.py").resolve()), 3)
    assert client.children(client.locals(frame)["names"])["[1]"]["value"] == "7"
    for scope in client.scopes(frame).values():
        client.children(scope)


def test_without_a_frame_names_are_global_first():
    Path("shadow.c").write_text("int depth = 1;\nint main(void) {\nint depth = 2, own = 3;\n"
                                "return depth + own;\n}\n")
    run("gcc", "-g", "shadow.c", "-o", "shadow")
    client = dap.load("shadow")
    client.set_lines("shadow.c", 4)
    client.start("breakpoint")
    assert [client.ask("evaluate", expression=text)["result"] for text in ("depth", "own")] == [
        "1", "3"]
    assert client.value("depth") == client.type("depth") == "2"


def test_a_damaged_stack_says_so(tour):
    client = dap.stop_at(tour, TOUR, "IN TWICE", "deep", 3)
    client.ask("writeMemory", memoryReference=client.evaluate("&n")["memoryReference"],
               data=base64.b64encode(b"\x01" * 100).decode())
    last = client.stack()[-1]
    assert last["presentationHint"] == "label" and "unwind" in last["name"]
    assert client.scopes(last) == {}


def test_locals_and_their_children(client):
    listed = client.locals()
    assert (listed["n"]["value"], listed["n (shadowed)"]["value"]) == ("100", "1")
    assert listed["n"]["type"] == "int" and "evaluateName" not in listed["n (shadowed)"]
    assert listed["pointer"]["memoryReference"] == listed["total"]["memoryReference"]
    assert client.children(listed["pointer"])["*"]["evaluateName"] == "*pointer"
    shape = client.children(listed["shape"])
    assert list(shape) == ["corner", "small", "<anonymous>", "next", "name"]
    assert shape["corner"]["value"] == "{x = 1, y = 2}" and "\033" not in shape["name"]["value"]
    assert client.children(shape["<anonymous>"])["number"]["evaluateName"] == "shape.number"
    y = client.children(client.children(shape["next"])["corner"], format={"hex": True})["y"]
    assert (y["value"], y["evaluateName"]) == ("0x4", "shape.next->corner.y")
    assert client.children(client.scopes()["Globals"])["calls"]["value"] == "0"


def test_references_end_when_the_program_runs(client):
    frame, shape = client.top(), client.locals()["shape"]
    assert "no variable" in client.refusal("variables", variablesReference=frame["id"])
    assert "no frame" in client.refusal("scopes", frameId=shape["variablesReference"])
    client.evaluate("twice(1)")
    assert client.children(shape)["small"]["value"] == "5"
    client.resume("next", "step")
    client.locals()
    assert "gone" in client.refusal("variables", variablesReference=shape["variablesReference"])
    assert "gone" in client.refusal("evaluate", expression="n", frameId=frame["id"])


def test_an_array_comes_in_pages_or_in_parts(client):
    numbers = client.evaluate("numbers")
    assert numbers["indexedVariables"] == 25000
    page = client.children(numbers, filter="indexed", start=24998, count=100)
    assert values(page) == {"[24998]": "24998", "[24999]": "24999"}
    assert page["[24999]"]["evaluateName"] == "numbers[24999]"
    assert client.children(numbers, filter="named") == {}
    client.checks = False
    rest = client.children(client.children(numbers)["..."])
    assert (rest["[10000]"]["value"], rest["..."]["value"]) == ("10000", "5000 more")


def test_setting_variables(client):
    scope = client.scopes()["Locals"]
    shape = client.locals()["shape"]
    assert assign(client, scope, "n (shadowed)", "total + 7") == "8"
    assert assign(client, shape, "small", "6") == "6"
    assert assign(client, client.children(shape)["corner"], "x", "twice(5)") == "10"
    assert client.event("memory", lambda body: body["count"] == 4) and client.event("invalidated")
    assert assign(client, shape, "name", '"other"').endswith('"other"')
    assert assign(client, shape, "next", "&shape") == client.value("&shape")
    assert client.children(client.children(shape)["next"])["small"]["value"] == "6"
    assert client.ask("setExpression", expression="numbers[3]", value="-1")["value"] == "-1"
    for name, value, words in (("total", "absent", "absent"), ("total", "shape", "shape"),
                               ("absent", "1", "no variable"), ("total", "1, 2", "not one value")):
        assert words in client.refusal("setVariable", name=name, value=value,
                                       variablesReference=scope["variablesReference"])
    assert (client.run_to_end(), client.output()) == (3, "work gave 213\n")


def test_registers(client):
    scope = client.scopes()["Registers"]
    registers = client.children(scope)
    pc = client.top()["instructionPointerReference"]
    assert pc in [each.get("memoryReference") for each in registers.values()]
    name = next(iter(registers))
    assert int(assign(client, scope, name, "0x1234"), 16) == 0x1234
    assert int(client.value(f"${name}"), 0) == 0x1234
    vectors = client.children(list(registers.values())[-1])
    assert vectors and not vectors.keys() & registers.keys()


def test_a_hover_changes_nothing(client):
    frame = client.top()["id"]
    for text in ("twice(1)", "calls = 1", "calls++", "1 + (calls += 2)", "$kept = 1",
                 'shape.name = "a"'):
        client.refusal("evaluate", expression=text, context="hover", frameId=frame)
    assert client.evaluate("calls", "hover")["result"] == "0"
    assert client.children(client.evaluate("shape.corner", "hover"))["y"]["value"] == "2"
    assert (client.value("twice(4)"), client.value("calls")) == ("8", "1")
    assert "24999" in client.evaluate("numbers", "clipboard")["result"]


def test_containers_show_through_their_views(containers):
    listed = containers.locals()
    ages = containers.children(listed["ages"])
    assert values(ages) == {'["ada"]': "36", '["bob"]': "41"}
    assert ages['["bob"]']["evaluateName"] == 'ages["bob"]'
    assert {name: (listed[name]["value"], listed[name]["type"])
            for name in ("ages", "squares", "pairs")} == {
        "ages": ('{["ada"] = 36, ["bob"] = 41}', "std::map<std::string, int>"),
        "squares": ("size 1000000 {0, 1, 4, 9, 16, 25, 36, 49, ...}", "std::vector<int>"),
        "pairs": ("{{...}}", "std::map<std::pair<int, int>, int, std::less<void>>")}
    assert list(containers.children(containers.children(listed["pairs"])["[0]"])) == [
        "first", "second"]
    assert listed["text"]["value"] == '"some text"'
    assert (listed["squares"]["indexedVariables"], listed["chain"]["indexedVariables"]) == (
        1000000, 3000)
    assert values(containers.children(listed["squares"], start=999, count=2)) == {
        "[999]": "998001", "[1000]": "0"}
    assert containers.evaluate("squares.size()", "hover")["result"] == "1000000"
    containers.refusal("evaluate", expression="object.get()", context="hover",
                       frameId=containers.top()["id"])


def test_a_name_that_leads_elsewhere_is_not_given(containers):
    listed = containers.locals()
    repeats = containers.children(listed["repeats"])
    base = containers.children(containers.children(listed["object"])["<base>"])
    assert base["only_base"]["evaluateName"] == "object.only_base"
    for each in *repeats.values(), *base.values(), *containers.children(listed["owned"]).values():
        assert "evaluateName" not in each or containers.value(each["evaluateName"]) == each["value"]
    assert list(repeats) == ["[0]", "[1]", "[1] #2"]
    assert assign(containers, listed["repeats"], "[1] #2", "13") == "13"
    assert list(values(containers.children(listed["repeats"])).values()) == ["10", "11", "13"]


def test_fortran_arrays():
    need("gfortran")
    Path("grid.f90").write_text("program grid\ninteger :: row(3) = [4, 5, 6]\nrow(1) = 3\n"
                                "print *, row\nend\n")
    run("gfortran", "-g", "grid.f90", "-o", "grid")
    client = dap.load("grid")
    client.set_lines(Path("grid.f90").resolve(), 4)
    client.start("breakpoint")
    row = client.locals()["row"]
    second = list(client.children(row).values())[1]
    assert client.value(second["evaluateName"]) == second["value"] == "5"
    assert assign(client, row, second["name"], "row(3) + 1") == "7"


def test_the_console_takes_commands_and_expressions(client):
    def console(text, frame=None):
        return client.evaluate(text, "repl", frame)

    assert console("n")["result"] == "100" and console("shape")["variablesReference"]
    assert console("print n + 1")["result"] == "n + 1 = 101"
    assert "work(n = 1)" in console("bt")["result"]
    assert console("total = 5")["result"] == "5" and client.event("invalidated")
    assert console("sh echo out; sh echo error >&2")["result"] == "out\nerror"
    console("alias both='print n, total'")
    assert console("both")["result"] == "n = 100\ntotal = 5"
    console("up")
    assert console("print argc")["result"] == "argc = 1"
    assert console("print argc", client.stack()[1])["result"] == "argc = 1"
    assert console("print total")["result"] == "total = 5"
    for text, words in ("wher e", "where"), ("totl + 1", "totl"), ("print absent", "absent"):
        assert words in client.refusal("evaluate", expression=text, context="repl")
    console("`n")
    client.event("continued")
    client.stopped("step")


def test_a_variable_outranks_a_command_of_its_name(containers):
    assert containers.type("list + 1") == "6"
    assert "READY" in containers.type("`list") + containers.type("list 30,45")


def test_a_command_that_moves_the_thread_gives_a_stop(client):
    client.type("return 7")
    client.stopped("goto")
    assert client.top()["name"] == "main"


def test_a_script_in_the_console_gives_one_stop(client):
    client.type("next; next; print total")
    client.event("continued")
    client.stopped("step")
    assert client.top()["line"] == line_of(TOUR, "AFTER CALLS")
    assert "total = 203" in client.output("console") and len(client.bodies("stopped")) == 2
    client.type("run spin")
    client.await_output("spinning")
    client.resume("pause", "pause")
    assert len(client.bodies("process")) == 2
    client.type("quit")
    client.event("terminated")


def test_handlers_of_the_console_run_their_commands(tour):
    client = dap.load(tour, "count", commands=[
        f"when at tour.c:{line_of(TOUR, 'IN LOOP')} -if i > 8 {{ print i; }}",
        "stop in count\ncommands\nprint counter\ncont\nend"])
    client.ask("configurationDone")
    assert client.exit_code() == 3
    assert "counter = 0\ni = 9\ni = 10\n" in client.output("console")


def test_completions(client):
    def complete(text, **arguments):
        return {(each["label"], each["start"], each["length"]) for each in client.ask(
            "completions", text=text, frameId=client.top()["id"],
            **{"column": len(text) + 1, **arguments})["targets"]}

    assert ("where", 1, 3) in complete("whe") and ("total", 1, 3) in complete("tot")
    assert complete("stop in plus_") == {("plus_one", 9, 5)}
    assert complete("1 + shape.cor") == {("shape.corner", 5, 9)}
    assert complete('ignored\n"😀" + plus_ + 1', line=2, column=13) == {("plus_one", 8, 5)}


@pytest.mark.parametrize("text", ["forever()", "while (1) ; end"])
@pytest.mark.parametrize("by", ["requestId", "progressId"])
def test_cancelling_what_never_ends(client, text, by):
    running = client.send("evaluate", expression=text, context="repl")
    waiting = client.send("threads")
    progress = client.event("progressStart", lambda body: body["requestId"] == running)
    client.send("cancel", requestId=waiting)
    client.ask("cancel", **{by: progress[by]})
    assert [client.response(each)["message"] for each in (running, waiting)] == ["cancelled"] * 2
    assert {"progressId": progress["progressId"]} in client.bodies("progressEnd")
    assert client.run_to_end() == 3


def test_memory(client):
    address = client.evaluate("numbers")["memoryReference"]
    read = client.ask("readMemory", memoryReference=address, offset=4, count=8)
    assert base64.b64decode(read["data"]) == bytes([1, 0, 0, 0, 2, 0, 0, 0])
    assert int(read["address"], 16) == int(address, 16) + 4
    assert client.ask("writeMemory", memoryReference=address, data="/////w==")["bytesWritten"] == 4
    assert client.value("numbers[0]") == "-1"
    assert client.ask("readMemory", memoryReference="16", count=5) == {
        "address": "0x10", "data": "", "unreadableBytes": 5}

    maps = Path(f"/proc/{client.pid()}/maps").read_text().splitlines()
    end = "0x" + next(line for line in maps if "[stack]" in line).split()[0].split("-")[1]
    edge = client.ask("readMemory", memoryReference=end, offset=-3, count=10)
    assert (len(base64.b64decode(edge["data"])), edge["unreadableBytes"]) == (3, 7)
    write = {"memoryReference": end, "offset": -3, "data": "AAAAAAAA"}
    client.refusal("writeMemory", **write)
    assert client.ask("writeMemory", **write, allowPartial=True)["bytesWritten"] == 3
    assert "base64" in client.refusal("writeMemory", memoryReference=address, data="?")


def test_disassembly_agrees_in_both_directions(client):
    client.set_lines(TARGETS / TOUR, line_of(TOUR, "TWO CALLS"))
    start = client.evaluate("twice")["memoryReference"]
    ahead = client.ask("disassemble", memoryReference=start, instructionCount=150)["instructions"]
    assert (ahead[0]["symbol"], ahead[0]["location"]["path"]) == ("twice", str(TARGETS / TOUR))
    assert ahead[0]["line"] == line_of(TOUR, "IN TWICE") - 2
    assert any(each["instruction"].endswith("<plus_one>") for each in ahead)
    client.set_lines(TARGETS / TOUR)
    assert client.ask("disassemble", memoryReference=ahead[120]["address"], instructionOffset=-120,
                      instructionCount=150)["instructions"] == ahead
    later = client.ask("disassemble", memoryReference=start, instructionOffset=7,
                       instructionCount=1)
    assert later["instructions"][0]["address"] == ahead[7]["address"]
    nowhere = client.ask("disassemble", memoryReference="0x100", instructionOffset=-2,
                         instructionCount=4)["instructions"]
    assert [each["presentationHint"] for each in nowhere] == ["invalid"] * 4
    assert len({each["address"] for each in nowhere}) == 4
