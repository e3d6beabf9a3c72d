"""cdbx-print: its command line, printers, settings and the reports of costs."""
import csv
import json
import os
import pty
import random
import re
import subprocess
from pathlib import Path

import pytest

from forge import CLOCK, HEAP, MS, Story, format_program, layouts
from harness import SOURCE, background, build, collect, functions, line_of, report, run

TEST = "test.1.er"
EVERY_REPORT = ["header", "overview", "functions", "callers-callees", "calltree", "lines", "pcs",
                "objects", "threads", "processes", "samples", "statistics", "allocs", "leaks",
                "heap"]


def cdbx_print(*arguments, **options):
    return run("cdbx-print", *arguments, **options)


def names(*arguments):
    return [row["name"] for row in report(*arguments, TEST)["rows"]]


@pytest.fixture
def demo():
    story = Story(CLOCK | HEAP)
    story.cpu("main parse lex", 50)
    story.cpu("main parse", 10)
    story.cpu("main emit lex", 15)
    story.cpu("main emit", 25)
    story.allocate("main emit", 0x10, 300)
    story.save()


def test_functions_has_exclusive_and_inclusive_costs(demo):
    costs = {name: (row["e.totalcpu"], row["i.totalcpu"]) for name, row in functions().items()}
    assert costs == {"<Total>": (0.1, 0.1), "lex": (0.065, 0.065), "emit": (0.025, 0.04),
                     "parse": (0.01, 0.06), "main": (0, 0.1)}


def test_text_has_the_layout_that_scripts_expect(demo):
    lines = cdbx_print("-metrics", "e.%totalcpu:i.totalcpu:name", "-func", TEST).out.splitlines()
    assert lines[0] == "Functions sorted by metric: Exclusive Total CPU"
    assert [line.split() for line in lines[5:-1]] == [
        ["0.100", "100.00", "0.100", "<Total>"], ["0.065", "65.00", "0.065", "lex"],
        ["0.025", "25.00", "0.040", "emit"], ["0.010", "10.00", "0.060", "parse"],
        ["0.", "0.", "0.100", "main"]]


def test_csv_has_the_numbers_of_json(demo):
    rows = list(csv.DictReader(cdbx_print("-printmode", "csv", "-func", TEST).out.splitlines()))
    assert {row["name"]: (float(row["i.totalcpu"]), int(row["e.heapallocbytes"])) for row in rows} \
        == {name: (row["i.totalcpu"], row["e.heapallocbytes"]) for name, row in functions().items()}


def test_each_json_report_is_one_line(demo):
    out = cdbx_print("-printmode", "json", *(f"-{name}" for name in EVERY_REPORT), TEST).out
    assert [json.loads(line)["report"] for line in out.splitlines()] == EVERY_REPORT


def test_sort_and_limit(demo):
    assert names("-sort", "i.totalcpu", "-limit", 2, "-functions") == ["<Total>", "main", "lex"]
    assert names("-sort", "name", "-functions") == ["<Total>", "emit", "lex", "main", "parse"]
    assert names("-sort", "-e.totalcpu", "-limit", 1, "-functions") == ["<Total>", "main"]


def test_metrics_chooses_columns_and_rows(demo):
    rows = report("-metrics", "e%heapallocbytes", "-functions", TEST)["rows"]
    assert [(row["name"], row["e%heapallocbytes"]) for row in rows] == [
        ("<Total>", 100), ("emit", 100), ("main", 0)]
    assert "e.totalcpu" not in rows[0]


def test_callers_and_callees(demo):
    rows = report("-callers-callees", "emit", TEST)["rows"]
    assert [(row["relation"], row["name"], row["a.totalcpu"]) for row in rows] == [
        ("caller", "main", 0.04), ("self", "emit", 0.025), ("callee", "lex", 0.015)]


def test_recursion_counts_once():
    story = Story()
    story.cpu("main even odd even odd", 10)
    story.cpu("main even odd even", 5)
    story.save()
    assert functions()["even"]["i.totalcpu"] == 0.015
    rows = report("-callers-callees", "even", TEST)["rows"]
    assert sum(row["a.totalcpu"] for row in rows if row["relation"] == "caller") == 0.015
    assert sum(row["a.totalcpu"] for row in rows if row["relation"] != "caller") == 0.015


def test_call_tree(demo):
    rows = report("-calltree", TEST)["rows"]
    assert [(row["depth"], row["name"], row["i.totalcpu"]) for row in rows] == [
        (0, "<Total>", 0.1), (1, "main", 0.1), (2, "parse", 0.06), (3, "lex", 0.05),
        (2, "emit", 0.04), (3, "lex", 0.015)]
    assert "    | +-lex\n" in cdbx_print("-calltree", TEST).out


