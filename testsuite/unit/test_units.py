"""Runs each Check suite as one test."""
import os
import subprocess

import pytest

from harness import BUILD

PROGRAM = BUILD / "testsuite/unit-tests"


def suites():
    if not PROGRAM.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="needs Check and make check"))]
    return sorted(subprocess.check_output([PROGRAM, "--list"], text=True).split())


@pytest.mark.parametrize("suite", suites())
def test_unit_suite(suite):
    result = subprocess.run([PROGRAM], env=dict(os.environ, CK_RUN_SUITE=suite),
                            capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
