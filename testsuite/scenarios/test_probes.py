"""Conditions, counts and choices of a thread that run inside the target."""
import os
import re
import signal
from pathlib import Path

import pytest

from control import read_until, values
from harness import background, build, cdbx, cpu, functions, need, run, truths, wait_until
from privileges import need_perf
from test_rust import rust

QUOTA = 500  # as in busy.c


def hits(output):
    return [int(count) for count in re.findall(r"^    hit (\d+) time", output, re.M)]


def means(output):
    return re.findall(r"^    by (.*)$", output, re.M)


def script(program, lines, **options):
    Path("script").write_text("\n".join(lines) + "\n")
    return cdbx(program, "source script", **options).out


def both_ways(program, commands, status=0):
    """The output with probes, which must differ from that with traps only in saying so."""
    outputs = []
    for setting in "on ", "off":
        result = cdbx(program, f"dbxenv probes {setting}; {commands}", status=status)
        outputs.append(result.out + result.err)
    same = [re.sub(r"(?m)^ +by (probe|trap).*\n|process (id )?\d+|l@\d+", "", text)
            for text in outputs]
    assert same[0] == same[1]
    return outputs[0]


@pytest.fixture
def hazards():
    return build("probes/hazards.c", "-O0", "-lm")


@pytest.fixture
def busy():
    return build("probes/busy.c", "-pthread")


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-O2 -static"),
    ("clang", "-O0 -no-pie -fcf-protection"),
])
def test_a_probe_agrees_with_the_compiler(compiler, flags):
    need(compiler)
    program = build("probes/conditions.c", "-w", "-fwrapv", "-ffp-contract=off", *flags.split(),
                    compiler=compiler)
    alone = run(program).out
    rows = re.findall(r"^condition (\d+) (\d+) (.*)$", alone, re.M)
    assert all(0 < int(count) < 40 for _, count, _ in rows)
    rows = [(number, count, re.sub(r"\(\*__errno_location \(\)\)", "errno", text))
            for number, count, text in rows]
    out = script(program, [*(f"stop in test{number} -count infinity -if {text}"
                             for number, _, text in rows), "run", "status -v"])
    assert alone in out
    assert list(zip(rows, hits(out), means(out), strict=True)) == [
        (row, int(row[1]), "probe") for row in rows]


def test_a_probe_keeps_the_debugger_out(hazards):
    def stops_of_threads(setting):
        commands = f"dbxenv probes {setting}; stop in visit -if i > 99; run plain"
        log = run("cdbx", "-q", "--batch", "--debug", "verbose=2", "-c", commands, hazards).err
        return log.count("stopped: breakpoint")

    assert stops_of_threads("off") - stops_of_threads("on") == 10


@pytest.mark.parametrize("compiler, level", [("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O1")])
@pytest.mark.parametrize("condition, count", [
    ('level > 2 && tag == 1 && name == "short"', 6),
    ('note != "" && this->name == "a name that is stored on the heap"', 2),
    ("owner->tag == 3 || (*parent).level == 0 || uses == 5 && depth > 0", 5),
])
def test_conditions_on_objects(compiler, level, condition, count):
    need(compiler)
    program = build("probes/objects.cc", level, "-std=c++17", compiler=compiler)
    out = both_ways(program, f"stop in Account::visit -count infinity -if {condition}\n"
                             "run; status -v")
    assert hits(out) == [count]
    assert means(out) == ["probe"] or compiler == "clang++"


@pytest.mark.parametrize("modifiers, said", [
    ("-if i == 4", "probe"),
    ("-count 5", "probe"),
    ("-thread t@1 -ignore 4", "probe"),
    ("-if i == 4 && (int)getpid() > 0", "probe, in part"),
    ("-if (int)getpid() && i == 4", "trap: only the debugger can evaluate a call"),
    ("-if i == 4.0L", "trap: only the debugger can evaluate a value of type long double"),
    ("-in main -count 5", "trap: only the debugger can look at the callers"),
    ("-if i == 4; when in visit { echo; }", "trap: handler 3 needs every hit there"),
])
def test_status_says_which_and_why(hazards, modifiers, said):
    out = both_ways(hazards, f"stop in visit {modifiers}; run plain; print i; status")
    assert values(out, "i") == ["4"] and means(out) == [said]


