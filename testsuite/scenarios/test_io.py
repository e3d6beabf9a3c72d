"""I/O tracing of real programs, judged by strace and by what the programs did."""
import json
import os
import re
import shutil
import socket
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import (SOURCE, background, build, cdbx, collect, functions, line_of, need, report,
                     run, truths, wait_until)
from privileges import as_ordinary_user, without_perf
from services import attach

TEST = "test.1.er"
JSON = "analyze printmode json; "
FAMILIES = dict(re.findall(r"CALL\(\d+, (\w+), (\w+),",
                           (SOURCE / "common/format/io_calls.def").read_text()))
CALLS = [name for name, family in FAMILIES.items() if family not in ("MAP", "QUEUE")]
MOVING = ("READ", "WRITE", "SEND", "RECEIVE", "COPY")


def trace(*command, **options):
    return collect("-i", "on", "-p", "off", *command, **options)


def io_report(*settings):
    return report("-limit", 0, *settings, "-io", TEST)


def by_name(rows):
    return {row["name"].removeprefix(os.getcwd() + "/"): row for row in rows}


def reports(session):
    return [json.loads(line) for line in session.out.splitlines() if line.startswith('{"')]


def figures_of_strace(lines):
    """Calls, bytes and errors by call. The loader's work before a program starts is left out."""
    figures, loading = Counter(), set()
    for line in lines:
        found = re.match(r"(\d+) +(?:<\.\.\. )?(\w+)(?:\(| resumed>)(.*)\) += (-?\w+)", line)
        if not found:
            continue
        task, call, arguments, result = found.groups()
        if call == "execve" and result == "0":
            loading.add(task)
        elif call == "set_tid_address":
            loading.discard(task)
        elif call in CALLS and task not in loading:
            figures[call, "count"] += 1
            figures[call, "errors"] += result == "-1"
            if call.endswith("mmsg"):
                figures[call, "bytes"] += sum(map(int, re.findall(r"msg_len=(\d+)", arguments)))
            elif FAMILIES[call] in MOVING:
                figures[call, "bytes"] += max(int(result), 0)
    return +figures


def figures_of_report(shown):
    return +Counter({(row["name"], key): row[key] for row in shown["calls"]
                     for key in ("count", "bytes", "errors")})


def assert_agrees_with_strace(*command, **options):
    """Each run gets a new folder of the same name."""
    need("strace")
    Path("work").mkdir()
    run("strace", "-f", "-qq", "-o", "../strace.log", *command, cwd="work", **options)
    shutil.rmtree("work")
    Path("work").mkdir()
    trace("-d", "..", *command, cwd="work", **options)
    shown = io_report()
    expected = figures_of_strace(Path("strace.log").read_text().splitlines())
    assert expected["write", "bytes"] > 0
    assert figures_of_report(shown) == expected
    assert not shown.get("warnings")


@pytest.mark.parametrize("arguments", [[], ["threaded"]])
def test_every_call_agrees_with_strace(arguments):
    assert_agrees_with_strace(Path(build("io/every_call.c", "-pthread")).resolve(), *arguments)


@pytest.mark.parametrize("source, compiler, flags", [
    ("io/streams.cc", "g++", []), ("io/records.f90", "gfortran", [])])
def test_runtimes_agree_with_strace(source, compiler, flags):
    assert_agrees_with_strace(Path(build(source, *flags, compiler=compiler)).resolve())


def test_rust_has_its_files():
    """Its runtime reads /proc/self/maps, so its counts depend on what is loaded."""
    need("rustc")
    run("rustc", SOURCE / "testsuite/targets/io/files.rs")
    size = int(trace("./files").out)
    files = by_name(io_report()["rows"])
    assert (files["first"]["iowritebytes"], files["first"]["ioreadbytes"]) == (size, size)
    assert (files["second"]["iowritebytes"], files["second"]["ioreadbytes"]) == (size, size)


def test_sqlite_agrees_with_strace():
    need("sqlite3")
    rows = "".join(f"insert into t values ({number}, zeroblob(3000));" for number in range(10))
    assert_agrees_with_strace("sqlite3", "data.db",
                              stdin=f"create table t (a, b); {rows} select count(*) from t;")


def test_tar_and_its_children_agree_with_strace():
    need("tar", "gzip")
    assert_agrees_with_strace("sh", "-c", 'tar cf all.tar -C "$0" format && gzip all.tar',
                              SOURCE / "common")


