"""What the kernel refuses the debugger reaches the user, and `--debug verbose` tells the rest."""
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from control import BASICS, read_until, values
from harness import background, build, cdbx, run, wait_until


@pytest.fixture
def program():
    return build(BASICS, "-O0")


@pytest.fixture
def target():
    process = background(build("control/frozen_page.c", "-O0"))
    read_until(process.stdout, "ready")
    return process


def attach(target, commands, **options):
    return background("cdbx", "-q", "--batch", "-c", f"attach {target.pid}; {commands}",
                      stderr=subprocess.STDOUT, **options)


def freeze_while_running(target, debugger):
    read_until(debugger.stdout, "resuming")
    wait_until(lambda: "State:\tS" in Path(f"/proc/{target.pid}/status").read_text())
    print(file=target.stdin, flush=True)
    read_until(target.stdout, "frozen")


@pytest.mark.parametrize("register", ["$cs", "$ss"])
def test_a_register_value_that_the_kernel_refuses_is_an_error(program, register):
    result = run("cdbx", "-q", program, status=None, stdin=f"stop in wrapper\nrun\n"
                 f"print {register}\nassign {register} = 0\nprint {register}\ncont\n")
    assert "the kernel does not allow 0x0 in that register" in result.err
    before, after = values(result.out, register)
    assert before == after and "execution completed" in result.out


def test_a_register_reads_back_as_the_kernel_kept_it(program):
    out = cdbx(program, "stop in wrapper; run; assign $eflags = 0; print (int)$eflags").out
    assert values(out, "(int)$eflags") == [str(0x202)]


def test_a_breakpoint_that_cannot_be_removed_is_a_warning(target):
    debugger = attach(target, "stop in frozen; echo resuming; cont")
    freeze_while_running(target, debugger)
    debugger.send_signal(signal.SIGINT)
    read_until(debugger.stdout, "cannot remove the breakpoint at 0x")


def test_a_watchdog_that_cannot_remove_a_breakpoint_says_so(target):
    debugger = attach(target, "stop in frozen; echo resuming; cont")
    freeze_while_running(target, debugger)
    debugger.kill()
    read_until(debugger.stdout, f"breakpoints may be left in process {target.pid}")


def test_a_watchdog_that_cannot_be_told_of_breakpoints_is_one_warning(target):
    def forbid_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    out = attach(target, "stop in frozen; detach", preexec_fn=forbid_files).stdout.read()
    assert out.count("its breakpoints will stay in place") == 1


def verbose_log(program, level):
    commands = "stop in wrapper; run; stop access w &total; cont; delete all; cont sig URG"
    err = run("cdbx", "-q", "--debug", f"verbose={level}", "--batch", "-c", commands, program).err
    return "\n".join(re.findall(r"^\[verbose\] (.*)", err, re.M))


def test_verbose_tells_what_the_debugger_did(program):
    story = ["launched .*/basics as process", "t@1 is thread", "loaded .*/basics at",
             "trap planted", "loaded .*libc", "watchpoint set on 8 bytes", "watchpoint removed",
             "passing signal URG to t@1", "t@1 is gone", r"process \d+ ended"]
    assert re.search("(?s:.*)".join(story), verbose_log(program, 1))


def test_verbose_tells_of_writes_and_of_a_kill(program):
    commands = "stop in wrapper; run; assign total = 1; assign $rbx = 2; kill"
    log = run("cdbx", "-q", "--debug", "verbose", "--batch", "-c", commands, program).err
    assert re.search(r"(?s)writing 8 bytes at.*writing 0x2 to register.*killing process", log)


@pytest.mark.parametrize("level", range(4))
def test_each_verbose_level_adds_detail(program, level):
    log = verbose_log(program, level)
    details = ["trap removed from", "t@1 stopped: breakpoint", "PTRACE_CONT("]
    assert [detail for detail in details if detail in log] == details[:level]
