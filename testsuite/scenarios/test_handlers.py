"""stop, when and trace: their events and modifiers."""
import re
from pathlib import Path

import pytest

from control import BASICS, lines, marked, stops, values
from harness import build, cdbx, run, truths

pytestmark = pytest.mark.usefixtures("probes_on_and_off")


def test_stop_in_shows_the_place_and_the_source(basics):
    [line] = marked(BASICS, "in add")
    out = cdbx(basics, "stop in add; run; status").out
    assert "(2) stop in add\nRunning: basics\n(process id " in out
    assert f'stopped in add at line {line} in file "basics.c"' in out
    assert "total += amount;" in out
    assert out.endswith("*(2) stop in add\n")


def test_a_bare_line_is_in_the_file_of_main(basics):
    [line] = marked(BASICS, "after loop")
    out = cdbx(basics, f"stop at {line}; run; cont").out
    assert f'(2) stop at "basics.c":{line}' in out
    assert stops(out) == [("main", line)]
    assert "execution completed, exit code is 7" in out


@pytest.mark.parametrize("modifiers, amounts", [
    ("-if amount % 4 == 0", ["4", "8", "100"]),
    ("if amount > 9", ["10", "100"]),
    ("-count 5", ["5", "10"]),
    ("-if amount & 1 -count 2", ["3", "7"]),
    ("-in wrapper", ["100"]),
    ("-temp", ["1"]),
    ("-disable", []),
    ("-thread t@2", []),
])
def test_modifiers_choose_among_the_hits(basics, modifiers, amounts):
    out = cdbx(basics, f"when in add {modifiers} {{ print amount; }}; run").out
    assert values(out, "amount") == amounts


def test_a_body_can_stop_the_program(basics):
    out = cdbx(basics, "when in add -if amount == 3 { echo in $func; stop; }; run; print total").out
    assert "in add\n" in out
    assert values(out, "total") == ["3"]


def test_a_body_that_fails_stops_the_program_and_says_why(basics):
    result = run("cdbx", "-q", basics, stdin="when in add { print nonesuch; }\nrun\n", status=1)
    assert "in handler 2" in result.err and "nonesuch" in result.err
    assert len(stops(result.out)) == 1


def test_a_condition_can_call_a_function(basics):
    out = cdbx(basics, "stop in add -if factorial(amount) == 120; run; print amount").out
    assert values(out, "amount") == ["5"]


def test_a_condition_made_before_the_run_can_use_a_library(basics):
    out = cdbx(basics, 'stop in main -if strcmp(argv[1], "yes") == 0; run no; run yes').out
    assert len(stops(out)) == 1 and out.count("exit code is 7") == 1


def test_a_condition_that_cannot_be_tested_stops(basics):
    out = cdbx(basics, "stop in add -if *(int *)0 == 1; run").out
    assert "cannot test the condition of handler 2" in out


def test_counts_can_be_read_changed_and_reset(basics):
    out = cdbx(basics, "stop in add -count infinity; run; handler -count 2; handler -reset 2;"
               "handler -count 2 4; handler -count 2; run; print amount").out
    assert "11/infinity\n0/4\n" in out
    assert values(out, "amount") == ["4"]


def test_status_s_can_be_read_back(basics):
    made = ("stop in add -if amount > 2 -count 3 -temp; stop at 20 -disable; trace change total;"
            "when returns factorial -in main { print total; echo done; }; stop sig usr1")
    saved = cdbx(basics, made + "; echo ---; status -s").out.split("---\n")[1]
    assert saved.count("\n") == 5
    Path("saved").write_text(saved)
    assert cdbx(basics, "source saved; echo ---; status -s").out.split("---\n")[1] == saved


def test_delete_clear_and_disable(basics):
    [line] = marked(BASICS, "after loop")
    out = cdbx(basics, f"stop in add; stop at {line}; stop in factorial; stop in compare; run;"
               f"clear; clear {line}; handler -disable 4; delete 5; echo ---; status; cont").out
    assert "---\n[4] stop in factorial -disable\n" in out
    assert len(stops(out)) == 1 and "exit code is 7" in out


