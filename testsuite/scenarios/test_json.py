"""cdbx --json: the stream, the target's input and output, and what the fields hold."""
import gzip
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import SOURCE, background, build, cdbx, line_of, need, report, run, wait_until
from json_session import Session, batch, bytes_of, events, objects, output, parse, replies
from pythons import python

SCRIPTED = "shell/scripted.c"
FLOOD = "".join(f"{number} €€€\n" for number in range(100000)).encode()


@pytest.fixture
def program():
    return build(SCRIPTED, "-O0", "-g3")


def names(stream):
    return [each.get("event") or each["command"] for each in stream]


def before(stream, event):
    return stream[:names(stream).index(event)]


def values(program, commands):
    return {value["name"]: value for value in batch(program, commands)[-1]["values"]}


def test_a_session_one_command_at_a_time(program):
    session = Session(program)
    [handler] = session.ask("stop in twice")["handlers"]
    assert session.events == [{"event": "loaded", "program": str(program)}]
    assert session.ask("run") == {"command": "run", "alive": True}
    assert (output(session.events), output(session.events, "stderr")) == (b"ready\n", b"careful\n")
    assert session.events[-1].items() >= {
        "event": "stopped", "thread": 1, "function": "twice",
        "file": str(SOURCE / "testsuite/targets" / SCRIPTED), "line": line_of(SCRIPTED, "p = {1}"),
        "causes": [{"kind": "in", "handler": handler["id"]}]}.items()
    [thread] = session.ask("where")["threads"]
    assert [frame["function"] for frame in thread["frames"]] == ["twice", "main"]
    assert [(each["name"], each["number"]) for each in thread["frames"][0]["arguments"]] == [
        ("number", 1)]
    session.ask("next")
    [point] = session.ask("print p")["values"]
    assert (point["name"], point["type"], point["value"]) == ("p", "struct point", "{x = 1}")
    assert point["children"][0].items() >= {"name": "x", "type": "int", "value": "1"}.items()
    assert session.ask("print q") == {"command": "print", "kind": "not_found",
                                      "error": '"q" is not defined in the scope of twice'}
    session.ask("step up")
    assert session.events[-1]["returned"]["number"] == 2
    session.ask("delete all")
    assert session.ask("cont") == {"command": "cont", "alive": False}
    assert (output(session.events), session.events[-1]) == (b"done\n",
                                                            {"event": "exited", "code": 0})
    assert session.close() == 1


@pytest.mark.parametrize("typed, name, kind", [
    ("nonesuch 1", "nonesuch", "not_found"), ('print "open', "print", "usage"),
    ("threads 1", "threads", "usage"), ("bt", "backtrace", "state"), ("fi", "fi", "usage"),
    ("pwd > /no/such/file", "pwd", "system"), ("echo $[nothing]", "echo", "not_found"),
    ("\x1b[2J", "\\x1b", "not_found"), ("source /no/such/file", "source", "system")])
def test_a_mistake_gives_one_reply_and_no_event(program, typed, name, kind):
    _, failure, following = objects(program, stdin=f"\n# nothing\n{typed}\npwd\n", status=1)
    assert failure["command"].startswith(name) and failure["error"] and failure["kind"] == kind
    assert following == {"command": "pwd", "folder": os.getcwd()}


def test_input_that_ends_badly_still_gets_its_reply():
    for typed in "while 1\npwd\n", "pwd\0\n", "echo " + "x" * 200000:
        [failure] = objects(stdin=typed, status=1)
        assert "event" not in failure and failure["error"]


def test_a_batch_ends_at_its_first_failure_and_says_where(program):
    Path("script").write_text("pwd\n\nprint nothing\npwd\n")
    *_, failure = stream = objects("--batch", "-x", "script", program, status=1)
    assert names(stream) == ["loaded", "pwd", "print"]
    assert (failure["script"], failure["script_line"]) == ("script", 3)


