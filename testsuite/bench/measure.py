"""What benchmarks share.

A file bench_NAME.py defines functions named bench_*. Each starts in an empty folder, may use the
scenario harness, and calls show() once for each figure that has a target. A benchmark is skipped if
it calls harness.need() for a program that is not installed.
"""
import os
import statistics
import time

import harness

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 3))


def wall_seconds(*command, **options):
    start = time.perf_counter()
    harness.run(*command, is_timed=True, **options)
    return time.perf_counter() - start


def alternate(times=1, **contenders):
    """Calls each function in turn, for several rounds, and returns the median of each by name.

    `times` multiplies the number of rounds. Raise it for short work, whose timing is noisier.
    """
    figures = {name: [] for name in contenders}
    for _ in range(times * ROUNDS):
        for name, measure in contenders.items():
            figures[name].append(measure())
    return {name: statistics.median(values) for name, values in figures.items()}


def show(work, ours, peer, *, unit, against, at_most):
    """Prints our figure as a ratio to the peer's, or to a fixed budget, beside the target."""
    ratio = ours / peer
    print(f"{work}: {ours:.4g} {unit}; {against} {peer:.4g} {unit}; ratio {ratio:.3f}, "
          f"target {at_most:.3f}: {'met' if ratio <= at_most else 'MISSED'}", flush=True)
