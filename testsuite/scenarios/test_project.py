"""The project's documentation as a whole."""
import re

from harness import SOURCE


def test_links_in_the_documentation_lead_somewhere():
    links = [(page, link) for page in [SOURCE / "README.md", *(SOURCE / "docs").rglob("*.md")]
             for link in re.findall(r"\]\(([^):#]+)[#)]", page.read_text())]
    assert links and not [each for each in links if not (each[0].parent / each[1]).exists()]
