"""Holds objects of every built-in type in its frames and in a second thread's. Prints what Python
itself says of them and of the stacks, and then stops at a signal."""
import collections
import ctypes
import json
import os
import signal
import sys
import threading
import traceback

LIMIT = 12


class Table:
    kind = "flat"

    def __init__(self, name, size):
        self.name = name
        self.size = size

    def fill(self, count, *rest, step=2, **options):
        late = captured = [count]
        del late

        def key(item):
            return stop_here(item, captured)
        return sorted(numbers(count), key=key)


class Slotted:
    __slots__ = ("left", "right", "unset")

    def __init__(self):
        self.left, self.right = 1, [2]


class Count(int):
    pass


def numbers(count):
    yield from range(count)


def plain_values():
    holes = {number: str(number) for number in range(8)}
    del holes[0], holes[5]
    thinned = set(range(9))
    thinned -= {0, 3}
    loop, ring = [1], {}
    loop.append(loop)
    ring["self"] = ring
    return [
        None, True, False, Ellipsis, NotImplemented, 0, -1, 255, 2**30, -2**64, 7**300,
        0.0, -0.0, 1.5, 0.1, 1e16, 1e15, 123456789.125, 1e-5, 0.0001, 1 / 3, 5e-324, float("inf"),
        float("nan"), 2j, 1 - 2.5j, "", "text", "it's", "\"a\" 'b'", "tab\t\n\0\\\x1b[2J\x7f",
        "caf\xe9\xa0\x85", "\u20ac\u202e\ud800", "\U0001f600!", b"", b"a\xff'\0", bytearray(b"ab"),
        (), (1,), (1, ("a", [])), [], {}, {"a": 1, (2, 3): None, 4.5: {}}, holes, set(), thinned,
        frozenset(), frozenset([4]), range(3), range(9, 0, -2), slice(1, None, 3), loop, ring,
        int, ValueError("bad", 2), len, {str(number): number for number in range(180)},
    ]


def describe_stack(frame):
    return [[getattr(each.f_code, "co_qualname", each.f_code.co_name), line]
            for each, line in traceback.walk_stack(frame)]


def stop_here(item, shared):
    values = plain_values()
    table, slotted, count = Table("t", 3), Slotted(), Count(5)
    asked = Table("v", 4)
    vars(asked)["more"] = 1
    reordered = Table.__new__(Table)
    reordered.size, reordered.name = 5, "r"
    point = collections.namedtuple("Point", "x y")(1, 2)
    huge, long_text, giant = list(range(100_000)), "x" * 1_000_000, 1 << 1_000_000
    wide = deep = []
    for _ in range(50):
        wide, deep = [wide] * 100, [deep]
    broken = [1, 2, 3]
    ctypes.c_ssize_t.from_address(id(broken) + object.__basicsize__).value = 1 << 50
    wild = [1, "two", 3]
    items = ctypes.c_void_p.from_address(id(wild) + object.__basicsize__ + 8).value
    ctypes.c_void_p.from_address(items + 8).value = 0x1230
    facts = {"values": [repr(value) for value in values],
             "callers": describe_stack(sys._getframe(1))}
    print(json.dumps(facts), flush=True)
    os.kill(os.getpid(), signal.SIGABRT)  # the stop
    return locals()


def main():
    held = threading.Lock()
    held.acquire()
    for target in wait_for_ever, also_wait:
        started = threading.Lock()
        started.acquire()
        threading.Thread(target=target, args=(started, held), daemon=True).start()
        started.acquire()
    Table("big", 9).fill(1, "more", flag=True)


def wait_for_ever(started, held):
    started.release(), held.acquire()


def also_wait(started, held):
    started.release(), held.acquire()


main()
