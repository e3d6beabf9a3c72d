"""A target with a seccomp filter runs as it does alone, and is recorded as far as that allows."""
import re
import subprocess
from pathlib import Path

import pytest

from control import read_until
from harness import (BUILD, SOURCE, background, build, collect, cpu, functions, need, need_root,
                     run, wait_until)
from privileges import as_ordinary_user, need_perf, without_perf

TRACING = ("-H", "on", "-s", "on", "-p", "hi")
ALLOCATIONS = 20000  # in each call of `work`

# Functions of libc that make no system call, or only those of a contended lock.
WITHOUT_CALLS = re.compile(
    r"_.*|(str|stp|mem|wmem)\w+|environ|getauxval|dladdr|dl_iterate_phdr|on_exit"
    r"|pthread_(key_create|self|setspecific|testcancel|mutex_lock|mutex_unlock)|sem_getvalue"
    r"|pthread_getcpuclockid")


@pytest.fixture
def sandboxed():
    return build("harm/sandboxed.c")


def allocations(function="work"):
    return functions().get(function, {}).get("i.heapalloccnt", 0)


@pytest.mark.parametrize("how, action", [
    ("prctl", "kill"), ("seccomp", "kill-thread"), ("seccomp", "trap"), ("seccomp", "errno"),
    ("seccomp", "notify"), ("tsync", "kill"), ("worker", "kill-thread")])
def test_tracing_goes_on_under_an_allow_list(sandboxed, how, action):
    done = collect(*TRACING, "--engine", "signal", sandboxed, how, action, "service", "work",
                   "thread", "fork")
    assert done.out == "ok\n"
    assert allocations() == ALLOCATIONS * (4 if how in ("tsync", "worker") else 3)
    assert "seccomp filter" in done.err and "ulimit" not in done.err


@pytest.mark.parametrize("how, rule", [
    ("prctl", "mremap"), ("tsync", "getpid"), ("tsync", "rt_sigreturn"), ("seccomp", "advice")])
def test_the_library_leaves_before_a_filter_that_forbids_what_it_needs(sandboxed, how, rule):
    done = collect(*TRACING, sandboxed, how, "kill", rule, "work", "thread", "fork", "exec",
                   sandboxed, "none", "kill", "none", "work")
    assert done.out == "ok\n"
    assert f"seccomp filter that forbids {rule.replace('advice', 'madvise')}" in done.err
    assert allocations("before") >= 1


def test_strict_mode(sandboxed):
    done = collect(*TRACING, sandboxed, "strict", "kill", "none", "work")
    assert done.out == "ok\n" and "seccomp filter" in done.err


@pytest.mark.parametrize("rule", ["service", "mremap"])
def test_the_ring_engine_takes_over_in_a_sandbox(sandboxed, rule):
    need_perf()
    target = background("cdbx-collect", sandboxed, "prctl", "kill", rule, "thread", "wait",
                        "thread", "thread", "fork", stderr=subprocess.PIPE)
    read_until(target.stderr, "from outside, as its seccomp filter")
    out, err = target.communicate("\n")
    assert out.endswith("ok\n") and target.returncode == 0 and "no clock profile" not in err
    rows = functions()
    assert cpu(rows, "work") > 0.5 * cpu(rows, "<Total>") > 0


def test_a_filter_is_known_to_the_programs_that_inherit_it(sandboxed):
    done = collect(*TRACING, "--engine", "signal", sandboxed, "prctl", "kill", "timer_create",
                   "exec", "sh", "-c", f"{sandboxed} none kill none thread fork")
    assert done.out == "ok\n" and allocations() == 2 * ALLOCATIONS
    assert "seccomp filter forbids timers" in done.err


def test_the_library_stays_out_of_a_program_whose_filter_it_never_saw(sandboxed):
    done = collect("--engine", "signal", sandboxed, "raw", "kill", "timer_create", "exec",
                   sandboxed, "none", "kill", "none", "thread")
    assert done.out == "ok\n" and "under a seccomp filter" in done.err


BY_SECCOMP = "-DRAW_CALL=SYS_seccomp,SECCOMP_SET_MODE_FILTER,0"
BY_PRCTL = "-DRAW_CALL=SYS_prctl,PR_SET_SECCOMP,SECCOMP_MODE_FILTER"


