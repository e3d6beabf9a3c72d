"""`cdbx --dap`: starting and ending, the target's streams, running and stepping."""
import fcntl
import os
import signal
import struct
import termios
from pathlib import Path

import pytest

import dap
from dap import finished_clients  # noqa: F401
from harness import TARGETS, background, build, cdbx, line_of, run, wait_until

TOUR = "editor/tour.c"
SOURCE = TARGETS / TOUR


@pytest.fixture
def tour():
    return build(TOUR, "-O0")


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def spinner(tour):
    process = background(tour, "spin")
    assert process.stdout.readline() == "spinning\n"
    return process


def assert_unharmed(process):
    """It passes the line that had a breakpoint, and ends as it does alone."""
    wait_until(lambda: "TracerPid:\t0\n" in Path(f"/proc/{process.pid}/status").read_text())
    Path("release").touch()
    assert (process.stdout.read(), process.wait()) == ("released\n", 3)


def test_the_client_librarys_own_session(tour):
    dap.need_library()
    assert run("node", dap.HELPERS / "library_session.mjs", tour, SOURCE,
               line_of(TOUR, "AFTER CALLS")).out == "done\n"


def test_the_check_of_types_can_fail():
    event = {"seq": 1, "type": "event", "event": "exited", "body": {"exitCode": 0}}
    assert not dap.misfit(event, "ExitedEvent", "")
    for body in {}, {"exitCode": "0"}, {"exitCode": 0.5}, {"exitCode": 0, "more": 1}, []:
        assert dap.misfit({**event, "body": body}, "ExitedEvent", "")


def test_a_whole_run_has_its_events_in_order(tour):
    client = dap.load(tour, "show", "a b*$x", cwd="home", env={"SET": "1 2", "HOME": None})
    client.ask("configurationDone")
    assert client.exit_code() == 3
    assert client.output() == f"a b*$x|1 2|(null)|{Path('home').resolve()}\n"
    names = [each.get("event") or each["command"] for each in client.log]
    assert [name for name in names if name not in ("output", "module", "thread")] == [
        "initialize", "initialized", "progressStart", "progressEnd", "launch", "configurationDone",
        "process", "exited", "terminated"]
    assert client.bodies("process")[0]["name"] == str(tour)
    assert client.ask("threads")["threads"] == []
    client.ask("disconnect")
    assert client.process.wait() == 0


@pytest.mark.parametrize("options", [["-i", "dap"], ["--interpreter=dap", "-q", "-nx"]])
def test_breakpoints_may_come_before_the_launch(tour, options):
    client = dap.Client(["cdbx", *options]).initialize()
    [early] = client.set_lines(SOURCE, line_of(TOUR, "IN TWICE"))
    assert (early["verified"], early["reason"]) == (False, "pending")
    client.ask("configurationDone")
    dap.load(tour, client=client)
    assert client.event("breakpoint")["breakpoint"]["verified"]
    assert client.stopped("breakpoint")["hitBreakpointIds"] == [early["id"]]


def test_lines_from_zero_and_uris(tour):
    Path("a folder").mkdir()
    source = Path("a folder/tour #1.c").resolve()
    source.write_text(SOURCE.read_text())
    run("gcc", "-g", source, "-o", "moved")
    client = dap.Client().initialize(linesStartAt1=False, columnsStartAt1=False, pathFormat="uri")
    line = line_of(TOUR, "IN TWICE") - 1
    [set_one] = dap.load("moved", client=client).set_lines(source.as_uri(), line)
    assert (set_one["line"], set_one["source"]["path"]) == (line, source.as_uri())
    client.start("breakpoint")
    top = client.top()
    assert (top["line"], top["column"], top["source"]["path"]) == (line, 0, source.as_uri())
    assert not {"type", "memoryReference"} & client.locals()["n"].keys()
    [target] = client.ask("completions", text="print plus_o", column=12)["targets"]
    assert (target["label"], target["start"], target["length"]) == ("plus_one", 6, 6)