def test_the_setting_and_the_condition_can_change_at_a_stop(hazards):
    out = cdbx(hazards, "stop in visit -if i == 1; run plain; status; dbxenv probes off; status -v;"
                        "condition 2 i == 2; cont; print i; dbxenv probes on; condition 2 i == 7;"
                        "cont; print i; status").out
    assert values(out, "i") == ["2", "7"]
    assert means(out) == ["probe", 'trap: "dbxenv probes" is off', "probe"]


@pytest.mark.parametrize("condition, places", [
    ("node->next->value == 8", ["3", "5"]),
    ("10 / (i - 2) == 99 || 1 << i * 4 == 3", ["2", "8"]),
])
def test_a_condition_that_fails_is_reported(hazards, condition, places):
    out = both_ways(hazards, f"stop in visit -if {condition}\n"
                             "run plain; print i; where; regs; cont; print i; status;"
                             "delete 2; cont")
    assert values(out, "i") == places and means(out) == ["probe"]
    assert run(hazards, "plain").out in out


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_steps_code_and_cores_show_no_probe(level):
    program = build("probes/hazards.c", level, "-lm")
    out = both_ways(program, "stop in visit -if i % 3 == 2; stopi at fetch -if $arg2 == 1;"
                             "run plain; dis visit; examine visit/64b; regs; stepi; regs; stepi;"
                             "where; gcore core; step; step; step; step; step; step; step; cont;"
                             "print i; call visit(0, 2, 0.0); next; status -v; cont; cont;"
                             "run fault; stepi; print $pc; stopi at $pc + 3; cont; print $pc;"
                             "status")
    assert means(out) == ["probe"] * 4
    assert both_ways(program, "stop in visit -if i == 2; run plain; stepi; gcore core;"
                              f"debug {program} core; where; dis visit; print $pc")


def test_a_moved_instruction_faults_at_its_own_address(hazards):
    out = both_ways(hazards, "ignore SEGV; stopi at fetch -count infinity;"
                             "stopi at fetch_late -if $arg2 > 2 -count infinity;"
                             "stop in checkpoint; run fault; where; status; cont; status -v")
    assert run(hazards, "fault").out.splitlines()[-1] in out and "fault at fetch+2\n" in out
    assert hits(out) == [10, 7, 1]
    assert means(out)[:2] == ["trap: a signal handler may return to the bytes that a probe needs",
                              "probe"]


def test_a_stray_pointer_leaves_a_blocked_handler_in_place(hazards):
    out = both_ways(hazards, "stop in visit -if node->next->value == 8; run blocked; cont; print i;"
                             "status; cont")
    assert values(out, "i") == ["5"] and means(out) == ["probe"] and "handled 1, blocked 1" in out


def test_the_loss_of_a_later_handler_is_reported(hazards):
    err = cdbx(hazards, "stop in visit -if node->next->value == 8; run late; cont; cont").err
    assert "if t@1 blocked SIGSEGV, the program has lost its handler" in err


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_a_handler_on_an_idle_stack_keeps_a_probe_away(flags):
    out = both_ways(build("probes/hazards.c", "-w", *flags, "-lm"),
                    "ignore SEGV; stop in checkpoint; run task; stopi at fetch -if $arg2 == 9;"
                    "status; cont")
    assert means(out) == ["trap: a signal handler may return to the bytes that a probe needs"]
    assert "total 3\n" in out


def test_each_function_on_one_line_has_its_arguments():
    Path("line.c").write_text(
        "#define DEFINE(name) int name(int a, int b) { while (b < a) b++; return b; }\n"
        "DEFINE(one) DEFINE(two)\n"
        "int main(void) { for (int i = 0; i < 9; i++) one(i, 4), two(i + 2, 1); }\n")
    out = both_ways(build(Path("line.c").resolve(), "-O0"),
                    "stop in two -if a > 7 && b == 1 -count infinity; run; status -v")
    assert hits(out) == [3]


def test_a_probe_is_set_around_a_stopped_thread(hazards):
    out = both_ways(hazards, "ignore SEGV; stopi at (char *)fetch + 2 -temp; run fault;"
                             "stopi at fetch -if $arg2 == 2; cont; print $arg2; status; cont")
    assert values(out, "$arg2") == ["2"] and means(out) == ["probe"] and "total 54" in out


def test_a_watch_does_not_see_what_a_probe_reads(hazards):
    out = both_ways(hazards, "stop in main; run plain; stop access r &watched;"
                             "stop in visit -if watched + i == 9; cont; print i; status; cont")
    assert values(out, "i") == ["8"] and means(out) == ["probe"]


