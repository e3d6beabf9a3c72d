"""What a span and a count add to a call, and what a span takes from a server."""
import re
import shutil

import harness
from measure import alternate, show

CALLS = 5000000


def ns_a_call(*command):
    return lambda: float(re.search(r"ns_per_op (\S+)", harness.run(*command).out)[1])


def bench_labelled_span():
    """uftrace needs the program to be built for it, and records the argument, not a member."""
    harness.need("uftrace")
    program = harness.build("workloads/calls.c")
    traced = harness.build("workloads/calls.c", "-pg", output="traced")
    costs = alternate(
        alone=ns_a_call(program, CALLS),
        ours=ns_a_call("cdbx-collect", "-O", "spans.er", "--span", "handle -label request->number",
                       program, CALLS),
        uftrace=ns_a_call("uftrace", "record", "-F", "handle", "-A", "handle@arg1", traced, CALLS))
    show("labelled span", costs["ours"] - costs["alone"], costs["uftrace"] - costs["alone"],
         unit="ns", against="uftrace", at_most=3 / 4)


def bench_count():
    program = harness.build("workloads/calls.c")
    costs = alternate(
        alone=ns_a_call(program, 10 * CALLS),
        ours=ns_a_call("cdbx-collect", "-O", "counts.er", "--count", "handle", program, 10 * CALLS))
    show("counted call", costs["ours"] - costs["alone"], 10, unit="ns", against="budget", at_most=1)


def bench_redis_with_a_span():
    """Debian's redis has no debug information, so the label is the client's ID, its first word."""
    harness.need("redis-server", "redis-benchmark", "redis-cli")
    server = [shutil.which("redis-server"), "--port", 0, "--unixsocket", "redis.socket", "--save",
              "", "--logfile", "redis.log"]

    def microseconds_a_request(*prefix):
        process = harness.background(*prefix, *server)
        harness.wait_until(lambda: "PONG" in harness.run(
            "redis-cli", "-s", "redis.socket", "ping", status=None).out)
        table = harness.run("redis-benchmark", "-s", "redis.socket", "-t", "get", "-n", 200000,
                            "--csv").out
        harness.run("redis-cli", "-s", "redis.socket", "shutdown", "nosave")
        process.wait()
        return 1e6 / float(re.search(r'"GET","([\d.]+)"', table)[1])

    costs = alternate(times=2, alone=microseconds_a_request, ours=lambda: microseconds_a_request(
        "cdbx-collect", "-O", "redis.er", "--span", "processCommand -label *(long *)$arg1"))
    assert harness.report("-limit", 1, "-spans", "redis.er")["rows"][0]["count"] >= 200000
    show("redis with a labelled span on processCommand", costs["ours"], costs["alone"],
         unit="us a request", against="alone", at_most=1 / 0.95)