@pytest.mark.parametrize("call", [BY_SECCOMP, BY_PRCTL], ids=["seccomp", "prctl"])
@pytest.mark.parametrize("inlining", ["-URAW_IS_INLINED", "-DRAW_IS_INLINED"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_library_stays_out_of_a_program_that_installs_a_filter_by_itself(call, inlining, level):
    need_perf()
    program = build("harm/sandboxed.c", call, inlining, level)
    done = collect(program, "raw", "kill", "getpid", "thread", "fork")
    assert done.out == "ok\n" and "seccomp filter without the C library" in done.err
    assert cpu(functions(), "work") > 0


def test_tracing_a_program_that_can_install_a_filter_by_itself_comes_with_a_warning():
    done = collect("-H", "on", build("harm/sandboxed.c", BY_SECCOMP), "raw", "kill", "none", "work")
    assert "the target may be killed" in done.err and allocations() == ALLOCATIONS


@pytest.mark.parametrize("action", ["kill", "errno"])
def test_a_filter_that_the_collector_passes_on(sandboxed, action):
    done = run(sandboxed, "prctl", action, "timer_create", "exec", "cdbx-collect", "-H", "on",
               sandboxed, "none", "kill", "none", "thread")
    assert done.out == "ok\n" and allocations() == ALLOCATIONS
    assert "seccomp filter" in done.err and "ulimit" not in done.err


def record_running(target, *command):
    """Attaches, lets the target do its work, and returns what the collector said."""
    read_until(target.stdout, "ready")
    recorder = background(*command, "-g", "job.erg", "-o", "test.1.er", "-P", target.pid,
                          stderr=subprocess.PIPE)
    wait_until(lambda: Path("job.erg").exists() or recorder.poll() is not None)
    assert target.communicate("\n")[0] == "ok\n" and target.returncode == 0
    return recorder.communicate()[1]


@pytest.mark.parametrize("how, rule, user", [
    ("prctl", "service", tuple), ("prctl", "mremap", tuple), ("strict", "none", tuple),
    ("prctl", "service", as_ordinary_user)])
def test_a_sandboxed_process_is_profiled_from_outside(sandboxed, how, rule, user):
    need_perf()
    target = background(*user(), sandboxed, how, "kill", rule, "wait", "work")
    said = record_running(target, *user(), "cdbx-collect", "-p", "on")
    assert "from outside" in said and "seccomp filter" in said
    assert cpu(functions(), "work") > 0


def test_heap_tracing_enters_a_sandbox_that_allows_it(sandboxed):
    need_root()
    target = background(sandboxed, "prctl", "kill", "service", "wait", "work", "thread")
    record_running(target, "cdbx-collect", "-H", "on")
    assert allocations() == 2 * ALLOCATIONS


def test_heap_tracing_is_refused_for_a_sandbox_that_forbids_it(sandboxed):
    target = background(sandboxed, "prctl", "kill", "mremap", "wait", "work")
    read_until(target.stdout, "ready")
    done = run("cdbx", "-q", "--batch", "-c", f"attach {target.pid}; collector heaptrace on enable",
               status=1)
    assert "seccomp filter" in done.err
    assert target.communicate("\n")[0] == "ok\n"


def test_an_ordinary_container_keeps_full_tracing(sandboxed):
    script = (f"mkfifo in out; {sandboxed} none kill none wait thread <in >out & exec 3>in 4<out; "
              "read ready <&4; cdbx-collect -H on -g job.erg -o test.1.er -P $! 3>&- & "
              "until [ -e job.erg ] || ! kill -0 $!; do sleep 0.02; done; echo >&3; cat <&4; wait")
    done = run(*without_perf(), "sh", "-c", script)
    assert done.out == "ok\n" and "seccomp" not in done.err
    assert allocations() == ALLOCATIONS


def listed_calls():
    text = (SOURCE / "common/format/system_calls.def").read_text()
    return set(re.findall(r"^CALL\(\w+, (\w+),", text, re.M))


def test_every_way_from_the_library_to_the_kernel_is_guarded_and_listed():
    need("nm")
    files = [path for path in (SOURCE / "libcollector").rglob("*.[ch]")
             if path.parent.name not in ("mpi", "api") and "arch" not in path.parts]
    files += [SOURCE / "common/format" / name for name in ("events.c", "stack_table.c", "system.h")]
    texts = {path.name: path.read_text() for path in files}
    named = set(re.findall(r"\bSYS_(\w+)", "".join(texts.values())))
    assert named - listed_calls() == {"seccomp"}  # which only the target makes
    assert {name for name, text in texts.items() if "machine_call(" in text} == {
        "sandbox.c", "filter_wrappers.c"}
    imports = run("nm", "-D", "--undefined-only", "--just-symbols", BUILD / ".libs/libcollector.so")
    guarded = set(re.findall(r"^ +X\((\w+),", texts["sandbox.h"], re.M))
    assert not {name for line in imports.out.split() if (name := line.split("@")[0]) not in guarded
                and not WITHOUT_CALLS.fullmatch(name)}


def test_the_library_makes_no_system_call_that_its_list_lacks(sandboxed):
    need("strace")
    steps = [sandboxed, "none", "kill", "none", "thread", "fork", "exec", sandboxed, "none", "kill",
             "none", "work"]

    def calls_of(*prefix):
        run(*prefix, "strace", "-f", "-qq", "-o", "calls", *steps)
        return set(re.findall(r"^\d+ +(\w+)\(", Path("calls").read_text(), re.M))

    added = calls_of("cdbx-collect", *TRACING, "-r", "deadlock", "--engine", "signal") - calls_of()
    assert "timer_create" in added and not added - listed_calls()
