"""What an editor waits for in a large program, beside gdb's own adapter."""
import shutil
import statistics
import time

import dap
import harness
import measure

STEPS = 10


def show_stop(client):
    """The requests that an editor makes at a stop, up to the stack."""
    client.thread = client.event("stopped")["threadId"]
    client.ask("threads")
    return client.stack(startFrame=0, levels=20)


def session_seconds(command, python):
    """The time from the adapter's start to the first stack, and the mean time of a step."""
    start = time.perf_counter()
    client = dap.Client(command, checks=False)
    capabilities = client.ask("initialize", adapterID="bench", **dap.ABILITIES)
    client.send("launch", program=python, args=["-c", "print(1, 2, 3)"])
    client.event("initialized")
    client.set_functions("builtin_print_impl")
    client.ask("setExceptionBreakpoints", filters=[
        each["filter"] for each in capabilities["exceptionBreakpointFilters"]
        if each.get("default")])
    client.ask("configurationDone")
    assert "Py_RunMain" in [frame["name"] for frame in show_stop(client)]
    times = [time.perf_counter()]
    for _ in range(STEPS):
        client.ask("next", threadId=client.thread)
        top = show_stop(client)[0]
        names = [name for scope in client.scopes(top).values()
                 if scope.get("presentationHint") in ("arguments", "locals")
                 for name in client.children(scope)]
        times.append(time.perf_counter())
        assert top["name"] == "builtin_print_impl" and {"sep", "i"} <= set(names)
    client.ask("disconnect", terminateDebuggee=True)
    client.process.stdin.close()
    client.process.wait()
    return times[0] - start, (times[-1] - times[0]) / STEPS


def bench_dap_python():
    harness.need("python3.11-dbg")
    python = shutil.which("python3.11-dbg")
    commands = {"cdbx": ["cdbx", "--dap"],
                "gdb": [harness.conda_tool("gdb-18", "gdb"), "-nx", "-i", "dap",
                        "-iex", "set debuginfod enabled off"]}
    runs = [{name: session_seconds(command, python) for name, command in commands.items()}
            for _ in range(3 * measure.ROUNDS)]
    for index, work in enumerate(["launch to first stack", "a step with stack and locals"]):
        ours, peer = (1000 * statistics.median(run[name][index] for run in runs)
                      for name in commands)
        measure.show(f"CPython by DAP, {work}", ours, peer, unit="ms", against="gdb 18",
                     at_most=1 / 4)
