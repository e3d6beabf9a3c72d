"""Runs the scripts of testsuite/page, which drive Chromium or Firefox."""
import base64
import json
import re
import shutil
import zlib

import pytest

from harness import SOURCE, need, run


def run_in_browser(script, *arguments, browser="chromium", **options):
    program = {"chromium": "chromium", "firefox": "firefox-esr"}[browser]
    need("node", program)
    if not (SOURCE / "node_modules").is_dir():
        pytest.skip("needs `npm ci`")
    return run("node", "--test-reporter=tap", SOURCE / "testsuite/page" / script, *arguments,
               env={browser.upper(): shutil.which(program)}, **options)


def page_description(experiment="test.1.er", *settings):
    """The JSON data that `export html` embeds in the page for its script to draw."""
    run("cdbx-print", *settings, "-export", "html", "page.html", experiment)
    with open("page.html") as page:
        packed = re.search(r'<script id="data"[^>]*>([^<]*)', page.read())[1]
    return json.loads(zlib.decompress(base64.b64decode(packed)).partition(b"\0")[0])
