"""A server and its workers in one session, and children that run free."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pexpect
import pytest

from control import marked, read_until, values
from harness import TIME_LIMIT_S, background, build, cdbx, wait_until

PREFORK = "control/prefork.c"
BOTH = "dbxenv follow_fork_mode both; "
QUIET = BOTH + "dbxenv output_process_events off; "


@pytest.fixture
def prefork():
    return build(PREFORK, "-O0")


def stopped(output):
    """The process and function of each stop."""
    found = re.findall(r"^process (\d+) .*stopped in (\S+)", output, re.M)
    return [(int(number), name) for number, name in found]


def listed(output):
    """The marks, number and parent in each line of `processes`."""
    return [(marks.strip(), int(number), parent) for marks, number, parent
            in re.findall(r"^(..) (\d+) +pid \d+ +parent (\S+)", output, re.M)]


def pids(output):
    return {int(pid) for pid in re.findall(r"(?:pid|process id) (\d+)", output)}


def has_ended(pid):
    try:
        return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_breakpoint_stops_each_worker_once(prefork):
    out = cdbx(prefork, BOTH + "stop in work; run pool" + "; print id; cont" * 3).out
    assert sorted(zip(stopped(out), values(out, "id"))) == [
        ((2, "work"), "1"), ((3, "work"), "2"), ((4, "work"), "3")]
    assert re.findall(r"process (\d) .* is forked by process 1", out) == ["2", "3", "4"]
    assert re.search(r"process 4 \(pid \d+\) exited with code 3", out) and "statuses 6" in out


def test_each_process_has_its_own_memory_and_can_be_called(prefork):
    out = cdbx(prefork, QUIET + "stop in work -process 3; run pool 2; processes; print whoami();"
               "assign identity = 9; process 1; print whoami(); echo now $process; processes;"
               "process 3; print whoami()").out
    assert [row for row in listed(out) if row[1] != 2] == [
        ("", 1, "-"), ("*>", 3, "1"), (">", 1, "-"), ("*", 3, "1")]
    assert values(out, "whoami()") == ["2", "0", "9"] and "now 1" in out


def test_a_command_is_applied_to_all_and_bad_numbers_are_refused(prefork):
    out = cdbx(prefork, BOTH + "stop in ready; run pool;"
               "process apply all print (int)getpid(); process").out
    assert re.findall(r"\(pid (\d+)\):", out) == values(out, "(int)getpid()")
    assert len(set(values(out, "(int)getpid()"))) == 4 and "current process: 1" in out
    for command in "process 0", "process 9", "process x", "kill 9", "detach 2 9":
        session = cdbx(prefork, BOTH + f"stop in ready; run pool; {command}", status=1)
        assert "there is no process" in session.err and "Detached" not in session.out


@pytest.mark.parametrize("arguments, hits, statuses", [
    ("pool 300", 300, 14850), ("threads 4", 12, 10), ("lineage 1", 4, 10), ("spawn", 4, 4),
    ("storm 60", 315, 0)])
def test_no_hit_and_no_status_is_lost(prefork, arguments, hits, statuses):
    """`storm` has three threads that fork and spawn at once, and all pass the breakpoint."""
    session = cdbx(prefork, QUIET + f"when in work {{ echo hit; }}; run {arguments}")
    assert session.out.splitlines().count("hit") == hits and session.err == ""
    assert f"statuses {statuses}\n" in session.out and "lost" not in session.out


def test_handlers_reach_programs_that_are_spawned(prefork):
    out = cdbx(prefork, BOTH + "stop in work -if id == 3; run spawn; processes; cont").out
    assert stopped(out) == [(listed(out)[-1][1], "work")] and "system 3" in out
    assert re.search(r"process 2 \(pid \d+\) executes .*/prefork", out)


def test_a_library_that_only_workers_load(prefork):
    out = cdbx(prefork, QUIET + "stop in j0; run library 2; cont; cont").out
    assert sorted(number for number, _ in stopped(out)) == [2, 3] and "statuses 5" in out


def test_a_daemon_is_debugged_after_its_parent_has_ended(prefork):
    out = cdbx(prefork, BOTH + "stop in work; run daemon; cont").out
    assert stopped(out) == [(2, "work")] and "exit code is 5" in out


def test_a_step_stays_in_its_process(prefork):
    out = cdbx(prefork, QUIET + "stop in start -temp; run pool 1; next; next; print identity").out
    assert stopped(out) == [(1, "start")] * 2 and values(out, "identity") == ["0"]
    out = cdbx(prefork, QUIET + "stop in work -temp; run pool; echo in $process; step up").out
    assert stopped(out)[1] == (int(re.search(r"^in (\d)", out, re.M)[1]), "gated")


def test_a_watch_has_a_value_in_each_process(prefork):
    out = cdbx(prefork, QUIET + "stop in ready; run pool 2; trace change served; cont").out
    assert sorted(re.findall(r"served changed from (\d) to (\d)", out)) == [("0", "2"), ("0", "3")]


def test_a_watch_on_a_local_variable_is_only_in_its_process(prefork):
    session = cdbx(prefork, QUIET + "stop in threaded; run threads 1; stop change id; cont")
    assert "does not watch" not in session.err and "statuses 1" in session.out


def test_a_worker_that_crashes_stops_the_session_and_the_others_go_on(prefork):
    [line] = marked(PREFORK, "crash")
    out = cdbx(prefork, QUIET + "run crash; print id; cont").out
    assert re.search(rf"process 3 \(pid \d+\) signal SEGV .* in crashing at line {line}", out)
    assert re.search(r"process 3 \(pid \d+\) terminated by signal SEGV", out)
    assert values(out, "id") == ["2"] and "statuses 11004" in out


@pytest.mark.parametrize("mode", ["crash", "blocked"])
def test_the_death_of_a_free_child_is_reported_once(prefork, mode):
    session = cdbx(prefork, f"run {mode} 8")
    assert len(re.findall(r"child process \d+, .* signal SEGV", session.err)) == 1
    assert "follow_fork_mode both" in session.err and "statuses 11034" in session.out


def test_a_breakpoint_that_only_free_children_reach_is_explained(prefork):
    session = cdbx(prefork, "stop in work; run pool")
    assert "statuses 6" in session.out and "handler 2 has not fired" in session.err
    assert cdbx(prefork, "stop in done; run pool; cont").err == ""


def test_a_child_is_chosen_at_the_stop_for_its_fork(prefork):
    start = "stop fork -count 2 -temp; stop in work; run pool; "
    for choice in "cont -follow child", "process 2; cont":
        assert values(cdbx(prefork, f"{start}{choice}; print id").out, "id") == ["2"]


def test_one_worker_is_killed_and_another_let_go(prefork):
    out = cdbx(prefork, QUIET + "stop in ready; stop in work; run pool; kill 2; detach 3;"
               "processes; cont; cont").out
    assert [row[1] for row in listed(out)] == [1, 4]
    assert stopped(out)[1:] == [(4, "work")] and "statuses 9005" in out


@pytest.mark.parametrize("ending", ["kill", "quit", "delete all; run pool 1"])
def test_no_worker_outlives_its_run(prefork, ending):
    out = cdbx(prefork, BOTH + f"stop in work; run threads; {ending}").out
    assert len(pids(out)) > 1 and all(map(has_ended, pids(out)))
    assert "statuses 6" not in out


def test_the_words_of_gdb(prefork):
    out = cdbx(prefork, "set detach-on-fork off; set follow-fork-mode parent; break ready;"
               "break work inferior 3; run pool 2; info inferiors; inferior 2; print $_inferior;"
               "kill inferiors 2; continue; detach inferiors 3; delete all; continue").out
    assert [row[1] for row in listed(out)] == [1, 2, 3] and values(out, "$_inferior") == ["2"]
    assert stopped(out)[-1] == (3, "work") and "statuses 9002" in out
    out = cdbx(prefork, "set detach-on-fork off; set follow-fork-mode child;"
               "set detach-on-fork on; break work; run pool; print id").out
    assert values(out, "id") == ["1"] and not stopped(out)


def test_threads_are_reached_in_any_process(prefork):
    session = cdbx(prefork, QUIET + "stop in hold_lock -count 2; run stuck 2; threads; echo ====;"
                   "thread apply all print identity; thread 3.2; print identity; thread 1.1;"
                   "process apply all thread apply all echo once")
    assert values(session.out, "identity") == ["0", "1", "1", "2", "2", "2"]
    assert session.out.count("once") == 5 and "process apply all threads" in session.err
    assert re.search(r"^process 3 \(pid \d+\) t@2 .* stopped", session.out.split("====")[1], re.M)
    out = cdbx(prefork, QUIET + "stop in work; run pool 1; w=$pid; process 1; thread l@$w;"
               "print identity").out
    assert values(out, "identity") == ["1"]
    refusal = cdbx(prefork, QUIET + "stop in work; run pool 1; thread 1.7", status=1).err
    assert "there is no thread 7" in refusal
    out = cdbx(prefork, QUIET + "break work thread 3.1; run pool 2; return").out
    assert stopped(out)[0] == (3, "work") and [number for number, _ in stopped(out)] == [3, 3]


def test_numbers_start_again_in_each_run(prefork):
    out = cdbx(prefork, QUIET + "stop in ready; run pool 3; run pool 1; processes").out
    assert listed(out) == [("*>", 1, "-"), ("", 2, "1")]


class Server:
    """A master with three workers, each of which has started."""

    def __init__(self, program):
        self.master = background(program, "serve")
        self.workers = [int(self.master.stdout.readline().split()[1]) for _ in range(3)]

    def ask(self):
        self.master.stdin.write("request\n")
        self.master.stdin.flush()

    def ends_well(self):
        return self.master.communicate("request\n" * 9, TIME_LIMIT_S)[0].endswith("statuses 6\n")


def debugger_for(server, commands):
    debugger = background("cdbx", "-q", stderr=subprocess.STDOUT)
    debugger.stdin.write(f"{BOTH}attach {server.master.pid}; {commands}\n")
    debugger.stdin.flush()
    return debugger


@pytest.mark.parametrize("ending", ["detach", "quit"])
def test_attaching_takes_the_workers_too_and_leaves_them_unharmed(prefork, ending):
    server = Server(prefork)
    debugger = debugger_for(server, "processes; stop in work; echo set$process; cont")
    shown = read_until(debugger.stdout, "set1")
    assert pids(shown) == {server.master.pid, *server.workers}
    server.ask()
    [(number, name)] = stopped(debugger.communicate(f"{ending}\n", TIME_LIMIT_S)[0])
    assert number > 1 and name == "work" and server.ends_well()


def test_attached_workers_survive_a_debugger_that_is_killed(prefork):
    server = Server(prefork)
    debugger = debugger_for(server, "stop in work -count infinity; cont")
    read_until(debugger.stdout, "stop in work")
    server.ask()
    read_until(server.master.stdout, "served")
    for pid in server.master.pid, *server.workers:
        wait_until(lambda: "\nState:\tS" in Path(f"/proc/{pid}/status").read_text())
    os.kill(debugger.pid, signal.SIGKILL)
    debugger.stdout.read()  # The watchdog holds the pipe until it has finished.
    assert server.ends_well()


def test_launched_workers_end_with_a_debugger_that_is_killed(prefork):
    debugger = background("cdbx", "-q", prefork)
    debugger.stdin.write(BOTH + "stop in ready; run pool\n")
    debugger.stdin.flush()
    family = pids(read_until(debugger.stdout, "stopped in ready"))
    os.kill(debugger.pid, signal.SIGKILL)
    assert len(family) == 4
    wait_until(lambda: all(map(has_ended, family)))


def test_ctrl_c_makes_one_stop_and_reaches_no_worker(prefork):
    terminal = pexpect.spawn("cdbx", ["-q", "-c", QUIET, str(prefork)], timeout=TIME_LIMIT_S,
                             encoding="utf-8", env={**os.environ, "TERM": "dumb", "PAGER": ""})
    try:
        terminal.sendline("run serve")
        for _ in range(3):
            terminal.expect(r"worker \d+")
        for _ in range(3):
            terminal.sendintr()
            terminal.expect_exact("(cdbx) ")
            assert len(stopped(terminal.before.replace("^C", ""))) == 1
            terminal.sendline("cont")
            wait_until(lambda: os.tcgetpgrp(terminal.child_fd) != terminal.pid)
            terminal.sendline("request")
            terminal.expect(r"served \d")
        terminal.sendeof()
        terminal.expect_exact("statuses 6")
    finally:
        terminal.close(force=True)
