"""Servers with workers, titles and names, daemons, and static programs that a script starts."""
import os
import re
import signal
from pathlib import Path

import pytest
from harness import (background, build, cdbx, collect, cpu, experiments, functions, need,
                     need_root, report, run, wait_until)
from privileges import as_ordinary_user, need_perf
from services import WORKERS, Pool, attach, children, interrupt, processes, titles


def is_gone(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("engine", ["signal", "ring"])
def test_the_workers_that_a_server_has_are_recorded_with_every_kind_of_data(engine):
    need_perf()
    pool = Pool()
    collector = attach("-P", pool.pid, "--engine", engine, "-p", "on", "-H", "on", "-s", "on",
                       "--offcpu", "-h", "page-faults")
    used = pool.measure(0.1)
    assert "process" not in interrupt(collector)
    pool.ask(0)
    pool.finish()
    assert titles() == WORKERS
    by_title = {row["title"]: row for row in processes()}
    assert by_title["pool: helper"]["parent"] == by_title["pool: reader"]["process"]
    assert {by_title[title]["pid"] for title in WORKERS} == set(pool.workers)
    for title in WORKERS:
        rows = functions("test.1.er", "-process_select", title)
        assert rows["serve"]["i.heapalloccnt"] == 7
        assert rows["contend"]["i.syncn"] >= 1
        assert rows["work"]["i.offcpu"] > 0
        assert rows["<Total>"]["i.page-faults"] > 0
        assert cpu(rows, "<Total>") == pytest.approx(used[by_title[title]["pid"]], abs=0.02)


def test_several_processes_can_be_named_and_descendants_left_out():
    one, other = Pool(), Pool()
    named = [one.workers[0], other.pid, other.workers[0]]
    collector = attach("-F", "off", "-H", "on", "-P", f"{named[0]},{named[1]}", "-P", named[2],
                       "-P", named[0])
    for pool in one, other:
        pool.ask(0)
    one.finish()
    assert collector.poll() is None
    other.finish()
    assert collector.communicate()[1] == "" and collector.returncode == 0
    assert sorted(row["pid"] for row in processes()) == sorted(named)
    assert {row["outcome"] for row in processes()} == {"exit 0"}
    assert functions()["serve"]["i.heapalloccnt"] == 14
    assert os.listdir("test.1.er") == ["records"]


@pytest.mark.parametrize("pids, message", [
    ("{},x", "not a whole number"), ("{},4194303", "cannot attach to 4194303"), (",", "-P")])
def test_a_bad_list_of_processes_changes_nothing(pids, message):
    done = collect("-P", pids.format(background("cat").pid), status=1)
    assert message in done.err and not experiments()


@pytest.mark.parametrize("flags", [[], ["--engine", "ring"]], ids=["signal", "ring"])
def test_workers_that_come_and_go_during_the_attach_are_each_recorded_once(flags):
    need_perf()
    pool = Pool()
    pool.tell("grow")
    collector = attach("-P", pool.pid, "-H", "on", *flags)
    pool.await_answer()
    pool.ask(0)
    assert "not recorded" not in interrupt(collector)
    pool.finish()
    assert titles() == ["pool: grown"] * 40 + WORKERS
    assert functions()["serve"]["i.heapalloccnt"] == 43 * 7


def test_a_worker_that_cannot_be_traced_is_named_and_sampled_from_outside():
    need("strace")
    need_perf()
    pool = Pool()
    writer = pool.workers[0]
    background("strace", "-qq", "-e", "trace=none", "-p", writer)
    wait_until(lambda: "TracerPid:\t0" not in Path(f"/proc/{writer}/status").read_text())
    collector = attach("-P", pool.pid, "-H", "on")
    used = pool.measure(0.1)
    warning = f"process {writer} (pool: writer) is recorded only from outside"
    assert warning in interrupt(collector)
    assert warning in str(report("-functions", "test.1.er")["warnings"])
    assert functions()["serve"]["i.heapalloccnt"] == 14
    assert {row["pid"]: row["e.totalcpu"] for row in processes() if row["title"] in WORKERS} == \
        pytest.approx(used, abs=0.02)


@pytest.mark.parametrize("named", ["parent", "stranger"])
def test_a_static_process_does_not_keep_the_library_from_the_others(named):
    Path("starter.c").write_text("""#include <sys/wait.h>
        #include <unistd.h>
        int main(int count, char **words) { if (!fork()) execvp(words[1], words + 1); wait(0); }""")
    run("cc", "-static", "starter.c", "-o", "starter")
    pool = Pool("./starter") if named == "parent" else Pool()
    static = pool.pid if named == "parent" else background("./starter", "cat").pid
    wait_until(lambda: children(static))
    assert "statically linked" in collect("-H", "on", "-F", "off", "-P", static, status=1).err
    collector = attach("-H", "on", "-P", f"{static},{pool.pid}")
    pool.ask(0)
    assert re.search(rf"process {static} .*statically linked", interrupt(collector))
    assert functions()["serve"]["i.heapalloccnt"] == 21


def test_enable_after_attach_includes_the_workers():
    pool = Pool()
    session = background("cdbx", "-q")
    print(f"attach {pool.pid}; collector heaptrace on enable; echo entered\ncont",
          file=session.stdin, flush=True)
    while "entered" not in session.stdout.readline():
        assert session.poll() is None
    pool.ask(0)
    pool.finish()
    session.communicate("")
    assert titles() == WORKERS
    assert functions()["serve"]["i.heapalloccnt"] == 21


@pytest.mark.parametrize("engine", ["signal", "ring"])
@pytest.mark.parametrize("killed", [[], ["killed"]], ids=["exits", "killed"])
def test_processes_and_threads_have_their_last_names(engine, killed):
    need_perf()
    program = build("services/names.c")
    collect("--engine", engine, program, *killed, status=-signal.SIGKILL if killed else 0)
    names = {row["name"] for row in report("-threads", "test.1.er")["rows"]}
    assert {"by-itself", "by-prctl", "by-syscall", "by-another"} <= names
    # Only the kernel sees a name that is written to /proc just before a SIGKILL.
    assert "by-file" in names or (killed and engine == "signal")
    found = {row["title"] for row in processes()}
    assert {"names: exits", "names: killed", f"renamed ({program})"} <= found
    assert {row["name"].split()[0] for row in processes() if row["title"].startswith("renamed")} \
        == {str(program)} and processes()[0]["name"].startswith(str(program))
    for name in "names: exits", "renamed":
        assert len(report("-process_select", name, "-processes", "test.1.er")["rows"]) == 2


def test_exports_show_titles_and_a_script_keeps_its_command():
    Path("script").write_text(f"#!/bin/sh\n{build('services/names.c')}\n")
    Path("script").chmod(0o755)
    collect("./script", "word")
    assert [row["title"] for row in processes() if row["lineage"] == "founder"] == ["./script word"]
    for kind in "firefox", "speedscope", "perfetto":
        run("cdbx-print", "-export", kind, "out", "test.1.er")
        assert b"names: exits" in Path("out").read_bytes()


def start_daemon(*command, prefix=()):
    """Returns the ID of the process that goes on recording."""
    done = run(*prefix, "cdbx-collect", *command, Path("go").resolve(), status=3)
    return int(re.search(r"1 of the target's descendants still run.*`kill (\d+)`", done.err)[1])


@pytest.mark.parametrize("flags, linking, starter", [
    (["--engine", "ring", "--offcpu", "-p", "on", "-h", "cpu-clock"], [], []),
    (["--offcpu"], ["-static"], []),
    ([], ["-static"], ["sh", "-c", '"$0" "$1"; exit $?']),
], ids=["from_outside", "static", "static_from_a_script"])
def test_a_daemon_is_recorded_to_its_end(flags, linking, starter):
    prefix = as_ordinary_user()
    successor = start_daemon(*flags, *starter, build("services/daemon.c", *linking), prefix=prefix)
    Path("go").touch()
    wait_until(lambda: is_gone(successor))
    rows = functions()
    assert cpu(rows, "work") == pytest.approx(0.2, abs=0.06)
    if "--offcpu" in flags:
        assert rows["rest"]["i.offcpu"] >= 0.15
    if "-h" in flags:
        assert rows["work"]["i.cpu-clock"] > 0
    assert "not seen to end" not in {row["outcome"] for row in processes()}


def test_the_recording_of_a_daemon_can_be_ended_or_replaced():
    program = build("services/daemon.c")
    replaced = start_daemon("-o", "run.er", program)
    successor = start_daemon("-O", "run.er", program)
    wait_until(lambda: is_gone(replaced))
    os.kill(successor, signal.SIGTERM)
    wait_until(lambda: is_gone(successor))
    [daemon] = [row["pid"] for row in processes("run.er") if row["outcome"] == "not seen to end"]
    Path("go").touch()
    wait_until(lambda: is_gone(daemon))
    assert "work" not in functions("run.er")


def test_the_debugger_says_what_ends_with_the_target():
    need_perf()
    go = Path("go").resolve()
    session = cdbx(build("services/daemon.c"),
                   f"collector profile engine ring profile offcpu on enable; run {go}", status=None)
    assert "off-CPU time, counters and kernel events) ends here" in session.err
    [daemon] = [row["pid"] for row in processes() if row["outcome"] == "not seen to end"]
    go.touch()
    wait_until(lambda: is_gone(daemon))
    assert cpu(functions(), "work") > 0.05


def test_static_programs_of_a_script_are_sampled_and_nothing_is_counted_twice():
    need_perf()
    static = build("services/daemon.c", "-static", output="static")
    dynamic = build("services/daemon.c", output="dynamic")
    assert "unrecorded" not in collect("sh", "-c", f"{static}; {dynamic}; {static}; true").err
    rows = [row for row in processes() if row["path"] in (str(static), str(dynamic))]
    assert [row["e.totalcpu"] for row in rows] == [pytest.approx(0.2, abs=0.02)] * 3
    assert cpu(functions(), "<Total>") == pytest.approx(0.6, abs=0.04)
    assert cpu(functions(), "work") > 0.45
    assert "no heap or lock data" in collect("-H", "on", "sh", "-c", f"{static}; true").err


def test_a_program_that_loses_its_capabilities_at_the_exec_is_sampled():
    need_root()
    done = collect(*as_ordinary_user(), build("services/daemon.c"))
    assert "unrecorded" not in done.err and cpu(functions(), "work") > 0.05


def test_the_collector_is_not_among_the_descendants_of_its_shell():
    run("sh", "-c", "cdbx-collect -P $$ -t 10ms; true")
    assert len(processes()) == 1 and not children(os.getpid())