def test_python_agrees_with_strace():
    assert_agrees_with_strace(
        sys.executable, "-BIc", "import json, pathlib, sqlite3; path = pathlib.Path('list.json');"
        "path.write_text(json.dumps(list(range(9000)))); print(len(json.loads(path.read_text())))")


def test_redis_under_load_agrees_with_strace():
    """No two runs are alike, so strace watches the traced one. Only sockets are compared, as the
    library reads some files for itself."""
    need("strace", "redis-server", "redis-benchmark", "redis-cli")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = background("strace", "-f", "-qq", "-y", "-o", "strace.log", "-e",
                        "trace=execve,read,write,writev,accept,accept4,close", "cdbx-collect",
                        "-i", "on", "-p", "off", "redis-server", "--bind", "127.0.0.1",
                        "--port", port, "--save", "")
    ready = next(line for line in server.stdout if "Ready to accept" in line)
    run("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-n", 1000, "-c", 20, "-t", "set,get")
    run("redis-cli", "-h", "127.0.0.1", "-p", port, "shutdown", "nosave")
    server.communicate()
    log = [line for line in Path("strace.log").read_text().splitlines()
           if line.split()[0] == ready.split(":")[0]]
    whole = re.sub(r" <unfinished \.\.\.>\n\d+ +<\.\.\. \w+ resumed>", "", "\n".join(log))
    whole = whole.rpartition(" execve(")[2]
    expected = figures_of_strace(line for line in whole.splitlines()
                                 if re.match(r"\d+ +\w+\(\d+<socket:", line))
    peers = [row for row in io_report()["rows"] if row["kind"] == "socket"]

    def total(key):
        return sum(row[key] for row in peers)

    def strace(key, *calls):
        return sum(expected[call, key] for call in calls)
    assert total("ioreadcnt") == strace("count", "read") >= 2000
    assert total("ioreadbytes") == strace("bytes", "read")
    assert total("iowritecnt") == strace("count", "write", "writev")
    assert total("iowritebytes") == strace("bytes", "write", "writev")
    assert total("ioothercnt") == strace("count", "accept", "accept4", "close")
    assert all(row["name"].startswith("tcp 127.0.0.1:") for row in peers)


def test_files_and_peers_have_their_names_and_callers():
    ports = {name: f"127.0.0.1:{port:.0f}"
             for name, port in truths(trace(build("io/every_call.c", "-pthread")).out).items()}
    shown = io_report()
    files = by_name(shown["rows"])
    assert (files["data"]["iowritebytes"], files["data"]["ioreadbytes"]) == (1077, 456)
    assert (files["copy"]["iowritebytes"], files["copy"]["waits_for"]) == (350, "disk")
    server = files[f"tcp {ports['server']}"]
    assert (server["iowritebytes"], server["ioothercnt"], server["waits_for"]) == (70, 1, "peer")
    assert files[f"tcp {ports['server']} (local)"]["ioothercnt"] == 1
    assert files[f"udp {ports['receiver']}"]["iowritebytes"] == 65
    assert files[f"udp {ports['sender']}"]["ioreadbytes"] == 65
    assert {"name": "ENOENT", "call": "access", "file": f"{os.getcwd()}/missing"}.items() <= next(
        row for row in shown["errors"] if row["call"] == "access").items()
    rows = functions()
    assert rows["use_sockets"]["i.iowritebytes"] == 135
    assert rows["use_library"]["i.iowritebytes"] == Path("text").stat().st_size


def test_descriptors_that_are_inherited_duplicated_and_reused():
    trace("sh", "-c", f"exec {build('io/names.c', '-pthread')} > inherited")
    files = by_name(io_report()["rows"])
    written = {re.sub(r"\[\d+\]", "", name): row["iowritebytes"] for name, row in files.items()
               if row["iowritebytes"]}
    assert written == {"inherited": 1, "first": 6, "pipe:": 8, "redirected": 16 + 256 + 512,
                       "before": 32, "after": 64, "folder/late": 15,
                       r"folder/odd\x1b[31m\x0aname": 128}
    assert all(files[name]["ioerrorcnt"] == 1
               for name in ("missing", "folder/missing", "folder/absent"))
    assert "\033" not in run("cdbx-print", "-io", TEST).out