def test_the_targets_output_arrives_whole_and_apart_from_the_protocol(tour):
    client = dap.load(tour, "write", client=dap.direct().initialize())
    client.ask("configurationDone")
    client.event("exited")
    assert client.output() == ("Content-Length: 2\r\n\r\n{}\ufffd\n"
                               + "".join(f"{i} €€\n" for i in range(30000)) + "no newline")
    assert client.output("stderr") == "to errors\n"


def test_a_line_of_output_comes_before_the_next_stop(tour):
    assert dap.stop_at(tour, TOUR, "END OF MAIN").output() == "work gave 204\n"


def test_input_from_the_console(tour):
    client = dap.load(tour, "echo")
    client.ask("configurationDone")
    client.await_output("no terminal\n")
    for line in "42  is it", "input quit", "input -end":
        client.type(line)
    assert client.exit_code() == 3
    assert client.output().endswith("got 42  is it\ngot quit\n")


def test_input_and_output_in_the_clients_terminal(tour):
    master, slave = os.openpty()
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", 30, 99, 0, 0))
    modes = termios.tcgetattr(slave)
    client = dap.Client().initialize()
    launch = client.send("launch", program=str(tour), args=["echo"], console="integratedTerminal")
    relay = dap.open_terminal(client, slave)
    assert client.response(launch)["success"]

    def await_screen(text):
        screen = b""
        while text not in screen:
            screen += os.read(master, 1000)

    client.ask("configurationDone")
    await_screen(b"ready: 99 columns, own terminal\r\n")
    os.write(master, b"hello\r")
    await_screen(b"got hello\r\n")
    os.write(master, b"\x03")
    assert client.stopped("exception")["text"] == "SIGINT"
    client.ask("restart")
    await_screen(b"own terminal\r\n")
    os.write(master, b"\x04")
    assert (client.exit_code(), client.output()) == (3, "")
    client.finish()
    assert (relay.wait(), termios.tcgetattr(slave)) == (0, modes)
    os.close(master)
    os.close(slave)


def test_a_terminal_that_is_refused_or_absent(tour):
    client = dap.Client().initialize()
    launch = client.send("launch", program=str(tour), console="externalTerminal")
    request = client.take("runInTerminal")
    client.post({"type": "response", "request_seq": request["seq"], "success": False,
                 "command": "runInTerminal", "message": "no display"})
    assert "no display" in client.response(launch)["message"]
    assert not Path(request["arguments"]["args"][-1]).parent.exists()

    client = dap.Client().initialize(linesStartAt1=True)
    dap.load(tour, client=client, console="integratedTerminal").ask("configurationDone")
    assert (client.exit_code(), client.output()) == (3, "work gave 204\n")


def test_a_launch_that_fails_says_why_and_may_be_tried_again(tour):
    client = dap.Client().initialize()
    Path("text").write_text("words")
    Path("locked").write_bytes(tour.read_bytes())
    for fields, words in [
            ({}, '"program" is missing'), ({"program": "absent"}, "cannot open absent"),
            ({"program": "text"}, "ELF"), ({"program": "locked"}, "cannot run locked"),
            ({"program": "tour", "cwd": "nowhere"}, "cannot enter"),
            ({"program": "tour", "args": "a b"}, '"args" must be an array of strings'),
            ({"program": "tour", "env": {"A": 1}}, 'in "env", "A"'),
            ({"program": "tour", "env": ["A=1", "B"]}, 'in "env", item 2'),
            ({"program": "tour", "env": "A=1"}, '"env" must be an object'),
            ({"program": "tour", "console": "window"}, '"console" must be'),
            ({"program": "tour", "sourceMap": ["a"]}, '"sourceMap" must be'),
            ({"program": "tour", "commands": ["frobnicate"]}, "frobnicate")]:
        assert words in client.refusal("launch", **fields)
    assert "either" in client.refusal("attach")
    assert "2147483646" in client.refusal("attach", pid=2147483646)
    dap.load("tour", client=client, stopOnEntry=True).start("entry")
    assert client.top()["line"] == line_of(TOUR, "START OF MAIN")


