"""Work and waits for a profile. Each argument names a function to call."""
import asyncio
import os
import select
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


class Hog(threading.Thread):
    """Never lets the GIL go by itself."""
    rounds = 0
    is_stopped = False

    def run(self) -> None:
        while not self.is_stopped:
            self.rounds += 1


def starve(hog: Hog) -> None:
    """Returns once it has had to take the GIL from the hog, after the switch interval."""
    before = hog.rounds
    while hog.rounds == before:
        time.sleep(0.005)


def contend(goes_on: Callable = iter([True] * 3 + [False]).__next__) -> None:
    sys.setswitchinterval(0.05)
    hog = Hog()
    hog.start()
    print("truth hog", hog.native_id, flush=True)
    while goes_on():
        starve(hog)
    hog.is_stopped = True
    hog.join()


def contend_until_input() -> None:
    contend(lambda: not select.select([0], [], [], 0)[0])


def await_input() -> None:
    print("ready", flush=True)
    os.read(0, 1)


def await_more_input() -> None:
    os.read(0, 1)


def nap() -> None:
    time.sleep(0.3)


for name in sys.argv[1:]:
    globals()[name]()
