"""Programs that do something ordinary that has broken a profiler.

Each checks its own behaviour, prints `ok`, and prints `expect METRIC FUNCTION VALUE` for what the
function list must show. A `build:` line in its first comment replaces the compiler command.
"""
import ctypes.util
import re
import shutil

import pytest
from harness import TARGETS, build, cpu, functions, made_once, report, run

FOLDER = TARGETS / "awkward"
COLLECT = ["cdbx-collect", "-p", "hi", "-H", "on", "-s", "100", "-i", "on", "./program"]
DEBUG = ["cdbx", "-q", "-c",
         "ignore USR1; ignore TERM; ignore SEGV;"
         "collector profile timer 1m; collector heaptrace on;"
         "collector synctrace on; collector iotrace on; collector enable; run; quit", "./program"]
MOST_LOST_SHARE = 0.3  # of the CPU time that a function is expected to have


def compile_program(source):
    text = source.read_text()
    if "libjemalloc" in text and not ctypes.util.find_library("jemalloc"):
        pytest.skip("needs libjemalloc2")
    variables = {"SOURCE": str(source), "FLAGS": f"-O2 -g -pthread -I{FOLDER}"}
    lines = re.findall(r"^ \* build: (.*)$", text, re.M) or ["cc $FLAGS $SOURCE -o program"]
    built = made_once(source, lambda folder: run("sh", "-ec", "\n".join(lines), env=variables,
                                                 cwd=folder))
    shutil.copytree(built, ".", dirs_exist_ok=True)


def cpu_without_stacks(rows):
    """The CPU time whose stacks were lost from a full ring, if the report warns of that loss."""
    warnings = str(report("-functions", "test.1.er").get("warnings"))
    return cpu(rows, "<Unattributed>") if "records of stacks were lost" in warnings else 0


@pytest.mark.parametrize("source", sorted(FOLDER.glob("*.c*")), ids=lambda source: source.stem)
@pytest.mark.parametrize("command, refuse_perf", [(COLLECT, False), (DEBUG, True)],
                         ids=["collect", "debugger_without_perf"])
def test_program_behaves_and_is_measured(source, command, refuse_perf):
    compile_program(source)
    prefix = [build("without-perf.c")] if refuse_perf else []
    killed = " * ends: SIGKILL" in source.read_text()
    output = run(*prefix, *command, status=None if killed else 0).out
    assert "ok" in output.splitlines(), output
    rows = functions()
    for metric, name, value in re.findall(r"^expect (\S+) (\S+) (\S+)$", output, re.M):
        wanted = float(value)
        slack = 0.1 * wanted + 0.02 if metric.endswith(("totalcpu", "sync")) else 0
        shown = rows.get(name, {}).get(metric, 0)
        if metric.endswith("totalcpu") and shown < wanted - slack:
            slack += min(cpu_without_stacks(rows), MOST_LOST_SHARE * wanted)
        assert abs(shown - wanted) <= slack, (metric, name, wanted)
