"""step, next, step up, stepi and nexti."""
import re
import shutil
from pathlib import Path

import pytest

from control import BASICS, lines, marked, stops, values
from harness import build, cdbx, need, run

INLINED = "control/inlined.c"
THROWS = "control/throws.cc"


def steps_from(program, source, marker, commands, arguments=""):
    [line] = marked(source, marker)
    return cdbx(program, f"stop at {line} -temp; run {arguments}; {commands}").out


def test_step_enters_a_call_and_comes_back(basics):
    out = steps_from(basics, BASICS, "loop body", "step; step; next 2")
    assert lines(out) == marked(BASICS, "loop body", "in add", "add returns", "loop head")


def test_next_is_not_fooled_by_recursion(basics):
    out = steps_from(basics, BASICS, "recursive call", "next; print n")
    assert lines(out) == marked(BASICS, "recursive call", "after recursion")
    assert values(out, "n") == ["4"]


def test_step_up_shows_the_result_of_the_current_frame(basics):
    out = steps_from(basics, BASICS, "innermost", "step up; up; step up; print n")
    assert re.findall(r"factorial returns (\d+)", out) == ["1", "6"]
    assert values(out, "n") == ["4"]


def test_step_passes_over_a_library_without_source(basics):
    out = steps_from(basics, BASICS, "call qsort", "step; step")
    assert lines(out) == marked(BASICS, "call qsort", "call printf", "last line")


def test_a_step_out_of_a_callback_ends_in_the_program(basics):
    out = steps_from(basics, BASICS, "in compare", "next; next")
    assert stops(out)[-1][0] == "main"


def test_a_step_out_of_main_ends_the_program(basics):
    assert "exit code is 7" in steps_from(basics, BASICS, "last line", "next; next")


def test_a_breakpoint_ends_a_next(basics):
    out = steps_from(basics, BASICS, "after loop", "stop in add; next; delete all; cont")
    assert lines(out) == marked(BASICS, "after loop", "in add")
    assert "exit code is 7" in out


def test_a_when_does_not_end_a_next_and_fires_once_for_a_step(basics):
    out = steps_from(basics, BASICS, "loop body",
                     "when in add { echo hit; }; next; next; step; step")
    assert out.count("hit\n") == 2
    assert lines(out)[1:] == marked(BASICS, "loop head", "loop body", "in add", "add returns")


def test_step_to_enters_only_that_function(basics):
    out = steps_from(basics, BASICS, "loop body", "step to wrapper; step; step to add")
    assert lines(out)[1:] == marked(BASICS, "loop head", "loop body", "in add")


@pytest.mark.parametrize("command", ["next", "step up"])
def test_a_step_follows_longjmp(basics, command):
    out = steps_from(basics, BASICS, "before the jump", command)
    assert stops(out)[-1][0] == "main"
    assert lines(out)[-1] in range(marked(BASICS, "call factorial")[0] + 1,
                                   marked(BASICS, "after jump")[0] + 1)


def test_next_follows_an_exception_only_if_that_leaves_the_call():
    program = build(THROWS, "-O0")
    out = steps_from(program, THROWS, "call swallow", "next; step; next")
    assert lines(out) == marked(THROWS, "call swallow", "call pass_through", "call fail", "handler")


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"])
def test_step_goes_through_the_plt(binding):
    library = build("control/plugin.c", "-O0", "-shared", "-fPIC", output="libplugin.so")
    program = build("control/plugin_user.c", "-O0", binding, library)
    out = cdbx(program, "stop in main; run; step; step up").out
    assert [name for name, _ in stops(out)] == ["main", "plugin_work", "main"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_inlined_call_is_stepped_like_any_other(compiler):
    program = build(INLINED, compiler=compiler)
    out = steps_from(program, INLINED, "before", "next; next; next; step; next; step up")
    assert lines(out)[:6] == marked(INLINED, "before", "first call", "between", "second call",
                                    "first store", "second store")
    assert [name for name, _ in stops(out)][3:] == ["main", "store", "store", "main"]


def test_stepi_enters_a_call_and_nexti_does_not():
    program = build("control/instructions_x86_64.c")
    out = cdbx(program, "stopi in at_call; run; stepi; cont; nexti").out
    assert re.findall(r"stopped in (\w+)", out) == ["at_call", "bump", "at_call", "at_call_memory"]


@pytest.mark.parametrize("command", ["next", "step"])
def test_a_long_loop_on_one_line_runs_at_full_speed(command):
    source = "control/long_line.c"
    out = steps_from(build(source, "-O0"), source, "long line", f"{command}; print sum")
    assert lines(out) == marked(source, "long line", "after it")
    assert values(out, "sum") == ["50000000"]


def test_steps_never_end_in_the_collector():
    out = cdbx(build("live/server.c", "-O0"), "collector heaptrace on enable;"
               "stop alloc 16KB -temp; run grow; next; step; step; step; step").out
    assert re.findall(r'stopped in .* file "(.*)"', out) == ["server.c"] * 6


def test_step_up_leaves_the_innermost_frame_though_it_has_no_source(basics):
    out = cdbx(basics, "stop in qsort; run; step up").out
    assert stops(out)[-1][0] == "main"


def test_cont_at_skips_lines(basics):
    [line] = marked(BASICS, "call factorial")
    assert "\n55 24 " in steps_from(basics, BASICS, "after loop", f"cont at {line}")


@pytest.mark.parametrize("command, message", [
    ("cont at x", "needs a program that is stopped in a function with source"),
    ("stop at 0", "there is no current source file"),
    ("clear 0", "there is no current source file"),
])
def test_a_missing_source_file_is_reported_before_a_bad_line(command, message):
    assert message in cdbx(None, command, status=1).err


def test_steps_keep_to_their_thread_among_others_and_signals():
    source = "control/hits.c"
    out = steps_from(build(source, "-O0"), source, "call hit",
                     "print index;" + "next 3;" * 10 + "print index", "3 100000000 timer")
    assert len(set(re.findall(r"(t@\d+) \(l@\d+\) stopped", out))) == 1
    assert len(lines(out)) == 11


def assert_lines_are_gdbs(program, function, commands):
    need("gdb")
    script = "".join(f"{command}\nframe\n" for command in commands)
    Path("script").write_text(f"tbreak {function}\n{script}")
    judge = run("gdb", "-nx", "-batch", "-iex", "set debug-file-directory /nonexistent",
                "-x", "script", program).out
    expected = [int(line) for line in re.findall(r"^#0 .* at \S+:(\d+)$", judge, re.M)]
    assert len(expected) == len(commands)
    assert lines(cdbx(program, f"stop in {function} -temp;" + ";".join(commands)).out) == expected


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_steps_visit_the_lines_that_gdb_visits(compiler):
    assert_lines_are_gdbs(build(BASICS, "-O0", compiler=compiler), "main", ["run"] + ["step"] * 60)


def test_steps_through_cpython_visit_the_lines_that_gdb_visits():
    need("python3.11-dbg")
    Path("program.py").write_text("compile('x = 1', 'name', 'exec')")
    assert_lines_are_gdbs(shutil.which("python3.11-dbg"), "builtin_compile_impl",
                          ["run -S program.py"] + ["step", "step", "next"] * 15)
