"""A client of `cdbx --dap`. Every message that it receives is checked against the types of the
protocol's package, and against its rules of order.

    client = dap.stop_at(program, "editor/tour.c", "IN WORK")
    assert client.top()["name"] == "work"
    assert client.locals()["total"]["value"] == "3"
"""
import json
import os
import select
import subprocess
from functools import cache
from pathlib import Path

import pytest

import harness

HELPERS = harness.SOURCE / "testsuite/dap"
ABILITIES = {name: True for name in (
    "supportsVariableType", "supportsVariablePaging", "supportsRunInTerminalRequest",
    "supportsMemoryReferences", "supportsProgressReporting", "supportsInvalidatedEvent",
    "supportsMemoryEvent")}
EVENT_NEEDS = {"progressStart": "supportsProgressReporting", "memory": "supportsMemoryEvent",
               "progressEnd": "supportsProgressReporting",
               "invalidated": "supportsInvalidatedEvent"}
READ_BYTES = 1 << 16
clients = []


def need_library():
    harness.need("node")
    if not (harness.SOURCE / "node_modules/@vscode/debugprotocol").exists():
        pytest.skip("needs the packages of `npm ci`")


@cache
def shapes():
    need_library()
    folder = harness.made_once("protocol shapes", lambda folder: (folder / "json").write_text(
        harness.run("node", HELPERS / "shapes.mjs").out))
    return json.loads((folder / "json").read_text())


def members_of(shape):
    inherited = {name: member for base in shape["bases"]
                 for name, member in members_of(shapes()[base]).items()}
    return {**inherited, **shape["members"]}


def misfit(value, shape, where):
    """Why `value` is not of the type, or None. A member that the type lacks is a fault too, and
    every number is a whole one of 32 bits."""
    simple = {"any": lambda: True, "null": lambda: value is None,
              "string": lambda: type(value) is str, "boolean": lambda: type(value) is bool,
              "number": lambda: type(value) is int and -2 ** 31 <= value < 2 ** 31}
    wrong = f"{where} is {value!r:.200}"
    if isinstance(shape, str):
        if shape in simple:
            return None if simple[shape]() else f"{wrong}, which is no {shape}"
        return misfit(value, shapes()[shape], where)
    if "literal" in shape:
        return None if value == shape["literal"] else wrong
    if "choices" in shape:
        return wrong if all(misfit(value, each, where) for each in shape["choices"]) else None
    if type(value) is not (list if "items" in shape else dict):
        return wrong
    if "items" in shape:
        parts = [(item, shape["items"], f"{where}[]") for item in value]
    else:
        members = members_of(shape)
        odd = [name for name in members if not members[name]["optional"] and name not in value]
        odd += [name for name in value if name not in members and "others" not in shape]
        if odd:
            return f"{where} lacks, or must not have, {odd}"
        parts = [(item, members[name]["type"] if name in members else shape["others"],
                  f"{where}.{name}") for name, item in value.items()]
    return next(filter(None, (misfit(*part) for part in parts)), None)


def type_name(message):
    name = message.get("event") or message["command"]
    kind = message["type"].capitalize()
    if message.get("success") is False:
        return "ErrorResponse"
    return kind if name.startswith("cdbx/") else name[0].upper() + name[1:] + kind


