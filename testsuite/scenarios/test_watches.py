"""Watches of any size and on expressions see every change, and the target behaves as it does
alone."""
import os
import re
import select
import signal
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

from control import read_until, stops
from harness import TIME_LIMIT_S, background, build, cdbx, run, wait_until

MEANS = pytest.mark.parametrize("registers", ["on", "off"])


@pytest.fixture
def watched():
    return build("memory/watched.c", "-O0")


def changes(output):
    return re.findall(r"(\S+ changed (?:at \S+ )?from .*?)(?: in \w+ at line .*)?$", output, re.M)


def at(program, case, commands, function=None, **options):
    """Runs `commands` at the start of one case of the target."""
    return cdbx(program, f"stop in {function or case} -temp; run {case}; {commands}", **options)


def own_output(output):
    return re.findall(r"^(?:read|readv|word|write|handled|child|total|sum) -?\w+(?:,.*)?$", output,
                      re.M)


def test_a_large_object_names_the_part_that_changed_and_says_that_it_is_slow(watched):
    result = at(watched, "slots", "stop change table; cont; cont; cont")
    assert changes(result.out) == ["table changed at .slot[7] from 0 to 1",
                                   "table changed at .slot[99] from 0 to 2"]
    assert result.err.count("watching table may be slow") == 1
    assert "exit code is 0" in result.out


@pytest.mark.parametrize("size", [8, 24, 100])
def test_a_change_past_the_end_of_a_string(watched, size):
    out = at(watched, "own_protection", f"ignore SEGV; watch *(char(*)[{size}])page; c").out
    assert changes(out) == [rf"*(char(*)[{size}])page changed at [5] from '\0' to '\001'"]


def test_a_small_object_is_not_slow(watched):
    assert at(watched, "slots", "stop change table.slot[7]; cont").err == ""


def test_the_listing_shows_the_means(watched):
    out = at(watched, "slots", "watch a; watch table; set can-use-hw-watchpoints 0; watch b;"
             "info watchpoints").out
    assert re.findall(r"^    by (.*)", out, re.M) == [
        "debug registers", *["page protection, which is slow"] * 2]


def test_more_watches_than_registers(watched):
    out = at(watched, "five", "".join(f"trace change {name};" for name in "abcde") + "cont").out
    assert changes(out) == [f"{name} changed from 0 to {number}"
                            for number, name in enumerate("abcde", 1)]


@MEANS
@pytest.mark.parametrize("modifier, expected", [
    ("", ["1 to 7"]),
    ("-follow", ["1 to 2", "2 to 5", "5 to <unreadable>", "<unreadable> to 7"]),
])
def test_only_a_watch_that_follows_moves_with_its_pointer(watched, registers, modifier, expected):
    out = at(watched, "list", f"dbxenv watch_registers {registers};"
             f"trace change current->value {modifier}; cont").out
    assert changes(out) == [f"current->value changed from {text}" for text in expected]


def test_an_expression_with_no_address(watched):
    out = at(watched, "five", "watch a + c > 3; cont; print c, d").out
    assert "a + c > 3 changed from 0 to 1" in out and "c = 3\nd = 0" in out


@MEANS
def test_a_local_is_that_of_one_call_and_its_end_stops_the_program(watched, registers):
    result = at(watched, "locals", f"dbxenv watch_registers {registers};"
                "up; watch local; c; c; status", "ready")
    assert changes(result.out) == ["local changed from 20 to 21"]
    assert stops(result.out)[-1][0] == "locals" and "stop change" not in result.out.split("\n")[-2]
    assert "local no longer exists" in result.err


def test_a_location_outlasts_its_frame(watched):
    out = at(watched, "locals", "up; watch -l local; c; c", "ready").out
    assert stops(out)[-1][0] == "overwrite_stack"


def test_a_location_keeps_its_address_in_the_next_run(watched):
    out = at(watched, "own_protection",
             "ignore SEGV; trace change page[5] -location; kill; run").out
    assert [text.split("changed ")[1] for text in changes(out)][-3:] == [
        f"from {old} to {new}" for old, new in pairwise([r"'\0'", r"'\001'", r"'\002'", r"'\003'"])]
    out = at(watched, "locals", "up; trace change local -location; kill; run", "ready").out
    assert "local changed from 20 to 21" in out


def test_a_large_local(watched):
    result = at(watched, "large_local", "up; trace change numbers; cont", "ready")
    assert changes(result.out) == ["numbers changed at [40] from 0 to 4"]
    assert "sum 4" in result.out and "exit code is 0" in result.out


