"""Python's frames and objects in the debugger, live and in a core file."""
import json
import re
from pathlib import Path

import pytest

import dap
import json_session
from dap import finished_clients  # noqa: F401
from harness import SOURCE, TARGETS, build, cdbx, line_of, run
from pythons import ALL, configuration, python, stripped_copy

OBJECTS = "runtimes/objects.py"
SCRIPT = TARGETS / OBJECTS
EVERY_BUILD = ["stripped", *(name for name in ALL if name != "debian")]


def interpreter(name):
    if name != "stripped":
        return python(name)
    stripped_copy("python3")
    return Path("python3").resolve()


def answers(commands, name="stripped", script=SCRIPT):
    """What each command prints or, if it fails, its error; and before them what the script prints.
    """
    Path("commands").write_text(
        "".join(f"echo @@\n{command}\n" for command in commands))
    result = run("sh", "-c", '(echo "run $2"; cat commands) | cdbx -q "$1" 2>&1', "sh",
                 interpreter(name), script, status=None)
    return [part.strip("\n") for part in result.out.split("@@\n")]


def answers_in_python(commands, name="stripped"):
    """What the commands print in the innermost Python frame."""
    return answers(["frame p1", *commands], name)[2:]


def facts_in(text):
    return json.loads(re.search(r'^\{"values.*', text, re.M)[0])


def python_frames(text):
    return [[name, int(line)] for name, line
            in re.findall(r'^..\[p\d+\] ([^(]+)\(.*\), line (\d+) in ".*\.py"$', text, re.M)]


def variables(text):
    return dict(line.split(" = ", 1) for line in text.splitlines())


@pytest.mark.parametrize("name", ALL)
def test_the_table_of_offsets_agrees_with_the_headers(name):
    program = build("runtimes/object_layout.c", "-O0", f"-I{SOURCE}",
                    f"-I{configuration(name, 'INCLUDEPY')}")
    rows = [line.split() for line in run(program).out.splitlines()]
    assert len(rows) > 30 and not [row for row in rows if row[1] != row[2]]


@pytest.mark.parametrize("name", EVERY_BUILD)
def test_frames_and_values_are_what_python_says(name):
    stop, where, _, values, dump, _, outer, _, caller, everyone = answers(
        ["where", "frame p1", "print values", "dump", "func key", "dump", "func fill", "dump",
         "where -p all"], name)
    facts = facts_in(stop)
    assert "Current function is stop_here" not in stop
    assert re.search("Current function is|Python is in stop_here.*\n.*# the stop", stop)
    assert python_frames(where) == [["stop_here", line_of(OBJECTS, "# the stop")],
                                    *facts["callers"]]
    assert "\n          return stop_here(item, captured)\n" in where
    # `sorted` calls the key from C, so native frames lie between the two.
    assert re.search(r"key\(item = 0\).*\n.*\n(..\[\d+\] .*\n)+..\[p3\] (Table.)?fill\(", where)
    assert values == f"values = [{', '.join(facts['values'])}]"

    shown = variables(dump)
    assert list(shown)[:2] == ["item", "shared"] and shown["shared"] == "[1]"
    assert (shown["table"], shown["asked"], shown["reordered"]) == (
        "Table(name='t', size=3)", "Table(name='v', size=4, more=1)", "Table(size=5, name='r')")
    assert (shown["slotted"], shown["count"], shown["point"]) == (
        "Slotted(left=1, right=[2])", "Count(5)", "Point((1, 2))")
    assert variables(outer) == {"item": "0", "captured": "[1]"}
    shown = variables(caller)
    assert re.fullmatch(r"<function Table.fill.<locals>.key at 0x\w+>", shown.pop("key"))
    assert list(shown.items())[:5] == [
        ("self", "Table(name='big', size=9)"), ("count", "1"), ("rest", "('more',)"),
        ("step", "2"), ("options", "{'flag': True}")]
    assert (shown["late"], shown["captured"]) == ("<unbound>", "[1]")

    threads = [[name for name, _ in python_frames(part)] for part in everyone.split("\nthread ")]
    assert [[name for name in ("main", "wait_for_ever", "also_wait") if name in stack]
            for stack in threads] == [["main"], ["wait_for_ever"], ["also_wait"]]
    assert len(re.findall(r"^..\[p?\d+\]", everyone, re.M)) == sum(map(len, threads))