def frame(message):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class Client:
    """By default it talks through the client library. With a `command` it starts that itself, and
    can send any bytes."""

    def __init__(self, command=None, checks=True):
        self.is_direct, self.checks = command is not None, checks
        if checks:
            shapes()
        self.errors = Path(f"adapter-errors-{len(clients)}").resolve()
        with self.errors.open("w") as errors:
            self.process = harness.background(*command or ["node", HELPERS / "bridge.mjs"],
                                              text=False, stderr=errors, bufsize=0)
        os.set_blocking(self.process.stdin.fileno(), False)
        self.sent, self.pending, self.unread = 0, {}, b""
        self.log, self.events, self.responses = [], [], {}
        self.abilities, self.thread = {}, None
        clients.append(self)

    def write(self, data):
        """Reads meanwhile, if the adapter has to wait for that."""
        view = memoryview(data)
        while view := view[self.process.stdin.write(view) or 0:]:
            readable, writable, _ = select.select([self.process.stdout], [self.process.stdin], [],
                                                  harness.TIME_LIMIT_S)
            assert readable or writable, "the adapter does not read"
            if not writable:
                self.unread += self.process.stdout.read(READ_BYTES)

    def post(self, message):
        self.sent += 1
        message = {"seq": self.sent, **message}
        self.write(frame(message) if self.is_direct else json.dumps(message).encode() + b"\n")
        return self.sent

    def send(self, command, /, **arguments):
        sequence = self.post({"type": "request", "command": command, "arguments": arguments})
        self.pending[sequence] = command
        return sequence

    def cut_message(self):
        if not self.is_direct:
            body, ended, rest = self.unread.partition(b"\n")
        else:
            header, ended, rest = self.unread.partition(b"\r\n\r\n")
            size = int(header.removeprefix(b"Content-Length: ")) if ended else 0
            body, ended, rest = rest[:size], ended and len(rest) >= size, rest[size:]
        if not ended:
            return None
        self.unread = rest
        return json.loads(body.decode())

    def check(self, message):
        problem = misfit(message, type_name(message), type_name(message))
        assert not problem, problem
        assert message["seq"] == len(self.log) + 1
        if message["type"] == "response" and message["request_seq"] in self.pending:
            assert self.pending.pop(message["request_seq"]) == message["command"]
        elif message["type"] == "response":
            assert self.is_direct and not message["success"], f"nothing asked for {message}"
        else:
            assert any(each.get("command") == "initialize" for each in self.log)
            assert self.abilities.get(EVENT_NEEDS.get(message.get("event")), message.get("event")
                                      not in EVENT_NEEDS)

    def receive(self, may_end=False):
        """Takes in one message. Returns False at the end of the stream."""
        while (message := self.cut_message()) is None:
            assert select.select([self.process.stdout], [], [], harness.TIME_LIMIT_S)[0], \
                f"nothing has come after {self.log[-5:]}"
            data = self.process.stdout.read(READ_BYTES)
            if not data:
                assert may_end and not self.unread, f"{self.log[-5:]}\n{self.errors.read_text()}"
                return False
            self.unread += data
        if self.checks:
            self.check(message)
        self.log.append(message)
        if message["type"] == "response":
            self.responses.setdefault(message["request_seq"], []).append(message)
        else:
            self.events.append(message)
        return True

    def response(self, sequence):
        while not self.responses.get(sequence):
            self.receive()
        return self.responses[sequence].pop(0)

    def ask(self, command, /, **arguments):
        """The body of the response, which must be a success."""
        response = self.response(self.send(command, **arguments))
        assert response["success"], response
        return response.get("body", {})

    def refusal(self, command, /, **arguments):
        """The message of the response, which must be a failure."""
        response = self.response(self.send(command, **arguments))
        assert not response["success"], response
        return response["message"]

    def take(self, name, fits=lambda body: True):
        """The oldest event, or request of the adapter, with that name that has not been taken."""
        looked = 0
        while True:
            for index in range(looked, len(self.events)):
                each = self.events[index]
                if each.get("event", each.get("command")) == name and fits(each.get("body")):
                    return self.events.pop(index)
                assert each.get("event") != "terminated", \
                    f"no {name} before the end: {self.output('console')} {self.log[-4:]}"
            looked = len(self.events)
            self.receive()

    def event(self, name, fits=lambda body: True):
        return self.take(name, fits).get("body")

    def bodies(self, name):
        """Of all such events so far, taken or not."""
        return [each.get("body") for each in self.log if each.get("event") == name]

    def output(self, category="stdout"):
        return "".join(body["output"] for body in self.bodies("output")
                       if body["category"] == category)

    def await_output(self, text, category="stdout"):
        while text not in self.output(category):
            self.take("output")

    def initialize(self, **abilities):
        self.abilities = abilities or ABILITIES
        self.capabilities = self.ask("initialize", adapterID="cdbx", **self.abilities)
        self.event("initialized")
        return self

    def set_lines(self, source, *breakpoints):
        """Each is a line, or a whole SourceBreakpoint."""
        return self.ask("setBreakpoints", source={"path": str(source)}, breakpoints=[
            each if isinstance(each, dict) else {"line": each} for each in breakpoints
        ])["breakpoints"]

    def set_functions(self, *names):
        return self.ask("setFunctionBreakpoints", breakpoints=[
            each if isinstance(each, dict) else {"name": each} for each in names])["breakpoints"]

    def set_filters(self, **conditions):
        return self.ask("setExceptionBreakpoints", filters=[], filterOptions=[
            {"filterId": name, **({"condition": text} if text else {})}
            for name, text in conditions.items()])["breakpoints"]

    def stopped(self, reason):
        body = self.event("stopped")
        assert body["reason"] == reason and body["allThreadsStopped"], body
        self.thread = body["threadId"]
        return body

    def start(self, reason):
        self.ask("configurationDone")
        return self.stopped(reason)

    def resume(self, command, reason, **arguments):
        """The stop must follow the response."""
        self.ask(command, **{"threadId": self.thread, **arguments})
        assert not any(each.get("event") == "stopped" for each in self.events)
        return self.stopped(reason)

    def exit_code(self):
        code = self.event("exited")["exitCode"]
        self.event("terminated")
        return code

    def run_to_end(self):
        self.ask("continue", threadId=self.thread)
        return self.exit_code()

    def stack(self, thread=None, **arguments):
        return self.ask("stackTrace", threadId=thread or self.thread, **arguments)["stackFrames"]

    def top(self):
        return self.stack(levels=1)[0]

    def children(self, parent, **arguments):
        listed = self.ask("variables", variablesReference=parent["variablesReference"],
                          **arguments)["variables"]
        named = {each["name"]: each for each in listed}
        assert len(named) == len(listed)
        return named

    def scopes(self, frame=None):
        listed = self.ask("scopes", frameId=(frame or self.top())["id"])["scopes"]
        return {each["name"]: each for each in listed}

    def locals(self, frame=None):
        return self.children(self.scopes(frame)["Locals"])

    def evaluate(self, text, context="watch", frame=None, **arguments):
        return self.ask("evaluate", expression=text, context=context,
                        frameId=(frame or self.top())["id"], **arguments)

    def value(self, text):
        return self.evaluate(text)["result"]

    def type(self, text):
        """What the debug console answers, with no frame chosen."""
        return self.ask("evaluate", expression=text, context="repl")["result"]

    def pid(self):
        while not self.bodies("process"):
            self.receive()
        return self.bodies("process")[-1]["systemProcessId"]

    def finish(self):
        """Closes the adapter's input, as a client that has gone does, and awaits a clean exit."""
        self.process.stdin.close()
        while self.receive(may_end=True):
            pass
        assert (self.process.wait(), self.errors.read_text()) == (0, "")


