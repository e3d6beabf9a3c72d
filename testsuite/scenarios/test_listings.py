"""`source`, `disasm` and `asm`: costs beside lines and instructions."""
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from harness import TARGETS, build, collect, functions, line_of, need, report, run

HABITS = "advice/habits.c"


def record(*flags, source=HABITS, **options):
    program = build(source, *flags, **options)
    # The other engine may add the kernel's frames, which would blur what a line's own cost is.
    collect("-p", "hi", "--engine", "signal", program, "blink", "blink", "blink")
    return program


def source_lines(name, *settings):
    return {row["line"]: row for row in report(*settings, "-source", name, "test.1.er")["rows"]}


def refusal(*commands):
    return run("cdbx-print", *commands, "test.1.er", status=1).err


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_inlined_code_is_charged_to_its_line_and_to_the_call(compiler):
    record(compiler=compiler)
    costs = functions()
    lines = source_lines("habits.c")
    inlined, calling, real_call = (lines[line_of(HABITS, f"the {marker}")]
                                   for marker in ("inlined line", "calling line", "real call"))
    assert inlined["e.totalcpu"] == pytest.approx(costs["scramble"]["e.totalcpu"])
    assert inlined["e.totalcpu"] > 0
    assert calling["i.totalcpu"] - calling["e.totalcpu"] == pytest.approx(inlined["e.totalcpu"])
    assert real_call["i.totalcpu"] >= costs["multiply"]["i.totalcpu"] - 1e-9


def test_a_function_is_listed_from_its_name_to_its_closing_brace():
    record()
    assert list(source_lines("multiply")) == list(range(line_of(HABITS, "void multiply"),
                                                        line_of(HABITS, "end of multiply") + 1))


def test_instructions_are_objdumps_and_add_up_to_the_function():
    need("objdump")
    program = record()
    rows = report("-disasm", "multiply", "test.1.er")["rows"]
    judged = run("objdump", "--disassemble=multiply", "--no-show-raw-insn", program).out
    expected = re.findall(r"^ +([0-9a-f]+):\t(\w+)", judged, re.M)
    assert [row["address"] for row in rows] == [f"0x{address}" for address, _ in expected]
    for row, (_, mnemonic) in zip(rows, expected):
        if row["instruction"] != "nop":
            assert row["instruction"].split()[0] == mnemonic.removesuffix("abs")
    assert (sum(row["e.totalcpu"] for row in rows)
            == pytest.approx(functions()["multiply"]["i.totalcpu"]))


def test_disasm_interleaves_the_source_and_asm_does_not():
    record()
    mixed = run("cdbx-print", "-disasm", "multiply", "test.1.er").out
    assert f"[scramble, inlined at line {line_of(HABITS, 'the calling line')}]" in mixed
    assert "# sink" in mixed
    assert "habits.c" not in run("cdbx-print", "-asm", "multiply", "test.1.er").out


def test_a_call_has_the_cost_of_what_it_called():
    record()
    [call] = [row for row in report("-asm", "compute", "test.1.er")["rows"]
              if row["instruction"].endswith("# multiply")]
    assert call["i.totalcpu"] == pytest.approx(functions()["multiply"]["i.totalcpu"])


def test_a_call_through_the_offset_table_is_named():
    record("-fno-plt")
    assert re.search(r"call .*%rip.*# memset$", run("cdbx-print", "-asm", "clear", "test.1.er").out,
                     re.M)


def test_a_listing_starts_at_the_entry_and_not_at_the_cold_part():
    program = build("advice/cold.c")
    collect("-p", "hi", program)
    symbols = {line.split()[2]: int(line.split()[0], 16)
               for line in run("nm", "--defined-only", program).out.splitlines()}
    addresses = [int(row["address"], 16) for row in report("-asm", "count", "test.1.er")["rows"]]
    assert addresses[0] == symbols["count"] > symbols["count.cold"] == min(addresses)


def test_a_function_that_never_ran_is_listed_without_costs():
    record()
    listing = report("-source", "never_called", "test.1.er")
    assert {row["i.totalcpu"] for row in listing["rows"]} == {0}
    assert "Nothing was recorded in never_called." in listing["notes"]


def test_bad_names_and_missing_debug_information_are_explained():
    record("-g0")
    assert 'did you mean "multiply"' in refusal("-disasm", "multipyl")
    assert 'did you mean "multiply"' in refusal("-disasm", "ltip")
    assert "build it with -g" in refusal("-source", "multiply")
    assert "no instructions" in refusal("-disasm", "<Total>")
    assert "imul" in run("cdbx-print", "-disasm", "multiply", "test.1.er").out


def test_a_moved_source_needs_a_pathmap_and_an_edited_one_warns():
    Path("old").mkdir()
    old = Path(shutil.copy(TARGETS / HABITS, "old")).resolve()
    record(source=old)
    os.rename("old", "new")
    assert "pathmap" in refusal("-source", "multiply")
    mapping = ("-pathmap", old.parent, "new")
    assert not report(*mapping, "-source", "multiply", "test.1.er").get("warnings")
    os.utime("new/habits.c", (time.time() + 60,) * 2)
    assert "has changed" in report(*mapping, "-source", "multiply", "test.1.er")["warnings"][0]
