"""Reads protocol buffers through protoc."""
import ast
import subprocess
from collections import defaultdict
from pathlib import Path

from harness import SOURCE, need


def parse_text(lines):
    """A message as a dictionary from each field's name to the list of its values."""
    message = defaultdict(list)
    for line in lines:
        name, _, value = line.strip().partition(" ")
        if name == "}":
            break
        if value == "{":
            value = parse_text(lines)
        elif value.startswith('"'):
            value = ast.literal_eval("b" + value).decode(errors="replace")
        elif value.lstrip("-").isdigit():
            value = int(value)
        message[name.rstrip(":")].append(value)
    return message


def decode(data, message, proto):
    need("protoc")
    text = subprocess.check_output(["protoc", f"-I{SOURCE}", f"--decode={message}", SOURCE / proto],
                                   input=data)
    return parse_text(iter(text.decode().splitlines()))


def read_trace(path):
    return decode(Path(path).read_bytes(), "perfetto.Trace", "analyzer/export/perfetto/trace.proto")


def find(message, path):
    """Every value at a path such as "packet.track_event.name"."""
    values = [message]
    for name in path.split("."):
        values = [value for parent in values for value in parent[name]]
    return values
