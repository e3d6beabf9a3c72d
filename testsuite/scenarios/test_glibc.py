"""What is assumed of glibc's insides holds across its releases, or gives a warning."""
import re
from pathlib import Path

import pytest
from harness import background, build, cdbx, collect, report, run, wait_until

FIND_LEAKS = "collector heaptrace on enable; stop in done; run {}; showleaks"


@pytest.mark.parametrize("argument", ["", "joined"])
def test_the_stacks_of_ended_threads_hide_no_leak(argument):
    session = cdbx(build("glibc/stacks.c"), FIND_LEAKS.format(argument))
    assert re.search(r"4444 +4 +definitely lost", session.out)
    assert not re.search(r"^ *2222 ", session.out, re.M)
    assert "knows the insides" not in session.err


def all_threads_sleep(pid):
    return all(") S " in path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/stat"))


@pytest.mark.parametrize("arguments", [[], ["state"]])
def test_a_join_that_began_before_the_attach_is_part_of_a_deadlock(arguments):
    stuck = background(build("glibc/joins.c"), *arguments)
    assert stuck.stdout.readline() == "ok\n"
    wait_until(lambda: all_threads_sleep(stuck.pid))
    collect("-r", "deadlock", "-t", "0.3", "-P", stuck.pid)
    text = run("cdbx-print", "-deadlocks", "test.1.er").out
    assert "join" in text and "want" in text


def test_a_glibc_that_is_newer_than_cdbx_gets_a_warning():
    program = build("glibc/stacks.c", "-Wl,-rpath,.")
    libc = Path(run("gcc", "-print-file-name=libc.so.6").out.strip()).read_bytes()
    newer = re.sub(rb"release version 2\.\d\d", b"release version 2.99", libc)
    Path("libc.so.6").write_bytes(newer)
    session = cdbx(program, FIND_LEAKS.format("") + "; showleaks")
    assert session.err.count("this program has glibc 2.99, and cdbx knows the insides of") == 1


def test_locks_of_another_layout_get_a_warning():
    library = build("glibc/ownerless.c", "-shared", "-fPIC")
    collect("-s", "on", "-r", "deadlock", build("glibc/stacks.c", "-Wl,--no-as-needed", library))
    assert "not laid out as cdbx expects" in str(report("-locks", "test.1.er")["warnings"])