def test_a_limited_call_tree_keeps_the_dearest_nodes(demo):
    assert names("-limit", 3, "-calltree") == ["<Total>", "main", "parse", "lex"]


def test_a_very_deep_tree_prints_in_linear_space():
    story = Story()
    story.cpu(["main"] + ["descend"] * 3000, 1)
    story.save()
    assert len(cdbx_print("-calltree", TEST).out) < 3000 * 300


def test_lines_of_generated_code_start_with_file_and_line():
    story = Story()
    for offset, line in (16, 12), (0, 10):
        story.add("code_line", start=story.address("jitted"), offset=offset, line=line)
    story.cpu("jitted+4", 3)
    story.cpu("jitted+8", 4)
    story.cpu("jitted+20", 2)
    story.save()
    out = cdbx_print("-lines", TEST).out
    assert re.findall(r"^(\S+:\d+:) +(\S+)", out, re.M) == [("demo.c:10:", "0.007"),
                                                            ("demo.c:12:", "0.002")]
    assert [row.get("address") for row in report("-pcs", TEST)["rows"]] == [
        None, "0x1008", "0x1004", "0x1014"]


def test_inlined_code_is_charged_to_its_line_and_to_the_line_of_its_call():
    source = "workloads/churn.c"
    collect("-p", "off", "-H", "on", build(source), 100)
    counts = {(row["name"], row.get("line")): row["i.heapalloccnt"]
              for row in report("-lines", TEST)["rows"]}
    assert counts["step", line_of(source, "return allocate(size)")] == 100
    assert counts["worker", line_of(source, "] = step(")] == 100
    assert functions()["step"]["i.heapalloccnt"] == 100


def test_code_that_reuses_an_address_has_its_own_name():
    story = Story()
    story.cpu("first", 2)
    story.add("code_unload", start=story.address("first"))
    story.add("code_load", start=story.address("first"), size=16, name="second")
    story.cpu("first", 3)
    story.save()
    assert [functions()[name]["e.totalcpu"] for name in ("first", "second")] == [0.002, 0.003]


def test_a_perf_map_names_generated_code():
    story = Story()
    story.cpu("0x7010", 2)
    story.cpu("0x9000", 1)
    story.save()
    Path(TEST, "perf-100.map").write_text("7000 40 old\nrubbish\n0x7000 0x40 JS:*fib a.js:1\r\n")
    result = report("-functions", TEST)
    assert [row["name"] for row in result["rows"]] == ["<Total>", "JS:*fib a.js:1", "<Unknown>"]
    assert "1 frames lie in no known code" in result["warnings"][0]


def test_names_from_a_target_stay_text():
    story = Story()
    story.cpu(["=SUM(A1),\"x\"", "\x1b[2Jevil\udcff"], 1)
    story.save()
    assert r"\x1b[2Jevil\xff" in functions()
    assert "\x1b" not in cdbx_print("-functions", "-calltree", "-lines", TEST).out
    rows = csv.DictReader(cdbx_print("-printmode", "csv", "-functions", TEST).out.splitlines())
    assert "'=SUM(A1),\"x\"" in [row["name"] for row in rows]


def test_losses_are_counted_and_shown():
    story = Story()
    story.cpu("... lost", 1)
    story.cpu("main", 3)
    story.cpu("", 2)
    story.add("loss", count=2, what="ring records were lost")
    story.add("loss", count=5, what="ring records were lost")
    story.save()
    assert functions()["<Truncated-stack>"]["i.totalcpu"] == 0.001
    assert functions()["<Unattributed>"]["e.totalcpu"] == 0.002
    result = cdbx_print("-functions", "-threads", TEST)
    assert result.err.count("warning: 7 ring records were lost") == 1
    assert "1 of 4 stacks (25.00%)" in result.err and "16.67% of the CPU time" in result.err
    assert "7 ring records were lost" in cdbx_print("-header", TEST).out


def test_an_experiment_that_is_cut_gives_a_warning(demo):
    [data] = Path(TEST).iterdir()
    os.truncate(data, data.stat().st_size - 2)
    assert "is damaged" in cdbx_print("-functions", TEST).err


def test_a_missing_binary_gives_a_warning_and_no_wrong_names():
    story = Story()
    story.add("object_load", start=0x10000, end=0x20000, bias=0x10000, path="/bin/sh",
              build_id="0123456789")
    story.cpu("0x15000", 1)
    story.save()
    result = report("-functions", TEST)
    assert [row["name"] for row in result["rows"]] == ["<Total>", "<sh>"]
    assert "the functions of sh have no names" in result["warnings"][0]


