"""Work and waits for a profile. Each argument names a function to call."""
import asyncio
import os
import sys
import threading
import time
import zlib
from typing import Callable


def timed(function: Callable) -> None:
    start = time.thread_time()
    function()
    print("truth", function.__name__, time.thread_time() - start, flush=True)


def spin(seconds: float) -> None:
    """Reads its clock seldom, since that can move its switches away from the kernel's ticks."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(i * i for i in range(100000))  # the hot line


def in_a_generator() -> None:
    spin(0.1)


def in_a_callback() -> None:
    sorted([0.05, 0.05], key=lambda seconds: spin(seconds) or 0)


def in_native_code() -> None:
    text = bytes(range(256)) * 4000
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        zlib.compress(text)


def in_a_task() -> None:
    async def task() -> None:
        await asyncio.sleep(0)
        spin(0.1)
    asyncio.run(task())


def in_a_thread() -> None:
    spin(0.1)


def in_a_fork() -> None:
    spin(0.1)


def compute() -> None:
    for function in in_a_generator, in_a_callback, in_native_code, in_a_task:
        timed(function)
    if os.fork() == 0:
        timed(in_a_fork)
        os._exit(0)
    os.wait()
    thread = threading.Thread(target=timed, args=[in_a_thread])
    thread.start()
    thread.join()


def hog(stop: list) -> None:
    print("truth hog", threading.get_native_id(), flush=True)
    while not stop:
        pass


def starve() -> None:
    """Each sleep gives the GIL to the hog, which keeps it for the switch interval."""
    for _ in range(6):
        time.sleep(0.01)


def contend() -> None:
    sys.setswitchinterval(0.05)
    stop: list = []
    thread = threading.Thread(target=hog, args=[stop])
    thread.start()
    starve()
    stop.append(True)
    thread.join()


def await_input() -> None:
    print("ready", flush=True)
    sys.stdin.readline()


def nap_first() -> None:
    time.sleep(0.3)


def nap_second() -> None:
    time.sleep(0.3)


for name in sys.argv[1:]:
    globals()[name]()
