"""cdbx-print at a terminal, `watch`, `programs`, globs, the newest experiment and `open`."""
import json
import os
import re
import signal
from pathlib import Path

import pexpect
import pytest

from forge import CLOSED, SPAWN, Story, format_program
from harness import (TIME_LIMIT_S, background, build, cdbx, functions, report, run, wait_until)

TEST = "test.1.er"


def save(name=TEST, state="closed", **costs):
    story = Story()
    for function, milliseconds in costs.items():
        story.cpu(f"main {function}", milliseconds)
    return story.save(name, state)


def total_ms(*selection):
    return round(1000 * report(*selection, "-functions", TEST)["rows"][0]["e.totalcpu"])


def save_build():
    story = Story()
    story.cpu("main", 1)
    for number, (command, milliseconds) in enumerate([("cc1", 8), ("as", 2), ("cc1", 16),
                                                      ("cc1plus", 32)], 2):
        story.start_process(number, SPAWN, command=command)
        story.add("thread", name=f"{command}-{number}")
        story.cpu("main", milliseconds)
    story.save()


def test_programs_adds_up_their_processes():
    def rows(*settings):
        return [(row["name"], row["processes"], round(1000 * row["e.totalcpu"]))
                for row in report(*settings, "-programs", TEST)["rows"]]

    save_build()
    assert rows() == [("<Total>", 5, 59), ("cc1plus", 1, 32), ("cc1", 2, 24), ("as", 1, 2),
                      ("demo", 1, 1)]
    assert rows("-process_select", "2-3", "-sort", "name", "-limit", 1) == [
        ("<Total>", 2, 10), ("as", 1, 2)]


def test_globs_choose_processes_and_threads():
    save_build()
    assert total_ms("-process_select", "cc1") == 24
    assert total_ms("-process_select", "cc*,a?") == 58
    assert total_ms("-process_select", "*1") == 24
    assert total_ms("-process_select", "_f[12]*") == 10
    assert total_ms("-thread_select", "*-[23]") == 10
    assert 'no thread "z*"' in run("cdbx-print", "-thread_select", "z*", TEST, status=1).err


def test_focus_and_exclude_split_the_total():
    story = Story()
    for milliseconds, name in [(1, "ns::parse_a(int, char*)"), (2, "ns::parse_a(int, char const*)"),
                               (4, "Box<a::b>::get_b() const"), (8, "operator*"), (16, "operator+"),
                               (32, "lex")]:
        story.cpu(["main", name, "leaf"], milliseconds)
    story.save()
    for text, expected in [("lex", 32), ("parse_*", 3), ("*_b", 4), ("Box::get_?", 4),
                           ("operator*", 8), ("oper*", 24), ("ns::parse_a(int, char*)", 1),
                           ("lex, get_*", 36), ("leaf", 63)]:
        assert (total_ms("-focus", text), total_ms("-exclude", text)) == (expected, 63 - expected)
    assert total_ms("-focus", "oper*", "-exclude", "operator+") == 8
    assert total_ms("-exclude", "lex", "-exclude", "off") == 63
    assert "Selection: exclude lex" in run("cdbx-print", "-exclude", "lex", "-lines", TEST).out
    assert 'function "z*"' in run("cdbx-print", "-exclude", "lex,z*", TEST, status=1).err


def test_a_function_with_the_name_of_a_new_command_is_still_an_argument():
    Path("named.c").write_text("#include <stdlib.h>\nvoid *watch(void) { return malloc(1); }\n"
                               "int main(void) { watch(); }\n")
    out = cdbx(build(Path("named.c").resolve(), "-O0"),
               "collector heaptrace on enable; run; analyze csingle watch").out
    assert re.findall(r"\*(\w+)$", out, re.M) == ["watch"]


def at_terminal(*arguments, rows=24):
    return pexpect.spawn("cdbx-print", list(arguments), dimensions=(rows, 80), encoding="utf-8",
                         env={**os.environ, "TERM": "xterm", "NO_COLOR": "1"},
                         timeout=TIME_LIMIT_S)


def shown(*arguments):
    with at_terminal(*arguments) as child:
        return child.read().replace("\r", "")


def test_a_terminal_gets_short_lists_that_say_how_many_more_there_are():
    save(**{f"f{number}": 1 for number in range(120)})
    assert "... and 81 more; `limit none` shows all" in shown("-functions", TEST)
    assert "... and 118 more" in shown("-limit", "3", "-callers-callees", TEST)
    assert "leaves out 21 cheaper nodes" in shown("-calltree", TEST)
    for text in shown("-limit", "none", "-functions", TEST), run("cdbx-print", "-functions").out:
        assert "more" not in text and len(re.findall(r" f\d+$", text, re.M)) == 120


def test_a_terminal_gets_names_and_paths_that_fit():
    name = f"store<{'std::pair<int, long>, ' * 9}int>::insert(int)"
    story = Story(5)
    for start, function, path in [(0x5000, name, f"/{'far/' * 30}lib/store.h"),
                                  (0x6000, "near", f"{os.getcwd()}/src/near.c"),
                                  (0x7000, "é" * 200, "x.c")]:
        story.add("code_load", start=start, size=0x100, name=function, file=path)
        story.add("code_line", start=start, line=7)
    story.cpu("0x7001 0x6001 0x5001", 1)
    story.allocate("0x7001 0x6001 0x5001", 0x100, 8)
    story.save()
    text = shown("-metrics", "e.%totalcpu:i.totalcpu", "-functions", "-calltree", "-allocs", TEST)
    assert max(map(len, text.splitlines())) <= 80
    assert "    store<...>::insert(int) at .../lib/store.h:7\n    near at src/near.c:7\n" in text
    assert f"{name} at /far/far" in run("cdbx-print", "-allocs", TEST).out


