"""What reports make of I/O records, with made-up ones, whose figures are exact."""
import json
from pathlib import Path

import pytest

from forge import CLOCK, MS, Story
from harness import functions, need, report, run

TEST = "test.1.er"
IO = 1024
READ, WRITE, SENDFILE, FSYNC, IO_URING_SETUP = 1, 9, 18, 22, 48
STORED, PIPE = 1, 3
DISK, CHANNEL = 5, 6


def io_story(contents=IO):
    story = Story(contents)
    story.add("io_descriptor", descriptor=DISK, type=STORED, path="/data/table")
    story.add("io_descriptor", descriptor=CHANNEL, type=PIPE, path="pipe:[7]")
    return story


def begin(story, stack, number, descriptor, source=0):
    story.add("io_begin", stack=stack, call=number, descriptor=descriptor, source=source)
    return story.now


def call(story, stack, number, descriptor, milliseconds, result=0, source=0, waits=True):
    start = begin(story, stack, number, descriptor, source)
    story.now += int(milliseconds * MS) - 1
    story.add("io_end", start_ns=start, result=result, waited_ns=waits * int(milliseconds * MS))


def rows(shown, key="rows"):
    return {row["name"]: row for row in shown[key]}


@pytest.fixture(name="day")
def day_fixture():
    story = io_story(CLOCK | IO)
    story.cpu("main", 1)
    for milliseconds in 1, 2, 50:
        call(story, "main load read", READ, DISK, milliseconds, 4096)
    call(story, "main load read", READ, DISK, 3, -5)
    call(story, "main save fsync", FSYNC, DISK, 100)
    call(story, "main listen read", READ, CHANNEL, 700, 10)
    call(story, "main send sendfile", SENDFILE, CHANNEL, 8, 900, source=DISK)
    story.save(TEST)


def test_by_file_call_size_and_error(day):
    shown = report("-io", TEST)
    assert {"ioreadcnt": 5, "ioreadbytes": 13188, "ioreadtime": 0.056, "ioothercnt": 1,
            "ioothertime": 0.1, "ioerrorcnt": 1, "median_seconds": 0.003, "longest_seconds": 0.1,
            "waits_for": "disk"}.items() <= rows(shown)["/data/table"].items()
    assert {"iowritebytes": 900, "iowritetime": 0.008,
            "waits_for": "peer"}.items() <= rows(shown)["pipe:[7]"].items()
    assert {name: (row["count"], row["bytes"]) for name, row in rows(shown, "calls").items()} == {
        "read": (5, 12298), "fsync": (1, 0), "sendfile": (1, 900)}
    assert [(row["to_bytes"], row["ioreadcnt"]) for row in shown["sizes"]] == [
        (15, 1), (4095, 1), (65535, 3)]
    assert [(row["name"], row["count"]) for row in shown["errors"]] == [("EIO", 1)]
    assert {row["waits_for"]: row["total_seconds"] for row in shown["totals"]} == {
        "disk": 0.156, "peer": 0.708}


def test_text_lists_peers_apart_from_disks(day):
    disks, peers = run("cdbx-print", "-io", TEST).out.split("Calls, sorted")[0].split("Peers")
    assert "/data/table" in disks and "pipe:" not in disks
    assert "pipe:[7]" in peers and "/data/table" not in peers


def test_the_metrics_obey_selections(day):
    assert functions()["load"]["i.ioreadbytes"] == 12288
    assert set(rows(report("-focus", "save", "-io", TEST), "calls")) == {"fsync"}
    middle = rows(report("-time_select", "0.2-0.3", "-io", TEST))
    assert list(middle) == ["pipe:[7]"] and middle["pipe:[7]"]["ioreadtime"] == pytest.approx(0.1)


@pytest.mark.parametrize("form", ["folded", "pprof", "callgrind", "speedscope", "firefox",
                                  "perfetto", "html"])
def test_every_export_takes_the_metrics(day, form):
    run("cdbx-print", "-sort", "i.ioreadbytes", "-export", form, "out", TEST)
    written = Path("out").read_bytes()
    if form == "folded":
        assert b"main;load;read 12288" in written
    elif form == "callgrind":
        assert b"ioreadbytes" in written
    elif form in ("perfetto", "firefox"):
        assert b"fsync /data/table" in written


@pytest.mark.parametrize("settings, name, counts", [
    (["-sort", "i.ioreadbytes"], "1 of ioreadbytes", {"load": 900, "save": 0}),
    (["-sort", "i.ioothertime"], "ioothertime", {"load": 0, "save": 50000}),
    ([], "a sample is", None)])
