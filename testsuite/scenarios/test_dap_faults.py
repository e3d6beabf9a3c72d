"""`cdbx --dap`: messages that are malformed, huge or out of order."""
import json
import os
import random

import pytest

import dap
from dap import finished_clients  # noqa: F401
from harness import build, run

TOUR = "editor/tour.c"
THREADS = {"seq": 500, "type": "request", "command": "threads"}


def request_types():
    """The arguments of each request that a client may send, by its name."""
    types = {}
    for name, shape in dap.shapes().items():
        if name.endswith("Request") and "Request" in shape.get("bases", ()):
            arguments = shape["members"].get("arguments")
            types[name[0].lower() + name[1:-len("Request")]] = (
                dap.members_of(dap.shapes()[arguments["type"]]) if arguments else {})
    return types


@pytest.mark.parametrize("data, words", [
    (b"hello\r\n", "must start with a header"),
    (json.dumps(THREADS).encode() + b"\n", "must start with a header"),
    (b"Content-Type: text\r\n\r\n{}", "no Content-Length"),
    (b"Content-Length: -1\r\n\r\n{}", "Content-Length"),
    (b"Content-Length: 1e3\r\n\r\n{}", "Content-Length"),
    (b"Content-Length: 99999999999999999999999\r\n\r\n{}", "Content-Length"),
    (b"Content-Length: 99999999999\r\n\r\n{}", "longer than 32 MB"),
    (b"X" * 100000, "header is longer"), (b"\0\xff\xfe\n", "must start with a header"),
    (dap.frame(b""), "not valid JSON"), (dap.frame(b"[" * 100000), "not valid JSON"),
    (dap.frame(b"[1]"), "not a JSON object"), (dap.frame(b'{"a": "\xff"}'), "not valid JSON"),
    (b'Content-Length: 3\r\n\r\n{"seq": 9}', "not valid JSON"),
    (b'Content-Length: 30\r\n\r\n{"type": 9}', "not valid JSON"),
    (dap.frame({}), '"seq" is missing'), (dap.frame({"seq": "1"}), '"seq" must be'),
], ids=lambda value: repr(value)[:40])
def test_a_malformed_message_gets_an_error_and_the_next_is_served(data, words):
    client = dap.direct().initialize()
    client.write(data)
    client.ask("threads")
    [failure] = client.responses[0]
    assert words in failure["message"]


def test_a_fault_is_put_to_its_request_where_that_can_be_made_out():
    client = dap.direct().initialize()
    client.write(dap.frame(b'{"seq": 70, "command": "evaluate", "arguments": {"a": "\\ud800"}}'))
    assert client.response(70)["command"] == "evaluate"
    for change, words in [({"type": "event"}, '"type" must be'), ({"command": 1}, '"command"'),
                          ({"command": "stepBack"}, "no request"), ({"arguments": 1}, "an object")]:
        client.write(dap.frame({**THREADS, **change}))
        assert words in client.response(500)["message"]
    assert "at most 1 MB" in client.refusal("evaluate", expression="1" * (2 << 20))
    assert "no NUL" in client.refusal("evaluate", expression="a\0b")


def test_a_huge_message_is_refused_and_skipped():
    client = dap.direct().initialize()
    client.write(dap.frame({**THREADS, "arguments": {"padding": "x" * (40 << 20)}}))
    client.ask("threads")
    assert ["longer than" in each["message"] for each in client.log if "message" in each] == [True]


def test_what_clients_vary_in_is_accepted():
    client = dap.direct().initialize()
    body = json.dumps({**THREADS, "arguments": []}).encode()
    client.pending[500] = "threads"
    for byte in b"\r\nContent-Type: x\ncontent-length:%d\n\n%s" % (len(body), body):
        client.write(bytes([byte]))
    assert client.response(500)["success"]
    client.post({"type": "response", "request_seq": 3, "success": False, "command": "other"})
    client.ask("launch", program=str(build(TOUR, "-O0")), args={}, env=[], cwd=None,
               stopOnEntry=True, name="any", __sessionId=1)
    client.start("entry")
    assert len(client.ask("stackTrace", threadId=1.0, format=None)["stackFrames"]) == 1


def test_a_client_that_writes_all_before_it_reads():
    client = dap.Client(["cdbx", "--dap"], checks=False).initialize()
    os.set_blocking(client.process.stdin.fileno(), True)
    client.process.stdin.write(b"".join(dap.frame({**THREADS, "seq": n}) for n in range(2, 5002)))
    client.finish()
    assert [each["request_seq"] for each in client.log[2:]] == list(range(2, 5002))


def test_requests_out_of_order():
    tour = build(TOUR, "-O0")
    client = dap.direct()
    assert "initialize" in client.refusal("launch", program=str(tour))
    assert "only once" in client.initialize().refusal("initialize", adapterID="cdbx")
    for command in "continue", "pause", "next", "stackTrace", "exceptionInfo", "restart":
        client.refusal(command, threadId=1)
    dap.load(tour, client=client)
    assert "already" in client.refusal("attach", pid=client.process.pid)
    assert "not been started" in client.refusal("continue", threadId=1)
    assert client.ask("evaluate", expression="sizeof numbers")["result"] == "100000"
    client.ask("configurationDone")
    client.exit_code()
    assert "only once" in client.refusal("configurationDone")
    assert "has ended" in client.refusal("next", threadId=1)
    client.ask("terminate")
    client.ask("disconnect")
    assert len(client.bodies("terminated")) == 1


def test_options_that_do_not_go_with_it():
    for options in ["--dap", "--batch"], ["--dap", "-r", "true"], ["-i", "mi"]:
        result = run("cdbx", *options, status=2)
        assert result.out == "" and "dap" in result.err


ODD = [None, True, 0, 1, 2, 3, 5, -1, 2 ** 31 - 1, 2 ** 31, 2 ** 63 - 1, -2 ** 63, 0.5, "", "x",
       "total", "shape", "0x0", "0xffffffffffffffff", "%s{", "instruction", "hover", [], [1], {},
       [{}], [{"line": 2 ** 40, "name": "", "dataId": "0x1 1 1 ", "instructionReference": "1"}],
       {"path": "/"}, {"path": "tour.c"}]
FITTING = {"number": int, "string": str, "boolean": bool}


@pytest.mark.parametrize("state", ["empty", "loaded", "stopped", "running", "ended"])
def test_any_request_with_any_arguments_is_answered(state):
    """Most arguments have the right type and an odd value, so that they pass the first check."""
    tour, chance, client = build(TOUR, "-O0"), random.Random(state), dap.direct().initialize()
    left_out = {"launch", "attach", "disconnect", "restart", "terminate", "configurationDone",
                "continue", "pause", "next", "stepIn", "stepOut", "restartFrame", "goto", "cancel"}
    if state == "loaded":
        dap.load(tour, client=client)
    elif state != "empty":
        dap.stop_at(tour, TOUR, "IN SPIN" if state == "running" else "IN WORK",
                    *["spin"] * (state == "running"), client=client).locals()
    if state in ("running", "ended"):
        client.ask("continue", threadId=1)
    if state == "ended":
        client.exit_code()
    for command, members in request_types().items():
        for _ in range(0 if command in left_out else 25):
            arguments = {
                name: chance.choice([each for each in ODD if chance.random() < 0.02 or type(each)
                                     is FITTING.get(str(member["type"]), type(each))])
                for name, member in members.items()
                if not member["optional"] or chance.random() < 0.4}
            client.response(client.send(command, **arguments))
