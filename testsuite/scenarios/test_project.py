"""The project as a whole: its layers, lists of files, links and installation."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, build, functions, run

MAY_USE = {
    "common": ["common/"],
    "libcollector": ["libcollector/", "common/format/", "common/unwind/", "common/macros.h",
                     "common/clock.h", "common/cursor.h", "common/table.h"],
    "debugger": ["debugger/", "common/"],
    "analyzer": ["analyzer/", "common/"],
    "collector": ["collector/", "debugger/", "analyzer/", "common/"],
    "commands": ["commands/", "collector/", "debugger/", "analyzer/", "common/"],
}


def sources(layer):
    return sorted((SOURCE / layer).rglob("*.[ch]"))


@pytest.mark.parametrize("layer", MAY_USE)
def test_a_layer_includes_only_those_below_it(layer):
    used = {(path.name, header) for path in sources(layer)
            for header in re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.M)}
    assert used and not {use for use in used if not use[1].startswith(tuple(MAY_USE[layer]))}


def test_every_source_file_is_in_the_build():
    listed = set(" ".join(path.read_text() for layer in [*MAY_USE, "testsuite"]
                          for path in [SOURCE / "sources.mk", *(SOURCE / layer).rglob("*.mk")]
                          ).split())
    assert {str(path.relative_to(SOURCE)) for layer in MAY_USE for path in sources(layer)} <= listed


def test_links_in_the_documentation_lead_somewhere():
    links = [(page, link) for page in [SOURCE / "README.md", *(SOURCE / "docs").rglob("*.md")]
             for link in re.findall(r"\]\(([^):#]+)[#)]", page.read_text())]
    assert links and not [each for each in links if not (each[0].parent / each[1]).exists()]


def test_the_demo_of_quickstart_gives_a_profile():
    session = run("cdbx", "-q", "--batch", "-x", SOURCE / "docs/examples/quickstart.dbx",
                  build("workloads/split.c"))
    assert re.search(r"\+-heavy$", session.out, re.M) and "exit code is 0" in session.out


def test_an_installation_works_after_it_is_moved():
    run("make", "-C", BUILD, "-s", "install-exec", f"DESTDIR={Path.cwd()}/staged",
        env={"MAKEFLAGS": ""})
    [program] = Path("staged").rglob("bin/cdbx")
    prefix = Path(shutil.move(program.parents[1], "moved")).resolve()
    session = run(prefix / "bin/cdbx", "-q", "--batch", "-c", "collector version enable; run 0.2",
                  build("workloads/split.c"), env={"PATH": os.defpath})
    assert f"{prefix}/lib/cdbx/libcollector.so" in session.out
    assert functions()["heavy"]["i.totalcpu"] > 0
