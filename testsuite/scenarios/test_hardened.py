"""The debugger under shadow stacks, restricted writes to /proc/PID/mem, and seccomp filters."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from control import read_until
from harness import background, build, cdbx, run, wait_until
from privileges import as_ordinary_user


def kernel_with(**variables):
    shim = build("harm/stricter_kernel.c", "-shared", "-fPIC")
    return {"LD_PRELOAD": str(shim), "ASAN_OPTIONS": "verify_asan_link_order=0", **variables}


@pytest.fixture
def program():
    return build("harm/callee.c", "-O0", "-no-pie")


def addresses(program):
    return {name: int(address, 16)
            for address, name in re.findall(r"^(\w+) \w (\w+)$", run("nm", program).out, re.M)}


def shadow_changes(program, commands):
    start = addresses(program)["shadow"] + 256
    session = cdbx(program, commands, env=kernel_with(SHADOW_STACK=f"{start:x}"))
    return [(int(distance), int(word, 16))
            for distance, word in re.findall(r"^shadow (\S+) (\w+)$", session.err, re.M)]


def test_a_call_from_the_prompt_pushes_on_the_shadow_stack_and_restores_it(program):
    changes = shadow_changes(program, "stop in main; run; print callee(4)")
    assert changes == [(-8, addresses(program)["_start"]), (0, 0)]


def test_a_call_under_a_breakpoint_pushes_on_the_shadow_stack(program):
    places = addresses(program)
    changes = shadow_changes(program, f"stopi at {places['call_site']:#x}; run; cont")
    assert changes == [(-8, places["after_call"])]


def test_breakpoints_calls_and_children_work_without_forced_writes(program):
    out = cdbx(program, "stop in caller; run leave; print callee(41); stop in callee; cont; "
               "delete 2; cont; cont; cont", env=kernel_with(NO_FORCED_WRITES="1"), status=None).out
    assert "stopped in caller" in out and "callee(41) = 42" in out and "stopped in callee" in out
    assert "child 0" in out and "execution completed" in out


def test_the_watchdog_removes_breakpoints_without_forced_writes(program):
    target = background(program, "serve")
    read_until(target.stdout, "ready")
    debugger = background("cdbx", "-q", "--batch", "-c",
                          f"attach {target.pid}; stop in callee; cont",
                          env={**os.environ, **kernel_with(NO_FORCED_WRITES="1")},
                          stderr=subprocess.STDOUT)
    start = addresses(program)["callee"]

    def has_breakpoint():
        with open(f"/proc/{target.pid}/mem", "rb", buffering=0) as memory:
            memory.seek(start)
            return 0xcc in memory.read(12)

    def is_waiting_again():
        return has_breakpoint() and "State:\tS" in Path(f"/proc/{target.pid}/status").read_text()

    wait_until(is_waiting_again)
    debugger.kill()
    wait_until(lambda: not has_breakpoint())
    assert target.communicate("\n")[0] == "2\n" and target.returncode == 0


@pytest.mark.parametrize("user", [tuple, as_ordinary_user], ids=["as it is", "ordinary user"])
def test_attaching_to_a_sleeper_whose_filter_forbids_resuming_a_sleep(user):
    target = background(*user(), build("harm/sandboxed.c"), "prctl", "kill", "restart_syscall",
                        "sleep")
    read_until(target.stdout, "ready")
    run(*user(), "cdbx", "-q", "--batch", "-c", f"attach {target.pid}; detach")
    assert target.communicate()[0] == "ok\n" and target.returncode == 0


@pytest.mark.parametrize("user", [tuple, as_ordinary_user], ids=["as it is", "ordinary user"])
def test_a_call_at_the_entry_of_a_system_call_does_not_trip_a_filter(user):
    session = run(*user(), "cdbx", "-q", build("harm/sandboxed.c"), status=None,
                  stdin="stop sysin write\nrun prctl kill getpid\ncall before()\ncont\n")
    assert "ok" in session.out.splitlines() and "execution completed" in session.out
    assert not session.err or "seccomp filter" in session.err
