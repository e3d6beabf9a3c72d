"""Profiles of Python programs: CPU time, waits, and the reports on them."""
import gzip
import json
import shutil
import time
from pathlib import Path

import pytest

from browser import run_in_browser
from harness import (TARGETS, background, build, cdbx, collect, cpu, functions, line_of,
                     made_once, need_root, report, run, truths, wait_until)
from privileges import as_ordinary_user, need_perf, with_kernel, without_perf
from pythons import ALL, configuration, python

WORK = TARGETS / "python_work.py"
PARTS = {"in_a_generator", "in_a_callback", "in_native_code", "in_a_task", "in_a_thread",
         "in_a_fork"}
OFFCPU = ["--offcpu", "-p", "off", "-S", "100ms", "-A", "off"]


def check_parts(output, experiment="test.1.er"):
    """A part's first and last samples may belong to its neighbours."""
    rows = functions(experiment, "-frames", "python")
    measured = truths(output)
    assert set(measured) == PARTS
    for name, seconds in measured.items():
        assert cpu(rows, name) == pytest.approx(seconds, abs=0.045), name
    return rows


def record_waits(command, waits):
    """Sends the program a byte each time that the next function of `waits` has the given metric."""
    def has_appeared(name, metric):
        done = run("cdbx-print", "-printmode", "json", "-frames", "python", "-functions",
                   "test.1.er", status=None)
        return done.status == 0 and any(row["name"] == name and row.get(metric)
                                        for row in json.loads(done.out)["rows"])

    process = background(*command)
    for name, metric in waits:
        wait_until(lambda: time.sleep(0.2) or has_appeared(name, metric))
        process.stdin.write("x")
        process.stdin.flush()
    process.communicate()
    assert process.returncode == 0


def warnings(experiment="test.1.er"):
    return run("cdbx-print", "-functions", experiment).err


@pytest.fixture
def profile():
    """One experiment, for the tests of reports."""
    folder = made_once(__name__, lambda folder: collect("-p", "hi", "-d", folder, python("debian"),
                                                        WORK, "compute"))
    return folder / "test.1.er"


@pytest.mark.parametrize("name", ALL)
def test_cpu_time_goes_to_the_python_function_that_used_it(name):
    rows = check_parts(collect("-p", "1", "-A", "off", python(name), WORK, "compute").out)
    assert "_PyEval_EvalFrameDefault" not in rows
    assert rows["in_native_code"]["object"] == WORK.name
    assert cpu(rows, "in_native_code") > 2 * rows["in_native_code"]["e.totalcpu"]


def test_an_ordinary_user_at_the_shortest_interval():
    prefix = as_ordinary_user()
    shutil.copy(WORK, ".")
    done = run(*prefix, "cdbx-collect", "-p", "100u", python("debian"), WORK.name, "compute")
    check_parts(done.out)
    assert "only the signal engine can read Python's frames" in done.err


def test_the_ring_engine_hands_python_to_signals_and_counts_its_time_once():
    need_perf()
    done = collect("--engine", "ring", "-p", "1", "sh", "-c",
                   f"{python('debian')} {WORK} nap in_a_thread nap compute; times")
    children = done.out.splitlines()[-1]
    rows = functions("test.1.er", "-frames", "python")
    assert cpu(rows, "in_a_fork") > 0.05 and cpu(rows, "timed") > 0.4
    used = sum(float(word.split("m")[1][:-1]) for word in children.split())
    assert cpu(rows, "<Total>") < used + 0.08
    assert "moved to the signal engine" in warnings()


def test_with_python_off_the_ring_engine_keeps_the_process():
    need_perf()
    collect("--engine", "ring", "--python", "off", python("debian"), WORK, "in_a_thread")
    assert "spin" not in functions() and "Python" not in warnings()


@pytest.mark.parametrize("name", ["debian", "3.14t"])
def test_attaching(name):
    need_root()
    target = background(python(name), WORK, "await_input", "compute")
    assert target.stdout.readline() == "ready\n"
    session = background("cdbx", "-q", "--batch", "-c",
                         f"attach {target.pid}; collector profile timer hi enable; echo open; cont")
    while "open" not in session.stdout.readline():
        assert session.poll() is None
    output = target.communicate("go\n")[0]
    session.communicate()
    check_parts(output)


