"""Whole stacks with their variables, chosen threads, frames, lines, libraries and mappings."""
import re
import shutil
from pathlib import Path

import pytest

from control import BASICS, marked, values
from harness import TARGETS, build, cdbx, need, run

INNERMOST = f"stop at {marked(BASICS, 'innermost')[0]}; run; echo ====;"


def after(program, commands):
    return cdbx(program, commands).out.split("====\n")[1:]


def frame_numbers(text):
    return [int(number) for number in re.findall(r"^(?:=>|  )\[(\d+)\]", text, re.M)]


def test_bt_full_shows_each_frames_own_locals(basics):
    [out] = after(basics, "stop in add -if amount == 4; run; echo ====; bt full")
    assert re.search(r"add\(amount = 4\).*\n +\(no locals\)\n  \[2\] main", out)
    assert "\n        i = 4\n" in out
    assert " argc = " not in out.split("main(")[1].split("\n", 1)[1]


@pytest.mark.parametrize("count, numbers", [(1, [5]), (2, [4, 5]), (5, [1, 2, 3, 4, 5]),
                                            (9, [1, 2, 3, 4, 5])])
def test_a_negative_count_shows_the_outermost_frames(basics, count, numbers):
    assert frame_numbers(after(basics, f"{INNERMOST} bt -{count}")[0]) == numbers


def test_the_outermost_frames_of_a_deep_stack_have_their_locals():
    Path("deep.c").write_text("int down(int n) { int twice = 2 * n; return n ? down(n - 1) + twice"
                              " : *(volatile int *)0; }\nint main(void) { return down(5000); }\n")
    out = cdbx(build(Path("deep.c").resolve(), "-O0"), "run; echo ====; bt full -3", status=1).out
    out = out.split("====")[1]
    assert frame_numbers(out) == [5000, 5001, 5002]
    assert re.findall(r"twice = (\d+)", out) == ["9998", "10000"]


def test_args_and_locals_are_apart(basics):
    arguments, variables = after(basics, "stop in add; run; up; echo ====; info args; echo ====; "
                                 "info locals")
    assert re.findall(r"^\w+", arguments, re.M) == ["argc", "argv"]
    assert {"i", "product", "pair"} == set(re.findall(r"^\w+", variables, re.M))


def test_thread_apply_takes_lists_and_ranges_and_keeps_the_current_thread():
    Path("four.c").write_text("""#include <pthread.h>
        #include <unistd.h>
        void *idle(void *unused) { for (;;) pause(); }
        void ready(void) {}
        int main(void) { pthread_t t; for (int i = 0; i < 3; i++) pthread_create(&t, 0, idle, 0);
                         ready(); }""")
    program = build(Path("four.c").resolve(), "-O0")
    listed, ranged, failing, current = after(
        program, "b ready; run; echo ====; thread apply 3 t@2 p $_thread; echo ====; "
        "t a 2-9 -q p $_thread; echo ====; thread apply all -c p missing; echo ====; p $_thread")
    assert values(listed, "$_thread") == ["3", "2"] and listed.startswith("t@3 (l@")
    assert ranged == "".join(f"$_thread = {number}\n" for number in (2, 3, 4))
    assert failing.count("missing") == 4 and current == "$_thread = 1\n"
    refused = cdbx(program, "b ready; run; thread apply 2 7 p 1", status=1)
    assert "no thread 7" in refused.err and "1 = 1" not in refused.out


def test_info_frame_gives_the_addresses_that_the_stack_has(basics):
    described, caller = after(basics, f"{INNERMOST} info frame; up; echo ====; info frame; "
                              "p/x (long)$sp")
    fields = dict(re.findall(r"^    (\w[\w ]*?) +(0x\w+)", described, re.M))
    outer = dict(re.findall(r"^    (\w[\w ]*?) +(0x\w+)", caller, re.M))
    assert fields["returns to"] == outer["pc"] and fields["caller at"] == outer["frame at"]
    assert [fields["frame at"]] == values(caller, "(long)$sp")
    slots = re.findall(r"saved \w+ +at (0x\w+)", described)
    [words] = after(basics, INNERMOST + "".join(f"p/x *(long *){slot};" for slot in slots))
    assert f"= {fields['returns to']}\n" in words


@pytest.mark.parametrize("place", ["18", "basics.c:26", "add", "*add + 9"])
def test_info_line_agrees_with_gdb(basics, place):
    need("gdb")
    theirs = run("gdb", "-nx", "-batch", "-ex", "list add", "-ex", f"info line {place}", basics).out
    line, start = re.search(r"Line (\d+) .*? address (0x\w+)", theirs).groups()
    assert re.match(rf'line {line} of "basics.c" starts at {start} ',
                    cdbx(basics, f"info line {place}").out)


def mappings(text):
    rows = re.findall(r"^0x(\w+) 0x(\w+) +\w+ +0x(\w+) (\S{4}) *(.*)", text, re.M)
    return [(int(start, 16), int(end, 16), int(offset, 16), access, path)
            for start, end, offset, access, path in rows]


def test_mappings_and_libraries_are_the_kernels(basics):
    ours, kernels, libraries = after(basics, "start; echo ====; proc -map; echo ====; "
                                     "sh cat /proc/$pid/maps; echo ====; info sharedlibrary libc")
    rows = re.findall(r"^(\w+)-(\w+) (\S+) (\w+) \S+ \d+ *(.*)", kernels, re.M)
    assert mappings(ours) == [(int(start, 16), int(end, 16), int(offset, 16), access, path)
                              for start, end, access, offset, path in rows]
    [start] = re.findall(r"^0x(\w+) .*/libc\.so", libraries, re.M)
    assert int(start, 16) == min(row[0] for row in mappings(ours) if "/libc.so" in row[4])


def test_a_core_file_lists_the_mappings_of_its_files(basics):
    need("gdb")
    theirs = run("gdb", "-nx", "-batch", "-ex", "start", "-ex", "gcore core", "-ex",
                 "info proc mappings", basics).out
    ours = run("cdbx", "-q", "--batch", "-c", "proc -map", basics, "core", status=None).out
    starts = re.findall(r"^ *(0x\w+) +0x\w+ .* /\S+ *$", theirs, re.M)
    assert len(starts) > 5
    assert [row[0] for row in mappings(ours) if "/" in row[4]] == [int(at, 16) for at in starts]


def test_use_finds_a_source_that_has_moved():
    Path("old/lib").mkdir(parents=True)
    shutil.copy(TARGETS / BASICS, "old/lib")
    run("gcc", "-g", "old/lib/basics.c", "-o", "moved")
    Path("old").rename("new")
    assert "cannot read" in cdbx("moved", "list add", status=1).err
    out = cdbx("moved", "directory new; list add; info source").out
    assert "total += amount" in out and "/new/lib/basics.c\n    compiled by GNU C" in out


@pytest.mark.parametrize("command, message", [
    ("funcs (", "not a regular expression"),
    ("funcs ((a{99}){99}){99}", "counts are too high"),
    ("rbreak no_such_name", "no function matches"),
    ("start; regs nonsense", "no register nonsense"),
    ("info line 9999", "no code is loaded for line 9999"),
    ("proc -map", "not running"),
    ("use /no/such/folder", "/no/such/folder"),
    ("search no_such_text", "no line after"),
    ("stopi in add*", "pattern"),
])
def test_a_mistake_is_named(basics, command, message):
    assert message in cdbx(basics, command, status=1).err
