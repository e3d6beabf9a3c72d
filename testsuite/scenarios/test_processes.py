"""Launching, signals, fork and exec, attaching, the terminal and core files."""
import os
import pty
import re
import resource
import select
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from control import marked, read_terminal_until, read_until, stops, values
from harness import TIME_LIMIT_S, background, build, cdbx, need, need_root, run

SIGNALS = "control/signals.c"


@pytest.fixture
def signals():
    return build(SIGNALS, "-O0")


def test_run_takes_arguments_redirections_environment_and_folder(family):
    Path("inner").mkdir()
    Path("inner/in").write_text("typed")
    cdbx(family, "setenv GREETING 'good day'; rundir inner; run echo 'a b' '>' < in > out 2>&1")
    written = Path("inner/out").read_text()
    assert written == f"to errors\n[a b][>] good day {Path.cwd()}/inner typed\n"


def test_run_takes_no_operator_of_the_shell_for_an_argument(family):
    assert "[a][&]" in cdbx(family, "run echo a '&' 1>out; run echo a \\& >&2").err
    assert Path("out").read_text().startswith("[a][&] ")
    for operator in "|&":
        assert "quote it" in cdbx(family, f"run echo {operator}", status=1).err


def test_run_keeps_the_arguments_and_rerun_drops_them(family):
    out = cdbx(family, "runargs again; run; run; rerun").out
    assert re.findall(r"exit code is (\d+)", out) == ["9", "9", "0"]


def test_a_run_that_cannot_start_says_why(family):
    assert "cannot open absent: No such file" in cdbx(family, "run < absent", status=1).err
    family.chmod(0o644)
    assert "Permission denied" in cdbx(family, "run", status=1).err


def test_a_program_that_was_rebuilt_is_read_again():
    program = build("control/basics.c", "-O0")
    debugger = background("cdbx", "-q", program)
    debugger.stdin.write("stop in add\nrun\nkill\n")
    debugger.stdin.flush()
    first = read_until(debugger.stdout, "Killed")
    build("control/basics.c", "-O1", "-static")
    second = debugger.communicate("run\n", TIME_LIMIT_S)[0]
    assert stops(first)[0][0] == stops(second)[0][0] == "add"


def test_cont_drops_a_caught_signal_unless_told_to_pass_it(signals):
    out = cdbx(signals, "run raise; cont; run; cont -sig $sig").out
    assert out.count("signal USR1 (User defined signal 1) in") == 2
    assert re.findall(r"handled (\d+)", out) == ["0", "10"]


def test_catch_and_ignore_move_signals_between_the_lists(signals):
    out = cdbx(signals, "run alarm; catch sigalrm; ignore 10; run raise;"
               "run alarm; echo ---; ignore").out
    assert re.findall(r"handled (\d+)", out) == ["14", "10"]
    assert "signal ALRM" in out
    ignored = out.split("---")[1].split()
    assert "USR1" in ignored and "CHLD" in ignored and "ALRM" not in ignored


def test_when_sig_passes_the_signal_unless_it_cancels(signals):
    out = cdbx(signals, "when sig USR1 { echo saw $sigstr; }; run raise; delete all;"
               "when sig USR1 { cancel; }; run").out
    assert "saw USR1" in out
    assert re.findall(r"handled (\d+)", out) == ["10", "0"]


def test_a_signal_can_be_sent_at_a_breakpoint(signals):
    [line] = marked(SIGNALS, "report")
    out = cdbx(signals, f"stop at {line}; run none; cont -sig USR1").out
    assert len(stops(out)) == 1 and "handled 10" in out


@pytest.mark.parametrize("mode, marker, cause", [
    ("segv", "bad store", "signal SEGV (no mapping at the fault address)"),
    ("divide", "bad division", "signal FPE (integer divide by zero)"),
])
def test_a_crash_shows_its_cause_and_line_and_fails_a_batch(signals, mode, marker, cause):
    [line] = marked(SIGNALS, marker)
    out = cdbx(signals, f"stop at {line}; run {mode}; cont; cont", status=1).out
    assert f'{cause} in main at line {line} in file "signals.c"' in out
    assert f"program terminated by {cause}" in out


def test_a_fault_that_was_mended_is_tried_again(signals):
    assert "exit code is 0" in cdbx(signals, "run segv; assign $rax = (long)&valid; cont").out


