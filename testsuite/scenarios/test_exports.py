"""Each export, read by its own tool, has the totals of our report."""
import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from forge import HEAP, Story
from harness import SOURCE, build, cdbx, collect, conda_tool, functions, need, run, wait_until
from traces import find, read_trace

READERS = SOURCE / "testsuite/readers"
NAMES = ["main", "worker", "descend", "allocate"]


def record():
    collect("-p", "hi", "-H", "on", "-s", "100", build("export/everything.c"))
    ours = functions()
    assert ours["descend"]["i.totalcpu"] > 0.1 and ours["allocate"]["i.heapleakbytes"] == 1000
    return ours


def export(format_name, *settings, output="exported"):
    run("cdbx-print", *settings, "-export", format_name, output, "test.1.er")
    return Path(output)


def assert_same_cpu(theirs_ns, ours, names=NAMES, within_s=2e-6):
    for name in names:
        assert theirs_ns.get(name, 0) / 1e9 == pytest.approx(ours[name]["i.totalcpu"], abs=within_s)


def inclusive(weighted_stacks):
    sums = Counter()
    for names, weight in weighted_stacks:
        sums.update({name: weight for name in {*names, "<Total>"}})
    return sums


def need_reader(package):
    if not (READERS / "node_modules" / package).exists():
        pytest.skip("needs npm ci in testsuite/readers")


def test_flamegraph_reads_folded_stacks():
    script = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
    need(script)
    ours = record()
    drawing = run(script, "--minwidth", 0, export("folded"))
    assert drawing.err == ""
    boxes = {name: int(count.replace(",", ""))
             for name, count in re.findall(r"<title>(\S+) \(([\d,]+) samples", drawing.out)}
    assert_same_cpu({**boxes, "<Total>": boxes["all"]}, ours, ["<Total>", "main", "worker"])


def test_an_export_follows_the_selection_and_the_sort_metric():
    record()
    lines = export("folded", "-focus", "allocate", "-sort", "i.heapleakbytes").read_text()
    assert re.fullmatch(r"\S*main;allocate 1000\n", lines)


def test_callgrind_annotate_reads_callgrind():
    need("callgrind_annotate")
    ours = record()
    listing = run("callgrind_annotate", "--inclusive=yes", "--auto=no", "--threshold=100",
                  "--show-percs=no", "--show=totalcpu_ns,heapleakbytes", export("callgrind"))
    assert listing.err == ""
    rows = {name: [int(number.replace(",", "")) for number in numbers] for *numbers, name in
            re.findall(r"^ *([\d,]+) +([\d,]+) +\S*:(\S+) \[", listing.out, re.M)}
    assert_same_cpu({name: row[0] for name, row in rows.items()}, ours, [*NAMES, "burn", "<Total>"])
    assert rows["allocate"][1] == 1000


def test_pprof_reads_pprof():
    need("go")
    ours = record()

    def top(metric, unit):
        listing = run("go", "tool", "pprof", "-symbolize=none", "-top", "-nodefraction=0",
                      f"-unit={unit}", f"-sample_index={metric}", export("pprof")).out
        return {name: int(total) for total, name in
                re.findall(rf"% +\S+% +(\d+){unit} +\S+% +(\S+)", listing)}
    assert_same_cpu(top("totalcpu", "ns"), ours, [*NAMES, "burn"])
    assert top("heapallocbytes", "B")["allocate"] == 3000


def test_speedscope_accepts_its_format():
    need_reader("speedscope")
    ours = record()
    run("node", READERS / "speedscope.cjs", export("speedscope"))
    content = json.loads(Path("exported").read_text())
    names = [frame["name"] for frame in content["shared"]["frames"]]

    def sums(title):
        return inclusive(([names[frame] for frame in stack], weight)
                         for profile in content["profiles"] if profile["name"].startswith(title)
                         for stack, weight in zip(profile["samples"], profile["weights"]))
    assert_same_cpu(sums("Total CPU"), ours, [*NAMES, "<Total>"])
    assert_same_cpu(sums("CPU of"), ours, [*NAMES, "<Total>"])
    assert sums("Bytes leaked")["allocate"] == 1000


