"""System calls: the events at them, and waits that the debugger interrupts."""
import re
import signal
import struct
from pathlib import Path

import pytest

from control import read_until, values
from harness import TIME_LIMIT_S, background, build, cdbx, wait_until

POLL, RESTART_SYSCALL = 7, 219


def blocked_call(process):
    """The number and arguments of the system call in which the process sleeps."""
    words = []

    def is_asleep():
        state = Path(f"/proc/{process.pid}/stat").read_text().split()[2]
        words[:] = Path(f"/proc/{process.pid}/syscall").read_text().split()
        return state == "S" and len(words) > 3

    wait_until(is_asleep)
    return [int(word, 0) for word in words]


def start_waiting(mode):
    process = background(build("control/waits.c"), mode)
    read_until(process.stdout, "ready")
    blocked_call(process)
    return process


def assert_wait_ends_well(process):
    process.send_signal(signal.SIGUSR1)
    assert process.communicate("", TIME_LIMIT_S)[0] == "result 1\n"


@pytest.mark.parametrize("microseconds, call", [(0, RESTART_SYSCALL), (1, POLL)])
def test_a_wait_keeps_its_deadline_across_a_call_unless_that_sleeps(microseconds, call):
    process = start_waiting("poll")
    cdbx(None, f"attach {process.pid}; call nap({microseconds})")
    assert blocked_call(process)[0] == call
    assert_wait_ends_well(process)


@pytest.mark.parametrize("mode", ["epoll", "sigtimedwait"])
def test_the_time_spent_attached_counts_towards_a_limit(mode):
    process = start_waiting(mode)
    cdbx(None, f"attach {process.pid}; sh sleep 0.01")
    call = blocked_call(process)
    left_s = call[4] / 1000
    if mode == "sigtimedwait":
        with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
            memory.seek(call[3])
            [left_s] = struct.unpack("q", memory.read(8))
    assert 1000 - TIME_LIMIT_S < left_s < 1000
    assert_wait_ends_well(process)


def test_sysin_and_sysout_show_the_call_and_its_result(family):
    out = cdbx(family, "stop sysin write -temp; when sysout 1 { echo left $sysname $syscode; };"
               "trace sysout openat; setenv LD_LIBRARY_PATH /absent;"
               "run echo; print $rdi; cont").out
    assert "system call openat fails with ENOENT" in out
    before, after = out.split("entering system call write\n")
    assert "left write 1" not in before.split("Running")[1] and "left write 1" in after
    assert values(out, "$rdi") == ["2"]


def test_a_call_at_sysin_neither_repeats_nor_drops_the_system_call():
    out = cdbx(build("control/waits.c"),
               "when sysin write -if nap(0) == 0 { echo in$syscode; }; stop sysin poll;"
               "when sysout write { echo out$syscode; }; run poll; call nap(1); cont").out
    assert re.findall(r"^(?:in1|out1|ready|result 1|entering.*poll)$", out, re.M) == [
        "in1", "ready", "out1", "entering system call poll", "in1", "result 1", "out1"]


def test_a_wait_that_the_debugger_interrupts_is_one_system_call():
    out = cdbx(build("control/signals.c", "-O0"),
               "trace sysin epoll_wait; when timer 0.01 { sh true; }; run epoll").out
    assert out.count("entering system call") == 1 and "epoll_wait: timed out" in out


def test_a_detach_at_sysin_does_not_interrupt_the_call():
    debugger = background("cdbx", "-q", "--batch", "-c", "stop sysin epoll_wait; run epoll; detach",
                          build("control/waits.c"))
    read_until(debugger.stdout, "Detached")
    debugger.wait(TIME_LIMIT_S)
    debugger.stdin.close()
    assert debugger.stdout.read() == "result 1\n"


@pytest.mark.parametrize("mode", ["fork", "vfork", "exec", "leader"])
def test_tracing_every_system_call_changes_nothing(family, mode):
    def ending(commands):
        out = cdbx(family, f"{commands}; run {mode}").out
        return out.split("(process id")[1].split("\n", 1)[1]

    assert ending("stop sysin -count infinity; when sysout { }") == ending("")


def test_a_mistyped_system_call_gets_a_suggestion():
    assert "did you mean openat?" in cdbx(None, "stop sysin opneat", status=1).err


def test_the_collectors_own_system_calls_do_not_count(family):
    out = cdbx(family, "collector enable; trace sysin madvise; trace sysin exit_group; run").out
    assert re.findall(r"entering system call (\w+)", out) == ["exit_group"]