def test_an_abort_is_shown_in_the_programs_own_code(signals):
    out = cdbx(signals, "run abort", status=1).out
    assert "signal ABRT" in out and "Current function is main" in out and "call abort" in out


def test_the_programs_own_int3_is_a_signal_and_does_not_repeat(signals):
    [line] = marked(SIGNALS, "own trap")
    out = cdbx(signals, f"run trap; cont; ignore TRAP; run; stop at {line}; run; cont").out
    assert out.count("signal TRAP") == 1
    assert re.findall(r"handled (\d+)", out) == ["0", "5", "5"]


def test_ignored_signals_neither_end_a_wait_nor_keep_it_from_ending(signals):
    assert "epoll_wait: timed out" in cdbx(signals, "run epoll").out


@pytest.mark.parametrize("mode", ["fork", "vfork"])
def test_a_child_inherits_no_breakpoint(family, mode):
    out = cdbx(family, f"when in shared {{ print value; }}; run {mode}").out
    assert values(out, "value") == ["0"]
    assert "child status 0x2a00, parent 1" in out


def test_system_works_with_a_breakpoint_in_what_its_child_runs(family):
    out = cdbx(family, "stop in execve; run system").out
    assert "system 0x300" in out and "stopped" not in out


def test_the_debugger_can_follow_the_child(family):
    out = cdbx(family, "dbxenv follow_fork_mode child; stop in shared; run fork;"
               "print value; cont").out
    assert values(out, "value") == ["41"] and "exit code is 42" in out


def test_the_leader_may_exit_first(family):
    out = cdbx(family, "stop in shared; run leader; threads; print value; cont").out
    assert re.findall(r"t@(\d+) +l@", out) == ["2"]
    assert "worker 2" in out and "exit code is 0" in out


def test_a_worker_may_exec(family):
    out = cdbx(family, "stop exec; stop in shared; run exec; cont; print value; cont").out
    assert f"executing {family}" in out
    assert values(out, "value") == ["8"] and "exit code is 9" in out


def test_threads_lists_and_thread_selects():
    out = cdbx(build("control/hits.c", "-O0"),
               "stop in hit -thread t@3; run 2 100000000; threads; thread t@1; where; thread").out
    assert re.search(r"^\*> t@3 +l@\d+ +work\(\) +breakpoint +in hit\(\)", out, re.M)
    assert re.search(r"^   t@1 +l@\d+ +main\(\)", out, re.M)
    assert "current thread: t@1 (l@" in out and "main(" in out.split("stopped in")[-1]


def test_thread_apply_all_visits_each_thread_and_comes_back():
    out = cdbx(build("control/hits.c", "-O0"),
               "stop in hit -thread t@3; run 2 100000000; thread apply all where; thread").out
    assert re.findall(r"^t@(\d) \(l@\d+\):\n.*\1\n", out, re.M) == ["1", "2", "3"]
    assert "current thread: t@3" in out


def start_server(mode, program=None):
    server = background(program or build("control/server.c"), mode)
    read_until(server.stdout, "ready")
    return server


def assert_unharmed(server):
    for task in Path(f"/proc/{server.pid}/task").iterdir():
        assert not re.search(r"State:\s+[tT]", (task / "status").read_text())
    assert server.communicate("", TIME_LIMIT_S)[0] == "ok\n"
    assert server.returncode == 0


@pytest.mark.parametrize("mode, between", [
    ("busy", "cont"), ("blocked", "thread"), ("leaderless", "cont"),
])
def test_attaching_and_detaching_200_times_does_no_harm(mode, between):
    server = start_server(mode)
    Path("script").write_text("stop in work\n" + f"attach {server.pid}; {between}; detach\n" * 200)
    out = cdbx(None, "source script").out
    assert out.count("Detached from process") == 200
    assert_unharmed(server)


@pytest.mark.parametrize("mode", ["busy", "blocked"])
def test_calls_leave_registers_locks_and_system_calls_as_they_were(mode):
    server = start_server(mode)
    calls = "thread t@1; print work(1.5); print disturb(2.5);"
    if mode == "blocked":
        calls += "thread t@2; print disturb(2.5);"
    else:
        calls += "stop in work -temp -thread t@2; cont; print disturb(2.5);"
    out = cdbx(None, f"attach {server.pid}; {calls} detach;" * 10).out
    assert values(out, "disturb(2.5)") == ["7.5"] * 20
    assert_unharmed(server)


