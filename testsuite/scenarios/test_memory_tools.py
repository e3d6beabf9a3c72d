"""gcore and find."""
import os
import re
import resource
from pathlib import Path

import pytest

from control import values
from harness import build, cdbx, need, run


@pytest.fixture
def snapshot():
    return build("memory/snapshot.c", "-O0")


@pytest.fixture
def core(snapshot):
    out = cdbx(snapshot, "stop in ready; run; gcore saved; cont").out
    assert "Saved corefile saved" in out and "done" in out and "exit code is 0" in out
    return "saved"


def has_avx():
    return " avx " in Path("/proc/cpuinfo").read_text()


def in_core(program, core, commands):
    return run("cdbx", "-q", "--batch", "-c", commands, program, core).out


def test_cdbx_reads_its_core(snapshot, core):
    out = in_core(snapshot, core, "thread apply all where; print numbers[5]; "
                  "print sparse + (1L << 35) - 2; print sparse[1L << 34] + 0")
    assert out.count("] idle(") == 2 and "] ready(" in out
    assert values(out, "numbers[5]") == ["5"] and '"far away"' in out and "+ 0 = 0" in out
    assert os.stat(core).st_size < 1 << 28
    if has_avx():
        assert "[1] = 22" in in_core(snapshot, core, "print $xmm9.i64[1]")


def test_gdb_reads_the_core(snapshot, core):
    need("gdb")
    commands = ["thread apply all bt", "p numbers", "p sparse + (1L << 35) - 2",
                *(["p $ymm9.v4_int64"] if has_avx() else [])]
    out = run("gdb", "-nx", "-batch", *(f"-ex={text}" for text in commands), snapshot, core).out
    assert out.count(" idle (") == 2 and " ready (" in out
    assert "{1, 2, 3, 1, 2, 5}" in out and '"far away"' in out
    assert "{11, 22, 33, 44}" in out or not has_avx()


def test_a_core_holds_no_breakpoints(snapshot):
    live = cdbx(snapshot, "stop in ready; run; gcore saved; dis ready").out
    assert in_core(snapshot, "saved", "dis ready").splitlines()[-3:] == live.splitlines()[-3:]


def test_a_core_that_does_not_fit_is_an_error_and_keeps_the_old_file(snapshot):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

    Path("saved").write_text("old")
    result = run("cdbx", "-q", snapshot, stdin="stop in ready\nrun\ngcore saved\ncont\n",
                 status=1, preexec_fn=limit_files)
    assert "no core file is written: cannot write saved" in result.err
    assert "exit code is 0" in result.out and "Saved" not in result.out
    assert Path("saved").read_text() == "old" and not list(Path().glob(".cdbx-core*"))


@pytest.mark.parametrize("arguments, places", [
    ('text, +sizeof text, "needles"', ["text+16"]),
    ('text, +sizeof text, {char[6]}"needle"', ["text+4", "text+16"]),
    ('/1 text, +sizeof text, {char[6]}"needle"', ["text+4"]),
    ("numbers, &numbers[5], 1, 2", ["numbers", "numbers+12"]),
    ("/b numbers, +24, 3, 0", ["numbers+8"]),
    ("/g numbers, +24, 1", []),
])
def test_find(snapshot, arguments, places):
    out = cdbx(snapshot, f"stop in ready; run; find {arguments}; print $numfound").out
    assert [name + (f"+{int(offset, 0)}" if offset else "")
            for name, offset in re.findall(r"^0x\w+ <(\w+)\+?(\w*)>", out, re.M)] == places
    assert values(out, "$numfound") == [str(len(places))]


def test_find_skips_untouched_memory_in_a_process_and_a_core(snapshot, core):
    commands = 'find sparse, +1L << 36, "far away"; print (char *)$_ - sparse'
    for out in (cdbx(snapshot, f"stop in ready; run; {commands}").out,
                in_core(snapshot, core, commands)):
        assert "1 pattern found" in out and f"= {2 ** 35 - 2}" in out


@pytest.mark.parametrize("command, message", [
    ("find text, +0, 1", "above 0"),
    ("find text + 5, text, 1", "ends before it starts"),
    ("find 0, +100, 1", "cannot access any address"),
    ("find /z text, +8, 1", "not a size"),
    ("find text, +2, 1", "shorter than"),
    ("gcore missing/saved", "No such file"),
    ("gcore .", "not a regular file"),
    ("kill; gcore", "not running"),
])
def test_a_bad_command_is_refused(snapshot, command, message):
    assert message in cdbx(snapshot, f"stop in ready; run; {command}", status=1).err


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_function_that_the_linker_dropped_has_no_address(compiler, linker):
    need(f"ld.{linker}")
    program = build("memory/snapshot.c", "-O0", "-ffunction-sections", "-Wl,--gc-sections",
                    f"-fuse-ld={linker}", compiler=compiler)
    for start in ("", "stop in ready; run;"):
        result = cdbx(program, f"{start} print &ready; print &dropped", status=1)
        assert "&ready = " in result.out and "dropped" in result.err
