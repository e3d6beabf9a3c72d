"""What a profile with Python's frames adds to a Python program, beside py-spy and memray."""
from harness import TARGETS, conda_tool
from measure import alternate, show, wall_seconds

COLLECT = ["cdbx-collect", "-O", "run.er", "-A", "off"]
SCRIPT = TARGETS / "workloads/interpreter.py"


def show_added(work, figures, **wording):
    show(work, figures["ours"] - figures["bare"], figures["peer"] - figures["bare"], unit="s",
         **wording)


def bench_cpu_profile():
    """Both take 100 samples a second."""
    job = [conda_tool("py-spy", "python3"), SCRIPT, 40]
    peer = [conda_tool("py-spy", "py-spy"), "record", "--native", "-f", "raw", "-o", "peer", "--"]
    # py-spy sometimes fails to wait for the program, after it has written its profile.
    figures = alternate(times=3, bare=lambda: wall_seconds(*job),
                        ours=lambda: wall_seconds(*COLLECT, *job),
                        peer=lambda: wall_seconds(*peer, *job, status=None))
    show_added("python3, added by a CPU profile", figures, against="py-spy record --native",
               at_most=1 / 4)


def compare_with_memray(work, env):
    """memray is quickest without compression, although our time includes ours."""
    python = conda_tool("py-spy", "python3")
    peer = [python, "-m", "memray", "run", "-q", "-f", "--no-compress", "-o", "peer"]
    figures = alternate(times=2, bare=lambda: wall_seconds(python, SCRIPT, env=env),
                        ours=lambda: wall_seconds(*COLLECT, "-H", "on", python, SCRIPT, env=env),
                        peer=lambda: wall_seconds(*peer, SCRIPT, env=env))
    show_added(work, figures, against="memray run, with Python's frames alone", at_most=3 / 4)


def bench_heap():
    compare_with_memray("python3, added by heap tracing with both kinds of frame", {})
    compare_with_memray("the same with PYTHONMALLOC=malloc", {"PYTHONMALLOC": "malloc"})