def test_a_process_stopped_by_job_control_takes_calls_and_stays_stopped():
    server = start_server("busy")
    server.send_signal(signal.SIGSTOP)
    os.waitpid(server.pid, os.WUNTRACED)
    assert values(cdbx(None, f"attach {server.pid}; print work(1)").out, "work(1)") == ["2.0"]
    before, after = values(cdbx(None, f"attach {server.pid}; print progress; detach;" * 2).out,
                           "progress")
    assert before == after
    assert "stopped in work" in cdbx(None, f"attach {server.pid}; stop in work; cont").out
    assert_unharmed(server)


def test_a_call_that_crashes_is_undone():
    server = start_server("blocked")
    result = run("cdbx", "-q", "-", server.pid, status=1,
                 stdin="regs\ncall ((int (*)(void))8)()\necho ---\nregs\n")
    assert "signal SEGV, and has been abandoned" in result.err
    before, after = result.out.split("---\n")
    assert before.endswith(after)
    assert_unharmed(server)


@pytest.mark.parametrize("number, commands", [
    (signal.SIGTERM, "cont"), (signal.SIGHUP, "cont"), (signal.SIGTERM, "echo running"),
    (signal.SIGUSR1, "cont"), (signal.SIGSEGV, "cont"), (signal.SIGKILL, "echo running"),
])
def test_an_attached_process_survives_the_end_of_cdbx(number, commands):
    server = start_server("busy")
    debugger = background("cdbx", "-q", "-", server.pid)
    debugger.stdin.write("stop in work -temp; cont\nstop in work -if progress < 0\n"
                         "stop change progress -count infinity\n"
                         f"when in work -temp {{ echo running; }} \n{commands}\n")
    debugger.stdin.flush()
    read_until(debugger.stdout, "when in work")
    read_until(debugger.stdout, "running")
    debugger.send_signal(number)
    debugger.wait(TIME_LIMIT_S)
    assert "stopped in work" in cdbx(None, f"attach {server.pid}; stop in work; cont").out
    assert_unharmed(server)


@pytest.mark.parametrize("probes", ["on", "off"])
def test_an_attached_process_survives_a_crash_of_cdbx_at_a_breakpoint(probes):
    """A probe leaves the comma to the debugger."""
    need_root()
    server = start_server("busy")
    commands = f"dbxenv probes {probes}; stop in work -if progress >= 0 && (progress, 0); cont"
    debugger = background("cdbx", "-q", "-c", commands, "-", server.pid, stderr=subprocess.DEVNULL)
    read_until(debugger.stdout, "stop in work")
    cdbx(None, f"attach {debugger.pid}; stopi in condition_test; cont; assign $rip = 0; detach")
    assert debugger.wait(TIME_LIMIT_S) != 0
    assert_unharmed(server)


@pytest.mark.parametrize("mode, handler", [
    ("blocked", "stop in exit"), ("blocked", "stop change done"), ("leaderless", "stop in exit"),
])
def test_sigkill_to_cdbx_during_cont_leaves_no_trap(mode, handler):
    server = start_server(mode)
    commands = f"{handler}; when timer 0.001 -temp {{ echo on$sig; }}; cont"
    debugger = background("cdbx", "-q", "-c", commands, "-", server.pid)
    read_until(debugger.stdout, "on0")
    [guard] = Path(f"/proc/{debugger.pid}/task/{debugger.pid}/children").read_text().split()
    guard = os.pidfd_open(int(guard))
    os.killpg(debugger.pid, signal.SIGKILL)
    assert select.select([guard], [], [], TIME_LIMIT_S)[0]
    os.close(guard)
    debugger.wait()  # the guard may be done before the kernel has let the threads go
    assert_unharmed(server)


def test_sigkill_to_cdbx_in_a_handler_fails_no_system_call():
    server = start_server("blocked")
    commands = "when timer 0.05 -temp { echo on$sig; sh cat; }; cont"
    debugger = background("cdbx", "-q", "-c", commands, "-", server.pid)
    read_until(debugger.stdout, "on0")
    os.killpg(debugger.pid, signal.SIGKILL)
    debugger.wait()
    assert server.communicate("", TIME_LIMIT_S)[0] == "ok\n"


