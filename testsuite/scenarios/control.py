"""What the tests of run control share."""
import os
import re
import select

from harness import TIME_LIMIT_S, line_of

BASICS = "control/basics.c"


def stops(output):
    """The function and line of each stop."""
    found = re.findall(r"stopped in (\S+) at line (\d+)", output)
    return [(name, int(line)) for name, line in found]


def lines(output):
    return [line for _, line in stops(output)]


def marked(source, *markers):
    """The numbers of the lines that end in these comments."""
    form = "// {}" if source.endswith(".cc") else "/* {} */"
    return [line_of(source, form.format(marker)) for marker in markers]


def values(output, name):
    """What each `print NAME` showed."""
    return re.findall(rf"^{re.escape(name)} = (.*)$", output, re.M)


def read_until(stream, text):
    """Reads lines up to the first that holds `text`, and returns them all."""
    seen = ""
    while text not in seen:
        line = stream.readline()
        assert line, f"no {text!r} in {seen!r}"
        seen += line
    return seen


def read_terminal_until(terminal, text):
    """Reads from a terminal up to the end of `text`, and leaves later output unread."""
    seen = b""
    while not seen.endswith(text.encode()):
        assert select.select([terminal], [], [], TIME_LIMIT_S)[0], seen
        seen += os.read(terminal, 1)
    return seen.decode()