@pytest.fixture
def firefox_profiler():
    need_reader("@firefox-devtools")
    node = conda_tool("node-24", "node")

    def ask(*words, status=0):
        return run(node, READERS / "node_modules/.bin/profiler-cli", *words, status=status,
                   env={"PROFILER_CLI_NO_SYMBOLICATE": "1"})
    yield ask
    ask("stop", "--all", status=None)


def test_the_firefox_profiler_reads_firefox(firefox_profiler):
    ours = record()
    # `load` gives up on a daemon that takes over half a second to start, which then runs on.
    firefox_profiler("load", export("firefox"), status=None)
    wait_until(lambda: firefox_profiler("thread", "list", status=None).status == 0)
    theirs_ns = Counter()
    for thread in ("t-0", "t-1"):
        listing = firefox_profiler("thread", "functions", "--thread", thread, "--json").out
        theirs_ns.update({row["name"]: row["totalSamples"] * 1e6
                          for row in json.loads(listing)["functions"]})
    assert_same_cpu(theirs_ns, ours, ["worker", "descend"], within_s=0.002)
    assert "mutex gate" in firefox_profiler("thread", "markers", "--thread", "t-1", "--list").out


def test_gprofng_reads_its_format_after_the_program_is_gone():
    need("gprofng")
    ours = record()
    export("gprofng", output="theirs.er")
    os.remove("everything")
    listing = run("gprofng", "display", "text", "-metrics",
                  "i.totalcpu:i.sync:i+heapalloccnt:i+heapleakbytes:name", "-functions",
                  "theirs.er").out
    rows = {name: [float(number) for number in numbers] for *numbers, name in
            re.findall(r"^ *([\d.]+) +([\d.]+) +(\d+) +(\d+) +(\S+)$", listing, re.M)}
    for name in [*NAMES, "<Total>"]:
        wanted = [ours[name][f"i.{metric}"]
                  for metric in ("totalcpu", "sync", "heapalloccnt", "heapleakbytes")]
        assert rows[name] == pytest.approx(wanted, abs=0.001)


def test_a_gprofng_export_overwrites_nothing():
    record()
    before = sorted(Path("test.1.er").iterdir())
    refusal = run("cdbx-print", "-export", "gprofng", "test.1.er", "test.1.er", status=1)
    assert "exists" in refusal.err and sorted(Path("test.1.er").iterdir()) == before


def stacks_by_id(packets):
    interned = [data for packet in packets for data in packet["interned_data"]]
    names = {entry["iid"][0]: entry["str"][0] for data in interned
             for entry in data["function_names"]}
    frames = {entry["iid"][0]: names[entry["function_name_id"][0]] for data in interned
              for entry in data["frames"]}
    return {entry["iid"][0]: [frames[frame] for frame in entry["frame_ids"]] for data in interned
            for entry in data["callstacks"]}


def sequence_with(trace, field):
    """The packets of the one sequence that has this field."""
    [number] = {packet["trusted_packet_sequence_id"][0] for packet in trace["packet"]
                if packet[field]}
    return [packet for packet in trace["packet"]
            if packet["trusted_packet_sequence_id"] == [number]]


def test_protoc_reads_the_samples_and_heap_profiles_of_perfetto():
    ours = record()
    trace = read_trace(export("perfetto"))
    stacks = stacks_by_id(sequence_with(trace, "perf_sample"))
    totals = [0, *find(trace, "packet.perf_sample.timebase_count")]
    samples = zip(find(trace, "packet.perf_sample.callstack_iid"), totals, totals[1:])
    assert_same_cpu(inclusive((stacks[stack], after - before) for stack, before, after in samples),
                    ours, [*NAMES, "<Total>"])

    stacks = stacks_by_id(sequence_with(trace, "profile_packet"))
    live = {dump["callstack_id"][0]: dump["self_allocated"][0] - dump["self_freed"][0]
            for dump in find(trace, "packet.profile_packet.process_dumps.samples")}
    leaked = inclusive((stacks[stack], size) for stack, size in live.items())
    assert leaked["allocate"] == 1000 and leaked["<Total>"] == ours["<Total>"]["i.heapleakbytes"]
    assert len(find(trace, "packet.track_descriptor.thread")) == 2