def test_external_hide_folds_runs_of_system_frames():
    story = Story()
    for start, name in (0x10000, "libone.so"), (0x20000, "libtwo.so.2"):
        story.add("object_load", start=start, end=start + 0x1000, path=f"/usr/lib/{name}")
    story.cpu("main 0x10010 0x20010 0x10020 callback 0x20010", 4)
    story.cpu("main 0x10010", 1)
    story.save()
    rows = report("-external", "hide", "-calltree", TEST)["rows"]
    assert [(row["name"], row.get("modules"), row["i.totalcpu"]) for row in rows[1:]] == [
        ("main", None, 0.005), ("[External Code]", 2, 0.005), ("callback", None, 0.004),
        ("[External Code]", 1, 0.004)]
    assert "[External Code] (2 modules)" in cdbx_print("-external", "hide", "-calltree", TEST).out
    assert names("-objects") == ["<Total>", "libtwo.so.2", "libone.so", "[generated]"]


@pytest.mark.parametrize("library", ["libcollector.so", "libcollector-mpich.so"])
def test_the_collector_leaves_a_frame_only_for_its_own_work(library):
    story = Story()
    story.add("object_load", start=0x10000, end=0x11000, path=f"/opt/{library}")
    story.cpu("main 0x10010 0x10020 malloc", 3)
    story.cpu("main 0x10010 clock_gettime", 1)
    story.cpu("main 0x10010 syscall sys_madvise", 1)
    story.save()
    assert [(row["depth"], row["name"]) for row in report("-calltree", TEST)["rows"][2:]] == [
        (2, "malloc"), (2, "<Collector>"), (3, "sys_madvise")]


def test_text_tells_namesakes_apart():
    for name in "one", "two":
        Path(f"{name}.c").write_text(
            f"#include <stdlib.h>\nstatic void *take(void) {{ return malloc(8); }}\n"
            f"void *{name}(void) {{ return take(); }}\n")
    Path("main.c").write_text("void *one(void), *two(void);\nint main(void) { one(); two(); }\n")
    run("cc", "-g", "-o", "together", "main.c", "one.c", "two.c")
    run("cc", "-g", "-shared", "-fPIC", "-o", "libtwo.so", "two.c")
    run("cc", "-g", "-o", "apart", "main.c", "one.c", Path("libtwo.so").resolve())
    for program, labels in {"together": ["take (one.c:2)", "take (two.c:2)"],
                            "apart": ["take (apart)", "take (libtwo.so)"]}.items():
        run("cdbx-collect", "-O", TEST, "-p", "off", "-H", "on", f"./{program}")
        for command in "-functions", "-lines", "-calltree", "-callers-callees":
            text = cdbx_print(command, TEST).out
            assert sorted(set(re.findall(r"take.*", text))) == labels
        assert names("-functions").count("take") == 2


def test_long_reading_shows_progress_on_a_terminal():
    run("cdbx-collect", "-H", "on", build("workloads/churn.c"), 300000)
    master, slave = pty.openpty()
    command = ["cdbx-print", "-allocs", *[TEST] * 2000]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=slave,
                          env={**os.environ, "TERM": "xterm"}) as reader:
        os.close(slave)
        try:
            assert re.match(rb"\rReading: +\d+%", os.read(master, 100))
        finally:
            reader.kill()
            os.close(master)


def test_header_and_overview(demo):
    [header] = report("-header", TEST)["rows"]
    assert (header["command"], header["pid"], header["state"]) == ("demo --fast", 100, "closed")
    assert header["data"] == ["Clock profiling every 1 ms, with the signal engine", "Heap tracing"]
    overview = report("-overview", TEST)
    assert overview["summary"][0]["clock_samples"] == 100
    assert {row["name"]: row["total"] for row in overview["rows"]}["heapallocbytes"] == 300


def test_commands_come_from_a_script_as_people_save_it(demo):
    Path("commands").write_bytes(b"\xef\xbb\xbf# report\r\n\r\n\tlimit 1\r\nprintmode json; func")
    assert len(json.loads(cdbx_print("-script", "commands", TEST).out)["rows"]) == 2


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_group_is_read_as_people_save_it(demo, line_end):
    lines = ["\ufeff#analyzer experiment group", "", f"\t{TEST}/ ", TEST]
    Path("saved.erg").write_bytes(line_end.join(lines).encode())
    assert functions("saved.erg")["main"]["i.totalcpu"] == 0.1


