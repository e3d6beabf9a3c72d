"""The experiment format: its specification, and files that are old or damaged."""
import re
import shutil
from pathlib import Path

import pytest

from harness import SOURCE, functions, report, run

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
    lines = (SOURCE / "docs/format.md").read_text().splitlines()
    assert [line for line in lines if re.match(r"\| \d+\*? \| `", line)] == list(defined_records())