def test_the_start_gives_events_and_no_reply(program):
    Path(os.environ["HOME"], ".dbxrc").write_text("echo hello\ndbxenv nonesuch on\n")
    stream = objects("--cd", ".", program, "threads")
    assert names(stream) == ["notice", "command", "warning", "command", "loaded"]
    [failure] = objects("-n", "--batch", "missing", status=1)
    assert (failure["event"], failure["errno"]) == ("error", "ENOENT")


def test_commands_that_others_run_are_events(program):
    Path("script").write_text("print nothing\necho two\n")
    stream = objects(program, status=1, stdin="""
        when in twice { if number > 1; print number; end; }
        stop in twice -if number < 3
        commands; silent; p -number; continue; end
        alias both='echo one; pwd'
        both
        source script
        run""")
    assert names(replies(stream)) == ["when", "stop", "commands", "alias", "both", "source", "run"]
    inner = events(stream, "command")
    assert [(each["handler"], each["values"][0]["number"]) for each in inner
            if "values" in each] == [(3, -1), (2, 2), (3, -2), (2, 3)]
    assert [each["text"] for each in inner if "text" in each] == ["one\n", "two\n"]
    assert [each["command"] for each in stream if "error" in each] == ["print"]
    assert names(stream).count("stopped") == 0 and names(stream).count("exited") == 1


def test_a_body_that_fails_is_reported_once_and_stops_the_program(program):
    stream = batch(program, "when in twice { print nothing; }; run")
    assert names(stream)[-3:] == ["command", "stopped", "run"] and "error" not in names(stream)
    assert stream[-3]["kind"] == "not_found" and stream[-2]["causes"][0]["kind"] == "request"


def test_a_hook_that_resumes_comes_after_its_stop(program):
    stream = batch(program, "define hook-stop; print number; cont; end; stop in twice; run")
    order = [each["values"][0]["number"] if "values" in each else each["event"] for each in stream
             if "values" in each or each.get("event") in ("stopped", "exited")]
    assert order == ["stopped", 1, "stopped", 2, "stopped", 3, "exited"]


def test_apply_gives_one_flat_list(program):
    stream = batch(program, """dbxenv follow_fork_mode both; stop in twice; run fork
                               thread apply all -c print number""")
    assert [(each["process"], each["thread"], "error" in each) for each in stream[-1]["results"]
            ] == [(1, 1, True), (2, 1, False)]


def test_redirection_keeps_its_text(program):
    stream = batch(program, "stop in twice; save breakpoints saved; status | tr a-z A-Z")
    assert Path("saved").read_text() == "stop in twice\n"
    assert stream[-1]["stdout"] == "(2) STOP IN TWICE\n" and stream[-1]["handlers"]


def test_nothing_else_reaches_the_stream(program):
    result = run("cdbx", "--json", "--batch", "-e", program, "-c", r"""
        printf "no newline\033"; pwd > /dev/stdout; set logging on; collector enable
        run > /dev/stdout; analyze outfile /dev/stdout functions; analyze export pprof -""")
    printed, *_, exported = replies([parse(line) for line in result.out.splitlines()])
    assert printed["text"] == "no newline\x1b" and gzip.decompress(bytes_of(exported, "text"))
    assert "<Total>" in result.err
    shell = batch(program, r"sh echo a && echo b > /dev/stdout && echo c >&2 && printf '\377'")[-1]
    assert (bytes_of(shell, "stdout"), shell["stderr"], shell["status"]) == (b"a\nb\n\xff", "c\n",
                                                                             0)


def test_the_output_of_the_systems_shell_is_bounded(program):
    shell = batch(program, "sh yes | head -c 17000000")[-1]
    assert len(shell["stdout"]) == 16 << 20 and shell["truncated"]


def test_a_line_that_is_not_flushed_comes_before_the_stop(program):
    stream = batch(program, "stop in twice; run unflushed")
    assert output(before(stream, "stopped")) == b"ready\nnot flushed\n"


def test_the_terminal_for_output_has_a_size():
    assert output(batch("/bin/sh", "run -c 'stty size <&1'")) == b"24 80\n"