def test_the_spellings_of_gdb_and_lldb(tour):
    client = dap.load(tour, "show", "x", env=["SET=a=b", "HOME="],
                      stopAtBeginningOfMainSubprogram=True)
    client.set_functions(f"tour.c:{line_of(TOUR, 'END OF MAIN')}")
    client.start("entry")
    client.resume("continue", "breakpoint")
    assert client.top()["line"] == line_of(TOUR, "END OF MAIN")
    client.ask("restart", arguments={"program": str(tour), "args": ["show", "y"], "noDebug": True})
    assert client.exit_code() == 3
    assert client.output() == (f"x|a=b||{Path.cwd()}\n"
                               f"y|(null)|{os.environ.get('HOME', '(null)')}|{Path.cwd()}\n")


@pytest.mark.parametrize("ending", ["cancel", "disconnect", "vanish"])
def test_a_command_of_the_systems_shell_can_be_ended(tour, ending):
    client = dap.load(tour, stopOnEntry=True)
    client.start("entry")
    trap = "trap '' TERM; " if ending == "cancel" else ""
    Path("slow").write_text(f"{trap}sleep 1000 & echo $! > new; mv new pid; wait\n")
    running = client.send("evaluate", expression="sh . ./slow", context="repl")
    wait_until(Path("pid").exists)
    if ending == "cancel":
        client.ask("cancel", requestId=running)
        assert client.response(running)["message"] == "cancelled"
        assert client.run_to_end() == 3
    elif ending == "disconnect":
        client.ask("disconnect")
    else:
        client.process.stdin.close()
    wait_until(lambda: not is_alive(int(Path("pid").read_text())))


def test_stop_on_entry_without_symbols(tour):
    run("strip", tour)
    client = dap.load(tour, stopOnEntry=True)
    client.start("entry")
    assert client.top()["name"] == "_start" and len(client.stack()) == 1
    assert client.run_to_end() == 3


def test_first_commands_and_start_up_files(tour):
    Path("home/.dbxrc").write_text("dbxenv output_base 16\necho from the file\n")
    client = dap.load(tour, commands=["stop in twice"])
    client.start("function breakpoint")
    assert client.value("n") == "0x65" and "from the file\n" in client.output("console")


def test_no_debug_ignores_breakpoints_and_signals(tour):
    client = dap.load(tour, "signals", noDebug=True, stopOnEntry=True)
    assert not client.set_functions("main")[0]["verified"]
    client.ask("configurationDone")
    assert client.exit_code() == 2


def test_every_kind_of_step(tour):
    client = dap.stop_at(tour, TOUR, "TWO CALLS")
    targets = client.ask("stepInTargets", frameId=client.top()["id"])["targets"]
    assert [each["label"] for each in targets] == ["twice", "plus_one"]
    client.resume("stepIn", "step", targetId=targets[1]["id"])
    assert (client.top()["name"], client.value("n")) == ("plus_one", "202")

    client.ask("restartFrame", frameId=client.top()["id"])
    client.stopped("restart")
    assert client.top()["line"] == line_of(TOUR, "TWO CALLS")
    client.resume("stepIn", "step")
    assert client.top()["name"] == "twice"
    client.type("up")
    client.resume("stepOut", "step")
    assert client.locals()["twice returned"]["value"] == "202"
    assert "twice returned" not in client.locals(client.stack()[1])

    here = client.top()["instructionPointerReference"]
    listed = client.ask("disassemble", memoryReference=here, instructionCount=3)["instructions"]
    client.resume("stepIn", "step", granularity="instruction")
    assert client.top()["instructionPointerReference"] == listed[1]["address"]
    client.resume("next", "step", granularity="instruction")
    assert client.top()["instructionPointerReference"] == listed[2]["address"]
    client.resume("next", "step")
    assert client.top()["line"] == line_of(TOUR, "AFTER CALLS")

    [target] = client.ask("gotoTargets", source={"path": str(SOURCE)},
                          line=line_of(TOUR, "END OF WORK"))["targets"]
    client.resume("goto", "goto", targetId=target["id"])
    assert (client.run_to_end(), client.output()) == (3, "work gave 203\n")