def test_descriptors_that_change_hands():
    Path("script.py").write_text("""
import ctypes, os, socket, threading
def create(name): return os.open(name, os.O_CREAT | os.O_WRONLY)
first = create("first")
os.write(first, bytes(1))
ctypes.CDLL(None).closefrom(first)
assert os.memfd_create("second") == first
os.write(first, bytes(2))
other = threading.Thread(target=lambda: (os.close(first), os.memfd_create("third")))
other.start(), other.join()
os.write(first, bytes(4))
ours, theirs = socket.socketpair()
name = b"%d\\0end" % os.getpid()
if not os.fork():
    os.dup2(create("fourth"), first)
    os.write(first, bytes(8))
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind(b"\\0" + name), server.listen(), client.connect(b"\\0" + name)
    socket.send_fds(theirs, [b"m"], [client.fileno(), server.fileno()])
    os._exit(0)
os.wait()
os.write(socket.recv_fds(ours, 1, 2)[1][0], bytes(16))
os.write(first, bytes(32))
""")
    trace(sys.executable, "-BIS", "script.py")
    assert {re.sub(r"\d+", "", name): row["iowritebytes"]
            for name, row in by_name(io_report()["rows"]).items() if row["iowritebytes"]} == {
        "first": 1, "/memfd:second": 2, "/memfd:third": 36, "fourth": 8, "unix @@end": 16,
        "socket:[]": 1}


def test_a_static_program_is_refused():
    done = run("cdbx-collect", "-i", "on", build("io/habits.c", "-static"), status=1)
    assert "statically linked" in done.err and "I/O" in done.err


def test_calls_after_the_size_limit_are_counted_as_dropped():
    count = 300_000
    trace("-L", 1, "dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}")
    shown = io_report()
    files = by_name(shown["rows"])
    recorded = files["/dev/zero"]["ioreadcnt"] + files["/dev/null"]["iowritecnt"]
    dropped = int(re.search(r"(\d+) were dropped", str(shown["warnings"]))[1])
    assert 0 < recorded < count and 2 * count <= recorded + dropped < 2 * count + 1000


def test_a_child_of_vfork_leaves_its_parents_names_alone():
    trace(build("awkward/io_vfork.c", "-pthread"))
    files = by_name(io_report()["rows"])
    assert (files["parent.txt"]["iowritebytes"], files["child.txt"]["iowritebytes"]) == (70, 30)


def test_a_signal_handler_can_unwind_and_jump_at_any_instruction():
    known = truths(trace(build("io/stepped_x86_64.c", "-pthread")).out)
    assert known["steps"] > 200
    assert functions()["afterwards"]["i.iowritebytes"] == known["bytes"]
    assert not io_report().get("warnings")


def test_an_ordinary_user_under_a_containers_filter():
    program, container = build("io/habits.c"), without_perf()
    run(*as_ordinary_user(), *container, "cdbx-collect", "-i", "on", "sh", "-c",
        f"{program} sync; {program} sync")
    assert by_name(io_report()["rows"])["rows"]["iowritecnt"] == 50


@pytest.mark.parametrize("action", ["kill", "trap"])
def test_a_sandbox_that_forbids_asking_for_names(action):
    done = trace(build("harm/sandboxed.c"), "prctl", action, "service", "work", "thread", "fork")
    assert done.out == "ok\n"
    assert by_name(io_report()["calls"])["write"]["bytes"] == 3


def test_the_report_has_the_line_and_says_nothing_of_missed_calls():
    trace(build("io/habits.c"), "bytewise")
    shown = io_report()
    [stack] = [row for row in shown["stacks"] if row["call"] == "read"]
    assert (stack["count"], stack["name"], stack["function"], stack["line"]) == (
        20000, "/dev/zero", "read_bytewise", line_of("io/habits.c", "one byte"))
    assert shown["unseen"] == [] or all("storage" in row["what"] for row in shown["unseen"])
    assert not shown.get("warnings")


def test_a_python_scripts_calls_have_its_own_line():
    Path("script.py").write_text("import os\nnull = os.open(os.devnull, os.O_WRONLY)\n"
                                 "for _ in range(2000):\n    os.write(null, b'x')\n")
    trace(sys.executable, "-BI", "script.py")
    [finding] = [row for row in report("-advice", TEST)["rows"] if row["rule"] == "tiny-io"]
    writes = [row for row in io_report()["stacks"] if row["name"] == "/dev/null" and row["bytes"]]
    assert {(Path(row["file"]).name, row["line"]) for row in [finding, *writes]} == {
        ("script.py", 4)}


def test_the_report_says_what_it_could_not_see():
    trace(build("io/habits.c"), "bypass")
    shown = io_report()
    unseen = {row["what"]: (row.get("count"), row["bytes"]) for row in shown["unseen"]}
    assert unseen["raw reads"] == (50, 5000) and unseen["raw writes"] == (20, 2000)
    assert unseen["mapped file"] == (1, 123)
    assert "raw system calls" in str(shown["warnings"])


