"""What the tests of whole services and of containers share."""
import signal
import subprocess
import time
from pathlib import Path

from harness import background, build, report, wait_until

WORKERS = ["pool: helper", "pool: reader", "pool: writer"]


def children(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()]


class Pool:
    """targets/services/pool.c, running. `prefix` is a command that starts it."""

    def __init__(self, *prefix, program=None, **options):
        self.process = background(*prefix, program or build("services/pool.c"), **options)
        self.pid = self.process.pid
        ready, *workers = self.process.stdout.readline().split()
        assert ready == "ready"
        self.workers = list(map(int, workers))

    def tell(self, line):
        print(line, file=self.process.stdin, flush=True)

    def await_answer(self):
        assert self.process.stdout.readline() == "served\n"

    def ask(self, line):
        self.tell(line)
        self.await_answer()

    def measure(self, line):
        """Asks, and returns the CPU seconds that each worker has used for it, by process ID."""
        def used(pid):
            return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid() makes it
        before = {pid: used(pid) for pid in self.workers}
        self.ask(line)
        return {pid: used(pid) - before[pid] for pid in self.workers}

    def finish(self):
        self.process.stdin.close()
        assert (self.process.stdout.readline(), self.process.wait()) == ("ok\n", 0)


def has_entered_all(collector):
    """It lists the experiment in its group once it has entered the first process. When it waits in
    its loop after that, with no helper, it has entered the others."""
    return (Path("test.erg").exists() and
            "poll" in Path(f"/proc/{collector.pid}/wchan").read_text() and
            not children(collector.pid) and
            "poll" in Path(f"/proc/{collector.pid}/wchan").read_text())


def attach(*flags, prefix=(), **options):
    """Returns cdbx-collect once it has entered every process."""
    collector = background(*prefix, "cdbx-collect", "-g", "test.erg", *flags,
                           stderr=subprocess.PIPE, **options)
    wait_until(lambda: collector.poll() is not None or has_entered_all(collector))
    assert collector.poll() is None, collector.stderr.read()
    return collector


def interrupt(collector):
    """Returns what it has printed."""
    collector.send_signal(signal.SIGINT)
    errors = collector.communicate()[1]
    assert collector.returncode == 0, errors
    return errors


def processes(experiment="test.1.er"):
    return report("-processes", experiment)["rows"][1:]


def titles(experiment="test.1.er"):
    return sorted(row["title"] for row in processes(experiment) if row["title"].startswith("pool:"))
