"""The tables and keys of JSON and CSV, on which scripts depend."""
import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from forge import CONDITION, FORK, MANUAL, MS, Story
from harness import SOURCE, build, cdbx, run

TEST = "test.1.er"
TYPES = {"": (int, float), "$": str, "?": bool, "*": list}
COSTS = "e.totalcpu i.totalcpu"
PLACE = "function$ object$ file$ line"
CODE = f"{COSTS} name$ object$ file$ line"
METRIC = "total exact unit$ name$ title$"
USE = """duration_seconds user_seconds system_seconds resident_bytes minor_faults major_faults
         voluntary_switches involuntary_switches energy_joules cycles"""
MAPPING = "bytes percent name$ stack*"
SITE = f"{MAPPING} count mean_bytes"
GROWTH = f"bytes count peak_bytes peak_time_seconds process name$ stack* {PLACE}"
LOCK = """name$ address$ process kind$ waits total_seconds longest_seconds unfinished
          waiting_threads*"""
WAITER = f"{LOCK} stack* holding_threads* release_stack*"
SPLIT = "cpu_seconds lock_seconds other_seconds name$"
SPAN = f"{SPLIT} position wall_seconds start_seconds thread label$"
CALL = "mpitime calls mpibytessent mpibytesrcvd name$"
LOST = "late_sender_seconds late_receiver_seconds collective_wait_seconds"
INSTRUCTION = f"{COSTS} address$ instruction$ name$ file$ line"
BLOCKS = "bytes count example$ stack*"


def place(prefix):
    return " ".join(prefix + key for key in f"{PLACE} stack*".split())


# What has been released, each key with a mark from TYPES. Add to it; never take from it.
RELEASED = {
    "header": {"rows": """experiment$ command$ pid outcome$ rank clock_offset_seconds folder$ host$
        cpus started$ elapsed_seconds state$ processes threads samples data* engine$
        interval_seconds size_bytes limit_bytes events_dropped format$ version$ settings*"""},
    "overview": {"summary": """command$ experiments processes threads elapsed_seconds
        recorded_seconds clock_samples interval_seconds""", "rows": METRIC},
    "metric_list": {"rows": METRIC},
    "functions": {"rows": CODE + "".join(f" e.{name} i.{name}" for name in """offcpu offcpu_lock
        offcpu_sleep offcpu_io offcpu_idle offcpu_runnable sync syncn heapalloccnt heapallocbytes
        heapleakcnt heapleakbytes mmapbytes mmapleakbytes mpitime mpibytessent mpibytesrcvd
        cycles""".split())},
    "lines": {"rows": CODE},
    "pcs": {"rows": f"{CODE} address$"},
    "objects": {"rows": f"{COSTS} name$ path$ build_id$"},
    "callers-callees": {"rows": f"{COSTS} a.totalcpu function$ relation$ name$ object$"},
    "calltree": {"rows": f"{COSTS} depth name$ object$ modules"},
    "source": {"rows": f"{COSTS} advice$ file$ line source$"},
    "disasm": {"rows": f"{INSTRUCTION} advice$ source$"},
    "asm": {"rows": f"{INSTRUCTION} advice$"},
    "advice": {"rows": f"{PLACE} rule$ finding$ evidence$ remedy$ percent"},
    "threads": {"rows": f"{COSTS} start_seconds lifetime_seconds process tid thread name$"},
    "processes": {"rows": f"""{COSTS} start_seconds lifetime_seconds process pid parent rank
        experiment$ lineage$ outcome$ path$ name$"""},
    "programs": {"rows": f"{COSTS} processes name$ path$"},
    "samples": {"rows": f"{USE} sample process time_seconds reason$ label$"},
    "statistics": {"rows": f"{USE} samples"},
    "allocs": {"rows": SITE, "mappings": MAPPING},
    "leaks": {"rows": SITE, "mappings": MAPPING},
    "growth": {"rows": f"{GROWTH} bytes_per_second", "level": GROWTH},
    "heap": {"rows": """allocations allocated_bytes short_lived leaks leaked_bytes peak_bytes
        peak_blocks peak_time_seconds peak_mapped_bytes peak_resident_bytes""", "peak": SITE,
             "timeline": "time_seconds heap_bytes mapped_bytes resident_bytes",
             "short_lived": SITE, "sizes": "up_to_bytes count bytes"},
    "locks": {"rows": LOCK, "waiters": WAITER, "conditions": LOCK, "condition_waiters": WAITER,
              "joins": LOCK, "join_waiters": WAITER},
    "spans": {"rows": f"{SPLIT} count median_seconds p99_seconds longest_seconds total_seconds",
              "typical": f"{SPLIT} which$ wall_seconds label$", "slowest": SPAN,
              "unfinished": SPAN,
              "histogram": "name$ count from_seconds to_seconds cumulative_percent"},
    "mpi": {"rows": CALL, "callers": f"{CALL} {PLACE}",
            "ranks": f"{LOST} rank outside_seconds mpitime caused_seconds host$",
            "matrix": "from_rank to_rank messages bytes",
            "summary": f"{LOST} ranks imbalance_percent cause_rank"},
    "races": {"rows": f"""race kind$ variable$ address$ size_bytes count access$ thread {place("")}
        previous_access$ previous_thread {place("previous_")} {place("allocation_")}"""},
    "deadlocks": {"rows": f"""deadlock kind$ thread holds$ wants$ {place("held_")}
        {place("wanted_")}"""},
}
RELEASED_COMPARISON = {"functions": {"rows": f"""{CODE} base.e.totalcpu delta.e.totalcpu
    percent.e.totalcpu significant.e.totalcpu?"""}}