def test_with_no_report_commands_come_from_standard_input(demo):
    result = cdbx_print("-printmode", "json", TEST, stdin="nonsense\nfunctions\n", status=1)
    assert json.loads(result.out)["report"] == "functions"
    assert "nonsense" in result.err


def test_outfile(demo):
    result = cdbx_print("-outfile", "out.txt", "-functions", "-outfile", "-", "-threads", TEST)
    assert Path("out.txt").read_text().startswith("Functions") and result.out.startswith("Threads")


@pytest.mark.parametrize("arguments, message", [
    (["-functions", "absent.er"], "cannot open the experiment absent.er"),
    (["-functions", "home"], "home is not a cdbx experiment"),
    (["-functions", "/bin/sh"], "neither an experiment"),
    (["-functions", "-funcitons", TEST], "functions"),
    (["-s", TEST], "sort"),
    (["-limit", "many", "-functions", TEST], "limit"),
    (["-metrics", "e.sync", "-functions", TEST], "which has totalcpu, heapalloccnt"),
    (["-printmode", "xml", TEST], "text|csv|json"),
    (["-thread_select", "7", "-functions", TEST], 'there is no thread "7"'),
    (["-time_select", "2-1", "-functions", TEST], "is empty"),
    (["-focus", "absent", "-functions", TEST], "no stack holds"),
    (["-locks", TEST], "collector synctrace on"),
    (["-outfile", TEST, TEST], "name a file to write"),
    (["-outfile", "/dev/full", "-functions", TEST], "No space left"),
    (["-export", "pdf", "out", TEST], "not a format"),
])
def test_bad_input_gets_one_clear_message(demo, arguments, message):
    result = cdbx_print(*arguments, status=1)
    assert result.out == "" and result.err.count("cdbx-print:") == 1 and message in result.err


def test_an_open_experiment_is_read_as_it_grows():
    story = Story(CLOCK | HEAP)
    forge = background(format_program("forge"), TEST, "open")

    def write_story():
        print(story.take_text().decode() + "sync", file=forge.stdin, flush=True)
        assert forge.stdout.readline() == "sync\n"

    def ask_totals():
        print("functions", file=reader.stdin, flush=True)
        total = json.loads(reader.stdout.readline())["rows"][0]
        return round(total["e.totalcpu"] * 1e9 / MS), total["e.heapleakbytes"]

    story.cpu("main", 5)
    story.allocate("main", 0x10, 64)
    write_story()
    reader = background("cdbx-print", "-printmode", "json", TEST)
    assert ask_totals() == (5, 64)
    story.cpu("main later", 7)
    story.release(0x10)
    write_story()
    assert ask_totals() == (12, 0)
    assert ask_totals() == (12, 0)


def test_the_manual_and_the_usage_name_every_command():
    commands = re.findall(r"^  ([a-z][\w-]+)", cdbx_print("-help").out, re.M)
    manual, usage = (SOURCE / "man/cdbx-print.1").read_text(), cdbx_print("--help").out
    assert "functions" in commands
    assert [name for name in commands if not re.search(rf"^\.It Ic {name}\b", manual, re.M)] == []
    assert set(commands) - set(usage.split()) <= {"help", "echo", "quit"}


@pytest.mark.parametrize("seed", range(4))
def test_records_that_make_no_sense_do_no_harm(seed):
    """The format is intact here, so the reader passes everything on to the model."""
    chance, story = random.Random(seed), Story(0x1ff)
    numbers = [0, 1, 2, 3, 5, 100, 101, 0x1000, 0x1010, 1 << 32, 1 << 63, (1 << 64) - 1]
    choices = {"TEXT": ["", "a", "/usr/lib/b.so", "cycles", "instructions"],
               "STACK": ["", "f", "f g", "... g", "0x1 f", "f sys_h"]}
    kinds = sorted(kind for kind, (_, fields) in layouts().items() if fields and kind not in
                   ("context", "frame") and all(coding != "BYTES" for coding, _ in fields))
    for kind in chance.choices(kinds, k=600):
        story.process, story.tid = chance.randrange(4), chance.choice([0, 100, 101])
        story.now = max(0, story.now + chance.randrange(-MS, 5 * MS))
        story.add(kind, **{name: chance.choice(choices.get(coding, numbers))
                           for coding, name in layouts()[kind][1]})
    story.save(state=chance.choice(["open", "closed"]))
    reports = "; ".join(EVERY_REPORT + ["locks"])
    script = "\n".join([reports, "external hide; focus g; time_select 0.1-0.5", reports,
                        "printmode json; sample_select 2-; thread_select 1", reports])
    assert cdbx_print(TEST, TEST, stdin=script, status=None).status in (0, 1)