def test_floating_point_in_a_probe_is_apart_from_the_programs(hazards):
    condition = "scale / 3 == 1.0 / 3 && scale / i > 0 && node->next->value"
    out = both_ways(hazards, f"stop in visit -count infinity -if {condition}\n"
                             "run round; print scale; cont; cont; status -v")
    assert hits(out) == [8] and means(out) == ["probe"] and "raised 0, upward 1" in out


@pytest.mark.parametrize("mode, reason", [("kill", "seccomp"), ("deny", "seccomp|executable")])
def test_where_executable_memory_is_refused_a_trap_serves(hazards, mode, reason):
    out = both_ways(hazards, f"stop in checkpoint; run {mode}; stop in visit -if i > 2 -count 4;"
                             "cont; print i; status; cont")
    assert values(out, "i") == ["6"] and "exit code is 0" in out
    assert re.match(f"trap: .*({reason})", means(out)[0])


def test_a_library_that_takes_anothers_place_gets_its_own_probe(hazards):
    plugins = [build("probes/scale.c", "-shared", "-fPIC", f"-DFACTOR={factor}",
                     output=f"scale{factor}.so") for factor in (3, 77)] * 2
    out = both_ways(hazards, "stop in scale -if number > 6 -count infinity;"
                             f"run load {' '.join(map(str, plugins))}; status -v")
    assert hits(out) == [12] and run(hazards, "load", *plugins).out in out


def test_counts_outlive_an_exec_and_a_kill(hazards):
    out = both_ways(hazards, "stop in visit -if i > 2 -count infinity; run exec; status -v", 1)
    assert hits(out) == [14] and means(out) == ["probe"]


@pytest.mark.parametrize("mode, count", [("parent", 20), ("both", 22)])
def test_children_run_and_count_only_if_debugged(hazards, mode, count):
    out = cdbx(hazards, f"dbxenv follow_fork_mode {mode}; stop in visit -count infinity;"
                        "run children; status -v").out
    assert hits(out) == [count] and out.count("child's status 0") == 2


def test_a_probe_tells_threads_apart(busy):
    out = cdbx(busy, "stopi at hot -thread t@3 -if $arg1 == 1 -count infinity; run 3 4;"
                     "status -v").out
    assert hits(out) == [3 * QUOTA] and truths(out)["faults"] == 0


def test_every_nth_hit_of_many_threads_fires(busy):
    out = cdbx(busy, "wheni at hot -if $arg1 == 1 -count 300 { echo fired; }; run 3 4;"
                     "status -v").out
    assert out.count("fired\n") == 3 * 4 * QUOTA // 300 and hits(out) == [3 * 4 * QUOTA]


def test_probes_come_and_go_among_busy_threads_signals_and_forks(busy):
    rounds, threads = 200, 8
    lines = ["stop in round_done", f"run {rounds + 1} {threads}"]
    for number in range(3, rounds + 3):
        place = ("hot", "hot_middle", "(char *)hot + 2")[number % 3]
        lines += [f"stopi at {place} -if $arg1 > 0 -count infinity", "cont", f"status -v {number}",
                  f"delete {number}"]
    out = script(busy, [*lines, "cont"])
    assert hits(out) == [threads * (QUOTA + 1)] * rounds and truths(out)["faults"] == 0


def code_and_mappings(pid):
    mappings = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    start, end = next([int(part, 16) for part in row[0].split("-")]
                      for row in mappings if "x" in row[1] and row[-1].endswith("/busy"))
    with open(f"/proc/{pid}/mem", "rb") as memory:
        memory.seek(start)
        return memory.read(end - start), [row for row in mappings if "x" in row[1] or "s" in row[1]]


def play_round(target):
    target.stdin.write("\n")
    target.stdin.flush()


def attach_and_probe(target, condition):
    debugger = background("cdbx", "-q", "-p", target.pid)
    debugger.stdin.write(f"stopi at hot -if {condition}\nstop in round_done -temp\nstatus\ncont\n")
    debugger.stdin.flush()
    read_until(debugger.stdout, "by probe")
    play_round(target)
    read_until(debugger.stdout, "stopped in round_done")
    return debugger


def finish(target):
    play_round(target)
    assert truths(target.communicate()[0])["faults"] == 0


def test_a_detach_leaves_nothing_behind(busy):
    target = background(busy, 0, 3)
    read_until(target.stdout, "ready")
    before = code_and_mappings(target.pid)
    debugger = attach_and_probe(target, "$arg1 == 9")
    assert code_and_mappings(target.pid)[0] == before[0]
    debugger.communicate("detach\n")
    assert code_and_mappings(target.pid) == before
    finish(target)