def build_host(way):
    folder = configuration("debian", "LIBPL")
    library = configuration("debian", "LDLIBRARY")
    static = ["-no-pie", f"{folder}/{library[:-2]}a", "-lm", "-lz", "-lexpat"]
    flags = {"shared": [f"{folder}/{library}"], "loaded": [f'-DLOADS="{library}"'],
             "static": [*static, "-rdynamic"], "hidden": static}
    return build("python_host.c", *flags[way], output="host")


def test_an_interpreter_whose_symbols_are_not_exported():
    """It can import no extension module."""
    job = "-c", "import os\ndef job(): os.read(0, 1); return bytearray(70000)\njob()"
    record_waits(["cdbx-collect", "-H", "on", *OFFCPU, build_host("hidden"), *job],
                 [("job", "i.offcpu_io")])
    assert functions()["job"]["i.heapallocbytes"] == 70001
    run("strip", "host")
    collect("-H", "on", "./host", *job)
    assert "job" not in functions("test.2.er") and "with -rdynamic" in warnings("test.2.er")


@pytest.mark.parametrize("way", ["shared", "loaded", "static"])
def test_an_interpreter_inside_another_program(way):
    program = build_host(way)
    rows = check_parts(collect("-p", "hi", "--engine", "signal", program, WORK, "compute").out)
    assert cpu(rows, "host_calls_python") >= cpu(rows, "in_a_task")
    assert not {"Py_BytesMain", "_PyEval_EvalFrameDefault", "PyObject_Vectorcall"} & set(rows)


@pytest.mark.parametrize("version, words", [
    ("0x031000f0", "Python 3.16 runs, because that interpreter is not one of the versions"),
    ("0x030f00b1", "Python 3.15 runs, because that interpreter is an alpha or beta release"),
    ("0x030d00f0", "Python 3.13 runs, because that interpreter is not laid out as that version"),
    (None, "Python runs, because that interpreter is not one of the versions")])
def test_an_unknown_interpreter_gives_native_stacks_and_a_note(version, words):
    collect("-H", "on", build("python_impostor.c", "-rdynamic",
                              *([f"-DVERSION={version}"] if version else [])))
    assert functions()["PyEval_EvalCode"]["e.heapallocbytes"] == 1
    assert words in warnings()


def test_the_stacks_of_counters_say_that_they_lack_python():
    need_perf("page-faults:u")
    collect("-h", "page-faults,10", python("debian"), "-c", "pass")
    assert "counters lack Python's frames" in warnings()


@pytest.mark.parametrize("name", ["debian", "3.10", "3.12", "3.13", "3.14", "3.15"])
def test_a_wait_for_the_gil_is_named_with_its_holder(name):
    done = collect("-s", "on", "-A", "off", python(name), WORK, "contend")
    [hog] = [row["thread"] for row in report("-threads", "test.1.er")["rows"]
             if row.get("tid") == truths(done.out)["hog"]]
    locks = report("-frames", "python", "-locks", "test.1.er")
    waits = [row for row in locks["waiters"]
             if row["stack"][0].startswith("starve") and row.get("holding_threads") == [hog]]
    assert {(row["name"], row["kind"]) for row in waits} == {("Python's GIL", "GIL")}
    assert sum(row["total_seconds"] for row in waits) >= 0.05
    assert any(row.get("release_stack", [""])[0].startswith(("Hog.run", "run")) for row in waits)
    assert not locks["conditions"]


@pytest.mark.parametrize("name, rights", [
    ("debian", with_kernel), ("debian", as_ordinary_user), ("debian", without_perf),
    ("3.10", with_kernel), ("3.12", with_kernel), ("3.15", with_kernel)])
def test_time_off_the_cpu_has_python_stacks(name, rights):
    shutil.copy(WORK, ".")
    record_waits([*rights(), "cdbx-collect", *OFFCPU, python(name), WORK.name, "await_input",
                  "await_more_input", "contend_until_input"],
                 [("await_input", "i.offcpu_io"), ("await_more_input", "i.offcpu_io"),
                  ("<Waiting-for-GIL>", "e.offcpu_lock")])


