"""A million samples in CPython with debug information: the function list and the HTML page."""
import json
import os
import re
import shutil

from browser import run_in_browser
from harness import BUILD, SOURCE, build, need, run
from measure import alternate, show, wall_seconds


def write_experiment():
    need("python3.11d", "nm", "readelf")
    program = shutil.which("python3.11d")
    library = [*SOURCE.glob("common/*.c"), *SOURCE.glob("common/format/*.c")]
    writer = build("page/million.c", "-O1", "-D_GNU_SOURCE", f"-I{SOURCE}", "-include",
                   BUILD / "config.h", *library, "-lzstd", "-lresolv", "-lm")
    symbols = re.findall(r"^(\w+) (\w+) [Tt] ", run("nm", "-S", program).out, re.M)
    addresses = [address for address, size in symbols if int(size, 16) > 32]
    [build_id] = re.findall(r"Build ID: (\w+)", run("readelf", "-n", program).out)
    os.mkdir("million.er")
    run(writer, "million.er", program, build_id, stdin="\n".join(addresses))


def bench_million_samples():
    write_experiment()
    seconds = alternate(functions=lambda: wall_seconds("cdbx-print", "-functions", "million.er"))
    show("functions of a million samples", seconds["functions"], 1, unit="s", against="budget",
         at_most=1)
    run("cdbx-print", "-export", "html", "million.html", "million.er")
    show("size of their page", os.path.getsize("million.html") / 1e6, 20, unit="MB",
         against="budget", at_most=1)
    timing = json.loads(run_in_browser("timing.mjs", "million.html").out)
    assert not timing["problems"]
    show("opening the page", timing["openMs"] / 1000, 2, unit="s", against="budget", at_most=1)
    show("following a selection, in the slowest view", max(timing["selectMs"].values()), 200,
         unit="ms", against="budget", at_most=1)
