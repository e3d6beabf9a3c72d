"""What the reader of Python's stacks assumes, against each version's own headers."""
import pytest

from harness import SOURCE, build, run
from pythons import ALL, configuration


@pytest.mark.parametrize("name", ALL)
def test_the_table_of_offsets_agrees_with_the_headers(name):
    program = build("python_layout.c", "-O0", f"-I{SOURCE}",
                    f"-I{configuration(name, 'INCLUDEPY')}")
    rows = [line.split() for line in run(program).out.splitlines()]
    assert len(rows) > 30 and not [row for row in rows if row[1] != row[2]]
