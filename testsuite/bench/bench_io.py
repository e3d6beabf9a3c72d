"""The cost of I/O tracing."""
import re
import shutil

from harness import need, run
from measure import alternate, show


def call_ns(count, *prefix):
    """dd's own timing of its loop, which makes two calls for each byte."""
    shutil.rmtree("dd.er", ignore_errors=True)
    said = run(*prefix, "dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}",
               env={"LC_ALL": "C"}).err
    return float(re.search(r"copied, (\S+) s", said)[1]) * 1e9 / (2 * count)


def bench_one_byte_calls():
    need("dd", "strace")
    cost = alternate(
        times=3, alone=lambda: call_ns(2_000_000),
        traced=lambda: call_ns(2_000_000, "cdbx-collect", "-i", "on", "-p", "off", "-o", "dd.er"),
        strace=lambda: call_ns(20_000, "strace", "-c", "-o", "/dev/null"))
    show(f"I/O tracing with stacks, added to a call of {cost['alone']:.0f} ns by dd bs=1",
         cost["traced"] - cost["alone"], cost["strace"] - cost["alone"], unit="ns",
         against="strace -c", at_most=0.01)
