"""Software from elsewhere, with a small workload for each.

Each function prepares its program in the current folder. Every run then has a folder below that.
"""
import hashlib
import random
import re
import shutil
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Callable
from xml.etree import ElementTree

import pytest

from harness import SOURCE, need, run, wait_until

WORKLOADS = Path(__file__).resolve().parent / "workloads"


def digest(folder):
    return hashlib.sha1((folder / "out").read_bytes()).hexdigest()


@dataclass
class Program:
    command: list
    outcome: Callable = digest  # from a run's folder, what must be the same in every run
    drive: Callable = lambda folder: None  # called while it runs
    is_static: bool = False


def sqlite():
    need("sqlite3")
    shutil.copy(WORKLOADS / "queries.sql", ".")
    return Program(["sqlite3", ":memory:", ".read ../queries.sql"])


def xz():
    need("xz")
    generator = random.Random(1)
    words = [generator.randbytes(generator.randrange(1, 6)).hex() for _ in range(5000)]
    Path("text").write_text(" ".join(generator.choices(words, k=700000)))
    return Program(["xz", "-T2", "--block-size=1MiB", "-c", "../text"])


def make():
    need("make", "gcc")
    shutil.copytree(SOURCE / "common", "common")
    Path("Makefile").write_text(
        "all: $(patsubst ../common/%.c,%.o,$(wildcard ../common/*.c))\n\tcksum $^\n"
        "%.o: ../common/%.c\n\t@gcc -O3 -D_GNU_SOURCE -I.. -c $<\n")
    return Program(["make", "-j2", "-f", "../Makefile"])


def redis():
    need("redis-server", "redis-cli", "redis-benchmark")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    address = ["-h", "127.0.0.1", "-p", port]

    def ask(*words):
        return run("redis-cli", *address, *words).out

    def load(*options):
        run("redis-benchmark", *address, "-n", 300000, "-P", 32, "-q", *options)

    def drive(folder):
        log = folder / "log"
        wait_until(lambda: log.exists() and "Ready to accept" in log.read_text())
        load("-r", 50000, "-t", "set,lpush")
        ask("bgsave")
        load("-t", "incr,get")
        wait_until(lambda: "rdb_bgsave_in_progress:0" in ask("info", "persistence"))
        answers = [re.search(r"rdb_last_bgsave_status:\w+", ask("info", "persistence"))[0],
                   ask("llen", "mylist"), ask("get", "counter:__rand_int__")]
        (folder / "answers").write_text(repr(answers))
        ask("shutdown", "nosave")

    return Program(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "",
                    "--logfile", "log"], lambda folder: (folder / "answers").read_text(), drive)


def node():
    need("node")
    shutil.copy(WORKLOADS / "tasks.cjs", ".")
    return Program(["node", "../tasks.cjs"])


def rust():
    need("rustc")
    run("rustc", "-O", "-g", "--edition=2021", WORKLOADS / "maps.rs")
    return Program([str(Path("maps").resolve())])


def build_go(*flags):
    need("go", "gcc")
    run("go", "build", *flags, WORKLOADS / "sorts.go")
    return [str(Path("sorts").resolve())]


def go():
    return Program(build_go("-ldflags=-linkmode=external"))


def go_static():
    return Program(build_go(), is_static=True)


def cpython():
    python = "/usr/bin/python3"
    need(python)
    if run(python, "-c", "import test.test_os", status=None).status:
        pytest.skip("needs CPython's test suite")
    slow = ["test_stress*", "test_leak*", "test_no_leaking", "*StressTest*", "*NoPoll*",
            "*timeout*", "*Siginterrupt*", "*TestSendfile*", "test_4_daemon_threads"]

    def verdicts(folder):
        return {(case.get("name"), *(part.tag for part in case if "system" not in part.tag))
                for case in ElementTree.parse(folder / "results.xml").iter("testcase")}

    return Program([python, "-m", "test", "--junit-xml", "results.xml",
                    *[f"--ignore={pattern}" for pattern in slow],
                    "test_threading", "test_signal", "test_subprocess", "test_os"], verdicts)


ALL = [sqlite, xz, make, redis, node, rust, go, go_static, cpython]