def test_a_flood_arrives_whole_and_before_its_stop(program):
    stream = batch(program, "stop in twice; run flood; call flood()")
    assert output(before(stream, "stopped")) == b"ready\n" + FLOOD
    assert output(before(stream, "call")) == b"ready\n" + FLOOD * 2
    assert not any("text_base64" in each for each in stream)


def test_steps_pass_a_write_that_is_larger_than_the_pipe(program):
    stream = batch(program, "stop in write_block; run block; stop step -in write_block -count "
                            "infinity; cont")
    assert output(before(stream, "exited")) == b"ready\n" + b"b" * (1 << 20) + b"done\n"


def test_output_that_is_not_utf8_is_exact(program):
    run("sh", "-c", f"{program} bytes > alone")
    written = Path("alone").read_bytes()
    stream = batch(program, "stop in twice -temp; run bytes; cont")
    assert output(before(stream, "stopped")) == written.removesuffix(b"done\n")
    assert output(stream) == written
    assert "~\x7f\ufffd" in "".join(each["text"] for each in events(stream, "output"))


def test_the_target_and_the_shell_cannot_take_commands(program):
    Path("input").write_text("from a file\n")
    stream = objects(program, stdin="run input\nsh cat\nrun input < input\npwd\n")
    assert names(replies(stream)) == ["run", "sh", "run", "pwd"]
    assert output(stream) == b"ready\ndone\nready\nfrom a file\ndone\n"


def test_a_batch_gives_its_input_to_the_target(program):
    assert output(batch(program, "run input", stdin="given\n")) == b"ready\ngiven\ndone\n"


def test_a_script_feeds_the_target_through_a_fifo(program):
    os.mkfifo("input")
    session = Session(program)
    session.send("run input < input")
    Path("input").write_text("live\n")
    session.reply()
    assert output(session.events) == b"ready\nlive\ndone\n" and session.close() == 0


def test_a_terminal_gets_no_prompt(program):
    leader, follower = pty.openpty()
    process = background("cdbx", "--json", program, stdin=follower, stderr=follower)
    os.write(leader, b"help\n\nquit\n")
    assert names([parse(line) for line in process.stdout]) == ["loaded", "help", "quit"]
    os.close(leader)
    os.close(follower)


def test_sigint_stops_a_target_that_floods(program):
    session = Session(program)
    session.send("run endless")
    while "€" not in session.read().get("text", ""):
        pass
    session.process.send_signal(signal.SIGINT)
    assert session.reply() == {"command": "run", "alive": True}
    assert session.events[-1]["event"] == "stopped" and session.close() == 0


@pytest.mark.parametrize("ignores_sigpipe", [False, True])
def test_the_session_ends_when_its_reader_does(program, ignores_sigpipe):
    process = background("cdbx", "--json", "--batch", "-c", "run endless", program,
                         stderr=subprocess.DEVNULL, restore_signals=not ignores_sigpipe)
    while "pid" not in (started := parse(process.stdout.readline())):
        pass
    process.stdout.close()
    assert process.wait() > 128 and not Path(f"/proc/{started['pid']}").exists()


def test_a_reader_may_make_the_stream_non_blocking(program):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    process = background("cdbx", "--json", "--batch", "-c", "run flood", program, stdout=writer)
    os.close(writer)
    with open(reader) as stream:
        assert output([parse(line) for line in stream]) == b"ready\n" + FLOOD + b"done\n"
    assert process.wait() == 0


def test_a_detached_program_can_still_write(program):
    stream = batch(program, "stop in write_later; run later; detach")
    assert stream[-1]["pids"] == [events(stream, "started")[0]["pid"]]
    Path("go").touch()
    wait_until(Path("survived").exists)


def test_a_job_of_the_systems_shell_can_still_write(program):
    assert batch(program, f"sh {program} later &")[-1]["status"] == 0
    Path("go").touch()
    wait_until(Path("survived").exists)