@pytest.fixture(autouse=True)
def finished_clients():
    """For a test file to import. A sanitizer reports leaks only when the adapter exits."""
    yield
    left = [client for client in clients if client.process.poll() is None
            and not client.process.stdin.closed]
    clients.clear()
    for client in left:
        client.finish()


def direct(*options):
    return Client(["cdbx", "--dap", *options])


def load(program, *arguments, client=None, **fields):
    """A client that has launched the program, and has yet to send `configurationDone`."""
    client = client or Client().initialize()
    client.ask("launch", program=str(program), args=[str(each) for each in arguments], **fields)
    return client


def stop_at(program, source, marker, *arguments, **fields):
    """A client that is stopped at the line with `marker`, and has no breakpoint left."""
    client = load(program, *arguments, **fields)
    client.set_lines(harness.TARGETS / source, harness.line_of(source, marker))
    client.start("breakpoint")
    client.set_lines(harness.TARGETS / source)
    return client


def open_terminal(client, terminal):
    """Answers the adapter's `runInTerminal`, with `terminal` as the program's three streams."""
    request = client.take("runInTerminal")
    relay = harness.background(*request["arguments"]["args"], cwd=request["arguments"]["cwd"],
                               stdin=terminal, stdout=terminal, stderr=subprocess.STDOUT)
    client.post({"type": "response", "request_seq": request["seq"], "success": True,
                 "command": "runInTerminal", "body": {"processId": relay.pid}})
    return relay
