"""How fast cdbx-print reads: beside heaptrack_print, and as experiments grow."""
import random
import shutil
from pathlib import Path

from forge import MS, Story
from harness import TARGETS, build, collect, need, run
from measure import alternate, show, wall_seconds

PYTHON = ("/usr/bin/python3", TARGETS / "workloads/interpreter.py")
ON_MALLOC = {"PYTHONMALLOC": "malloc"}


def reading(*arguments):
    return lambda: wall_seconds("cdbx-print", *arguments)


def peak_megabytes(*arguments):
    result = run("/usr/bin/time", "-f", "%M", "cdbx-print", *arguments)
    return int(result.err.splitlines()[-1]) / 1024


def bench_heap_experiment():
    need("heaptrack", "heaptrack_print", PYTHON[0])
    collect("-p", "off", "-H", "on", *PYTHON, env=ON_MALLOC)
    run("heaptrack", "-o", "peer", *PYTHON, env=ON_MALLOC)
    [peer] = Path().glob("peer.*")
    seconds = alternate(ours=reading("-heap", "-leaks", "test.1.er"),
                        peer=lambda: wall_seconds("heaptrack_print", peer))
    show("reading the heap of interpreter.py", seconds["ours"], seconds["peer"], unit="s",
         against="heaptrack_print", at_most=0.5)


def bench_ten_times_the_events():
    need("/usr/bin/time")
    churn = build("workloads/churn.c")
    collect("-o", "small.er", "-p", "off", "-H", "on", churn, 1_000_000)
    collect("-o", "large.er", "-p", "off", "-H", "on", churn, 10_000_000)
    seconds = alternate(small=reading("-heap", "small.er"), large=reading("-heap", "large.er"))
    show("reading ten times the events", seconds["large"], seconds["small"], unit="s",
         against="a tenth", at_most=12)
    show("memory for ten times the events", peak_megabytes("-heap", "large.er"),
         peak_megabytes("-heap", "small.er"), unit="MB", against="a tenth", at_most=1.5)


def bench_million_samples():
    """Eight threads, on 20,000 stacks of 5,000 functions that are 30 frames deep on average."""
    chance, story, stacks = random.Random(1), Story(), [["main"]]
    while len(stacks) < 20_000:
        caller = chance.choice(stacks)[:50]
        stacks.append(caller + [f"f{chance.randrange(5000)}" for _ in range(3)])
    for stack in stacks:
        story.add("clock", stack=stack, cpu_ns=MS)
    samples = [line.split("\t") for line in story.lines if line.endswith(f"\t{MS}")]
    story.lines += [f"{kind}\t1\t{100 + i % 8}\t{story.now + i * MS // 8}\t{stack}\t{MS}"
                    for i, (kind, _, _, _, stack, _) in enumerate(chance.choices(samples, k=10**6))]
    story.idle(10**6 / 8)
    seconds = alternate(ours=reading("-functions", story.save()))
    show("functions of a million samples", seconds["ours"], 1, unit="s", against="the budget",
         at_most=1)


def bench_large_group():
    collect("-o", "one.er", "-p", "hi", "-H", "on", build("workloads/churn.c"), 5000)
    for rank in range(1000):
        shutil.copytree("one.er", f"job.{rank}.er")
    for size in 100, 1000:
        Path(f"{size}.erg").write_text("".join(f"job.{rank}.er\n" for rank in range(size)))
    seconds = alternate(small=reading("-functions", "100.erg"),
                        large=reading("-functions", "1000.erg"))
    show("a group of 1,000 experiments", seconds["large"], seconds["small"], unit="s",
         against="one of 100", at_most=12)