@pytest.mark.parametrize("name", ["stripped", "3.14t"])
def test_huge_deep_and_damaged_objects_are_bounded(name):
    dump, whole = answers_in_python(["dump", "print -L huge"], name)
    shown = variables(dump)
    assert shown["huge"].endswith("198, 199, ... 99800 more]")
    assert shown["long_text"] == f"'{'x' * 4096}'..."
    assert shown["giant"] == "<int of 1000001 bits>"
    assert shown["deep"] == "[" * 21 + "..." + "]" * 21
    assert len(shown["wide"]) < 200_000
    assert re.fullmatch(r"<damaged list at 0x\w+>", shown["broken"])
    assert shown["wild"] == "[1, <no Python object at 0x1230>, 3]"
    assert whole == f"huge = {list(range(100_000))}"


def test_expressions_read_names_attributes_and_items():
    expected = {
        "LIMIT": "12", "table.name": "'t'", "table.kind": "'flat'", "slotted.right[0]": "2",
        "huge[-1]": "99999", "huge[table.size]": "3", "huge[len(shared)]": "1",
        "values[42]['a']": "1", 'values[42]["a"]': "1", "values[42][(2, 3)]": "None",
        "values[42][4.5]": "{}", "values[-1]['179']": "179", "len(long_text)": "1000000",
        "type(table)": "<class 'Table'>", "os": "<module 'os'>", "os.sep": "'/'",
        "Table.kind": "'flat'", "abs": "<built-in function abs>", "6 * 7": "42",
        "sizeof(int)": "4", "(int)2.5": "2"}
    refused = {
        "nosuch": '"nosuch" is not defined in the scope of stop_here',
        "huge[100000]": "out of range; the length is 100000",
        "huge['a']": "an index must be an int", "values[42]['b']": "has no key 'b'",
        "table.colour": "holds no attribute colour", "slotted.unset.x": "no attribute x",
        "item[0]": "this is of type int",
        "item + 1": "cdbx runs no Python code", "len(item)": "cannot be read",
        "plain_values()": "cdbx runs no Python code", "wild[1].x": "no Python object at 0x1230",
        "huge" + "[0" * 300 + "]" * 300: "cdbx runs no Python code"}
    printed = answers_in_python([f"print {text}" for text in [*expected, *refused]])
    assert printed[:len(expected)] == [f"{text} = {value}" for text, value in expected.items()]
    for wanted, found in zip(refused.values(), printed[len(expected):], strict=True):
        assert wanted in found


def test_moving_among_frames_and_what_cannot_be_done_there():
    up, listing, down, kind, assign, step, pop, _, module, _, native = answers_in_python(
        ["up", "list fill", "down", "whatis table", "assign item = 3", "step up", "return",
         "func <module>", "dump", "dbxenv stack_python off", "where"])
    assert re.fullmatch(r'=>\[p2\] Table.fill.<locals>.key\(item = 0\), line \d+ in "objects.py"\n'
                        r" +\d+ +return stop_here\(item, captured\)", up)
    assert "def fill(self" in listing and "stop_here(item = 0, shared = [1])" in down
    assert kind == "table: Table"
    assert "runs no Python code" in assign and "steps only in native code" in step
    assert "only the interpreter can leave" in pop
    assert variables(module)["LIMIT"] == "12" and "__builtins__" not in module
    assert "[1] " in native and not python_frames(native)


def test_moving_among_only_pythons_frames():
    stop, two, far, beyond, back, watch, line, *missing = answers(
        ["up -p 3", "up 99", "up -p", "down -p 4", "stop change item", "stop at 90", "frame p6",
         "where -p -f 6"])
    assert stop.endswith("`frame p1` goes there")
    assert ["there is no frame p6" in each for each in missing] == [True, True]
    assert [python_frames(each)[0][0] for each in (two, far, back)] == [
        "Table.fill", "<module>", "stop_here"]
    assert "no Python frame further up" in beyond
    assert "handlers know only native code" in watch and "cdbx:" in line


