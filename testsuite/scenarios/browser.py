"""Runs the scripts of testsuite/page, which drive Chromium."""
import shutil

import pytest

from harness import SOURCE, need, run


def need_node_packages():
    need("node")
    if not (SOURCE / "node_modules").is_dir():
        pytest.skip("needs `npm ci`")


def run_in_browser(script, *arguments):
    need_node_packages()
    need("chromium")
    return run("node", "--test-reporter=dot", SOURCE / "testsuite/page" / script, *arguments,
               env={"CHROMIUM": shutil.which("chromium")})
