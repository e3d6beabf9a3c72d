"""The project as a whole: its layers, lists of files and links."""
import re

import pytest

from harness import SOURCE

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