RELEASED_AT_THE_PROMPT = {
    "showblock": {"block": "address$ size_bytes offset_bytes released?",
                  "rows": "event$ time_seconds thread stack*"},
    "showmemuse": {"rows": f"{BLOCKS} growth_bytes growth_count"},
    "showleaks": {"lost": BLOCKS, "indirect": BLOCKS, "possible": BLOCKS,
                  "rows": "bytes count name$"},
}


def tell_everything(rank, **experiment):
    """One of two ranks, with every kind of data."""
    story = Story(0x1ff, folder="/home", version="1", settings="all", limit_bytes=1 << 30,
                  **experiment)
    story.add("mpi_rank", rank=rank, rank_count=2)
    story.add("code_line", start=story.address("work"), line=7)
    story.add("counter", period=100, name="cycles")
    story.add("counter_hit", stack="main work", count=100)
    story.add("mpi_call", stack="main work", function=0)
    story.cpu("main work", 10 + 200 * rank)
    start_ns = story.now
    story.idle(200 - 200 * rank)
    story.add("mpi_call", stack="main work", start_ns=start_ns, **(
        {"function": 3, "destination": 1, "bytes_sent": 8} if rank else
        {"function": 11, "source": 2, "bytes_received": 8}))
    story.allocate("main work", 0x100, 64)
    story.allocate("main work", 0x200, 8)
    story.release(0x200)
    story.add("map", stack="main work", address=0x100000, size=4096)
    story.add("offcpu", stack="main work", duration_ns=MS)
    story.add("marker_begin", category="phase", name="waiting")
    for kind in 0, CONDITION, 6:
        story.add("wait_begin", stack="main work", object=0x50 + kind, kind=kind)
        story.idle(100)
        story.tid = 101
        story.add("lock_release", stack="main work", object=0x50 + kind)
        story.tid = 100
        story.add("wait_end", duration_ns=100 * MS)
    story.add("marker_end", category="phase")
    for story.tid, held, wanted in (101, 1, 2), (100, 2, 1):
        story.add("lock_held", stack="main work", lock=held, object=held)
        story.add("lock_wanted", stack="main work", lock=wanted, object=wanted, request=1)
        story.add("span", start_ns=start_ns, end_ns=story.now, is_unfinished=held - 1, name="work",
                  label="one")
    story.add("race", stack="work", previous_stack="work", location_stack="work", tid=100,
              previous_tid=101, kind="data race", access="write", previous_access="read")
    story.add("sample", reason=MANUAL, resident_bytes=4096, label="done")
    story.add("counter_total", total=101)
    story.add("energy", microjoules=5)
    story.start_process(2, FORK)
    story.add("object_load", start=0x10000, end=0x11000, path="/usr/lib/libc.so", build_id="ab")
    story.cpu("main 0x10010", 1)
    story.start_process(3, FORK)
    for number in range(1, 9):
        story.idle(1)
        story.allocate("main work", 0x100 * number, 8)
    return story