def test_numbers_survive_a_javascript_reader(program):
    found = values(program, "print largest, inexact, exact, sum, infinite, shade, *(int *)&sum > 0")
    assert [value.get("number") for value in found.values()] == [
        str(2 ** 64 - 1), str(-2 ** 53 - 1), 2 ** 53 - 1, 0.1 + 0.2, None, -1, 1]
    assert found["infinite"]["value"] == "inf"


def test_strings_and_pointers(program):
    found = values(program, "stop in main; run; print &ring, word, raw, (char *)8")
    _, following, name, _ = found["&ring"]["children"]
    assert following["pointer"] == found["&ring"]["pointer"] and "children" not in following
    assert bytes_of(name, "string") == b"caf\xc3\xa9\n\x1b[2J\xff" and "\x1b" not in name["value"]
    assert found["word"]["string"] == "word" and "children" not in found["word"]
    assert [byte["number"] for byte in found["raw"]["children"]] == [1, 0, 255]
    assert "string" not in found["(char *)8"] and found["(char *)8"]["children"][0]["unavailable"]
    cut = values(program, "dbxenv output_max_string_length 3; print word")["word"]
    assert (cut["string"], cut["truncated"]) == ("wor", True)


def descendants(value):
    return sum(1 + descendants(child) for child in value.get("children", []))


def test_children_are_bounded_and_shared_evenly(program):
    cube = values(program, "print cube")["cube"]
    assert 9000 < descendants(cube) <= 10000 and len(cube["children"]) == 100
    assert all(plane["truncated"] and plane["child_count"] == 100 for plane in cube["children"])
    assert descendants(values(program, "dbxenv output_max_depth 1; print cube")["cube"]) == 100


def test_children_come_through_the_views():
    program = build("shell/scripted_classes.cc", "-O0")
    found = values(program, "stop in look; run; up; dump")
    assert [(entry["children"][0]["string"], entry["children"][1]["number"])
            for entry in found["ages"]["children"]] == [("ann", 30), ("bob", 40)]
    many = found["many"]
    assert (len(many["children"]), many["child_count"], many["truncated"]) == (200, 1000000, True)
    assert found["none"]["children"] == [] and found["zero"]["string"] == "y\0z"
    assert 100 < descendants(found["ring"]) <= 10000
    base, *_ = batch(program, "whatis Ring")[-1]["members"]
    assert base == {"type": "Base", "base": True}
    assert {"name": "made", "type": "int", "static": True} in batch(program,
                                                                    "whatis Base")[-1]["members"]


def test_frames_and_values_of_python():
    Path("script.py").write_text("""import os
def work(count):
    table = {"key": [-2 ** 40, 2.5, ("h\\xe9\\n",), 2 ** 70, True]}
    os.abort()
work(3)""")
    *_, stack, _, dump = batch(python("debian"), "run script.py; where -p; func work; dump",
                               status=1)
    frame = stack["threads"][0]["frames"][0]
    assert frame.items() >= {"function": "work", "kind": "python",
                             "source": "    os.abort()"}.items()
    assert frame["arguments"][0]["number"] == 3
    items = dump["values"][1]["children"][0]["children"]
    assert [item.get("number") for item in items] == [-2 ** 40, 2.5, None, None, 1]
    assert items[2]["children"][0]["string"] == "hé\n" and items[3]["value"] == str(2 ** 70)


def test_reports_are_those_of_cdbx_print(program):
    stream = batch(program, "collector heaptrace on enable; run; analyze allocs threads")
    assert stream[-1]["reports"] == [report(name, "test.1.er") for name in ("-allocs", "-threads")]


def test_costs_at_a_stop_and_in_a_listing(program):
    session = Session("-c", "collector profile timer hi enable", program)
    session.reply()
    session.ask("stop in flood")
    session.ask("run endless > /dev/null")
    cost, costly = {}, []
    while not costly or "hottest" not in cost:
        session.ask("cont")
        cost = session.events[-1]["cost"]
        costly = [line for line in session.ask("list flood")["lines"] if "cost_seconds" in line]
    assert 0 < cost["hottest_percent"] <= 100 and cost["cpu_seconds"] > 0
    assert all(0 < line["cost_percent"] <= 100 for line in costly)
    assert session.close() == 0


