"""Line tables of code that the linker dropped or folded, of optimized code, and damaged ones."""
import random
import re
from pathlib import Path

import pytest

from control import BASICS, lines, stops
from harness import build, cdbx, need, run
from test_stepping import assert_lines_are_gdbs

LIVE = """
__attribute__((section(".text.live"), noinline)) int kept(int n) {
  v += n;
  return n + v;
}
__attribute__((section(".text.live"))) int main(void) {
  v = kept(0);
  return kept(v);
}
"""


@pytest.mark.parametrize("compiler, linker, flags", [
    ("gcc", "bfd", "-O0 -gdwarf-5 -ffunction-sections -gz=zlib-gnu"),
    ("gcc", "gold", "-O2 -gdwarf-4"),
    ("gcc", "lld", "-O0 -gdwarf-4 -no-pie"),
    ("gcc", "mold", "-O2 -gdwarf-5 -ffunction-sections"),
    ("clang", "bfd", "-O2 -gdwarf-4 -ffunction-sections"),
    ("clang", "gold", "-O0 -gdwarf-5"),
    ("clang", "lld", "-O2 -gdwarf-5 -ffunction-sections"),
    ("clang", "mold", "-O0 -gdwarf-4"),
])
def test_dropped_code_that_overlaps_live_code_is_not_believed(compiler, linker, flags):
    need(compiler, f"ld.{linker}")
    dropped = "".join(f"void dropped{number}(void) {{\n" + "  v += 3;\n" * 10 + "}\n"
                      for number in range(60))
    text = "volatile int v;\n" + dropped + LIVE
    Path("p.c").write_text(text)
    run(compiler, "-g", *flags.split(), f"-fuse-ld={linker}",
        "-Wl,--gc-sections", "p.c", "-o", "p")
    first_live = dropped.count("\n") + 3
    breaks = "".join(f"stop at p.c:{line};" for line in range(5, first_live - 2, 9))
    out = cdbx("./p", f"{breaks} stop in dropped20; run; where; step; step; delete all; cont").out
    assert "exit code is 0" in out and stops(out)[0][0] == "kept"
    assert min(lines(out)) >= first_live and "in dropped" not in out.split("Running")[1]


@pytest.mark.parametrize("compiler, linker, level", [
    ("gcc", "gold", "-O0"), ("gcc", "mold", "-O2"), ("clang", "lld", "-O0"),
    ("clang", "bfd", "-O2")])
def test_steps_visit_the_lines_that_gdb_visits_with_each_linker(compiler, linker, level):
    need(compiler, f"ld.{linker}")
    Path("p.c").write_text("volatile int v;\nvoid dropped(void) {\n  v++;\n}" + LIVE)
    run(compiler, "-g", level, "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--gc-sections",
        "p.c", "-o", "p")
    assert_lines_are_gdbs("./p", "kept", ["run", "next"])


@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_a_folded_function_has_the_lines_of_one_twin_and_the_breakpoints_of_both(linker):
    need(f"ld.{linker}")
    twins = "".join(f"int {name}(int n) {{\n  n *= 3;\n  return n + 1;\n}}\n" for name in "ab")
    Path("p.c").write_text(twins + "int main(void) {\n  return a(1) - b(1);\n}\n")
    run("gcc", "-g", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all", "p.c", "-o", "p")
    for line in 2, 6:
        found = stops(cdbx("./p", f"stop at p.c:{line}; run; next; cont").out)
        assert found in ([("a", 2), ("a", 3), ("a", 2)], [("b", 6), ("b", 7), ("b", 6)])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_step_out_of_optimized_code_runs_no_statement_of_the_caller(compiler):
    need(compiler)
    Path("p.c").write_text('#include <stdio.h>\nint seven = 7;\n__attribute__((weak)) int g(int x) '
                           '{ return x + 1; }\nint main(int argc, char **argv) {\n'
                           '  int r = g(argc);\n  printf("%d", seven);\n  return r;\n}\n')
    run(compiler, "-g", "-O2", "p.c", "-o", "p")
    assert stops(cdbx("./p", "stop in g; run; next").out)[-1] in [("main", 5), ("main", 6)]


def test_a_function_that_begins_with_inlined_code_stops_on_its_own_line():
    Path("p.cc").write_text('#include <string>\nstd::string title;\nint main() {\n'
                            '  title = "new";\n}\n')
    run("g++", "-g", "-O2", "p.cc", "-o", "p")
    assert re.search(r'stopped in main at line [34] in file "p.cc"',
                     cdbx("./p", "stop in main; run").out)


def line_table_of(program):
    """The offset and size of the section."""
    return [int(number, 16) for number in re.search(
        r"\.debug_line +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", program).out).groups()]


def test_a_damaged_line_table_neither_hangs_a_step_nor_harms_the_program():
    need("readelf")
    program = build(BASICS, "-O0")
    whole, expected = program.read_bytes(), run(program, status=7).out
    start, size = line_table_of(program)
    breaks = "".join(f"stop at basics.c:{line} -temp\n" for line in range(1, 90, 3))
    script = f"stop in main\n{breaks}run\n" + "next\nstep\nstep\n" * 8 + "delete all\ncont\n"
    for seed in range(25):
        chance, damaged = random.Random(seed), bytearray(whole)
        for _ in range(chance.randint(1, 8)):
            damaged[start + chance.randrange(size)] = chance.randrange(256)
        program.write_bytes(damaged)
        out = run("cdbx", "-q", program, stdin=script, status=None).out
        assert expected in out and "exit code is 7" in out, f"seed {seed}"


# Each loop would take hours if the debugger saw every round.
SWITCH = """volatile long v;
long (*volatile through)(long) = labs;
__attribute__((noinline)) long hot(void) {
  long s = 0;
  for (long i = 0; i < 60000000; i++)@switch (i % 7) {@case 0: s += 1; break;@\
case 1: s += through(i); break;@case 2: s ^= 5; break;@case 3: s -= v; break;@\
case 4: v++; break;@case 5: s += add(v); break;@default: s += 2; }
  return s;
}
int main(void) {
  return hot() > 0 ? 7 : 1;
}
"""


def build_switch(separator, level):
    prelude = "long labs(long); static long add(long n) { return n + labs(n); } "
    Path("p.c").write_text(prelude + SWITCH.replace("@", separator))
    run("gcc", "-g", "-gdwarf-5", level, "p.c", "-o", "p")
    return Path("p").resolve()


@pytest.mark.parametrize("command", ["next", "step"])
def test_a_loop_with_indirect_jumps_and_calls_in_one_line_runs_at_full_speed(command):
    script = f"skip function add; stop at p.c:4; run; {command}; {command}; cont"
    out = cdbx(build_switch(" ", "-O0"), script).out
    assert lines(out) == [4, 5, 6] and "exit code is 7" in out


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("field, value", [(0, 3), (2, 0), (4, 1), (4, 255), (5, 1)], ids=[
    "instruction_size", "no_statements", "short_range", "long_range", "no_opcodes"])
def test_a_damaged_header_does_not_make_a_step_crawl_through_a_loop(level, field, value):
    need("readelf")
    program = build_switch("\n", level)
    damaged = bytearray(program.read_bytes())
    damaged[line_table_of(program)[0] + 12 + field] = value
    program.write_bytes(damaged)
    script = "stop in hot -temp\nrun\n" + "next\nstep\n" * 3 + "cont\n"
    assert "exit code is 7" in run("cdbx", "-q", program, stdin=script, status=None).out