def test_requests_are_answered_while_the_target_runs(tour):
    client = dap.load(tour, "spin")
    client.ask("configurationDone")
    client.await_output("spinning")
    [thread] = client.ask("threads")["threads"]
    assert client.refusal("stackTrace", threadId=thread["id"]) == "notStopped"
    assert client.refusal("next", threadId=thread["id"]) == "notStopped"
    assert client.type("print numbers[7]") == "numbers[7] = 7"
    assert client.set_lines(SOURCE, line_of(TOUR, "IN SPIN"))[0]["verified"]
    client.stopped("breakpoint")
    client.set_lines(SOURCE)
    client.ask("continue", threadId=client.thread)
    client.resume("pause", "pause")
    assert client.stack()[-1]["name"] == "main"


def test_threads_come_and_go(tour):
    client = dap.stop_at(tour, TOUR, "WITH THREADS", "threads")
    threads = client.ask("threads")["threads"]
    assert [each["id"] for each in threads] == [1, 2, 3, 4]
    assert threads[0]["name"] == f"t@1 (l@{client.pid()}) tour"
    workers = [next(frame for frame in client.stack(each["id"]) if frame["name"] == "worker")
               for each in threads[1:]]
    assert [client.locals(frame)["own"]["value"] for frame in workers] == ["10", "11", "12"]
    client.set_lines(SOURCE, line_of(TOUR, "END OF MAIN"))
    client.resume("continue", "breakpoint")
    assert sorted((each["reason"], each["threadId"]) for each in client.bodies("thread")) == [
        *(("exited", id) for id in (2, 3, 4)), *(("started", id) for id in (1, 2, 3, 4))]
    assert "no thread 2" in client.refusal("stackTrace", threadId=2)


def test_children_are_threads_of_the_same_session(tour):
    client = dap.stop_at(tour, TOUR, "IN TWICE", "child", followForks=True)
    parent, child = client.ask("threads")["threads"]
    assert child["id"] == client.thread and child["name"].startswith("process 2 t@1 ")
    frames = [next(frame for frame in client.stack(each["id"]) if frame["name"] == "run_child")
              for each in (parent, child)]
    points = [client.locals(frame)["own"] for frame in frames]
    assert [client.children(point)["x"]["value"] for point in points * 2] == ["1", "2", "1", "2"]
    client.children(points[0])
    client.resume("stepOut", "step")
    assert (client.thread, client.top()["name"]) == (child["id"], "run_child")
    assert client.run_to_end() == 3


def test_restart_runs_a_rebuilt_program_with_new_arguments(tour):
    client = dap.load(tour, "count")
    [kept] = client.set_lines(SOURCE, {"line": line_of(TOUR, "IN LOOP"), "hitCondition": "== 3"})
    client.start("breakpoint")
    first = client.pid()
    client.ask("restart")
    assert client.stopped("breakpoint")["hitBreakpointIds"] == [kept["id"]]
    assert client.value("i") == "3" and not is_alive(first)

    client.ask("restart", arguments={"program": str(tour), "args": ["spin"]})
    client.await_output("spinning")
    build(TOUR, "-O0", "-Dcounter=renamed")
    client.ask("restart", arguments={"program": str(tour), "args": ["count"]})
    client.stopped("breakpoint")
    assert client.value("renamed") == "3" and not client.bodies("terminated")
    assert len(client.bodies("stopped")) == 3


@pytest.mark.parametrize("is_stopped", [False, True])
def test_terminate_lets_the_program_clean_up(tour, is_stopped):
    client = dap.stop_at(tour, TOUR, "IN SPIN", "spin")
    if not is_stopped:
        client.ask("continue", threadId=client.thread)
    client.ask("terminate")
    assert client.exit_code() == 9 and client.output().endswith("cleaned up\n")


def test_disconnect_ends_a_launched_program_unless_told_not_to(tour):
    client = dap.stop_at(tour, TOUR, "IN SPIN", "spin")
    client.ask("continue", threadId=client.thread)
    client.ask("disconnect")
    assert not is_alive(client.pid()) and client.process.wait() == 0

    client = dap.stop_at(tour, TOUR, "IN SPIN", "spin")
    client.ask("disconnect", terminateDebuggee=False)
    assert client.process.wait() == 0
    Path("release").touch()
    wait_until(lambda: not is_alive(client.pid()))
    assert Path("ended").exists()


