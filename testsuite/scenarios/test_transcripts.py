"""The sessions with the small server, in the README and the guide, go as they are printed."""
import re

import pytest

from control import read_until
from harness import SOURCE, TIME_LIMIT_S, background, build

PAGES = ["README.md", "docs/three-problems.md"]
END_MARK = "<end of output>"
# On a busy machine a request can be slow only because it waited for a CPU.
STALLED_CALL = re.compile(r"^handle\(.* took .*, of which (\S+ [nu]s|\d\d?(\.\d+)? ms) on", re.M)


def transcripts():
    for page in PAGES:
        found = re.findall(r"^```console\n\$ cdbx \./server\n(.*?)^```",
                           (SOURCE / page).read_text(), re.M | re.S)
        assert found, page
        for number, text in enumerate(found, 1):
            yield pytest.param(text.splitlines(), id=f"{page}-{number}")


def pattern_of(line):
    """A line of a transcript, with any figures, spacing and folders; `...` is any text."""
    parts = re.split(r"(\.\.\.|0x[0-9a-f]+|\d[\d.]*(?: [mun]?s\b| [KMG]?B\b)?|\s+)", line.strip())
    return "".join(re.escape(part) if index % 2 == 0 else
                   r".*" if part == "..." else r"\s+" if part.isspace() else
                   r"(?:0x[0-9a-f]+|[\d.]+(?: \w+)?)" for index, part in enumerate(parts))


def enter(debugger, command):
    """What a command shows. Like a user, it goes on from a true stop at a stalled request."""
    print(f"{command}\necho '{END_MARK}'", file=debugger.stdin, flush=True)
    shown = read_until(debugger.stdout, f"{END_MARK}\n")
    if not STALLED_CALL.search(shown):
        return shown
    assert re.search(r"took ([\d.]+ (s|min)|(2[5-9]|[3-9]\d)\d(\.\d+)? ms),", shown)
    return enter(debugger, "cont")


@pytest.mark.parametrize("lines", transcripts())
def test_transcript(lines):
    debugger = background("cdbx", "-q", build("live/server.c"))
    output = "".join(f"{line}\n{enter(debugger, line.removeprefix('(cdbx) '))}"
                     for line in lines if line.startswith("(cdbx) "))
    debugger.communicate("", TIME_LIMIT_S)
    assert debugger.returncode == 0
    for line in lines:
        found = re.search(pattern_of(line), output)
        assert found, f"{line!r} is not in:\n{output}"
        output = output[found.end():]
