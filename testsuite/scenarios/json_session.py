"""Drives cdbx --json as a script does."""
import base64
import json
import subprocess

from harness import SANITIZER_REPORT, background, run

LARGEST_EXACT = 2 ** 53 - 1


def exact_integer(digits):
    assert abs(int(digits)) <= LARGEST_EXACT
    return int(digits)


def distinct(pairs):
    assert len(pairs) == len(dict(pairs)), pairs
    return dict(pairs)


def parse(line):
    """One line, by the rules of the strictest reader."""
    def refuse(word):
        raise ValueError(word)

    assert line.isascii()
    result = json.loads(line, parse_int=exact_integer, parse_constant=refuse,
                        object_pairs_hook=distinct)
    assert "event" in result or "command" in result
    return result


def objects(*arguments, **options):
    result = run("cdbx", "--json", *arguments, **options)
    assert result.err == "" and result.out.endswith("\n")
    return [parse(line) for line in result.out.splitlines()]


def batch(program, commands, **options):
    return objects("--batch", "-c", commands, program, **options)


def replies(stream):
    return [each for each in stream if "event" not in each]


def events(stream, name):
    return [each for each in stream if each.get("event") == name]


def bytes_of(holder, key):
    exact = holder.get(f"{key}_base64")
    return base64.b64decode(exact) if exact else holder[key].encode()


def output(stream, name="stdout"):
    return b"".join(bytes_of(each, "text") for each in events(stream, "output")
                    if each["stream"] == name)


class Session:
    """One command at a time. `events` holds those that came before the last reply."""

    def __init__(self, *arguments):
        self.process = background("cdbx", "--json", *arguments, stderr=subprocess.PIPE)
        self.events = []

    def send(self, command):
        print(command, file=self.process.stdin, flush=True)

    def read(self):
        return parse(self.process.stdout.readline())

    def reply(self):
        self.events = []
        while "event" in (each := self.read()):
            self.events.append(each)
        return each

    def ask(self, command):
        self.send(command)
        return self.reply()

    def close(self):
        """Ends the input, checks that no reply is left over, and returns the exit status."""
        self.process.stdin.close()
        assert replies([parse(line) for line in self.process.stdout]) == []
        errors = self.process.stderr.read()
        assert errors == "" and not SANITIZER_REPORT.search(errors)
        return self.process.wait()
