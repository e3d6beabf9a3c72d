"""How fast cdbx-print reads a long clock profile."""
import random

from forge import MS, Story
from measure import alternate, show, wall_seconds


def bench_million_samples():
    """Eight threads, on 20,000 stacks of 5,000 functions."""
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
    story.save()
    seconds = alternate(ours=lambda: wall_seconds("cdbx-print", "-functions", "test.1.er"))
    show("functions of a million samples", seconds["ours"], 1, unit="s", against="the budget",
         at_most=1)
