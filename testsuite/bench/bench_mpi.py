"""The cost of MPI tracing, and of reading a large job."""
import shutil
from pathlib import Path

from harness import truths
from measure import alternate, show, wall_seconds
from mpi_jobs import LIBRARIES, build_for, launch, trace


def bench_ping_pong():
    for library in LIBRARIES:
        program = build_for(library, "ping_pong.c")
        call_ns = alternate(alone=lambda: truths(launch(library, 2, program).out)["call_ns"],
                            traced=lambda: truths(trace(library, 2, program).out)["call_ns"])
        show(f"MPI tracing, added to a call of {call_ns['alone']:.0f} ns under {library}",
             call_ns["traced"] - call_ns["alone"], 300, unit="ns", against="budget", at_most=1)


def bench_large_group():
    """Imitates a job of 1,000 ranks by copying the experiments of a job of four."""
    trace("openmpi", 4, build_for("openmpi", "ring.c"), 1000)
    ranks = sorted(Path().glob("job.*.er"))
    names = [shutil.copytree(ranks[number % 4], f"copy.{number}.er") for number in range(1000)]
    for size in (100, 1000):
        Path(f"{size}.erg").write_text("\n".join(["#analyzer experiment group", *names[:size]]))

    def reading(size):
        return lambda: wall_seconds("cdbx-print", "-functions", "-mpi", f"{size}.erg")
    seconds = alternate(small=reading(100), large=reading(1000))
    show("reading 1,000 ranks", seconds["large"], 10 * seconds["small"], unit="s",
         against="ten times 100 ranks", at_most=1.2)
