"""What scenario tests share.

A test starts in an empty folder, with an empty home and the built programs first on PATH:

    program = build("workloads/split.c")
    session = cdbx(program, "collector enable; stop in heavy; run 0.2; where")
    assert "stopped in heavy" in session.out
    assert functions("test.1.er")["<Total>"]["i.totalcpu"] > 0
"""
import contextlib
import fcntl
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CDBX_BUILD", SOURCE / "build")).resolve()
TARGETS = SOURCE / "testsuite/targets"
TIME_LIMIT_S = 180
SANITIZER_REPORT = re.compile(r"ERROR: (Address|Leak)Sanitizer|: runtime error: ")
API_FLAGS = [f"-I{SOURCE}/libcollector/api", f"-L{BUILD}/.libs", "-lcollectorAPI",
             f"-Wl,-rpath,{BUILD}/.libs"]
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}  # options of run and background
background_processes = []


@dataclass
class Result:
    status: int
    out: str
    err: str


def end_session(process):
    """Kills a process that was started as a session leader, and every process in its group."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run(*command, status=0, stdin="", env=None, is_timed=False, **options):
    """Runs a command. The test fails if its exit status is not `status`, unless that is None.

    A command that `is_timed` has no time limit: with one, Python notices its end up to 50 ms late.
    """
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                                   stdout=out, stderr=err, env={**os.environ, **(env or {})},
                                   start_new_session=True, **options)
        ended = True
        try:
            process.communicate(stdin.encode() if isinstance(stdin, str) else stdin,
                                None if is_timed else TIME_LIMIT_S)
        except subprocess.TimeoutExpired:
            ended = False
        finally:
            if process.poll() is None:
                end_session(process)
        out.seek(0)
        err.seek(0)
        result = Result(process.returncode, out.read().decode(errors="replace"),
                        err.read().decode(errors="replace"))
    shown = f"{' '.join(map(str, command))}\n{result.out[-4000:]}\n{result.err[-4000:]}"
    assert ended, f"no end after {TIME_LIMIT_S} s: {shown}"
    assert not SANITIZER_REPORT.search(result.err), shown
    assert status in (None, result.status), shown
    return result


def background(*command, **options):
    """Starts a process with text pipes. It is killed when the test ends."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, **options}
    process = subprocess.Popen([str(word) for word in command], start_new_session=True, **options)
    background_processes.append(process)
    return process


def end_background_processes():
    while background_processes:
        process = background_processes.pop()
        if process.poll() is None:
            end_session(process)


def wait_until(condition):
    """Polls until `condition()` is true. Use it only where there is no output to wait for."""
    deadline = time.monotonic() + TIME_LIMIT_S
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {TIME_LIMIT_S} s"
        time.sleep(0.02)


def need(*programs):
    """Skips the test unless these programs are installed."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def conda_tool(name, program):
    """The path of a program that testsuite/conda-tools installs. Skips the test if it is absent."""
    path = SOURCE / "build-tools" / name / "bin" / program
    if not path.exists():
        pytest.skip("needs a program that testsuite/conda-tools installs")
    return path


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def made_once(recipe, make):
    """Returns a folder that `make(folder)` has filled. All tests that pass the same `recipe` share
    the folder, so `make` runs once and no test may change the contents."""
    folder = Path(os.environ.get("CDBX_TEST_STORE", ".")).resolve()
    folder /= hashlib.sha1(repr(recipe).encode()).hexdigest()
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = Path(f"{folder}.done")
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            done.touch()
    return folder


def uses_current_folder(argument):
    """Whether a compiler may read or write one of the test's own files for this argument."""
    return os.getcwd() in argument or re.match(r"[^-/]|-[ILB][^/]|-gsplit-dwarf", argument)


def build(source, *flags, compiler=None, output=None):
    """Compiles a file of testsuite/targets into the current folder. `flags` override -O2 -g."""
    source = TARGETS / source
    compiler = compiler or ("g++" if source.suffix == ".cc" else "gcc")
    need(compiler)
    output = Path(output or source.stem).resolve()
    command = [compiler, "-O2", "-g", "-pthread", f"-I{TARGETS}", str(source), *map(str, flags)]
    if any(uses_current_folder(word) for word in command[1:]):
        run(*command, "-o", output)
    else:
        folder = made_once(command, lambda folder: run(*command, "-o", "output", cwd=folder))
        output.unlink(missing_ok=True)
        shutil.copy(folder / "output", output)
    return output


def line_of(source, marker):
    """The number of the one line of a file of testsuite/targets that holds `marker`."""
    lines = (TARGETS / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if marker in line]
    return number


def cdbx(program, commands, **options):
    """Runs cdbx in batch mode. By default the test fails if one of the commands fails."""
    return run("cdbx", "-q", "--batch", "-c", commands, *([program] if program else []), **options)


def collect(*arguments, **options):
    return run("cdbx-collect", *arguments, **options)


def report(*arguments):
    """The JSON object of one report, as in report("-limit", 5, "-threads", "test.1.er")."""
    return json.loads(run("cdbx-print", "-printmode", "json", *arguments).out)


def functions(experiment="test.1.er", *settings):
    """The function list by name. The metrics of functions that share a name are added up."""
    rows = {}
    for row in report(*settings, "-functions", experiment)["rows"]:
        known = rows.setdefault(row["name"], row)
        if known is not row:
            known.update({key: known[key] + row[key] for key in row if key[:2] in ("e.", "i.")})
    return rows


def cpu(rows, name):
    """The inclusive CPU time of a function, or 0 if no sample includes it."""
    return rows.get(name, {}).get("i.totalcpu", 0)


def experiments():
    return sorted(path.name for path in Path().glob("*.er"))


def truths(output):
    """What a target measured about itself and printed as `truth NAME VALUE` lines, by name."""
    return {name: float(value) for name, value in re.findall(r"^truth (\S+) (\S+)$", output, re.M)}