def test_pythons_frames_change_nothing_for_a_script_about_native_code():
    commands = ["where -q", "where -q 9", "where -q -f 8 6", "where -q -12", "frame 11", "up",
                "up 4", "down 3", "frame +2", "frame -v", "dbxenv stack_max_size 3", "where -q",
                "frame 1", "func", "print item", 'print $_any_caller_is("stop_here", 30)',
                "frame 12", "step up", "where -q 2"]
    script = "".join(f"{command}\n" for command in [f"run {SCRIPT}", *commands])
    Path("on").write_text(script)
    Path("off").write_text("dbxenv stack_python off\n" + script)
    program = interpreter("stripped")
    on, off = (run("sh", "-c", 'cdbx -q "$1" <"$2" 2>&1', "sh", program, name, status=None).out
               for name in ("on", "off"))
    native = re.sub(r"^(  \[p\d+\] .*\n.*|Python is in .*\n.*\n.*|.*more Python frames.*)\n", "",
                    on, flags=re.M)
    assert "[p5] <module>" in on and "=>[15]" in off
    assert native[native.index("\n=>[1]"):] == off[off.index("\n=>[1]"):]


def test_a_native_function_comes_before_pythons_of_the_same_name():
    build_crashing_module("stripped")
    Path("main.py").write_text("import crashing\ndef jump():\n    crashing.crash(0)\n"
                               "def crash(n):\n    jump()\ncrash(7)\n")
    _, _, active, _, inactive, _, _, python = answers(
        ["func crash", "dump", "func jump", "list", "frame p1", "func crash", "dump"],
        script="main.py")
    assert "argument" in variables(active) and "__builtin_frame_address" in inactive
    assert python == "n = 7"


def test_an_object_is_never_taken_for_its_address():
    printed = answers_in_python(["print/x LIMIT", "print/t LIMIT", "print -f %d LIMIT",
                                 'printf "%d\\n", LIMIT', "print $ + 1"])
    assert printed[:3] == ["LIMIT = 0xc", "LIMIT = 0b1100", "LIMIT = 12"]
    assert all("a Python object can only be printed" in each for each in printed[3:])


def test_an_address_can_be_cast_with_no_debug_information():
    _, cast, plain, junk = answers_in_python(
        ["set $a = id(values[42])", "print (PyObject *)$a", "print +p (PyObject *)$a",
         "print (PyObject *)($a + 8)"])
    assert re.fullmatch(r".* = 0x\w+ \{'a': 1, \(2, 3\): None, 4.5: \{\}\}", cast)
    assert re.fullmatch(r".* = 0x\w+", plain) and re.fullmatch(r".* = 0x\w+", junk)


@pytest.mark.parametrize("name", ["stripped", "3.10", "3.13t", "3.15"])
def test_a_core_file_shows_the_same(name):
    commands = "where -p all; func stop_here; dump"
    live = cdbx(interpreter(name), f"run {SCRIPT}; gcore core; echo @@; {commands}", status=None)
    dead = run("cdbx", "-q", "--batch", "-c", f"echo @@; {commands}", interpreter(name), "core",
               status=None)
    assert "also_wait" in dead.out and "table = Table(name='t', size=3)" in dead.out
    assert dead.out.split("@@")[1] == live.out.split("@@")[1]


def build_crashing_module(name):
    build("runtimes/crashing_module.c", "-O0", "-shared", "-fPIC", output="crashing.so",
          *[f"-I{configuration(name.replace('stripped', 'debian'), 'INCLUDEPY')}"])


def crash(name, call, commands, *options):
    build_crashing_module(name)
    Path("main.py").write_text(f"import crashing\ndef main(data):\n    crashing.{call}(data)\n"
                               "main({'k': [1.5]})\n")
    return answers(commands, name, " ".join([*options, "main.py"]))


@pytest.mark.parametrize("name", ["stripped", "3.14"])
def test_a_crash_in_an_extension_shows_its_objects(name):
    stop, dump, member, where, _, data = crash(
        name, "crash", ["dump", "print argument->ob_type->tp_name", "where", "func main",
                        "print data['k']"])
    shown = variables(dump)
    assert "in crash at line" in stop and member.endswith('"dict"')
    assert re.fullmatch(r"0x\w+ \{'k': \[1.5\]\}", shown["argument"])
    assert re.fullmatch(r"0x\w+ <module 'crashing'>", shown["module"])
    assert shown["nothing"] == "(nil)" and re.fullmatch(r"0x\w+", shown["junk"])
    assert python_frames(where) == [["main", 3], ["<module>", 4]] and data == "data['k'] = [1.5]"