@pytest.mark.parametrize("habit, findings", [
    ("bytewise", {("tiny-io", "read_bytewise", "20000 calls of read on /dev/zero moved 1.0")}),
    ("sync", {("sync-per-write", "sync_each_row", "rows, for 25 writes")}),
    ("reopen", {("repeated-open", "reopen", "/etc/passwd was opened 150 times"),
                ("repeated-open", "reopen", "no.conf was searched for 150 times, 150 in vain")}),
    ("well", set())])
def test_advice(habit, findings):
    trace(build("io/habits.c"), habit)
    rows = [row for row in report("-advice", TEST)["rows"] if row["rule"] != "mostly-waiting"]
    assert len(rows) == len(findings)
    for rule, function, evidence in findings:
        assert any((row["rule"], row["function"]) == (rule, function)
                   and evidence in row["evidence"] for row in rows)


def test_iowait_fires_in_the_call_and_names_the_peer():
    session = cdbx(build("io/habits.c"), JSON + "stop iowait 200ms; run peer; analyze io")
    peer = f"tcp 127.0.0.1:{truths(session.out)['port']:.0f}"
    assert re.search(rf"t@1 has waited [\d.]+ m?s in recvfrom on {peer}", session.out)
    assert f"stopped in await_peer at line {line_of('io/habits.c', 'for ever')}" in session.out
    assert re.search(r"^cost: .* \d+ I/O calls \([\d.]+ m?s, \d+ B written\)", session.out, re.M)
    row = by_name(reports(session)[0]["rows"])[peer]
    assert row["unfinished"] == 1 and row["ioreadtime"] >= 0.19


def serving():
    program = build("io/habits.c")
    target = background(program, "serve")
    assert target.stdout.readline() == "ready\n"
    return program, target


def ask(target, requests):
    for request in requests:
        target.stdin.write(request)
        target.stdin.flush()
        assert target.stdout.readline() == ("" if request == "q" else "ready\n")


def test_iowait_finds_a_call_that_began_before_the_attach():
    program, target = serving()
    wait_until(lambda: "pipe_read" in Path(f"/proc/{target.pid}/wchan").read_text())
    session = cdbx(None, f"debug {program} {target.pid}; stop iowait 20ms; cont; detach")
    assert re.search(r"has waited over .* in read on pipe:\[\d+\]", session.out)
    ask(target, "abq")
    assert target.wait() == 0


def test_tracing_starts_and_ends_at_a_stop():
    cdbx(build("io/habits.c"), "stop in sync_each_row; stop in reopen; run bytewise sync reopen;"
         "collector iotrace on enable; cont; collector disable; cont")
    assert {row["name"]: row["count"] for row in io_report()["calls"]} == {
        "openat": 1, "write": 25, "fsync": 25}


def test_nothing_is_recorded_during_a_pause():
    cdbx(build("io/habits.c"), "collector iotrace on enable; stop in sync_each_row; stop in reopen;"
         "run sync reopen; collector pause; cont; collector resume; cont")
    shown = io_report()
    assert {row["name"] for row in shown["calls"]} == {"openat", "close", "access"}
    assert not shown.get("warnings")


def test_a_running_process_is_traced_with_the_files_that_it_had():
    _, target = serving()
    wait_until(lambda: "pipe_read" in Path(f"/proc/{target.pid}/wchan").read_text())
    collector = attach("-i", "on", "-P", target.pid)

    def is_traced():
        ask(target, "a")
        shown = run("cdbx-print", "-printmode", "json", "-io", TEST, status=None)
        return shown.status == 0 and "log" in by_name(json.loads(shown.out)["rows"])
    wait_until(is_traced)
    before = by_name(io_report()["rows"])["log"]["iowritebytes"]
    ask(target, "abcq")
    assert collector.wait() == 0 and target.wait() == 0
    assert by_name(io_report()["rows"])["log"]["iowritebytes"] == before + 30
    assert "before the tracing are not recorded: read on pipe:[" in str(io_report()["warnings"])


def test_a_killed_program_keeps_the_call_that_it_was_in():
    collector = background("cdbx-collect", "-i", "on", build("io/habits.c"), "line")
    assert collector.stdout.readline() == "ready\n"
    wait_until(lambda: any(row["name"] == "read" for row in io_report()["calls"]))
    os.kill(report("-header", TEST)["rows"][0]["pid"], 9)
    collector.wait()
    [stack] = [row for row in io_report()["stacks"] if row["call"] == "read"]
    assert (stack["unfinished"], stack["line"]) == (1, line_of("io/habits.c", "blocks"))
