"""Runs real programs alone and with clock, heap and lock collection, and compares them with perf.

The difference between two profiles is the largest in exclusive share, in percentage points, among
the ten hottest functions of either. perf also profiles each run that cdbx profiles, and the
difference between those two profiles decides the verdict. The difference from perf's profile of the
program alone is only shown: it includes the collector's overhead and the change from run to run.

Servers are attached to while they run; see servers.py. python_checks.py has checks of its own.

usage: run.py [PROGRAM...]
"""
import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "scenarios"))
import harness  # noqa: E402
import privileges  # noqa: E402
import probe_checks  # noqa: E402
import programs  # noqa: E402
import python_checks  # noqa: E402
import servers  # noqa: E402
import shares  # noqa: E402

# At a 4 ms tick, sampling noise alone reaches 8 points in a run of a second or two.
MOST_POINTS = 10
# The difference leaves out time without a stack, so that time has its own limit.
MOST_PERCENT_WITHOUT_STACK = 30
TIME_LIMIT_S = 900
# perf leaves a descriptor of its own open in the program, which CPython's tests notice.
PERF = [*"perf record -q -N -e cpu-clock -F 997 -g --user-callchains --".split(),
        "sh", "-c", 'exec "$@" 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-', "sh"]
HEADINGS = ("Program", "Under", "User", "Engine", "Result", "No stack", "From perf on the same run",
            "From perf on the program alone", "Verdict")
PASSED_SIGNALS = "HUP INT QUIT PIPE TERM USR1 USR2"


def alone(program):
    return program.command


def cdbx_collect(program):
    tracing = [] if program.is_static else ["-H", "on", "-s", "on"]
    return ["cdbx-collect", "-p", "hi", *tracing, *program.command]


def cdbx(program):
    tracing = "" if program.is_static else "heaptrace on synctrace on"
    return ["cdbx", "-q", "-c",
            f"ignore {PASSED_SIGNALS}; collector profile timer hi {tracing} enable;"
            f"run {shlex.join(program.command[1:])} > out; quit $exitcode", program.command[0]]


def execute(program, way, user, prefix):
    """Runs the program in a new folder, and returns that folder and the exit status."""
    folder = Path(f"{way.__name__}-{user}").resolve()
    folder.mkdir()
    folder.chmod(0o777)
    environment = {"PATH": f"{harness.BUILD}:/usr/local/bin:{os.defpath}", "LANG": "C.UTF-8",
                   "HOME": str(folder), "TMPDIR": str(folder)}
    with open(folder / ("session" if way is cdbx else "out"), "w") as out, \
            open(folder / "errors", "w") as errors:
        (folder / "out").touch()
        (folder / "out").chmod(0o666)
        process = harness.background("env", "--default-signal", *prefix, *way(program), cwd=folder,
                                     env=environment, stdin=subprocess.DEVNULL, stdout=out,
                                     stderr=errors)
    program.drive(folder)
    return folder, process.wait(TIME_LIMIT_S)


def users():
    if os.geteuid() != 0:
        return {"ordinary": ()}
    is_readable = privileges.succeeds(*privileges.AS_NOBODY, f"{harness.BUILD}/cdbx", "--version")
    return {"root": (), **({"ordinary": privileges.AS_NOBODY} if is_readable else {})}


def show(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def check(prepare):
    """Prints a row for each way and user, and returns whether all passed."""
    program = prepare()
    undisturbed = shares.of_perf(execute(program, alone, "perf", PERF)[0])
    all_pass = True
    for user, prefix in users().items():
        folder, status = execute(program, alone, user, prefix)
        assert status == 0, f"it fails alone, in {folder}"
        expected = status, program.outcome(folder)
        for way in (cdbx, cdbx_collect):
            folder, status = execute(program, way, user, [*PERF, *prefix])
            is_same = (status, program.outcome(folder)) == expected
            ours = shares.Experiment(folder)
            points, from_same_run = shares.largest_difference(
                shares.with_collector_pooled(ours.shares()),
                shares.with_collector_pooled(ours.shares_of(shares.of_perf(folder))))
            _, from_alone = shares.largest_difference(ours.shares_of_own_work(),
                                                      ours.shares_of(undisturbed))
            no_stack = ours.shares()[shares.NO_STACK]
            passes = is_same and points <= MOST_POINTS and no_stack <= MOST_PERCENT_WITHOUT_STACK
            show(prepare.__name__, way.__name__.replace("_", "-"), user, ours.engine,
                 "same" if is_same else "DIFFERENT", f"{no_stack:.1f}%",
                 from_same_run, from_alone, "pass" if passes else "FAIL")
            all_pass &= passes
    return all_pass


def check_in_scratch_folder(prepare):
    folder = tempfile.mkdtemp(prefix=f"cdbx-{prepare.__name__}-")
    os.chmod(folder, 0o755)
    passes = False
    try:
        with contextlib.chdir(folder):
            harness.need("nm", "readelf")
            privileges.need_perf()
            passes = (servers.check_both_engines(prepare, show) if prepare in servers.ALL
                      else python_checks.check(prepare, show)
                      if prepare in python_checks.ALL + probe_checks.ALL
                      else check(prepare))
    except pytest.skip.Exception as reason:
        print(f"{prepare.__name__}: skipped: {reason}", flush=True)
        passes = True
    finally:
        harness.end_background_processes()
        if passes:
            shutil.rmtree(folder)
        else:
            print(f"{prepare.__name__}: the runs are kept in {folder}", flush=True)
    return passes


def main(names):
    os.environ["PATH"] = f"{harness.BUILD}:{os.environ['PATH']}"
    tables = [(programs.ALL, HEADINGS), (servers.ALL, servers.HEADINGS),
              (python_checks.ALL, python_checks.HEADINGS),
              (probe_checks.ALL, probe_checks.HEADINGS)]
    known = {prepare.__name__: prepare for table, _ in tables for prepare in table}
    if set(names) - set(known):
        return f"the programs are: {' '.join(known)}"
    verdicts = []
    for table, headings in tables:
        chosen = [known[name] for name in names or known if known[name] in table]
        if chosen:
            show(*headings)
        verdicts += map(check_in_scratch_folder, chosen)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
