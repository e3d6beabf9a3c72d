"""A full heap trace is compacted while the target runs, and nothing that happens meanwhile harms
the target or the records."""
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from forge import format_program
from harness import background, build, functions, need, run, wait_until
from privileges import succeeds

WITH_OWN_LOAD = ("unshare", "--mount", "sh", "-c",
                 'mount --bind load /proc/loadavg && exec "$@"', "sh")
PART = Path("test.1.er/records.part")


class Recording:
    """A recording of bursts.c whose first burst is being compacted. Compaction starts only when
    /proc/loadavg shows a free CPU. The collector reads a fake of that file, which shows one only
    after the target has become idle, so that no record arrives late."""

    def __init__(self, attach=False):
        need("unshare")
        Path("load").write_text("0 0 0 9999/9999 1")
        if not succeeds(*WITH_OWN_LOAD, "true"):
            pytest.skip("needs the right to mount")
        if shutil.disk_usage(".").free < 2 << 30:
            pytest.skip("needs 2 GB of free disk space")
        command = [*WITH_OWN_LOAD, "cdbx-collect", "--debug", "data-convert=1", "-p", "off", "-H",
                   "on"]
        self.allocations = 0
        with open("log", "w") as log:
            if attach:
                self.target = background(build("tracing/bursts.c"))
                self.burst()
                self.collector = background(*command, "-P", self.target.pid, stderr=log)
                wait_until(self.is_traced)
                self.allocations = int(functions()["burst"]["i.heapalloccnt"])
            else:
                self.target = self.collector = background(*command, build("tracing/bursts.c"),
                                                          stderr=log)
        self.burst()
        with open("load", "r+") as load:
            load.write("0 0 0 0001")
        wait_until(lambda: PART.exists() and PART.stat().st_size > 10000)

    def is_traced(self):
        self.burst()
        return Path("test.1.er/events").exists() and "burst" in functions()

    def burst(self, line="\n"):
        self.target.stdin.write(line)
        self.target.stdin.flush()
        self.allocations += int(self.target.stdout.readline())

    def end(self):
        """Has the target allocate again and end. Returns what cdbx-collect said."""
        self.burst()
        self.target.stdin.close()
        assert self.target.stdout.read() == ""
        self.collector.wait()
        return Path("log").read_text()

    def check(self, files, experiment="test.1.er"):
        assert os.listdir(experiment) == files
        burst = functions(experiment)["burst"]
        assert (burst["i.heapalloccnt"], burst["i.heapleakcnt"]) == (self.allocations, 0)


def test_the_records_are_those_of_the_events_file():
    recording = Recording()
    os.mkdir("events.er")
    os.link("test.1.er/events", "events.er/events")
    assert functions()["burst"]["i.heapalloccnt"] == recording.allocations
    assert re.search("MB are done|a record came late", recording.end())
    recording.check(["records"])
    digests = [run("sh", "-c", f"{format_program('dump')} {name} | cksum").out
               for name in ("events.er", "test.1.er")]
    assert digests[0] == digests[1]


def test_a_moved_experiment_is_finished_in_its_new_place():
    recording = Recording()
    os.rename("test.1.er", "moved.er")
    recording.end()
    recording.check(["records"], "moved.er")


def test_a_deleted_experiment_is_reported():
    recording = Recording()
    shutil.rmtree("test.1.er")
    assert "was deleted while it was being recorded" in recording.end()
    assert recording.collector.returncode == 0 and not Path("test.1.er").exists()


def test_work_that_was_spoilt_is_done_again():
    recording = Recording()
    PART.unlink()
    recording.end()
    recording.check(["records"])


def test_the_target_does_not_wait_for_a_stopped_collector():
    recording = Recording()
    recording.collector.send_signal(signal.SIGSTOP)
    recording.burst()
    recording.collector.send_signal(signal.SIGCONT)
    recording.end()
    recording.check(["records"])


def test_a_killed_collector_loses_nothing():
    recording = Recording()
    recording.collector.kill()
    recording.end()
    PART.unlink()
    recording.check(["events"])


def test_a_descendant_that_lives_on_keeps_the_events_file():
    recording = Recording()
    recording.burst("fork\n")
    recording.collector.wait()
    assert "still run" in recording.end()
    recording.check(["events"])


def test_an_attached_target_runs_on_after_the_close():
    recording = Recording(attach=True)
    recording.collector.send_signal(signal.SIGINT)
    assert recording.collector.wait() == 0
    recording.check(["records"])
    recording.end()
    assert recording.target.wait() == 0
