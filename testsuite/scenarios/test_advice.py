"""Each rule of `advice`: a run where it fires, and one where it must not."""
import os

import pytest

from harness import build, collect, functions, line_of, report, run

HABITS = "advice/habits.c"


def advice(*habits, flags=(), options=()):
    collect("-p", "hi", *options, build(HABITS, *flags), *habits)
    return {row["rule"]: row for row in report("-advice", "test.1.er")["rows"]}


def test_plain_optimised_work_gets_no_advice():
    """None of: inlining, optimisation, division, memset, a serial phase, thin or cut data."""
    assert advice("compute") == {}
    assert "No rule found anything" in run("cdbx-print", "-advice", "test.1.er").out


def test_a_tiny_hot_function_is_worth_inlining():
    finding = advice("call")["inline-candidate"]
    assert finding["function"] == "tiny"
    assert "entry and exit" in finding["evidence"] and "static inline" in finding["remedy"]


def test_counted_calls_are_the_evidence_for_inlining():
    finding = advice(*["call"] * 4, options=["--count", "tiny"])["inline-candidate"]
    tiny = functions()["tiny"]
    assert f"called {tiny['e.calls']} times" in finding["evidence"]
    assert tiny["e.ns_per_call"] * tiny["e.calls"] == pytest.approx(tiny["e.totalcpu"] * 1e9, 0.01)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_only_unoptimised_code_is_called_so(compiler, level):
    collect("-p", "hi", build(HABITS, level, compiler=compiler), "divide")
    found = [row["function"] for row in report("-advice", "test.1.er")["rows"]
             if row["rule"] == "unoptimized"]
    assert found == (["divide"] if level == "-O0" else [])


def test_a_hot_division_is_marked_in_the_source_and_the_instructions():
    findings = advice("divide")
    assert findings["hot-division"]["line"] == line_of(HABITS, "the division")
    assert "inline-candidate" not in findings
    for listing, text in ("-source", "the division"), ("-asm", " div"):
        lines = run("cdbx-print", listing, "divide", "test.1.er").out.splitlines()
        [marked] = [line for line in lines if " ! " in line]
        assert text in marked
        assert any(line.startswith("! A division is hot") for line in lines)


def test_memset_is_charged_to_its_caller():
    finding = advice("clear")["memset-memcpy"]
    assert (finding["function"], finding["line"]) == ("clear", line_of(HABITS, "the memset"))
    assert "memset" in finding["evidence"]


def test_memcpy_is_found_also_with_external_code_hidden():
    assert "memcpy" in advice("copy")["memset-memcpy"]["evidence"]
    rows = report("-external", "hide", "-advice", "test.1.er")["rows"]
    assert [row["function"] for row in rows if row["rule"] == "memset-memcpy"] == ["copy"]


@pytest.mark.parametrize("habit, routine", [("clear", "memset"), ("copy", "memcpy")])
def test_filling_and_copying_are_found_in_a_libc_without_symbols(habit, routine):
    libc = run("gcc", "-print-file-name=libc.so.6").out.strip()
    run("objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", libc, "libc.so.6")
    finding = advice(habit, flags=("-fno-plt", f"-Wl,-rpath,{os.getcwd()}"))["memset-memcpy"]
    assert finding["function"] == habit and routine in finding["evidence"]
    assert list(functions())[1].startswith("<libc.so.6+")


@pytest.mark.parametrize("habit, routine", [("clear", "memset"), ("copy", "memcpy")])
def test_filling_and_copying_are_found_when_the_compiler_expands_them(habit, routine):
    finding = advice(habit, flags=("-mstringop-strategy=rep_byte",))["memset-memcpy"]
    assert finding["function"] == habit and routine in finding["evidence"]
    assert list(functions())[1] == habit


def test_short_lived_allocations():
    finding = advice("churn", options=("-H", "on"))["short-lived-allocations"]
    assert finding["line"] == line_of(HABITS, "the allocation")
    assert "blocks of 24 bytes" in finding["evidence"]


def test_allocations_that_are_kept_are_not_short_lived():
    assert "short-lived-allocations" not in advice("hoard", options=("-H", "on"))


def test_a_contended_lock():
    finding = advice("share", options=("-s", "on"))["contended-lock"]
    assert finding["line"] == line_of(HABITS, "the wait")
    assert "table_lock" in finding["evidence"]


def test_private_locks_and_joins_are_not_contention():
    assert "contended-lock" not in advice("own", options=("-s", "all"))


def test_a_serial_phase():
    finding = advice("compute", "parallel")["serial-phase"]
    assert finding["function"] in ("compute", "multiply", "scramble")


def test_parallel_work_has_no_serial_phase():
    assert "serial-phase" not in advice("parallel")


def test_a_helper_thread_does_not_make_a_program_parallel():
    assert "serial-phase" not in advice("help")


def test_a_short_run_is_too_thin():
    assert "may be off by" in advice("blink")["thin-data"]["evidence"]


def test_truncated_stacks():
    collect("-p", "hi", build("advice/lost.c"))
    rows = {row["rule"]: row for row in report("-advice", "test.1.er")["rows"]}
    assert rows["truncated-stacks"]["percent"] > 50