def test_a_death_by_signal(program):
    stream = batch(program, "run crash; cont", status=1)
    [stop], [end] = events(stream, "stopped"), events(stream, "exited")
    assert (stop["signal"], stop["fault_address"]) == ("SEGV", "0x8")
    assert end["signal_number"] == signal.SIGSEGV and "code" not in end


def test_causes_have_fields_in_seconds_and_lists(program):
    [stop] = events(batch(program, "stop timer 0.01; run endless > /dev/null"), "stopped")
    assert stop["causes"][0].items() >= {"kind": "timer", "period_seconds": 0.01}.items()
    [stop] = events(batch(build("live/hung.c"), "stop deadlock; run itself"), "stopped")
    [waiter] = stop["causes"][0]["items"]
    assert waiter["tid"] == stop["tid"] and waiter["held"] == waiter["wanted"]


def test_a_trace_of_calls_has_their_arguments(program):
    calls = [each for each in events(batch(program, "trace in twice; run"), "trace")
             if each["causes"][0]["kind"] == "in"]
    assert [call["arguments"][0]["number"] for call in calls] == [1, 2, 3]


def test_the_comings_and_goings_of_processes(program):
    stream = batch("/bin/sh", f"dbxenv follow_fork_mode both; run -c '{program} fork; :'")
    assert [(each["event"], each["process"], each.get("code")) for each in stream
            if each.get("event", "").startswith("process_")] == [
        ("process_forked", 2, None), ("process_executed", 2, None), ("process_forked", 3, None),
        ("process_exited", 3, 4), ("process_exited", 2, 0)]
    assert events(stream, "process_executed")[0]["program"] == str(program)
    [death] = events(batch("/bin/sh", f"run -c '{program} crash; :'"), "child_killed")
    assert death["signal"] == "SEGV"


def test_attaching_to_a_process_and_its_child(program):
    shell = background("/bin/sh", "-c", f"{program} later > /dev/null; :", stderr=subprocess.PIPE)
    assert shell.stderr.readline() == "careful\n"
    stream = objects("--batch", "-c",
                     f"dbxenv follow_fork_mode both; attach {shell.pid}; detach 2; detach")
    [child] = events(stream, "process_attached")
    assert (child["process"], child["parent"]) == (2, 1)
    assert os.readlink(f"/proc/{child['pid']}/exe") == str(program.resolve())
    assert [each["pids"] for each in replies(stream)[-2:]] == [[child["pid"]], [shell.pid]]
    Path("go").touch()
    assert shell.wait() == 0 and Path("survived").exists()


def test_the_far_end_of_a_deep_stack_has_its_arguments_as_text(program):
    commands = "stop in descend -if depth == 0; run; assign depth = 30000; cont; where"
    [thread] = batch(program, commands)[-1]["threads"]
    assert thread["left_out"] + len(thread["frames"]) == thread["frames"][-1]["number"] > 30000
    assert thread["frames"][0]["arguments"][0]["number"] == 0
    assert thread["frames"][-2]["arguments_text"] == "depth = 20"


def manual_example(start):
    page = (SOURCE / "man/cdbx-json.7").read_text()
    return re.search(rf"^{start}.*?(?=^\.Ed)", page[page.index(".Sh EXAMPLES"):],
                     re.M | re.S)[0].replace("\\e", "\\")


def test_the_examples_of_the_manual(program):
    need("jq")
    program.rename("server")
    cdbx("server", "run crash; gcore core", status=1)
    lines = run("sh", "-c", manual_example("cdbx")).out.splitlines()
    assert lines[:2] == ["SEGV in main", "1: main"]
    assert [(line[0], " < idle" in line or ": idle" in line)
            for line in lines[2:]] == [("2", True), ("3", True)]
    assert run(sys.executable, "-c", manual_example("import")).out == "1\n2\n3\n"
