"""Java and node: the warning about unnamed code gives flags that do name it."""
import re
from pathlib import Path

import pytest

from harness import TARGETS, background, collect, cpu, functions, made_once, need, run
from privileges import need_perf

SCRIPT = TARGETS / "runtimes/busy.js"


def warnings():
    return run("cdbx-print", "-functions", "test.1.er").err


def advised_flags(program):
    return re.search(rf"<Unknown>; .*? start it with `{program} (.*?)`", warnings())[1].split()


def forget_maps():
    """The runtimes leave them in /tmp, where a later process with the same ID would find them."""
    for kept in Path("test.1.er").glob("perf-*.map"):
        Path("/tmp", kept.name).unlink(missing_ok=True)


def assert_javascript_is_named():
    rows = functions()
    forget_maps()
    assert any("shuffleAndSort" in name for name in rows)
    # Debian's libnode is stripped, so its built-ins are known only by their addresses.
    assert any(name.startswith(("Builtins_", "Builtin:", "<libnode.so")) for name in rows)
    assert cpu(rows, "<Unknown>") < 0.03 * cpu(rows, "<Total>")


@pytest.mark.parametrize("engine", ["signal", "ring"])
def test_node(engine):
    need("node")
    if engine == "ring":
        need_perf()
    options = ["-p", "hi", "--engine", engine, "-O", "test.1.er"]
    collect(*options, "node", SCRIPT)
    collect(*options, "node", *advised_flags("node"), SCRIPT)
    assert_javascript_is_named()


def test_node_that_is_running_already():
    need("node")
    node = background("node", "--perf-basic-prof", "--interpreted-frames-native-stack", SCRIPT,
                      "again")
    assert node.stdout.readline() == "warm\n"
    session = background("cdbx", "-q", "--batch", "-c",
                         f"attach {node.pid}; collector profile timer 1; collector enable; "
                         "echo ready; cont")
    while (line := session.stdout.readline()) != "ready\n":
        assert line
    print(file=node.stdin, flush=True)
    assert session.wait() == 0
    assert_javascript_is_named()


def test_java():
    need("java", "javac")
    classes = made_once("Busy.java", lambda folder: run("javac", "-J-XX:TieredStopAtLevel=1", "-d",
                                                        folder, TARGETS / "runtimes/Busy.java"))
    options = ["-p", "hi", "-O", "test.1.er", "java", "-cp", classes]
    collect(*options, "Busy", "250")
    assert "jcmd PID Compiler.perfmap" in warnings()
    flags = advised_flags("java")
    collect(*options, *flags, "Busy", "500")
    rows, said = functions(), warnings()
    forget_maps()
    assert cpu(rows, "int Busy.fibonacci(int)") > 0.2 and "PreserveFramePointer" not in said
    assert cpu(rows, "JavaMain") > 0.9 * cpu(rows, "int Busy.fibonacci(int)")
    collect(*options, *(flag for flag in flags if "FramePointer" not in flag), "Busy", "250")
    said = warnings()
    forget_maps()
    assert "unless it is started with `java -XX:+PreserveFramePointer`" in said
