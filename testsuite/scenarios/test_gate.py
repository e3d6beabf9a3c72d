"""Comparisons of runs and of groups, and `fail_above`."""
import signal
from pathlib import Path

import pytest

from forge import CLOCK, EXEC, MPI, Story
from harness import report, run


def save_run(name, milliseconds, status=0, rank=None):
    story = Story(CLOCK if rank is None else CLOCK | MPI)
    story.start_process(2, EXEC, pid=100)
    if rank is not None:
        story.add("mpi_rank", rank=rank, rank_count=2)
    story.add("clock", stack="main work", cpu_ns=milliseconds * 500_000)
    story.add("clock", stack="main rest", cpu_ns=milliseconds * 500_000)
    story.add("process_end", wait_status=status)
    return story.save(name)


def save_group(name, *milliseconds, ranks=(None,)):
    members = [save_run(f"{name}.{number}.{rank}.er", cost, rank=rank)
               for number, cost in enumerate(milliseconds) for rank in ranks]
    Path(f"{name}.erg").write_text("\n".join(members))
    return f"{name}.erg"


def gate(percent, *inputs, status):
    result = run("cdbx-print", "-compare", "on", "-fail_above", percent, *inputs, status=status)
    return result.out + result.err


def test_a_total_is_exact_however_few_its_samples():
    pair = save_run("a.er", 200), save_run("b.er", 215)
    assert "e.totalcpu of <Total> rose by 7.5%" in gate(5, *pair, status=1)
    said = gate(10, *pair, status=0)
    assert "cannot resolve the 10% of fail_above in any row but <Total>" in said


def test_what_focus_picks_is_not_exact():
    said = gate(5, "-focus", "work", save_run("a.er", 200), save_run("b.er", 215), status=0)
    assert "warning: the data cannot resolve the 5%" in said


def test_groups_are_compared_by_their_mean_run():
    pair = save_group("old", 99, 101), save_group("new", 100, 98, 102, 100, 100)
    assert "warning" not in gate(5, *pair, status=0)
    total = report("-compare", "on", "-functions", *pair)["rows"][0]
    assert [total[f"{part}e.totalcpu"] for part in ("base.", "", "spread.base.", "spread.")] == (
        pytest.approx([0.1, 0.1, 0.001414214, 0.001414214]))
    assert "rose by 20.0%" in gate(5, pair[1], save_group("slow", 119, 121), status=1)


def test_a_rise_within_the_spread_between_runs_passes_with_a_warning():
    said = gate(5, save_group("old", 80, 100, 120), save_group("new", 90, 110, 130), status=0)
    assert "cannot resolve the 5% of fail_above: e.totalcpu of <Total> changed by +10.0%" in said


def test_the_ranks_of_a_job_are_one_run():
    pair = save_group("old", 100, ranks=(0, 1)), save_group("new", 100, 100, ranks=(0, 1))
    total = report("-compare", "on", "-functions", *pair)["rows"][0]
    assert total["base.e.totalcpu"] == total["e.totalcpu"] == 0.2


@pytest.mark.parametrize("status, outcome", [(signal.SIGSEGV, "signal SEGV"), (3 << 8, "exit 3")])
def test_a_run_that_ended_differently_fails(status, outcome):
    good, bad = save_run("good.er", 100), save_run("bad.er", 10, int(status))
    assert f"bad.er ended differently ({outcome}) from good.er" in gate(5, good, bad, status=1)
    assert "ended differently" in gate(5000, bad, good, status=1)
    Path("mixed.erg").write_text(f"{save_run('also.er', 100)}\n{bad}\n")
    assert "bad.er ended differently" in gate(5, good, "mixed.erg", status=1)
    assert "ended differently" in run("cdbx-print", "-compare", "on", good, bad).err
    gate(5, bad, save_run("as_bad.er", 10, int(status)), status=0)
