"""OpenMP programs: workers under the call that opened their region, named waits, and advice."""
import re

import pytest

from harness import build, collect, cpu, functions, report, run
from privileges import need_perf
from whole_stacks import folded

REGIONS = "runtimes/regions.c"
SLEEPING = {"OMP_WAIT_POLICY": "passive"}
BRIEFLY = {**SLEEPING, "ROUNDS": "4"}
both_runtimes = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def record(compiler, *shapes, flags=(), options=(), env=SLEEPING):
    program = build(REGIONS, "-fopenmp", *flags, compiler=compiler)
    return collect("-p", "hi", *options, program, *shapes, env=env)


def uncut(*settings):
    """The kernel cannot always copy a stack. Few may be cut."""
    stacks = folded(*settings)
    kept = [(stack, cost) for stack, cost in stacks if stack[0] != "<Truncated-stack>"]
    assert sum(cost for _, cost in kept) > 0.9 * sum(cost for _, cost in stacks)
    return kept


def share_of_work(*callers):
    """The share of the time in `work` whose stacks have these callers, in this order."""
    def has_callers(stack):
        rest = iter(stack)
        return all(caller in rest for caller in callers)
    stacks = [(stack, cost) for stack, cost in uncut() if "work" in stack]
    return sum(cost for stack, cost in stacks if has_callers(stack)) / sum(c for _, c in stacks)


def warnings():
    return run("cdbx-print", "-functions", "test.1.er").err


@both_runtimes
@pytest.mark.parametrize("shape", ["results", "tasks", "teams"])
def test_every_kind_of_region_gives_its_usual_result(compiler, shape):
    alone = run(build(REGIONS, "-fopenmp", compiler=compiler), shape, env=SLEEPING)
    assert record(compiler, shape, options=["-H", "on", "-s", "on"]).out == alone.out


@both_runtimes
@pytest.mark.parametrize("shape", ["callers", "concurrent"])
def test_a_region_is_charged_to_the_caller_that_opened_it(compiler, shape):
    record(compiler, shape, options=["-H", "on"])
    assert share_of_work("heavy_caller", "shared_region", "work") == pytest.approx(0.75, abs=0.15)
    assert share_of_work("light_caller", "shared_region", "work") == pytest.approx(0.25, abs=0.15)
    assert share_of_work("shared_region", "work") == 1
    assert "OpenMP" not in warnings()
    leaks = [row for row in report("-leaks", "test.1.er")["rows"] if row["bytes"] in (20000, 200)]
    assert [("heavy_caller" in str(row), "light_caller" in str(row)) for row in leaks] == [
        (True, False), (False, True)]


@both_runtimes
def test_the_recorded_stacks_are_still_there(compiler):
    record(compiler, "callers", env=BRIEFLY)
    shown, recorded = functions(), functions("test.1.er", "-viewmode", "machine")
    runtime = re.compile(r"libg?omp")
    assert not any(runtime.match(row.get("object", "")) for row in shown.values())
    assert any(runtime.match(row.get("object", "")) for row in recorded.values())
    assert not any(name.startswith("<OpenMP") for name in recorded)
    assert not any({"main", "work"} <= set(stack) for stack, _ in folded("-viewmode", "machine"))
    hidden = next(name for name, row in recorded.items() if runtime.match(row.get("object", "")))
    assert f"*{hidden}" in run("cdbx-print", "-csingle", hidden, "test.1.er").out
    for name in "<Total>", "work":
        assert cpu(shown, name) == cpu(recorded, name) > 0


@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++"])
def test_nested_regions_and_tasks_stand_under_main(compiler):
    record(compiler, "nested", "tasks")
    stacks = [" ".join(stack) for stack, _ in uncut() if any(f.startswith("work") for f in stack)]
    nested = [stack for stack in stacks if re.search(r"main run outer.* inner.* work", stack)]
    tasks = [stack for stack in stacks if re.search(r"main run tasks.* sum_by_tasks.* work", stack)]
    assert nested and tasks and sorted(nested + tasks) == sorted(stacks)


