"""CI fails on a skip that conftest.py does not expect."""
import sys
from pathlib import Path

import pytest

from harness import SOURCE, run

SKIPPING_TESTS = """
import pytest

@pytest.fixture
def absent():
    pytest.skip("needs a fixture")

def test_passes():
    pass

def test_skips():
    pytest.skip("needs a program")

def test_fixture_skips(absent):
    pass

@pytest.mark.skip(reason="needs a mark")
def test_marked():
    pass

def test_skip_is_expected_without_micromamba():
    pytest.skip("needs a program that testsuite/conda-tools installs")
"""


def closing_line(source, strict, *options, status):
    """Runs pytest with the project's conftest.py, and only the current folder on PATH."""
    Path("test_inner.py").write_text(source)
    environment = {"CDBX_STRICT_SKIPS": strict, "PATH": str(Path.cwd()), "PYTEST_ADDOPTS": "",
                   "PYTHONPATH": str(SOURCE / "testsuite")}
    return run(sys.executable, "-m", "pytest", "-p", "conftest", *options, "test_inner.py",
               env=environment, status=status).out.splitlines()[-1]


def test_skips_are_harmless_outside_ci():
    assert closing_line(SKIPPING_TESTS, "", status=0) == "1 passed, 0 failed, 4 skipped"


@pytest.mark.parametrize("options", [[], ["-n", 1]], ids=["alone", "xdist"])
def test_unexpected_skips_fail(options):
    assert closing_line(SKIPPING_TESTS, "1", *options, status=1) == "1 passed, 3 failed, 1 skipped"


def test_a_listed_skip_fails_where_its_condition_does_not_hold():
    Path("micromamba").touch(0o755)
    assert closing_line(SKIPPING_TESTS, "1", status=1) == "1 passed, 4 failed, 0 skipped"


def test_a_file_that_skips_as_a_whole_fails():
    source = "import pytest; pytest.importorskip('absent_module')"
    assert closing_line(source, "1", status=2) == "0 passed, 1 failed, 0 skipped"
