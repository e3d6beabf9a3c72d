"""Runs each Check suite as one test."""
import subprocess

import pytest

from harness import BUILD, run

PROGRAM = BUILD / "testsuite/unit-tests"


def suites():
    if not PROGRAM.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="needs Check and make check"))]
    return sorted(subprocess.check_output([PROGRAM, "--list"], text=True).split())


@pytest.mark.parametrize("suite", suites())
def test_unit_suite(suite):
    run(PROGRAM, env={"CK_RUN_SUITE": suite})