def test_a_blocked_subinterpreter_has_the_frames_of_its_caller_too():
    record_waits(["cdbx-collect", *OFFCPU, python("debian"), TARGETS / "python_hazards.py",
                  "subinterpreter"], [("inner", "i.offcpu_io")])
    rows = functions()
    assert rows["subinterpreter"]["i.offcpu_io"] >= rows["inner"]["i.offcpu_io"]


def test_input_and_output_have_python_stacks():
    collect("-i", "on", python("debian"), "-c", "import os\ndef short(): os.write(1, b'a' * 3)\n"
            "def long(): os.write(1, b'a' * 50)\nfor each in [short, long] * 4: each()")
    rows = functions()
    assert (rows["short"]["i.iowritebytes"], rows["long"]["i.iowritebytes"]) == (12, 200)


def test_the_heap_reports_say_what_pythons_allocator_hides():
    for name, words in ("debian", "PYTHONMALLOC=malloc in its"), ("3.14t", "mimalloc, hides"):
        collect("-H", "on", "-A", "off", "-O", "test.1.er", python(name), "-c", "pass")
        assert words in run("cdbx-print", "-heap", "test.1.er").out
    collect("-H", "on", python("debian"), "-E", "-c", "pass", env={"PYTHONMALLOC": "malloc"})
    assert "without -E" in run("cdbx-print", "-leaks", "test.2.er").out


def test_source_annotates_a_function_and_a_file(profile):
    lines = WORK.read_text().splitlines()
    hot = line_of(WORK.name, "the hot line")
    rows = report("-frames", "python", "-source", WORK.name, profile)["rows"]
    assert [row["source"] for row in rows] == lines
    assert max(rows, key=lambda row: row.get("e.totalcpu") or 0)["line"] == hot
    rows = report("-source", "compute", profile)["rows"]
    assert rows[0]["source"].startswith("def compute") and rows[-1]["source"] == "    thread.join()"
    assert "use `source`" in run("cdbx-print", "-disasm", "compute", profile, status=1).err


def test_archived_source_outlives_its_file():
    shutil.copy(WORK, "job.py")
    collect("-A", "copy", python("debian"), "job.py", "in_a_thread")
    Path("job.py").unlink()
    assert "the hot line" in run("cdbx-print", "-source", "spin", "test.1.er").out


@pytest.mark.parametrize("format_name", ["folded", "callgrind", "pprof", "speedscope", "firefox",
                                         "perfetto"])
def test_an_export_carries_the_frames(profile, format_name):
    run("cdbx-print", "-export", format_name, "exported", profile)
    data = Path("exported").read_bytes()
    assert b"in_a_callback" in (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)


def test_an_export_follows_the_choice_of_frames(profile):
    for frames in "python", "native":
        run("cdbx-print", "-frames", frames, "-export", "folded", frames, profile)
    assert "<module>;compute;timed;in_a_generator;spin;" in Path("python").read_text()
    assert "in_a_generator" not in Path("native").read_text()


def test_the_closing_summary_starts_in_python():
    shown = run("script", "-qec", f"cdbx-collect {python('debian')} {WORK} in_a_thread",
                "/dev/null").out
    assert "spin" in shown and "_PyEval" not in shown
    assert "cdbx-print -frames python -functions" in shown


def test_the_page_starts_in_python_and_has_the_other_frames(profile):
    run("cdbx-print", "-export", "html", "python.html", profile)
    Path("expected.json").write_text(json.dumps({
        frames: report("-frames", frames, "-functions", profile)["rows"]
        for frames in ("python", "mixed", "native")}))
    run_in_browser("python.test.mjs")


def test_the_debugger_records_and_analyzes_python_frames():
    session = cdbx(python("debian"), f"collector enable; run {WORK} in_a_thread;"
                   "analyze; analyze functions")
    _, summary, whole = session.out.split("Functions sorted")
    assert "spin" in summary and "_PyEval" not in summary
    assert "in_a_thread" in whole and "_PyEval" in whole