def test_returns_is_right_under_recursion(basics):
    out = cdbx(basics, "trace returns factorial; run").out
    assert [line for line in out.splitlines() if line.startswith("trace")] == [
        f"trace: factorial returns {value}" for value in (1, 2, 6, 24)]


def test_returns_covers_a_call_in_progress(basics):
    out = cdbx(basics, "stop in add -in wrapper; run; stop returns wrapper; cont").out
    assert "wrapper returns\nstopped in main" in out


def test_a_function_left_by_longjmp_never_returns(basics):
    result = cdbx(basics, "stop returns jump_through; run")
    assert stops(result.out) == [] and "exit code is 7" in result.out
    assert "pending" not in result.err


def test_trace_in_shows_calls_and_results_in_a_file(basics):
    cdbx(basics, "trace -file calls; trace in add -in wrapper; run")
    assert Path("calls").read_text() == ("trace: calling add(amount = 100) from wrapper\n"
                                         "trace: add returns 155\n")


def test_change_shows_both_values_and_works_in_each_run(basics):
    out = cdbx(basics, "stop change total -if total > 50; run; cont; run").out
    assert out.count("total changed from 45 to 55\nstopped in add") == 2
    assert "total changed from 55 to 155" in out


def test_a_watched_local_goes_with_its_frame(basics):
    [line] = marked(BASICS, "local is set")
    result = cdbx(basics, f"stop at {line} -temp; run; trace change local; cont; echo ---; status")
    assert result.out.count("changed from") == 2
    assert "local changed from 5 to 6" in result.out
    assert "local no longer exists" in result.err
    assert result.out.endswith("---\n")


@pytest.mark.parametrize("mode, count", [("w", 11), ("rw", 34), ("r", 23)])
def test_access_tells_reads_from_writes(basics, mode, count):
    out = cdbx(basics, f"stop access {mode} &total -count infinity; run; handler -count 2").out
    assert f"{count}/infinity" in out


def test_trace_step_shows_the_lines_of_one_function_and_its_callees(basics):
    out = cdbx(basics, "trace step -in wrapper; run").out
    assert re.findall(r"trace: in (\w+)", out) == ["wrapper", "add", "add", "add", "wrapper"]


def test_cond_stops_at_the_first_line_where_it_holds(basics):
    out = cdbx(basics, "stop if total > 20 -temp; run; print total;"
               "stop cond n == 2 -in factorial; cont").out
    assert values(out, "total") == ["21"]
    assert lines(out) == marked(BASICS, "add returns", "in factorial")


def test_a_watchpoint_holds_in_threads_created_later():
    out = cdbx(build("control/hits.c"),
               "stop access w &total -count infinity; run 4 50; handler -count 2").out
    assert "200/infinity" in out


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_breakpoint_covers_every_inlined_copy(compiler):
    out = cdbx(build("control/inlined.c", compiler=compiler),
               "when in store { print value; }; run").out
    assert values(out, "value") == ["10", "20", "30"]


def test_a_breakpoint_covers_every_overload():
    out = cdbx(build("control/throws.cc", "-O0"), "stop in area; run; cont; cont").out
    assert len(set(stops(out))) == 2 and "exit code is 0" in out


def test_throw_names_and_selects_the_type():
    program = build("control/throws.cc", "-O0")
    assert "exception of type int is thrown" in cdbx(program, "stop throw; run").out
    out = cdbx(program, "stop throw runtime_error; run; where").out
    assert "exception of type std::runtime_error is thrown" in out and "pass_through" in out


def test_a_breakpoint_waits_for_its_library_each_time_that_is_loaded():
    plugin = build("control/plugin.c", "-O0", "-shared", "-fPIC", output="plugin.so")
    [line] = marked("control/plugin.c", "in plugin")
    result = cdbx(build("control/family.c"),
                  f"when in plugin_work {{ print round; }}; stop at plugin.c:{line} -if round == 1;"
                  f"trace dlopen plugin; trace dlclose; run dlopen {plugin}")
    assert "pending" in result.err
    assert values(result.out, "round") == ["0", "1"]
    assert lines(result.out) == [line]
    assert result.out.count(f"trace: loaded {plugin}") == 2
    assert result.out.count(f"trace: unloaded {plugin}") == 1