@MEANS
def test_rwatch_and_awatch_show_the_value(watched, registers):
    setting = f"dbxenv watch_registers {registers}"
    out = at(watched, "list", f"{setting}; awatch second.value; c").out
    assert "was written: it changed from 2 to 5" in out
    out = at(watched, "slots", f"{setting}; next 2; rwatch table.slot[7]; c; c").out
    assert out.count("was read: it is 1") == 1 and "exit code is 0" in out


def test_what_a_system_call_writes_is_seen(watched):
    out = at(watched, "calls", "trace change table; trace change word; cont").out
    found = changes(out)
    assert re.fullmatch(r'table changed at .text from "" to "hello", by system call read', found[0])
    assert found[1:] == ["table changed at .slot[3] from 0 to 9, by system call readv",
                         "word changed from 0 to 9, by system call read"]


def test_an_ignored_signal_during_a_system_call(watched):
    out = at(watched, "ignored_signal", "trace change table; cont").out
    assert changes(out) == ['table changed at .text from "" to "hello", by system call read']
    assert "blocked 1" in out


def test_what_a_stepped_system_call_writes_is_seen(watched):
    result = at(watched, "raw_call", "stop change table; step up; next; print a", "ready")
    assert changes(result.out) == ["table changed at .slot[0] from 0 to 47"]
    assert "last saw it" not in result.err


def test_a_change_that_was_not_seen_gets_a_warning(watched):
    result = at(watched, "calls", "dbxenv watch_syscalls off; stop change word; cont")
    assert "word has changed from 0 to 9" in result.err


@pytest.mark.parametrize("watch", ["change table", "access rw &table"])
@pytest.mark.parametrize("case", ["calls", "faults", "forks", "threads", "crowded", "flags",
                                  "blocks", "odd_blocks", "blocked_fault"])
def test_the_target_behaves_as_it_does_alone(watched, case, watch):
    out = at(watched, case, f"ignore SEGV; stop {watch} -count infinity; cont").out
    assert own_output(out) == run(watched, case).out.splitlines()
    assert "exit code is 0" in out


def test_a_block_that_one_instruction_fills_or_copies_is_one_change(watched):
    out = at(watched, "blocks", "trace change megabytes; trace change table; cont").out
    assert [re.match(r".* to \d+", text)[0] for text in changes(out)] == [
        "megabytes changed at [0] from 0 to 7", "table changed at .slot[10] from 0 to 7"]


def test_a_debug_register_inside_such_a_block_is_hit(watched):
    result = at(watched, "blocks", "stop change table -count infinity;"
                "trace change table.slot[30]; cont")
    assert changes(result.out) == ["table.slot[30] changed from 0 to 7"]
    assert "last saw it" not in result.err


def test_a_small_watch_stops_slowing_a_program_that_makes_many_calls(watched):
    result = at(watched, "many_calls", "trace change word; cont")
    assert result.err.count("no longer looks at system calls") == 1
    assert changes(result.out) == [] and "word has changed from 0 to 9" in result.err
    result = at(watched, "many_calls", "dbxenv watch_syscalls on; trace change word; cont")
    assert changes(result.out) == ["word changed from 0 to 9, by system call read"]
    assert result.err == ""


def test_writes_in_a_signal_handler_and_with_signals_blocked(watched):
    out = at(watched, "faults", "ignore SEGV; trace change table; cont").out
    assert re.findall(r"at .slot\[(\d+)\]", out) == ["0", "50", "1"]


def test_a_blocked_fault_that_is_sent_waits_until_it_is_unblocked(watched):
    result = at(watched, "blocked_fault", "stop change table -count infinity; c; c; c")
    assert re.findall(r"handled \d|signal SEGV", result.out) == [
        "handled 0", "signal SEGV", "handled 1", "handled 1", "signal SEGV", "handled 2"]
    assert "mprotect" not in result.err


def test_the_programs_own_protection_of_a_watched_page(watched):
    out = at(watched, "own_protection", "ignore SEGV; trace change *page@1000; cont").out
    assert len(changes(out)) == 3 and "handled 3" in out


@pytest.mark.parametrize("mode, slots", [("parent", "13"), ("both", "123")])
def test_a_watch_across_a_fork(watched, mode, slots):
    out = at(watched, "forks", f"dbxenv follow_fork_mode {mode}; trace change table; cont").out
    assert re.findall(r"at .slot\[(\d+)\]", out) == list(slots)
    assert "child 0x2a00, system 0x300" in out