@both_runtimes
def test_waits_are_named(compiler):
    # On a busy machine a thread that yields runs for moments too short to be sampled.
    record(compiler, "waits", options=["--offcpu"], env={**SLEEPING, "KMP_USE_YIELD": "0"})
    rows = functions()
    for name in "<OpenMP barrier>", "<OpenMP lock>", "<OpenMP idle>":
        assert rows[name]["e.offcpu"] + rows[name]["e.totalcpu"] > 0, name
    for stack, _ in uncut("-sort", "e.offcpu"):
        if stack[-1] in ("<OpenMP barrier>", "<OpenMP lock>"):
            assert "waits" in stack
        elif stack[-1] == "<OpenMP idle>":
            assert len(stack) == 1


@both_runtimes
def test_advice_tells_uneven_work_from_even(compiler):
    def findings():
        return [row for row in report("-advice", "test.1.er")["rows"]
                if row["rule"] == "openmp-imbalance"]
    record(compiler, "even", "even")
    assert findings() == []
    record(compiler, "uneven", "uneven", options=["-O", "test.1.er"])
    [finding] = findings()
    assert finding["function"] == "uneven" and "the busiest of 2 threads" in finding["evidence"]
    assert 30 <= int(re.search(r"(\d+)% shorter", finding["evidence"])[1]) <= 50


@both_runtimes
@pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"]])
def test_the_source_of_a_routine_includes_its_loop(compiler, flags):
    record(compiler, "even", flags=flags, env=BRIEFLY)
    lines = {row["source"].strip(): row for row in report("-source", "uneven", "test.1.er")["rows"]}
    assert lines["work(ms);"]["i.totalcpu"] == cpu(functions(), "work")
    assert any("the end of the loop" in line for line in lines)
    assert not any("inner" in line for line in lines)


def test_fortran():
    collect("-p", "hi", build("runtimes/triangle.f90", "-fopenmp", "-J.",
                              compiler="gfortran"), env=SLEEPING)
    rows = functions()
    [body] = [name for name in rows if "_omp_fn" in name]
    assert cpu(rows, "shapes::triangle") >= cpu(rows, body) > 0
    [line] = [row for row in report("-source", "triangle", "test.1.er")["rows"]
              if "the work" in row["source"]]
    assert line["e.totalcpu"] > 0


def test_plugins_with_a_runtime_each():
    plugins = [build(REGIONS, "-fopenmp", "-shared", "-fPIC", compiler=compiler,
                     output=f"{compiler}.so") for compiler in ("gcc", "clang")]
    collect("-p", "hi", build("runtimes/plugins.c"), "callers", *plugins, "libm.so.6", env=BRIEFLY)
    assert share_of_work("main", "run", "shared_region", "work") == 1
    assert "OpenMP" not in warnings()


@both_runtimes
def test_a_runtime_that_comes_with_the_last_plugin_is_followed_from_its_second_region(compiler):
    plugin = build(REGIONS, "-fopenmp", "-shared", "-fPIC", compiler=compiler)
    collect("-p", "hi", build("runtimes/plugins.c"), "callers", plugin, env=SLEEPING)
    assert share_of_work("main", "run", "heavy_caller", "work") == pytest.approx(0.72, abs=0.15)
    assert share_of_work("main", "run", "light_caller", "work") == pytest.approx(0.25, abs=0.15)


def test_a_static_program_is_placed_by_samples():
    need_perf()
    record("gcc", "even", "even", flags=["-static"])
    assert share_of_work("main", "run", "uneven", "work") > 0.6
    assert not any(name.startswith(("gomp_", "GOMP_")) and row["e.totalcpu"]
                   for name, row in functions().items())
    assert "regions whose start was not recorded" in warnings()
