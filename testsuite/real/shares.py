"""Exclusive shares of CPU time by function, from perf and from cdbx, under the same keys.

A key is an object and the name that nm gives the code, so that aliases and inlining make no
difference. Code with no symbol counts for its object as a whole.
"""
import bisect
import functools
import os
import re
from collections import Counter
from pathlib import Path

from harness import report, run

KERNEL = ("[kernel]", "")
VDSO = ("[vdso]", "")
GENERATED = ("generated code", "")
COLLECTOR = ("<Collector>", "")
NO_STACK = ("<Unattributed>", "")


class Symbols:
    def __init__(self, path):
        build_id = re.search(r"Build ID: (..)(\w+)", run("readelf", "-n", path, status=None).out)
        debug_file = build_id and "/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id.groups())
        listing = "".join(run("nm", "-p", "-S", *words, status=None).out
                          for words in ([path], ["-D", path], [debug_file or path]))
        found = re.findall(r"^(\w{16}) (\w{16}) [tTwWi] ([^@\n]+)", listing, re.M)
        self.object = os.path.basename(path)
        self.starts = {name: int(start, 16) for start, _, name in found}
        self.ranges = sorted({int(start, 16): (int(start, 16), int(size, 16), name)
                              for start, size, name in found}.values())

    def key_at(self, address):
        index = bisect.bisect(self.ranges, address, key=lambda each: each[0]) - 1
        start, size, name = self.ranges[index] if index >= 0 else (0, 0, "")
        return self.object, name if address < start + size else ""

    def key_of(self, name):
        return self.key_at(self.starts.get(re.sub(r"@+[A-Z].*", "", name), -1))


symbols_of = functools.cache(lambda path: Symbols(os.path.realpath(path)))


def normalised(costs):
    total = costs.total()
    return Counter({key: 100 * cost / total for key, cost in costs.items()})


def of_perf(folder):
    """Counts perf's samples by whether they were in the kernel, and by their top user frame."""
    listing = run("perf", "script", "-f", "-i", folder / "perf.data", "-F", "comm,misc,ip,sym,dso",
                  "--max-stack=1", "--no-demangle", "--no-inline").out
    samples = Counter()
    for thread, mode, name, path in re.findall(r"^(.*) ([KU]) *\n(?:\t *\w+ (.*) \((.*)\))?$",
                                               listing, re.M):
        if not thread.strip().startswith("cdbx"):
            samples[mode == "K", COLLECTOR if "/libcollector" in path else
                    symbols_of(path).key_of(name) if Path(path).is_file() else
                    VDSO if path == "[vdso]" else GENERATED if path else NO_STACK] += 1
    return samples


class Experiment:
    def __init__(self, folder):
        self.arguments = ["--buildid-dir", folder / ".cache/cdbx/buildid", folder / "test.1.er"]
        self.engine = self.rows("-header")[0]["engine"]
        self.paths = {row["name"]: row.get("path", "") for row in self.rows("-objects")}
        self.costs = self.read_costs()

    def rows(self, *commands):
        return report(*commands, *self.arguments)["rows"]

    def read_costs(self, *selection):
        costs = Counter()
        for row in self.rows(*selection, "-metrics", "e.totalcpu", "-pcs")[1:]:
            name = row.get("object", row["name"])
            if Path(self.paths.get(name, "")).is_file():
                key = symbols_of(self.paths[name]).key_at(int(row.get("address", "0"), 16))
            elif name == "<Startup>":
                key = NO_STACK
            else:
                key = (name, "") if (name, "") in (KERNEL, VDSO, NO_STACK, COLLECTOR) else GENERATED
            costs[key] += row["e.totalcpu"]
        return costs

    def shares(self):
        return normalised(self.costs)

    def shares_of_own_work(self):
        """Leaves out the collector, and what the kernel did for it."""
        if "<Collector>" not in self.paths:
            return self.shares()
        return normalised(self.costs - self.read_costs("-focus", "<Collector>"))

    def shares_of(self, perf_samples):
        """The shares of perf's samples, with system time charged as this experiment charges it.
        The signal engine charges it to the calling code. The ring engine charges it to the kernel,
        or to <Unattributed> if the user may not profile the kernel."""
        costs = Counter()
        for (is_in_kernel, key), count in perf_samples.items():
            if is_in_kernel and self.engine == "ring":
                key = KERNEL if KERNEL in self.costs else NO_STACK
            costs[key] += count
        return normalised(costs)


def with_collector_pooled(shares):
    """cdbx counts the collector's readings of the clock and its system calls as <Collector>. perf
    cannot tell them from the program's, so the three are compared as one."""
    pooled = Counter()
    for key, share in shares.items():
        pooled[COLLECTOR if key in (VDSO, ("libc.so.6", "syscall")) else key] += share
    return pooled


def largest_difference(ours, theirs):
    """Among the ten hottest functions of either: the difference in points, and its description."""
    hottest = {key for profile in (ours, theirs) for key, _ in profile.most_common(10)}
    points, key = max((abs(ours[key] - theirs[key]), key) for key in hottest - {NO_STACK})
    name = key[1][:30] or key[0]
    return points, f"{points:.1f} ({name}: {ours[key]:.0f}% for {theirs[key]:.0f}%)"