def test_firefox_has_samples_of_an_io_metric_without_cpu_time(settings, name, counts):
    story = io_story()
    call(story, "main load", READ, DISK, 1, 900)
    call(story, "main save", FSYNC, DISK, 50)
    run("cdbx-print", *settings, "-export", "firefox", "out", story.save(TEST))
    written = json.loads(Path("out").read_text())
    [thread] = written["threads"]
    frames, stacks = thread["frameTable"]["data"], thread["stackTable"]["data"]
    leaves = [thread["stringTable"][frames[stacks[stack][1]][0]].split()[0]
              for stack, _, _ in thread["samples"]["data"]]
    assert name in written["meta"]["product"] and leaves
    assert counts in (None, {each: leaves.count(each) for each in ("load", "save")})


def test_the_cost_is_the_calls_own_and_not_that_of_glibcs_shared_helpers():
    story = io_story()
    call(story, "main read __syscall_cancel __internal_syscall_cancel", READ, DISK, 1, 7)
    call(story, "main recv __syscall_cancel", READ, DISK, 1, 5)
    story.save(TEST)
    assert {name: row["e.ioreadbytes"] for name, row in functions().items()} == {
        "<Total>": 12, "main": 0, "read": 7, "recv": 5}


def test_gprofng_reads_the_metrics(day):
    need("gprofng")
    run("cdbx-print", "-export", "gprofng", "theirs.er", TEST)
    listing = run("gprofng", "display", "text", "-metrics",
                  "i+ioreadbytes:i+iowritebytes:i.ioothertime:i+ioerrorcnt:name", "-functions",
                  "theirs.er").out
    [total] = [line.split() for line in listing.splitlines() if line.endswith("<Total>")]
    assert total[:4] == ["13198", "900", "0.100", "1"]


def test_a_handlers_calls_nest_and_a_call_that_was_left_has_no_time():
    story = io_story()
    outer = begin(story, "main read", READ, CHANNEL)
    story.idle(10)
    call(story, "main handler write", WRITE, DISK, 1, 1)
    story.add("io_end", start_ns=outer, result=3)
    begin(story, "main left", READ, CHANNEL)
    story.idle(500)
    call(story, "main save", FSYNC, DISK, 1)
    story.save(TEST)
    shown = report("-io", TEST)
    read = rows(shown, "calls")["read"]
    assert (read["count"], read["bytes"]) == (2, 3)
    assert read["total_seconds"] == pytest.approx(0.011, abs=1e-6)
    assert "did not return" in str(shown["notes"])


def test_records_that_make_no_sense_are_harmless():
    story = io_story()
    story.add("io_end", result=1)
    call(story, "main", 9999, 2 ** 40, 1, -2 ** 62)
    story.add("io_descriptor", descriptor=0, type=99)
    for _ in range(20):
        begin(story, "main", READ, 77)
    story.save(TEST)
    assert rows(report("-io", TEST), "calls")["read"]["count"] == 20


@pytest.mark.parametrize("raw_calls", [0, 7])
def test_calls_before_the_probes_went_in_are_not_called_raw(raw_calls):
    story = io_story()
    story.add("io_totals", read_calls=100, read_bytes=1000, is_from_outside=1)
    story.add("io_totals", read_calls=120, read_bytes=1200)
    call(story, "main", READ, DISK, 1, 10)
    story.add("io_totals", read_calls=121 + raw_calls, read_bytes=1210 + 10 * raw_calls)
    story.save(TEST)
    assert sum(row["count"] for row in report("-io", TEST)["unseen"]) == raw_calls


def test_io_uring_is_named():
    story = io_story()
    call(story, "main", IO_URING_SETUP, 0, 1)
    story.save(TEST)
    shown = report("-io", TEST)
    assert shown["calls"] == [] and "io_uring" in json.dumps(shown["warnings"])


def test_a_span_splits_into_cpu_io_and_other():
    story = io_story()
    start = story.now
    call(story, "main job read", READ, DISK, 20, 100, waits=False)
    call(story, "main job fsync", FSYNC, DISK, 30)
    story.idle(50)
    story.add("span", start_ns=start, end_ns=story.now, cpu_ns=20 * MS, name="job")
    story.save(TEST)
    [row] = report("-spans", TEST)["rows"]
    assert [row[key] for key in ("cpu_seconds", "io_seconds", "other_seconds")] == pytest.approx(
        [0.02, 0.03, 0.05], abs=1e-6)


@pytest.mark.parametrize("contents, evidence", [
    (CLOCK | IO, "longest in read on pipe:[7]"), (CLOCK, "Nothing was recorded that shows where")])
def test_a_run_that_waits_is_not_called_thin(contents, evidence):
    story = io_story(contents)
    story.cpu("main", 5)
    if contents & IO:
        call(story, "main listen", READ, CHANNEL, 900, 1)
    story.idle(100 if contents & IO else 1000)
    story.save(TEST)
    [finding] = report("-advice", TEST)["rows"]
    assert finding["rule"] == "mostly-waiting" and evidence in finding["evidence"]


def test_an_experiment_without_io_says_how_to_record_it():
    Story().save(TEST)
    assert "collector iotrace on" in run("cdbx-print", "-io", TEST, status=1).err