def test_the_newest_experiment_is_the_default():
    def taken():
        return report("-header")["rows"][0]["experiment"]

    for words in [], ["-functions"]:
        assert "no experiment was named" in run("cdbx-print", *words, status=1).err
    for age, name in enumerate(["test.9.er", "test.10.er", "z.er"]):
        os.utime(save(name, work=1), (0, 1000 - age))
    Path("gprofng.er").mkdir()
    assert taken() == "test.9.er"
    os.utime("test.10.er", (0, 1000))
    assert taken() == "test.10.er"
    asked = run("cdbx-print", stdin="functions\n")
    assert "work" in asked.out and "reading test.10.er" in asked.err
    assert report("-add_exp", "z.er", "-header")["rows"][0]["experiment"] == "z.er"
    assert run("cdbx-print", "-help", "limit").err == ""

    for rank in 0, 1:
        story = Story()
        story.add("mpi_rank", rank=rank, rank_count=2)
        story.save(f"rank.{rank}.er")
    Path("job.erg").write_text("rank.0.er\nrank.1.er\n")
    assert [row["rank"] for row in report("-header")["rows"]] == [0, 1]


def mock_browser(name, then=""):
    Path(name).write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > part && mv part {name}.log\n{then}\n')
    Path(name).chmod(0o755)


@pytest.mark.parametrize("browser, options", [
    ("./mock", []), ("./absent:./mock --tab", ["--tab"]), ("./mock -u '%s'", ["-u"]), ("", [])])
def test_open_writes_the_page_and_starts_the_browser(browser, options):
    save("a $b 'c.er", work=1)
    name = "mock" if browser else "xdg-open"
    mock_browser(name)
    run("cdbx-print", "-open", env={"BROWSER": browser,
                                    "PATH": f"{os.getcwd()}:{os.environ['PATH']}"})
    wait_until(Path(f"{name}.log").exists)
    page = Path("a $b 'c.er.html").resolve()
    assert Path(f"{name}.log").read_text().splitlines() == [*options, str(page)]
    assert "<html" in page.read_text()


def test_open_says_where_the_page_is_if_no_browser_starts():
    said = run("cdbx-print", "-open", save(work=1), env={"BROWSER": "./absent"}, status=1).err
    assert "test.1.er.html" in said and "set BROWSER" in said


def test_watch_shows_each_cost_once_and_ends_with_the_recording():
    def write(story):
        writer.stdin.write(story.take_text().decode())
        writer.stdin.flush()

    def costs_until(name, milliseconds):
        while seen.get(name, 0) < milliseconds:
            for row in json.loads(watch.stdout.readline())["rows"]:
                seen[row["name"]] = seen.get(row["name"], 0) + round(1000 * row["e.totalcpu"])

    story, seen = Story(), {}
    story.cpu("main old", 500)
    story.cpu("main first", 100)
    writer = background(format_program("forge"), TEST, "closed")
    write(story)
    wait_until(lambda: "first" in run("cdbx-print", "-functions", TEST, status=None).out
               and functions()["first"]["e.totalcpu"] == pytest.approx(0.1))
    watch = background("cdbx-print", "-watch", "0.05", "-functions", "-printmode", "json")
    costs_until("first", 50)
    story.cpu("main second", 300)
    write(story)
    costs_until("second", 300)
    story.add("state", state=CLOSED)
    write(story)
    writer.stdin.close()
    assert all("second" not in line for line in watch.stdout) and watch.wait() == 0
    assert (seen["first"], seen["second"]) == (50, 300) and "old" not in seen


def test_watch_fits_the_screen_and_ends_at_an_interrupt():
    save(state="open", **{f"f{number}": 1 for number in range(60)})
    with at_terminal("-watch", "0.1", rows=20) as child:
        for _ in range(2):
            child.expect_exact("\x1b[H\x1b[2J")
        assert child.before.count("\n") < 20 and re.search(r"and \d+ more", child.before)
        assert "Selection: the last" in child.before
        child.kill(signal.SIGINT)
        child.expect(pexpect.EOF)
        assert child.wait() == 0


def test_watch_shows_the_last_interval_once_if_it_cannot_wait():
    result = run("cdbx-print", "-watch", "5ms", "-functions", save(old=50, new=20), status=1)
    assert "at least 10 ms" in result.err
    result = run("cdbx-print", "-watch", "10ms", "-functions", TEST)
    assert " new" in result.out and " old" not in result.out and "has ended" in result.err
    assert "cannot repeat" in run("cdbx-print", "-watch", 1, "-open", TEST, status=1).err
    result = cdbx(build("workloads/split.c"),
                  "collector enable; stop in heavy; run; analyze watch 1 threads")
    assert "Threads sorted" in result.out and "another terminal" in result.err


def test_external_hide_keeps_the_code_of_a_stripped_program():
    Path("bare.c").write_text("#include <string.h>\nint main(void) { return !strdup(\"x\"); }\n")
    run("cdbx-collect", "-H", "on", build(Path("bare.c").resolve(), "-O0", "-s"))
    [row] = report("-external", "hide", "-allocs", TEST)["rows"][1:]
    assert row["name"] == "[External Code]" and row["function"].startswith("<bare+0x")
