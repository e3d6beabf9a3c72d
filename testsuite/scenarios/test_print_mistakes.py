"""What cdbx-print says of a question that cannot work, and what a broken export leaves."""
import os
import resource
import signal
from pathlib import Path

import pytest

from forge import CLOCK, SYNC, Story
from harness import background, build, collect, run, wait_until

FORMATS = ["html", "perfetto", "pprof", "firefox", "speedscope", "folded", "callgrind", "gprofng"]


def save_small(name="test.1.er"):
    story = Story(CLOCK | SYNC)
    story.cpu("main parse", 5)
    story.cpu("main print", 3)
    return story.save(name)


def test_a_setting_after_the_last_report_applies_to_it():
    def said(*words):
        return run("cdbx-print", *words, "test.1.er").err

    save_small()
    early = run("cdbx-print", "-limit", 1, "-focus", "parse", "-lines", "-calltree", "test.1.er")
    assert run("cdbx-print", "-lines", "-calltree", "-limit", 1, "-focus", "parse",
               "test.1.er") == early
    assert said("-functions", "-outfile", "late") == "" and "parse" in Path("late").read_text()
    undone = run("cdbx-print", "-focus", "parse", "-functions", "-focus", "off", "test.1.er")
    assert "print" not in undone.out and "`-focus off` had no effect" in undone.err
    assert said("-functions", "-limit", 1, "-lines") == ""
    assert said("-outfile", "out", "-functions", "-outfile", "-") == ""
    assert "no effect" not in said("-header", "-compare", "on", "-fail_above", 5, "test.1.er")


def test_sorting_by_a_metric_that_is_zero_everywhere_says_so():
    save_small()
    for name in "-functions", "-calltree", "-threads":
        assert "sync is zero everywhere" in run("cdbx-print", "-sort", "e.sync", name,
                                                "test.1.er").err
    assert run("cdbx-print", "-sort", "i.totalcpu", "-functions", "test.1.er").err == ""


def test_a_name_with_a_newline_stays_on_its_line():
    story = Story()
    story.cpu("main", 100)
    story.add("process_end", wait_status=1 << 8)
    said = run("cdbx-print", "-printmode", "csv", "-compare", "on", "-fail_above", 5,
               save_small("a\nb.er"), story.save("c\nd.er"), status=1).err
    assert "a\\x0ab.er" in said
    assert all(line.startswith("cdbx-print: ") for line in said.splitlines())
    program = build("kernel/wanderer.c", output="e\nf")
    assert "races in e\\x0af cannot" in collect("-r", "race", program).err


@pytest.mark.parametrize("handling", [signal.SIG_DFL, signal.SIG_IGN], ids=["killed", "failed"])
def test_an_export_that_cannot_finish_leaves_nothing_and_harms_nothing(handling):
    def limit_files():
        signal.signal(signal.SIGXFSZ, handling)
        resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)

    save_small()
    Path("out").mkdir()
    Path("out/earlier").write_text("earlier")
    Path("out/link").symlink_to("earlier")
    for name in FORMATS:
        for path in ["out/new.er"] if name == "gprofng" else ["out/new", "out/earlier", "out/link"]:
            run("cdbx-print", "-export", name, path, "test.1.er", preexec_fn=limit_files,
                status=1 if handling == signal.SIG_IGN else -signal.SIGXFSZ)
            assert sorted(os.listdir("out")) == ["earlier", "link"]
            assert Path("out/earlier").read_text() == "earlier"


def test_an_export_replaces_what_a_link_leads_to_and_keeps_its_mode():
    Path("private").touch(0o600)
    Path("link").symlink_to("private")
    run("cdbx-print", "-export", "folded", "link", save_small())
    assert Path("link").is_symlink() and Path("private").stat().st_mode & 0o777 == 0o600
    assert run("cdbx-print", "-export", "folded", "/dev/stdout", "test.1.er").out == (
        Path("private").read_text())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_export_leaves_nothing(number):
    def is_writing():
        descriptors = Path(f"/proc/{export.pid}/fd").iterdir()
        return any("/out/" in os.path.realpath(each) for each in descriptors)

    story = Story()
    story.add("clock", stack="main", cpu_ns=4 * 3600 * 10**9)
    Path("out").mkdir()
    export = background("cdbx-print", "-export", "firefox", "out/profile", story.save())
    wait_until(is_writing)
    export.send_signal(number)
    assert export.wait() == -number and not os.listdir("out")
