"""Leaving loops and calls early, skips, wrappers, signals, and steps among threads."""
import os
import re
from pathlib import Path

import pexpect
import pytest

from control import lines, marked, stops, values
from harness import TARGETS, TIME_LIMIT_S, build, cdbx, line_of, need, run

SOURCE = "control/going_on.c"
WRAPPERS = "control/wrappers.cc"


def session(marker, commands, arguments="", **options):
    [line] = marked(SOURCE, marker)
    return cdbx(build(SOURCE, "-O0"), f"stop at {line} -temp; run {arguments}; {commands}",
                **options)


def test_until_leaves_a_loop_and_passes_over_recursion():
    [recurse, after] = marked(SOURCE, "recurse", "after recursion")
    out = session("loop body", f"until; until; tbreak {recurse}; c; until {after}; p levels").out
    assert lines(out) == marked(SOURCE, "loop body", "loop head", "after loop") + [recurse, after]
    assert values(out, "levels") == ["3"]


def test_relative_places_jump_and_a_count_of_hits():
    out = session("loop head", "break +1; c; c 5; p index; delete all; tbreak +1; jump +1; "
                  "p sink").out
    assert lines(out)[1:] == marked(SOURCE, "loop body", "loop body", "after loop")
    assert values(out, "index") == ["5"] and values(out, "sink") == ["4"]


def test_return_gives_the_caller_a_value_of_the_functions_type():
    out = session("in middle", "step; up; return 7.9; stop in split; stop in half; cont; "
                  "return other; cont; return 3; cont").out
    assert "\n7 1 4 2.5 3\n" in out


def test_pop_runs_the_line_of_the_call_again():
    out = session("in middle", "step; pop; step; pop -f 3; cont").out
    assert lines(out) == marked(SOURCE, "in middle", "in leaf", "in middle", "in leaf",
                                "after loop")
    assert "\n13 3 5 0 0.5\n" in out


@pytest.mark.parametrize("command, message", [
    ("return 1", "tick returns nothing"),
    ("pop 99", "there is no frame 99"),
    ("skip -rfu (", "is not a regular expression"),
    ("skip delete 4", "there is no skip 4"),
    ("handle SIGTERM nostp", "nostp"),
])
def test_refusals(command, message):
    assert message in session("in tick", command, "threads", status=1).err


@pytest.mark.parametrize("commands, marker", [
    ("step to", "in middle"),
    ("skip leaf; step", "in middle"),
    ("skip function l*f; skip -rfu ^mid; skip disable 2; step", "in middle"),
    ("skip file going*.c; skip delete; step", "in leaf"),
    ("skip file control/going_on.c; step 3", "report"),
])
def test_step_enters_only_what_is_wanted(commands, marker):
    assert lines(session("after loop", commands).out)[-1:] == marked(SOURCE, marker)


@pytest.mark.parametrize("commands, handled, is_noted", [
    ("cont; continue", 15, False),
    ("cont; n; cont", 15, False),
    ("cont; cont", 0, True),
    ("cont; next; cont", 0, True),
    ("cont; signal 0", 0, False),
    ("cont; signal SIGTERM", 15, False),
    ("handle SIGTERM nopass; cont; c", 0, False),
    ("handle SIGTERM nostop; cont", 15, False),
    ("handle SIGTERM noprint nopass; cont", 0, False),
])
def test_what_becomes_of_a_signal(commands, handled, is_noted):
    result = session("raise", commands, "signals")
    assert f"handled {handled}\n" in result.out
    assert ("cont -sig TERM" in result.err) == is_noted
    assert ("received signal TERM" in result.err) == ("nostop" in commands)


def test_detach_delivers_the_signal_even_after_a_call():
    out = run("sh", "-c", 'cdbx -q --batch -c "run signals; print half(); detach" "$0" | cat',
              build(SOURCE, "-O0")).out
    assert "handled 15\n" in out


def test_info_signals_shows_what_handle_has_set():
    out = cdbx(None, "handle SIGPIPE noprint nopass; info signals").out
    assert len(re.findall(r"^SIGPIPE +No +No +No +Broken pipe$", out, re.M)) == 2
    assert re.search(r"^SIGINT +Yes +Yes +No ", out, re.M)
    out = cdbx(None, "handle 12-13 nostop").out
    assert re.findall(r"^(SIG\w+) +No ", out, re.M) == ["SIGUSR2", "SIGPIPE"]


@pytest.mark.parametrize("setting, function", [("on", "fetch"), ("off", "std::vector<int")])
def test_the_current_function_is_the_users_while_wrappers_are_skipped(setting, function):
    Path("fetch.cc").write_text("#include <vector>\n"
                                "int fetch(int at) { return std::vector<int>(2).at(at); }\n"
                                "int main() { return fetch(9); }\n")
    run("g++", "-g", "fetch.cc", "-o", "fetch")
    out = cdbx("./fetch", f"dbxenv step_skip_wrappers {setting}; stop throw; run; up").out
    assert f"Current function is {function}" in out
    assert ("] main()" in out) == (setting == "on")


