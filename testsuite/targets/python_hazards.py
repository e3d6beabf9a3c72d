"""Moments at which a thread's Python frames are hard to read. The argument names one."""
import ctypes
import os
import sys
import threading
import zlib

malloc = ctypes.CDLL(None).malloc


def recurse(depth: int, size: int) -> None:
    recurse(depth - 1, size) if depth else malloc(size)


def deep() -> None:
    sys.setrecursionlimit(100000)
    recurse(3000, 70001)


def too_deep() -> None:
    sys.setrecursionlimit(100000)
    recurse(70000, 70002)


def busy_and_deep() -> None:
    """No two neighbouring frames have the same code, so each sample reads every one's names."""
    def ping(depth: int) -> None:
        if depth:
            return pong(depth - 1)
        for _ in range(2000000):
            pass

    def pong(depth: int) -> None:
        ping(depth)

    sys.setrecursionlimit(100000)
    ping(30000)


def subinterpreter() -> None:
    module = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    other = module.create()
    module.run_string(other, "import os\ndef inner(): os.read(0, 1); return bytearray(70005)\n"
                      "kept = inner()")
    module.destroy(other)


def daemons() -> None:
    """They allocate without the GIL while the interpreter frees their states."""
    def work() -> None:
        started.release()
        while True:
            zlib.compress(bytes(20000))

    started = threading.Semaphore(0)
    for _ in range(4):
        threading.Thread(target=work, daemon=True).start()
        started.acquire()


def foreign_threads() -> None:
    """Each thread of C's own gets a state for one callback."""
    libc = ctypes.CDLL(None)
    routine = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: recurse(1, 70003))
    for _ in range(20):
        thread = ctypes.c_ulong()
        libc.pthread_create(ctypes.byref(thread), None, routine, None)
        libc.pthread_join(thread, None)


def lent_state() -> None:
    """One thread makes a state, and another runs Python code in it."""
    api = ctypes.pythonapi
    api.PyInterpreterState_Get.restype = api.PyThreadState_New.restype = ctypes.c_void_p
    state = api.PyThreadState_New(ctypes.c_void_p(api.PyInterpreterState_Get()))
    ctypes.CDLL(sys.argv[2]).run_in(ctypes.c_void_p(state), b"recurse(1, 70004)")


def forks_among_threads() -> None:
    daemons()
    for _ in range(5):
        if os.fork() == 0:
            recurse(1, 70005)
            os._exit(0)
        assert os.wait()[1] == 0


globals()[sys.argv[1]]()
print("done")