def test_perfetto_shows_waits_spans_samples_and_counters():
    cdbx(build("export/everything.c"),
         "collector heaptrace on synctrace on span descend -label depth; collector enable; "
         "stop in allocate; run; cont")
    trace = read_trace(export("perfetto"))
    names = find(trace, "packet.track_event.name")
    assert {"mutex gate", "descend: 3", "descend: 0"} <= set(names)
    assert any(re.fullmatch(r"\d+: .*allocate.*", name) for name in names)
    kinds = Counter(find(trace, "packet.track_event.type"))
    assert kinds["TYPE_SLICE_BEGIN"] == kinds["TYPE_SLICE_END"] >= 5
    tracks = {track["name"][0]: track["uuid"] for track in find(trace, "packet.track_descriptor")
              if track["counter"]}
    assert max(event["counter_value"][0] for event in find(trace, "packet.track_event")
               if event["track_uuid"] == tracks["live heap"]) >= 1000
    assert "resident size" in tracks


@pytest.mark.parametrize("times, wanted", [
    ("15ms-25ms", {"outer": 40, "inner": 10}), ("25ms-30ms", {"outer": 40}), ("50ms-", {})])
def test_a_selection_keeps_both_ends_of_the_markers_that_it_touches(times, wanted):
    story = Story()
    for name in "outer", "inner":
        story.add("marker_begin", category="phase", name=name)
        story.cpu("main", 10)
    for length in 20, 30:
        story.add("marker_end", category="phase")
        story.cpu("main", length)
    story.save()
    [thread] = json.loads(export("firefox", "-time_select", times).read_text())["threads"]
    assert {data["name"]: round(end - start)
            for _, start, end, _, _, data in thread["markers"]["data"]} == wanted


def test_folded_frames_stay_distinct_for_perfetto():
    """Its reader refuses a heap dump with two stacks that look alike."""
    story = Story(HEAP)
    for start, name in (0x10000, "libone.so"), (0x20000, "libtwo.so"):
        story.add("object_load", start=start, end=start + 0x1000, path=f"/usr/lib/{name}")
        story.allocate(f"main {start:#x}", start, 8)
    story.save()
    trace = read_trace(export("perfetto", "-external", "hide"))
    frames = find(trace, "packet.interned_data.frames")
    assert len({(*frame["function_name_id"], *frame["rel_pc"]) for frame in frames}) == 3


def test_a_format_that_cannot_hold_the_data_says_so():
    Story(HEAP).save()
    refusal = run("cdbx-print", "-export", "firefox", "exported", "test.1.er", status=1)
    assert "speedscope" in refusal.err and not Path("exported").exists()


def test_a_number_at_the_end_of_a_name_is_not_a_folded_count():
    story = Story()
    story.cpu(["main", "regexp 12"], 1)
    story.save()
    assert export("folded").read_text() == "main;regexp_12 1000000\n"


@pytest.mark.parametrize("format_name",
                         ["folded", "callgrind", "speedscope", "firefox", "perfetto"])
def test_names_from_the_target_cannot_break_an_export(format_name):
    name = os.fsdecode(b'odd;"\x1b[2J\n\xff')
    shutil.move(build("export/everything.c", "-s"), name)
    collect(f"./{name}")
    content = export(format_name).read_bytes()
    assert b"\x1b[2J" not in content and b"x1b[2J" in content
    if format_name in ("speedscope", "firefox"):
        json.loads(content.decode())


def test_firefox_refuses_more_cpu_time_than_it_can_hold():
    story = Story()
    story.idle(1 << 40)
    story.add("clock", stack="main", cpu_ns=1 << 63)
    done = run("cdbx-print", "-export", "firefox", "out.json", story.save(), status=1)
    assert "hours of CPU time at most" in done.err and not Path("out.json").exists()
