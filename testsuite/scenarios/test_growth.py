"""`growth`, which tells a leak from a cache, and the user's own frame at the head of a stack."""
import itertools
import math
import random
import re
from pathlib import Path

import pytest

from forge import CONTINUED, FORK, HEAP, STOPPED, Story
from harness import build, cdbx, collect, report, run

TEST = "test.1.er"
STEPS = 200


def tell(story, **shapes):
    """Makes each function hold shape(t) blocks of 100 bytes, as t goes from 0 to 1 in 2 s."""
    addresses, held = itertools.count(0x1000, 0x100), {name: [] for name in shapes}
    for step in range(1, STEPS + 1):
        story.idle(10)
        for name, shape in shapes.items():
            wanted = int(shape(step / STEPS))
            while len(held[name]) < wanted:
                held[name].append(next(addresses))
                story.allocate(f"main {name}", held[name][-1], 100)
            while len(held[name]) > wanted:
                story.release(held[name].pop())
    return story


def names(rows):
    return {row["name"] for row in rows}


def test_leaks_of_every_shape_rise_and_bounded_memory_does_not():
    chance = random.Random(1)
    rising = {"steady": lambda t: 200 * t, "rare": lambda t: 6 * t,
              "late": lambda t: max(0, 300 * (t - 0.7)), "on_a_base": lambda t: 900 + 40 * t,
              "doubling": lambda t: 2 ** int(math.log2(1 + 250 * t)),
              "noisy": lambda t: 100 * t + chance.randrange(10),
              "freed_at_exit": lambda t: 100 * t if t < 0.95 else 0}
    level = {"cache": lambda t: min(3000 * t, 1000), "slow_cache": lambda t: min(300 * t, 200),
             "random_cache": lambda t: 500 * (1 - math.exp(-6 * t)), "table": lambda t: 50,
             "queue": lambda t: 1 + chance.randrange(30), "batch": lambda t: 1 + 200 * t % 40,
             "one_step": lambda t: 10 + 90 * (t > 0.9)}
    tell(Story(HEAP), **rising, **level, gone=lambda t: 9 * (t < 0.5)).save()
    found = report("-growth", TEST)
    assert names(found["rows"]) == set(rising) and names(found["level"]) == set(level)
    [steady] = [row for row in found["rows"] if row["name"] == "steady"]
    assert (steady["bytes"], steady["count"]) == (20_000, 200)
    assert steady["bytes_per_second"] == pytest.approx(10_000, rel=0.05)
    assert found["level"][0]["name"] == "cache"
    assert found["level"][0]["peak_time_seconds"] == pytest.approx(0.67, abs=0.01)


def test_the_period_follows_the_selection_the_stops_and_the_process():
    story = tell(Story(HEAP), leak=lambda t: 200 * t)
    story.add("state", state=STOPPED)
    story.idle(60_000)
    story.add("state", state=CONTINUED)
    story.save("stopped.er")
    assert names(report("-growth", "stopped.er")["rows"]) == {"leak"}

    story = tell(Story(HEAP), leak=lambda t: 200 * t)
    story.idle(9000)
    story.start_process(2, FORK)
    tell(story, worker=lambda t: 100 * t).save()
    assert [(row["name"], row["process"]) for row in report("-growth", TEST)["rows"]] == [
        ("worker", 2)]
    assert "time_select" in report("-process_select", 1, "-growth", TEST)["notes"][0]
    assert names(report("-time_select", "-2", "-growth", TEST)["rows"]) == {"leak"}


def test_mappings_grow_too():
    story = Story(HEAP)
    for step in range(50):
        story.idle(10)
        story.add("map", stack="main arena", address=(step + 1) << 20, size=8192)
        story.add("unmap", address=(step + 1) << 20, size=4096)
    [row] = report("-growth", story.save())["rows"]
    assert (row["name"], row["bytes"], row["count"]) == ("arena", 50 * 4096, 0)


@pytest.mark.parametrize("has_ended", [False, True])
def test_leaks_points_to_growth_while_the_program_goes_on(has_ended):
    story = tell(Story(HEAP), cache=lambda t: min(3000 * t, 1000), leak=lambda t: 30 * t)
    if has_ended:
        story.add("process_end")
    assert ("`growth`" in run("cdbx-print", "-leaks", story.save()).out) != has_ended


def test_growth_needs_the_heap():
    assert "was not traced" in run("cdbx-print", "-growth", Story().save(), status=1).err


OWN_FRAMES = """#include <map>
#include <mutex>
#include <string>
std::mutex guard;
auto *table = new std::map<std::string, std::string>;
void remember() { (*table)["key"].append(50000, 'x'); }
void enter() { std::lock_guard<std::mutex> held(guard); }
void done() {}
int main() { remember(); enter(); done(); }
"""


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_a_stack_is_headed_by_the_users_own_frame(debug):
    Path("own.cc").write_text(OWN_FRAMES)
    program = build(Path("own.cc").resolve(), "-O0", debug)
    collect("-H", "on", "-s", "all", program)
    rows = [row for row in report("-allocs", TEST)["rows"][1:]
            if row["function"] == "remember()"]
    assert len(rows) == 2 and all(row["name"].startswith("operator new") for row in rows)
    assert all(row["stack"][0].startswith("operator new") for row in rows)
    assert {row.get("line") for row in rows} == {6 if debug == "-g" else None}
    for command in "-allocs", "-leaks", "-heap", "-growth":
        text = run("cdbx-print", command, TEST).out
        assert re.search(r"  remember\(\)\n    remember\(\) (at|in) .*\n    main .*\n"
                         r"    \(inside a call of std::.*string", text), text
    assert re.search(r"Waited at:\n    enter\(\) ", run("cdbx-print", "-locks", TEST).out)
    assert "enter()" in [row["function"] for row in report("-locks", TEST)["waiters"]]
    live = cdbx(program, "collector heaptrace on enable; stop in done; run; showmemuse; "
                "analyze growth").out
    assert "operator new" not in live.replace("call of operator new", "")
    assert "Stacks that level off" in live