def test_up_starts_from_the_current_function():
    Path("check.c").write_text("#include <stdlib.h>\nvoid check(void) { abort(); }\n"
                               "int main(void) { check(); }\n")
    run("gcc", "-g", "check.c", "-o", "check")
    out = cdbx("./check", "run; up", status=1).out
    assert re.search(r"Current function is check\n.*=>\[\d+\] main\(", out, re.S)


def test_a_stop_names_the_call_and_not_the_helper_that_it_waits_in():
    out = cdbx(build(SOURCE, "-O0"), "run wait; threads", status=1).out
    assert out.count("in await_input") == 2 and "in __syscall" not in out


def test_in_a_script_the_hit_of_another_thread_ends_a_step():
    out = session("start worker", "stop in tick; next", "threads").out
    assert lines(out)[-1:] == marked(SOURCE, "in tick")


@pytest.mark.parametrize("setting", ["step_defer_hits", "mt_resume_one"])
def test_the_hit_of_another_thread_waits_unless_the_step_needs_that_thread(setting):
    result = session("start worker", f"dbxenv {setting} on; stop in tick; next; next; next",
                     "threads")
    assert lines(result.out)[1:] == marked(SOURCE, "worker waits", "needs worker", "in tick")
    assert "a stop that was waiting ends it" in result.err
    assert ("all threads run now" in result.err) == (setting == "mt_resume_one")


@pytest.mark.parametrize("word", ["until", "advance"])
def test_running_to_a_place_stays_with_its_thread_as_a_step_does(word):
    [goal] = marked(SOURCE, "worker waits")
    commands = f"dbxenv step_defer_hits on; stop in tick; {word} {goal}; cont; status -h"
    out = session("start worker", commands, "threads").out
    assert lines(out)[1:] == marked(SOURCE, "worker waits", "in tick") and "-hidden" not in out
    out = session("start worker", f"dbxenv step_defer_hits on; {word} tick", "threads").out
    assert "threads returns 0" in out


def test_at_a_terminal_hits_wait_and_none_is_lost():
    [line] = marked(SOURCE, "start worker")
    terminal = pexpect.spawn("cdbx", ["-q", str(build(SOURCE, "-O0"))], encoding="utf-8",
                             timeout=TIME_LIMIT_S, env={**os.environ, "NO_COLOR": "1"})
    terminal.sendline(f"stop at {line}; stop in tick; run threads; next; cont; quit")
    assert [name for name, _ in stops(terminal.read())] == ["threads", "threads", "tick"]
    terminal.close()


def test_next_stays_with_its_goroutine():
    need("go")
    source = "control/goroutines.go"
    run("go", "build", "-gcflags=all=-N -l", "-o", "jobs", TARGETS / source,
        env={"GOCACHE": str(Path("cache").resolve())})
    line = line_of(source, "// grows")
    out = cdbx("./jobs", f"stop at goroutines.go:{line} -if id == 3; run; delete all; next; "
               "print id; next; print id").out
    assert lines(out) == [line, line + 1, line + 2] and values(out, "id") == ["3", "3"]


def step_from_each(markers):
    return ";".join(f"stop at wrappers.cc:{line} -temp; cont; step"
                    for line in marked(WRAPPERS, *markers))


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-O0 -fuse-ld=gold -mindirect-branch=thunk -mfunction-return=thunk"),
    ("g++", "-O2 -fuse-ld=mold"),
    ("clang++", "-O0 -fuse-ld=lld -mretpoline -Wl,-z,retpolineplt -stdlib=libc++"),
    ("clang++", "-O2"),
])
def test_step_reaches_the_users_code_behind_thunks_and_wrappers(compiler, flags):
    flags = flags.split() + ["-fcf-protection=none"]
    calls = ["call put", "call shut", "call self", "call function", "call reset", "plain sort",
             "lambda sort"]
    out = cdbx(build(WRAPPERS, *flags, compiler=compiler), "dbxenv step_skip_wrappers on;"
               f"stop in main -temp; run; {step_from_each(calls)}").out
    reached = re.findall(r'stopped in .* at line (\d+) in file "(.*)"', out)[2::2]
    wanted = marked(WRAPPERS, "in put", "in shut", "in self", "in callback", "in destructor",
                    "after sort", "in lambda")
    assert {file for _, file in reached} == {"wrappers.cc"}
    # Optimized code may stop on the lines that declare the function.
    slack = 2 if "-O2" in flags else 0
    for (line, _), body in zip(reached, wanted, strict=True):
        assert body - slack <= int(line) <= body, out


def test_a_step_out_of_a_callback_goes_to_the_users_next_line():
    [self_line, lambda_line, after, last] = marked(WRAPPERS, "in self", "in lambda", "after self",
                                                   "last line")
    out = cdbx(build(WRAPPERS, "-O0"), f"dbxenv step_skip_wrappers on; stop at {self_line} -temp;"
               f"run; next 3; stop at {lambda_line} -temp; cont; step 3; next 3").out
    found = [int(line) for line in re.findall(r"stopped in .* at line (\d+)", out)]
    assert found[1] in (after - 1, after) and found[2:] == [lambda_line, lambda_line, last]