def assert_keeps(released, reports):
    manual = (SOURCE / "man/cdbx-output.7").read_text()
    documented = set(" ".join(re.findall(r"^\.(?:It )?Li .*", manual, re.M)).split())
    for name, tables in released.items():
        for table, keys in tables.items():
            for key, mark in re.findall(r"([\w.]+)(\S?)", keys):
                values = [row[key] for each in reports if each["report"] == name
                          for row in each[table] if key in row]
                assert values, f"{name} has lost {table}.{key}"
                assert all(isinstance(value, TYPES[mark]) for value in values), (name, table, key)
    for each in reports:
        keys = {key for table, rows in each.items() if table not in ("report", "notes", "warnings")
                for key in [table, *(key for row in rows for key in row)]}
        keys = {re.sub(r"^(previous|allocation|wanted)_", "", key) for key in keys
                if "." not in key and key != "cycles"}
        assert keys <= documented, each["report"]


def reports_of(*arguments):
    out = run("cdbx-print", "-printmode", "json", *arguments).out
    return [json.loads(line) for line in out.splitlines()]


def test_no_report_loses_or_renames_a_key_and_the_manual_has_them_all():
    job = [tell_everything(0).save("0.er"),
           tell_everything(1, clock="two", start_ns=5000 * MS).save("1.er")]
    run("cdbx-collect", "-p", "hi", "-o", "real.er", build("workloads/split.c", "-O0"), 0.2)
    listings = ["-source", "main", "-disasm", "main", "-asm", "main"]
    commands = [f"-{name}" for name in RELEASED if f"-{name}" not in listings]
    reports = reports_of(*commands, "-external", "hide", "-calltree", *job)
    [hottest] = [row["function"] for row in reports_of("-advice", "real.er")[0]["rows"]
                 if row["rule"] == "unoptimized"]
    reports += reports_of(*(hottest if word == "main" else word for word in listings), "real.er")
    assert_keeps(RELEASED, reports)
    assert_keeps(RELEASED_COMPARISON, reports_of("-compare", "on", "-functions", *job))

    for command, each in zip(commands, reports):
        tables = run("cdbx-print", "-printmode", "csv", command, *job).out.split("\n\n")
        for (name, keys), text in zip(RELEASED[each["report"]].items(), tables, strict=True):
            rows = csv.DictReader(text.splitlines())
            assert set(re.findall(r"[\w.]+", keys)) <= set(rows.fieldnames), (command, name)
            assert len(list(rows)) == len(each[name])


def test_the_reports_at_the_prompt_keep_their_keys():
    Path("lose.c").write_text(
        "#include <stdlib.h>\nchar *inside; void done(void) {}\n"
        "void lose(void) { for (int i = 0; i < 9; i++) *(void **)malloc(32) = malloc(8); }\n"
        "int main(void) { lose(); inside = (char *)malloc(64) + 8; done(); }\n")
    out = cdbx(build(Path("lose.c").resolve(), "-O0"),
               "collector heaptrace on enable; stop in done; run; analyze printmode json; "
               "showblock -a inside; showmemuse; showmemuse; showleaks").out
    assert_keeps(RELEASED_AT_THE_PROMPT,
                 [json.loads(line) for line in out.splitlines() if line.startswith("{")])


@pytest.mark.parametrize("state, name, first_record", [("closed", "records", 0),
                                                       ("open", "events", 4 << 20)])
def test_a_cut_experiment_passes_through_every_report_and_export(state, name, first_record):
    story = tell_everything(0)
    story.cpu("main work", 300)
    path = Path(story.save(state=state), name)
    with path.open("rb") as file:
        size = len(file.read(8 << 20).rstrip(b"\0"))
    exports = "html perfetto pprof firefox speedscope folded callgrind gprofng".split()
    script = "".join(f"{report} work\n" if report in ("source", "disasm", "asm") else f"{report}\n"
                     for report in RELEASED) + "".join(f"export {each} out\n" for each in exports)
    totals = []
    for cut in [*range(size - 1, first_record, (first_record - size) // 12), 30, 5, 0]:
        os.truncate(path, cut)
        result = run("cdbx-print", "-printmode", "json", TEST, status=1,
                     stdin=script.replace("gprofng out", "gprofng out.er"))
        shutil.rmtree("out.er", ignore_errors=True)
        reports = {each["report"]: each for each in map(json.loads, result.out.splitlines())}
        assert all("cut short" in str(each["warnings"]) for each in reports.values())
        totals.append(reports["functions"]["rows"][0].get("e.totalcpu", 0))
    assert totals == sorted(totals, reverse=True) and totals[0] > 0