@pytest.mark.parametrize("case", ["threads", "alarms"])
def test_every_change_is_counted(watched, case):
    out = at(watched, case, "stop change table -count infinity; cont; handler -count 3").out
    assert re.search(r"^total (\d+)$", out, re.M)[1] == re.search(r"(\d+)/infinity", out)[1]


@MEANS
def test_threads_that_write_at_once_are_told_apart_or_get_a_warning(watched, registers):
    result = at(watched, "threads", f"dbxenv watch_registers {registers};"
                "stop change word -count infinity; cont; handler -count 3")
    assert "400/infinity" in result.out or (registers == "on" and "at the same time" in result.err)


def test_steps_and_calls_work_under_a_large_watch(watched):
    out = at(watched, "slots", "trace change table; next; next; call five(); next; print e").out
    assert len(changes(out)) == 2 and "e = 5" in out
    first = stops(out)[0][1]
    assert [line for _, line in stops(out)] == [first, first + 1, first + 2, first + 3]


def attach_and_watch(watched, commands):
    """Returns the target and cdbx, once the target waits for input."""
    target = background(watched, "serve")
    read_until(target.stdout, "serving")
    return target, background("cdbx", "-q", "-c", f"stop change table.slot {commands}", "-",
                              target.pid, stderr=subprocess.DEVNULL)


def test_a_detached_target_can_write_to_its_pages(watched):
    target, debugger = attach_and_watch(watched, "; cont; detach; quit")
    read_until(debugger.stdout, "stop change")
    assert target.communicate("ab", TIME_LIMIT_S)[0] == "served 1\nserved 2\n"
    assert "changed at [0] from 0 to 1" in debugger.stdout.read() and target.returncode == 0


@MEANS
def test_the_risk_to_an_attached_process_is_said_before_it_runs(watched, registers):
    target = background(watched, "serve")
    read_until(target.stdout, "serving")
    result = run("cdbx", "-q", "--batch", "-c",
                 f"dbxenv watch_registers {registers}; stop change word", "-", target.pid)
    assert ("if cdbx is killed" in result.err) == (registers == "off")


def test_attach_while_the_main_thread_is_ending():
    target = background(build("memory/slow_exit.c", "-O0"))
    holder = int(target.stdout.readline())
    status = Path(f"/proc/{target.pid}/status")
    wait_until(lambda: "VmSize" not in status.read_text())
    debugger = background("cdbx", "-q", "--batch", "-c", "threads", "-", target.pid)
    wait_until(lambda: "TracerPid:\t0" not in status.read_text() or debugger.poll() is not None)
    os.kill(holder, signal.SIGKILL)
    assert len(re.findall(r"t@\d+ +l@", debugger.communicate(timeout=TIME_LIMIT_S)[0])) == 1
    assert target.communicate("", TIME_LIMIT_S)[0] == "done\n" and target.returncode == 0


def test_the_pages_are_restored_if_cdbx_is_killed(watched):
    target, debugger = attach_and_watch(watched, "-count infinity; cont")
    files = Path(f"/proc/{target.pid}")
    read_until(debugger.stdout, "stop change")
    print("a", end="", file=target.stdin, flush=True)
    read_until(target.stdout, "served 1")
    wait_until(lambda: re.search(r" r--p 0+ 00:00 0 *$", (files / "maps").read_text(), re.M) and
               "State:\tS" in (files / "status").read_text())
    [watchdog] = Path(f"/proc/{debugger.pid}/task/{debugger.pid}/children").read_text().split()
    watchdog = os.pidfd_open(int(watchdog))
    debugger.kill()
    assert select.select([watchdog], [], [], TIME_LIMIT_S)[0]
    os.close(watchdog)
    assert target.communicate("a", TIME_LIMIT_S)[0] == "served 2\n"


def test_a_saved_watch_keeps_its_meaning(watched):
    out = cdbx(watched, "watch current->value; watch -l first.value; status -s").out
    assert out.endswith("stop change current->value -follow\nstop change first.value -location\n")


@pytest.mark.parametrize("command, message", [
    ("watch 5", "is a constant"),
    ("watch a = 1", "to compare, use =="),
    ("watch -l a + b", "no location"),
    ("watch -l", "usage"),
    ("stop in main -follow", "only `change` and `access`"),
    ("stop change a -follow -location", "only one of them"),
    ("stop access w &a, 1L << 40", "must be 1 to"),
])
def test_a_bad_watch_is_refused(watched, command, message):
    assert message in at(watched, "five", command, status=1).err