@pytest.mark.parametrize("linking", ["-pie", "-static"])
def test_an_indirect_function_is_found_through_its_resolver(linking):
    out = cdbx(build(BASICS, "-O0", linking), "stop in strlen -in main; run; where").out
    assert "stopped in" in out and "strlen" in out.split("stopped in")[1].splitlines()[0]


def test_threads_are_seen_to_start_and_end():
    out = cdbx(build("control/hits.c"), "trace thr_create; trace thr_exit; run 3 1").out
    assert out.count(" is created") == out.count(" is exiting") == 3


def test_thread_selects_the_hits_of_one_thread():
    out = cdbx(build("control/hits.c"),
               "stop in hit -thread t@3 -count infinity; run 3 20; handler -count 2").out
    assert "20/infinity" in out


def test_a_timer_stops_a_program_that_waits():
    out = cdbx("/bin/sleep", "stop timer 0.05; run 1000; cont").out
    assert out.count("the timer of 50 ms has expired") == 2


def test_a_timer_does_not_count_the_time_of_its_own_body():
    out = cdbx("sleep", "when timer 0.005 { sh sleep 0.01; }; run 0.02").out
    assert "exit code is 0" in out


def test_exit_stops_while_there_is_still_a_process(basics):
    out = cdbx(basics, "stop exit 1; when exit { echo code $exitcode; }; stop exit 7; run;"
               "print total; cont").out
    assert "code 7\n" in out and values(out, "total") == ["155"]
    assert out.endswith("execution completed, exit code is 7\n")


def test_every_kind_of_instruction_runs_under_a_breakpoint():
    labels = ("nop relative call call_memory call_register jump branch_taken branch_not_taken "
              "jump_register loop repeat syscall return").split()
    commands = "".join(f"stopi in at_{label} -count infinity;" for label in labels) + "run;"
    commands += "".join(f"handler -count {number + 2};" for number in range(len(labels)))
    out = cdbx(build("control/instructions_x86_64.c"), commands).out
    assert out.endswith("exit code is 0\n" + "3/infinity\n" * (len(labels) - 1) + "9/infinity\n")


def test_four_threads_under_the_clock_make_exactly_40000_hits():
    out = cdbx(build("control/hits.c"), "collector profile timer 1m; collector enable;"
               "stop in hit -count infinity; run 4 10000; handler -count 2").out
    assert truths(out)["total"] == 40000
    assert "\n40000/infinity" in out


def test_a_signal_at_a_breakpoint_does_not_count_it_twice():
    out = cdbx(build("control/hits.c"),
               "stop in hit -count infinity; run 2 5000 timer; handler -count 2").out
    assert "\n10000/infinity" in out


@pytest.mark.parametrize("command, message", [
    ("stop", "an event is missing"),
    ("stop puts", 'use "stop in puts"'),
    ("stop chnage total", 'did you mean "change"'),
    ("stop in", "usage: stop in FUNCTION"),
    ("stop at add", "is not a line"),
    ("stop at 9999", "no code at or after line 9999"),
    ("stop in add -if", "-if needs a value"),
    ("stop in add -if amuont > 1", "amuont"),
    ("stop in add -tmep", "did you mean -temp"),
    ("stop in add -count 0", "-count"),
    ("stop sig SEVG", "did you mean SEGV"),
    ("stop change *(char (*)[2000000000])&escape", "watch a part of it"),
    ("when in add", "needs commands in braces"),
    ("delete 9", "there is no handler 9"),
    ("cont", "the program is not running"),
])
def test_a_bad_command_gets_one_message_and_makes_no_handler(basics, command, message):
    result = run("cdbx", "-q", basics, stdin=f"{command}\nstatus\n", status=1)
    assert message in result.err and result.err.count("\n") == 1
    assert result.out == ""


def test_a_mistyped_function_gets_a_suggestion(basics):
    assert 'did you mean "factorial"' in cdbx(basics, "stop in factoral").err


def test_threads_in_a_when_body_shows_its_event_and_not_the_previous_stop(basics):
    out = cdbx(basics, "stop in main; run; next; when in factorial -temp { threads; }; cont").out
    assert re.search(r"^\*> t@1 .* breakpoint +in factorial\(\)", out, re.M)
