"""where, up, down and frame."""
import re

import pytest
from harness import build, cdbx, line_of, run


@pytest.fixture
def stacks():
    return build("values/stacks.c", "-O0")


def functions_in(out):
    return re.findall(r"^..\[\d+\] (\S+?)\(", out, re.M)


def test_where_has_the_shape_of_dbx():
    program = build("values/data.c", "-O0")
    inner, main = line_of("values/data.c", "in inner"), line_of("values/data.c", "in main")
    out = cdbx(program, f"stop at data.c:{inner}; run; where; up; where -q").out
    assert re.search(rf'^=>\[1\] inner\(count = 6, label = 0x\w+ "label"\), '
                     rf'line {inner} in "data.c"\n'
                     rf'  \[2\] main\(\), line {main} in "data.c"\n', out, re.M)
    assert out.endswith(f'  [1] inner(), line {inner} in "data.c"\n'
                        f'=>[2] main(), line {main} in "data.c"\n')


def test_inlined_calls_and_tail_calls_are_frames():
    program = build("values/tour.c")
    out = cdbx(program, "stop in mark -in inlining -temp; run; where -v; "
               "stop in forgets -count 2; cont; where -v").out
    assert functions_in(out) == ["mark", "square", "through", "inlining", "main",
                                 "forgets", "jumps_again", "jumps", "main"]
    assert out.count("(inlined)") == 2 and out.count("(tail call)") == 2


def test_a_value_that_is_gone_says_so_and_entry_values_are_recovered():
    program = build("values/tour.c")
    out = cdbx(program, "stop in forgets -temp; run; stop in mark; cont; where; "
               "delete all; stop in on_signal; cont; stop in mark; cont; where").out
    assert "forgets(first = 3, second = 12, third = 0.75)" in out
    assert re.search(r"on_signal\(number = 14\).*\n.*called from signal handler", out)
    out = cdbx(program, "stop in by_value; run; stop in mark; cont; up; print to").out
    assert "<optimized out>" in out


def test_identical_stacks_are_grouped(stacks):
    out = cdbx(stacks, "stop in stop_here; run threads; where all; echo one; where t@3").out
    everything, one = out.split("\none\n")
    assert "3 threads t@2, t@3, t@4:\n  [1] spin()" in everything
    assert functions_in(everything).count("spin") == 1 and "start_threads" in everything
    assert "spin(number = 0x65)" in one


def test_each_thread_has_its_own_thread_local_variables(stacks):
    out = cdbx(stacks, "stop in stop_here; run threads; print own; thread t@4; print own").out
    assert re.findall(r"^own = (.*)", out, re.M) == ["-1", "102"]


def test_thread_local_variables_of_a_plugin(stacks):
    build("values/plugin.c", "-shared", "-fPIC", output="plugin.so")
    out = cdbx(stacks, "stop in stop_here; run plugin; print in_plugin; cont; print in_plugin").out
    assert re.findall(r"^in_plugin = (.*)", out, re.M) == ["<not yet used in this thread>", "8"]


def test_a_deep_stack_says_what_it_leaves_out(stacks):
    out = cdbx(stacks, "stop in stop_here; run deep; where; frame 2500; print depth").out
    assert "1993 frames are left out" in out and "[3003] main(" in out
    assert "depth = 2498" in out
    assert len(functions_in(cdbx(stacks, "stop in stop_here; run deep; where -f 5 3").out)) == 3


def test_a_damaged_stack_says_that_it_ends_early(stacks):
    out = cdbx(stacks, "stop in stop_here; run damaged; where").out
    assert functions_in(out)[:2] == ["stop_here", "damage"] and "ends early" in out


def test_a_call_through_a_null_pointer_shows_its_caller(stacks):
    out = cdbx(stacks, "run nowhere; where", status=1).out
    assert functions_in(out) == ["??", "main"]
    assert f'line {line_of("values/stacks.c", "calls nowhere")} in "stacks.c"' in out


def test_a_crash_in_a_library_visits_the_callers_source(stacks):
    out = cdbx(stacks, "run abort; print choice", status=1).out
    assert re.search(r'Current function is main\n.*aborts.*\nchoice = 0x\w+ "abort"', out)


def test_start_up_frames_are_shown_on_request(stacks):
    assert functions_in(cdbx(stacks, "stop in main; run; where").out) == ["main"]
    assert functions_in(cdbx(stacks, "stop in main; run; where -h").out)[-1] == "_start"


def test_the_collectors_frames_take_no_numbers(stacks):
    def numbered(out):
        return re.findall(r"^..\[(\d+)\] (\w+)\(", out, re.M)
    commands = ("stop in main; run threads; stop in _dl_allocate_tls; cont; where; frame 4; "
                "where -f 4 1; echo all; where -h")
    alone = cdbx(stacks, commands).out.split("\nall\n")[0]
    shown, everything = cdbx(stacks, "collector enable; " + commands).out.split("\nall\n")
    assert "[-]" in everything and "[-]" not in shown
    assert numbered(shown) == numbered(alone)


def test_a_stack_that_starts_in_the_loader_is_whole(stacks):
    out = cdbx(stacks, "stop in _dl_debug_state; run; where").out
    assert "[2]" in out and "ends early" not in out


@pytest.mark.parametrize("commands, message", [
    ("up x", "the program is not running"),
    ("stop in inner; run; where t@9", "there is no thread t@9; `threads` lists them"),
    ("stop in inner; run; where t@x", "'x' is not a whole number"),
    ("stop in inner; run; frame 007", "there is no frame 007; `where` numbers them from 1"),
])
def test_a_bad_thread_or_frame_is_explained(commands, message):
    assert message in cdbx(build("values/data.c", "-O0"), commands, status=1).err


def test_a_refused_jump_keeps_the_current_frame():
    result = run("cdbx", "-c", "stop in inner; run; up; cont at 9999; frame",
                 build("values/data.c", "-O0"), stdin="", status=1)
    assert "line 9999 is not in inner" in result.err
    assert result.out.splitlines()[-2].startswith("=>[2] main(")
