"""Leaks a block of a size of its own from each kind of Python stack. For each it prints a line of
JSON: the size, and the stack as the interpreter itself reports it, innermost first."""
import asyncio
import ctypes
import json
import os
import signal
import sys
import threading
import types
from typing import Any, Callable, Generator, Iterator

FIRST_SIZE = 70001
malloc = ctypes.CDLL(None).malloc
malloc.restype = ctypes.c_void_p
sizes = iter(range(FIRST_SIZE, 2 * FIRST_SIZE))
marks = []


def stack_from(frame: Any) -> list:
    stack = []
    while frame:
        code = frame.f_code
        stack.append([getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
        frame = frame.f_back
    return stack


def mark(*_: Any) -> int:
    size = next(sizes)
    marks.append([size, stack_from(sys._getframe()), malloc(size)][:2])
    return 0


def inner() -> Generator:
    try:
        yield mark()
        yield
    except ValueError:
        yield mark()


def outer() -> Iterator:
    yield from inner()


async def child() -> None:
    await asyncio.sleep(0)
    mark()


async def parent() -> None:
    await child()
    await asyncio.gather(child(), child())


def recurse(depth: int) -> int:
    return recurse(depth - 1) if depth else mark()


def recurse_through_c(depth: int) -> None:
    sorted([depth - 1], key=recurse_through_c if depth else mark)


def decorate(function: Callable) -> Callable:
    mark()
    return function


class Thing:
    def __init__(self, is_marked: bool) -> None:
        if is_marked:
            mark()

    @property
    def value(self) -> int:
        return mark()


class Mortal:
    def __del__(self) -> None:
        mark()


def größe_函数_𠀀() -> int:
    return max(
        0,

        mark(),
    )


def in_generators() -> None:
    generator = outer()
    next(generator)
    generator.throw(ValueError)
    list(mark() for _ in range(2))


def in_made_code() -> None:
    """Each code object is freed before the next is made, which then gets its address."""
    for number in range(10, 30):
        scope = {"mark": mark}
        text = "\n" * (number % 3) + "def made():\n" + "\n" * (number % 2) + " mark()\nmade()"
        exec(compile(text, f"<made {number}>", "exec"), scope)
        scope.clear()
    code = compile("mark()", "<far>", "exec")
    for number in range(10, 30):
        types.FunctionType(code.replace(co_filename=f"<replaced {number}>"), globals())()
    exec(compile("x = 1\n" * 3000 + "\n" * 500 + "mark()", "<long>", "exec"), {"mark": mark})


def in_threads() -> None:
    for _ in range(3):  # later threads get the same native stack, and a copy of the instructions
        thread = threading.Thread(target=recurse, args=[2])
        thread.start()
        thread.join()


def in_a_fork() -> None:
    if os.fork() == 0:
        marks.clear()
        mark()
        finish()
        os._exit(0)
    next(sizes)
    os.wait()


def finish() -> None:
    for each in marks:
        print(json.dumps(each), flush=True)


def main() -> None:
    for step in [mark, in_generators, in_made_code, in_threads, in_a_fork, größe_函数_𠀀, Mortal]:
        step()
    asyncio.run(parent())
    for depth in 300, 2, 3, 2:
        recurse(depth)
    recurse_through_c(40)
    for number in range(200):  # the interpreter specializes the call
        Thing(number == 199)
    Thing(False).value
    signal.signal(signal.SIGUSR1, mark)
    signal.raise_signal(signal.SIGUSR1)

    @decorate
    def decorated() -> None:
        pass

    finish()


main()
