"""The experiment format: its specification, and files that are old or damaged."""
import os
import re
import shutil
from pathlib import Path

import pytest

from forge import format_program
from harness import SOURCE, functions, report, run
from specified_reader import MPI_FUNCTIONS, SPECIFICATION, read_records

CODINGS = {"NUMBER": "n", "SIGNED": "i", "TIME": "t", "STACK": "s", "ADDRESS": "a", "CODE": "c",
           "PARENT": "p", "TEXT": "x", "BYTES": "b"}


def defined_records():
    """The rows that the specification's table must have."""
    text = run("gcc", "-E", "-P", "-xc", f"-I{SOURCE}", SOURCE / "common/format/records.def").out
    for record in text.split("RECORD(")[1:]:
        _, name, number, kind, fields = (part.strip() for part in record.split(",", 4))
        listed = ", ".join(f"{field} `{CODINGS[coding]}`" for coding, field
                           in re.findall(r"(\w+)\((\w+)\)", fields) if coding != "DERIVED")
        yield f"| {number}{'*' if kind == 'ESSENTIAL' else ''} | `{name}` | {listed} |"


def test_the_specification_lists_every_record_as_it_is_defined():
    lines = SPECIFICATION.splitlines()
    assert [line for line in lines if re.match(r"\| \d+\*? \| `[a-z]", line)] == list(
        defined_records())


def test_the_specification_has_every_meaning_and_named_value():
    meanings = re.findall(r"^\| (`.*?`) \|", SPECIFICATION.split("### Meanings")[1], re.M)
    assert all(row.split()[3] in " ".join(meanings) for row in defined_records())
    header = (SOURCE / "common/format/records.h").read_text()
    for prefix in "STATE", "ORIGIN", "SAMPLE", "WAIT", "OFFCPU":
        body = re.search(rf"{{\s*{prefix}_.*?}}", header, re.S)[0]
        for place, (name, value) in enumerate(re.findall(rf"{prefix}_(\w+)(?: = (\d+))?", body)):
            assert f" {value or place} {name.lower().replace('_', ' ')}" in SPECIFICATION
    rows = (SOURCE / "common/format/data_kinds.def").read_text()
    contents = re.search(r"^\| `contents` \|.*", SPECIFICATION, re.M)[0]
    for name, bit in re.findall(r"^DATA_KIND\((\w+), (\d+),.*\n.*\.setting", rows, re.M):
        assert f" {bit} {name.lower()}" in contents
    header = (SOURCE / "common/format/mpi.h").read_text()
    assert re.findall(r"\bF\((\w+), ", header) == MPI_FUNCTIONS


@pytest.mark.parametrize("archive", ["format-1.0-kinds", "format-1.1"])
def test_a_reader_that_follows_the_specification_gets_every_record(archive):
    shutil.unpack_archive(SOURCE / f"testsuite/experiments/{archive}.tar.gz")
    for experiment in Path().glob("*.er"):
        released = experiment.with_suffix(".txt").read_text().splitlines()
        for before, record in zip(released, read_records(experiment), strict=True):
            assert f"{record}\t".startswith(f"{before}\t"), experiment


def unpack_first_format():
    """targets/export/everything.c, recorded with clock, heap and lock data and spans of `descend`.

    open.er is a copy made at a breakpoint. Never record them again: every later version must read
    these very bytes.
    """
    shutil.unpack_archive(SOURCE / "testsuite/experiments/format-1.0.tar.gz")


@pytest.mark.parametrize("experiment, cpu_s, waited_s, samples",
                         [("closed.er", 0.26325611, 0.164114499, 3),
                          ("open.er", 0.163035821, 0.164114499, 2)])
def test_an_experiment_of_the_first_format_opens_whole(experiment, cpu_s, waited_s, samples):
    unpack_first_format()
    rows = functions(experiment)
    assert rows["<Total>"]["i.totalcpu"] == cpu_s
    assert rows["descend"]["i.totalcpu"] == 0.157614248
    assert rows["allocate"]["i.heapallocbytes"] == 3000
    assert rows["allocate"]["i.heapleakcnt"] == 10
    [lock] = report("-locks", experiment)["rows"]
    assert (lock["name"], lock["total_seconds"]) == ("gate", waited_s)
    assert [span["label"] for span in report("-spans", experiment)["slowest"]] == list("3210")
    assert len(report("-samples", experiment)["rows"]) == samples


# Those of 1.0 have all kinds but contexts, warnings and energy; those of 1.1 have what it added.
@pytest.mark.parametrize("archive, kind_count", [("format-1.0-kinds", 43), ("format-1.1", 20)])
def test_every_record_of_a_released_format_is_read_as_it_was(archive, kind_count):
    """Recordings of programs in targets/, each beside what that version's dump.c printed for it."""
    shutil.unpack_archive(SOURCE / f"testsuite/experiments/{archive}.tar.gz")
    kinds = set()
    for experiment in Path().glob("*.er"):
        released = experiment.with_suffix(".txt").read_text().splitlines()
        now = run(format_program("dump"), experiment).out.splitlines()
        assert len(now) == len(released), experiment
        for before, after in zip(released, now):
            assert f"{after}\t".startswith(f"{before}\t")  # later versions may add fields
        kinds |= {line.split("\t")[0] for line in released}
        run("cdbx-print", "-header", "-functions", "-export", "perfetto", "trace", experiment)
    assert len(kinds) == kind_count


def test_titles_of_format_1_1_are_shown():
    shutil.unpack_archive(SOURCE / "testsuite/experiments/format-1.1.tar.gz")
    titles = {row.get("title") for row in report("-processes", "names.er")["rows"]}
    assert {"names: killed", "names: exits"} <= titles


def test_sources_are_found_in_an_archive_of_the_first_format():
    unpack_first_format()
    assert "burn(40000000);" in run("cdbx-print", "-source", "descend", "closed.er").out


@pytest.mark.parametrize("path, first_record", [("closed.er/records", 0),
                                                ("open.er/events", 4 << 20)])
def test_an_experiment_cut_short_gives_what_came_before_and_a_warning(path, first_record):
    unpack_first_format()
    size = Path(path).stat().st_size
    totals = []
    for cut in [size - 1, *range(size - 97, first_record, (first_record - size) // 8), 5, 0]:
        os.truncate(path, cut)
        listing = report("-functions", Path(path).parent)
        assert any("cut short" in warning for warning in listing["warnings"])
        totals.append(sum(row.get("e.totalcpu", 0) for row in listing["rows"][:1]))
    assert totals == sorted(totals, reverse=True) and len(set(totals)) > 1