@pytest.mark.parametrize("with_watchdog", [False, True])
def test_the_probe_of_a_killed_debugger_is_harmless(busy, with_watchdog):
    target = background(busy, 0, 3)
    read_until(target.stdout, "ready")
    code = code_and_mappings(target.pid)[0]
    debugger = attach_and_probe(target, "$arg1 == 9")
    debugger.stdin.write("condition 2 $arg1 == 1 && *(long *)$arg1\ncont\n")
    debugger.stdin.flush()
    read_until(target.stdout, "round")
    children = Path(f"/proc/{debugger.pid}/task/{debugger.pid}/children").read_text().split()
    for child in children if with_watchdog else []:
        os.kill(int(child), signal.SIGKILL)
    debugger.kill()
    debugger.wait()
    if not with_watchdog:
        wait_until(lambda: code_and_mappings(target.pid)[0] == code)
    finish(target)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-Os -no-pie -fno-pic"), ("gcc", "-Os"), ("clang", "-Oz -no-pie -fno-pic"),
])
def test_no_jump_covers_the_target_of_a_computed_goto(compiler, flags):
    program = build("probes/labels.c", *flags.split(), compiler=compiler)
    code = cdbx(program, "dis machine_plain; dis machine_falling; dis machine_stored").out
    places = re.findall(r"^0x\w+: (machine_\w+)\+?(\w*):", code, re.M)
    assert len(places) > 20
    out = script(program, [line for name, offset in places for line in (
        f"stopi at (char *){name} + {offset or 0} -if $sp == 0", "run", "delete all")])
    assert out.count(run(program).out) == len(places)


def share_of_probes(out):
    probes = traps = 0
    for text in means(out):
        some = re.match(r"probe at (\d+) of (\d+)", text)
        assert some, text
        probes, traps = probes + int(some[1]), traps + int(some[2]) - int(some[1])
    return probes / (probes + traps)


@pytest.mark.parametrize("flags", ["-O0", "-O2 -static-libgcc"])
def test_exceptions_pass_a_probe_on_every_function(flags):
    program = build("probes/objects.cc", *flags.split(), "-std=c++17")
    out = cdbx(program, "stop in '*' -if $sp == 0; run; status").out
    assert run(program).out in out
    assert means(out) == ["probe"] or share_of_probes(out) > 0.95


@pytest.mark.parametrize("condition, count", [
    ("turn % 3 == -1 || request.size > 9000000000000000000 && turn > -3", 5),
    ('path == "/a" && !request.pair.1', 4),
    ("request.level / 12 * 2 - turn < request.pair.0 && (*request).size != 3", 10),
    ("turn > 0 && request.size + 5 > turn * 2", 4),
])
def test_conditions_in_rust(condition, count):
    out = both_ways(rust("filtered"), f"stop in serve -count infinity -if {condition}\n"
                                      "run; status -v")
    assert hits(out) == [count] and means(out) == ["probe"]


def test_an_overflow_in_rust_is_reported():
    out = both_ways(rust("filtered"), "stop in serve -if turn > 0 && request.level + 100 == 0\n"
                                      "run; print turn; status")
    assert values(out, "turn") == ["3"] and "does not fit" in out and means(out) == ["probe"]


@pytest.mark.parametrize("engine", ["signal", "ring"])
def test_time_in_a_probe_is_charged_to_its_function(engine):
    if engine == "ring":
        need_perf()
    condition = " && ".join(f"request->number % {number} >= 0" for number in range(3, 23))
    out = cdbx(build("workloads/calls.c"),
               f"collector profile timer hi profile engine {engine} enable;"
               f"stop in handle -if !({condition}); run 3000000; status").out
    rows = functions()
    assert means(out) == ["probe"] and "<Truncated-stack>" not in rows
    assert cpu(rows, "main") >= cpu(rows, "handle") > 0.5 * cpu(rows, "<Total>")


def test_a_large_file_is_scanned_only_for_a_frequent_event():
    Path("filler.s").write_text('.text\n.skip 17 << 20\n.section .note.GNU-stack,""\n')
    out = cdbx(build("workloads/calls.c", "filler.s"),
               "stop in handle -if request->number % 6000 == 10; run 7000; status; cont; status;"
               "print request->number").out
    assert means(out) == ["trap: in so large a file, a probe is made only after 5000 hits", "probe"]
    assert values(out, "request->number") == ["6010"]