def test_attach_and_disconnect(tour):
    process = spinner(tour)
    client = dap.Client().initialize()
    client.ask("attach", pid=str(process.pid), stopOnEntry=True)
    client.start("entry")
    assert (client.pid(), client.bodies("process")[0]["startMethod"]) == (process.pid, "attach")
    client.set_lines(SOURCE, line_of(TOUR, "IN SPIN"))
    client.resume("continue", "breakpoint")
    client.ask("disconnect")
    assert_unharmed(process)


def test_disconnect_ends_an_attached_program_if_told_to(tour):
    process = spinner(tour)
    client = dap.Client().initialize()
    client.ask("attach", pid=process.pid)
    client.ask("configurationDone")
    client.ask("disconnect", terminateDebuggee=True)
    assert process.wait() == -signal.SIGKILL


def close_input(client):
    client.finish()


def close_output(client):
    client.process.stdout.close()
    client.process.stdin.write(dap.frame({"seq": 99, "type": "request", "command": "threads"}))
    client.process.wait()


def send_signal(number):
    """The adapter's children include the watchdog, which takes the breakpoints out."""
    def end(client):
        pid = client.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        client.process.send_signal(number)
        client.process.wait()
        wait_until(lambda: not any(map(is_alive, children)))
    return end


ENDINGS = {"input": close_input, "output": close_output, "term": send_signal(signal.SIGTERM),
           "kill": send_signal(signal.SIGKILL)}


def reach(client, state, ending):
    """After SIGKILL, nothing can save a thread that is just then at a trap."""
    line = line_of(TOUR, "IN SPIN")
    client.set_lines(SOURCE, line)
    client.start("breakpoint")
    if state == "running":
        client.set_lines(SOURCE, line_of(TOUR, "END OF MAIN"),
                         *[{"line": line, "condition": "counter < 0"}] * (ending != "kill"))
        client.ask("continue", threadId=client.thread)
    if state == "calling":
        client.send("evaluate", expression="(int)usleep(1000000000)", frameId=client.top()["id"])
        client.event("progressStart", lambda body: body["cancellable"])


@pytest.mark.parametrize("state", ["stopped", "running"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_launched_program_ends_when_the_client_vanishes(tour, ending, state):
    client = dap.load(tour, "spin", client=dap.direct().initialize())
    reach(client, state, ending)
    ENDINGS[ending](client)
    wait_until(lambda: not is_alive(client.pid()))
    assert not Path("ended").exists()


@pytest.mark.parametrize("ending, state", [
    *((ending, state) for ending in ENDINGS for state in ("stopped", "running")),
    ("input", "calling"), ("term", "calling")])
def test_an_attached_program_carries_on_when_the_client_vanishes(tour, ending, state):
    process = spinner(tour)
    client = dap.direct().initialize()
    client.ask("attach", pid=process.pid)
    reach(client, state, ending)
    ENDINGS[ending](client)
    assert_unharmed(process)


def test_a_core_file(tour):
    cdbx(tour, "run crash; gcore dump", status=1)
    client = dap.Client().initialize()
    client.ask("attach", program=str(tour), coreFile="dump")
    assert client.start("exception")["text"] == "SIGSEGV"
    assert client.top()["line"] == line_of(TOUR, "CRASH")
    assert client.locals()["mode"]["value"].endswith('"crash"')
    assert "core file" in client.refusal("continue", threadId=client.thread)
    assert "live process" in client.refusal("setExpression", expression="counter", value="1")
    client.ask("terminate")
    client.event("terminated")


def test_the_adapter_has_no_socket_and_the_target_none_of_its_descriptors(tour):
    client = dap.stop_at(tour, TOUR, "IN WORK", client=dap.direct().initialize())
    own = [os.readlink(path) for path in Path(f"/proc/{client.process.pid}/fd").iterdir()]
    assert own and not [name for name in own if name.startswith("socket:")]
    assert sorted(os.listdir(f"/proc/{client.pid()}/fd")) == ["0", "1", "2"]
    assert os.getpgid(client.pid()) == client.pid()
