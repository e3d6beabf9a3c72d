"""Programs built with a sanitizer run as they do alone, and stop at their first report."""
import re
from pathlib import Path

import pytest

from control import marked
from harness import build, cdbx

SOURCE = "memory/sanitized.c"
pytestmark = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def debug(compiler, sanitizer, case, before="", after=""):
    """What cdbx has printed. The target's standard error goes to the file `report`."""
    program = build(SOURCE, "-O0", f"-fsanitize={sanitizer}", compiler=compiler)
    defaults = dict.fromkeys(["ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS"], "")
    result = cdbx(program, f"{before}\nrun {case} 2> report\n{after}", env=defaults)
    assert result.err == ""
    return result.out


@pytest.mark.parametrize("case", ["clean", "threads"])
@pytest.mark.parametrize("sanitizer", ["address", "undefined", "thread", "leak"])
def test_a_sound_program_ends_cleanly(compiler, sanitizer, case):
    assert "exit code is 0" in debug(compiler, sanitizer, case)
    assert Path("report").read_text() == ""


@pytest.mark.parametrize("mode", ["parent", "both"])
def test_the_leak_check_of_a_forked_child(compiler, mode):
    out = debug(compiler, "address", "forks", f"dbxenv follow_fork_mode {mode}")
    assert "child 2" in out and "exit code is 0" in out


@pytest.mark.parametrize("sanitizer, case, words, code", [
    ("address", "overflow", "AddressSanitizer reports heap-buffer-overflow", 1),
    ("address", "copy", "AddressSanitizer reports heap-buffer-overflow", 1),
    ("undefined", "undefined", "UndefinedBehaviorSanitizer reports signed-integer-overflow", 0),
    ("thread", "race", "ThreadSanitizer reports data race", 66),
])
def test_the_first_report_stops_in_the_users_frame(compiler, sanitizer, case, words, code):
    out = debug(compiler, sanitizer, case, after="frame; sh cp report at-stop; cont")
    [line] = marked(SOURCE, case)
    assert words in out and re.search(rf"\] {case}\(.*line {line} ", out)
    assert f"sanitized.c:{line}" in Path("at-stop").read_text()
    assert f"exit code is {code}" in out


@pytest.mark.parametrize("sanitizer, code", [("address", 1), ("leak", 23)])
def test_leaks_are_found(compiler, sanitizer, code):
    out = debug(compiler, sanitizer, "leak", after="cont")
    assert "LeakSanitizer reports memory-leak" in out and f"exit code is {code}" in out
    assert "stopped in _start" not in out
    assert "detected memory leaks" in Path("report").read_text()


def test_a_wild_pointer_stops_at_the_signal_and_then_at_the_report(compiler):
    out = debug(compiler, "address", "wild", after="continue; frame")
    assert "signal SEGV" in out and "AddressSanitizer reports SEGV" in out and "] wild(" in out


@pytest.mark.parametrize("before, count", [
    ("dbxenv sanitizer_stop off", 0), ("dbxenv sanitizer_stop all", 2), ("stop sanitizer", 2)])
def test_which_reports_stop(compiler, before, count):
    out = debug(compiler, "undefined", "undefined", before, "cont;" * count)
    assert out.count("Sanitizer reports") == count and "exit code is 0" in out