@pytest.mark.parametrize("name", ["stripped", "3.10", "3.14"])
def test_pythons_frames_are_found_past_a_signal_stack_and_a_smashed_one(name):
    *_, where = crash(name, "crash", ["cont", "where"], "-X", "faulthandler")
    assert "called from signal handler" in where
    assert python_frames(where) == [["main", 3], ["<module>", 4]]
    _, where = crash(name, "jump", ["where"])
    assert python_frames(where) == [["main", 3], ["<module>", 4]] and "ends early" in where


@pytest.mark.parametrize("name", ["stripped", "3.12"])
def test_a_deep_recursion_is_cut_and_hides_no_native_frame(name):
    Path("deep.py").write_text("import os, sys\nsys.setrecursionlimit(10 ** 6)\n"
                               "def down(n):\n    return down(n - 1) if n else os.abort()\n"
                               "down(70000)\n")
    _, where, last, outermost = answers(["where", "where -p -f 70000", "where -p -3"], name,
                                        "deep.py")
    numbers = [int(n) for n in re.findall(r"down\(n = (\d+)\)", where)]
    assert numbers[:900] == list(range(900)) and "frames are left out" in where
    assert python_frames(last)[-2:] == [["down", 4], ["<module>", 5]] and "n = 70000" in last
    assert outermost == last and "Py_RunMain" in where


def test_text_from_the_target_cannot_command_the_terminal():
    Path("odd.py").write_text(
        "import os\ndef f(a):\n    os.abort()\n"
        "f.__code__ = f.__code__.replace(co_qualname='\\x1b[1m', co_filename='\\x1b[2m',\n"
        "                                co_varnames=('\\x1b[3m',))\n"
        "odd = type('\\x1b[4m', (), {})()\nsetattr(odd, '\\x1b[5m', 1)\nf(odd)\n")
    printed = "".join(answers(["where -p", "where -p full", "dump <module>"], script="odd.py"))
    assert "\x1b" not in printed
    assert all(f"\\x1b[{number}m" in printed for number in range(1, 6))


def test_json_has_the_frames_and_the_values():
    where, _, value, _, cut = json_session.replies(json_session.batch(
        interpreter("stripped"), f"run {SCRIPT}; where; func stop_here; print values[42], table; "
        "dbxenv stack_max_size 2; where -p", status=None))[1:]
    assert cut["threads"][0]["python_left_out"] == 3
    [frame, *_] = [each for each in where["threads"][0]["frames"] if each["kind"] == "python"]
    assert (frame["function"], frame["file"]) == ("stop_here", str(SCRIPT))
    assert "# the stop" in frame["source"] and frame["python_number"] == 1 and "number" not in frame
    assert [(each["name"], each["value"]) for each in frame["arguments"]] == [
        ("item", "0"), ("shared", "[1]")]
    assert [[(child["name"], child["type"], child["value"]) for child in each["children"]]
            for each in value["values"]] == [
        [("['a']", "int", "1"), ("[(2, 3)]", "NoneType", "None"), ("[4.5]", "dict", "{}")],
        [("name", "str", "'t'"), ("size", "int", "3")]]


def test_an_editor_has_the_frames_and_the_values():
    client = dap.load(interpreter("stripped"), str(SCRIPT))
    client.start("exception")
    [frame] = [each for each in client.stack() if each["name"].startswith("stop_here")]
    assert (frame["source"]["path"], frame["line"]) == (str(SCRIPT), line_of(OBJECTS, "# the stop"))
    shown = client.locals(frame)
    assert (shown["table"]["value"], shown["table"]["type"]) == ("Table(name='t', size=3)", "Table")
    assert shown["huge"]["indexedVariables"] == 100_000
    [last] = client.children(shown["huge"], filter="indexed", start=99_999, count=1).values()
    assert (last["name"], last["value"]) == ("[99999]", "99999")
    assert client.children(shown["table"])["name"]["evaluateName"] == "table.name"
    mapping = client.evaluate("values[42]", "watch", frame)
    assert client.children(mapping)["['a']"]["evaluateName"] == "values[42]['a']"
    assert client.evaluate("slotted.right", "hover", frame)["result"] == "[2]"
    assert client.refusal("setVariable", name="item", value="1",
                          variablesReference=client.scopes(frame)["Locals"]["variablesReference"])