def test_sigint_stops_an_attached_process_without_a_failed_call():
    server = start_server("blocked")
    debugger = background("cdbx", "-q", "-", server.pid)
    debugger.stdin.write("when timer 0.001 -temp { echo running$sig; }\ncont\n")
    debugger.stdin.flush()
    read_until(debugger.stdout, "running0")
    debugger.send_signal(signal.SIGINT)
    assert "epoll_wait" in read_until(debugger.stdout, "stopped in")
    debugger.communicate("", TIME_LIMIT_S)
    assert_unharmed(server)


def test_attach_by_name_lists_the_candidates():
    name = f"srv{os.getpid()}"
    program = build("control/server.c", output=name)
    first = start_server("blocked", program)
    assert f"Attached to process {first.pid}" in cdbx(None, f"attach {name}").out
    second = start_server("leaderless", program)
    third = start_server("blocked", program)
    result = cdbx(None, f"attach {name}", status=1)
    assert all(str(server.pid) in result.out for server in (first, second, third))
    assert "attach to one by its ID" in result.err


def test_attach_says_why_it_cannot():
    assert "no such process" in cdbx(None, "attach 2147483647", status=1).err
    server = start_server("blocked")
    holder = background("cdbx", "-q", "-", server.pid)
    read_until(holder.stdout, "Attached")
    assert f"process {holder.pid} is tracing it" in cdbx(None, f"attach {server.pid}", status=1).err


def test_a_launched_process_dies_with_cdbx():
    debugger = background("cdbx", "-q", "-r", build("control/server.c"), "blocked")
    read_until(debugger.stdout, "ready")
    debugger.kill()
    assert debugger.stdout.read() == ""


@pytest.mark.parametrize("arguments, stop", [("", "signal INT"), ("blocking", "stopped in")])
def test_the_program_gets_the_terminal_and_ctrl_c_takes_it_back(arguments, stop):
    terminal, side = pty.openpty()
    debugger = background("setsid", "-wc", "cdbx", "-q", build("control/terminal.c"), stdin=side,
                          stdout=side, stderr=subprocess.STDOUT)
    for typed, shown in [("", "(cdbx)"), (f"run {arguments}\n", "listening"),
                         ("one\n", "echo is off, got one"),
                         ("\x03", stop), ("", "(cdbx)"),
                         ("sh stty -a | grep -c ' echo '\n", "1\r\n"), ("", "(cdbx)"),
                         ("when timer 0.001 -temp { echo on$sig; }; cont\n", "on0"),
                         ("two\n", "echo is off, got two"), ("\x03", stop), ("", "(cdbx)")]:
        os.write(terminal, typed.encode())
        read_terminal_until(terminal, shown)
    os.write(terminal, b"quit\n")
    debugger.wait(TIME_LIMIT_S)
    assert termios.tcgetattr(side)[3] & termios.ECHO
    os.close(terminal)
    os.close(side)


@pytest.fixture
def core(signals):
    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

    if Path("/proc/sys/kernel/core_pattern").read_text().strip() == "core":
        run(signals, "segv", status=-signal.SIGSEGV, preexec_fn=allow_cores)
    if not list(Path().glob("core*")):
        need("gdb")
        run("gdb", "-nx", "-batch", "-ex", "run segv", "-ex", "gcore core", signals)
    return next(Path().glob("core*"))


def test_a_core_file_shows_the_crash_the_stack_and_the_data(signals, core):
    [line] = marked(SIGNALS, "bad store")
    for operands in ([signals, core], ["-", core]):
        result = run("cdbx", "-q", *operands, stdin="where\nprint mode\nthreads\ncont\n", status=1)
        assert ("program terminated by signal SEGV (no mapping at the fault address) in main at "
                f"line {line}") in result.out
        assert "=>[1] main(argc = 2" in result.out and '"segv"' in result.out
        assert result.err.count("\n") == 1 and "a core file cannot execute" in result.err


def test_a_core_file_of_another_build_gives_no_wrong_names(signals, core):
    build(SIGNALS, "-O1")
    result = run("cdbx", "-q", signals, core, stdin="where\n")
    assert "is not the build that wrote the core file" in result.err
    assert "signals.c" not in result.out


@pytest.mark.parametrize("size, message",
                         [(0, "not a core file"), (100, "damaged"), (30000, "cut short")])
def test_a_damaged_core_file_is_reported(signals, core, size, message):
    os.truncate(core, size)
    err = run("cdbx", "-q", signals, core, stdin="where\n", status=None).err
    assert message in err
