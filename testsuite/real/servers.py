"""Attaches with one -P to servers that are under load, and compares what is recorded with /proc.

Recording starts paused, and is resumed and paused again at the moments when /proc is read, so that
both cover the same time.
"""
import contextlib
import http.client
import os
import pwd
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

import harness
from harness import background, need, run, wait_until
from services import attach, children, interrupt, processes

LOAD_S = 3
MOST_PERCENT_FROM_PROC = 5
HEADINGS = ("Server", "User", "Engine", "Under their titles", "CPU s", "CPU s in /proc",
            "Difference", "Attach s", "Carries on", "Verdict")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@contextlib.contextmanager
def postgresql():
    """Yields the master's ID, the prefix that runs a command as its user, and a function that ends
    the load and says whether all of it was served."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not folders:
        pytest.skip("needs postgresql")
    tools, prefix, port = folders[-1], (), free_port()
    if os.geteuid() == 0:
        need("setpriv")
        user = pwd.getpwnam("postgres")
        prefix = "setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"
        os.chown(".", user.pw_uid, user.pw_gid)
    address = "-h", "127.0.0.1", "-p", port
    run(*prefix, tools / "initdb", "--no-sync", "data")
    with open("log", "w") as log:
        server = background(*prefix, tools / "postgres", "-D", "data", "-F", "-k", "", *address,
                            stderr=log)
    wait_until(lambda: run(tools / "pg_isready", *address, status=None).status == 0)
    run(*prefix, tools / "pgbench", *address, "-i", "postgres")
    load = background(*prefix, tools / "pgbench", *address, "-c", 4, "-T", 600, "-P", 1,
                      "postgres", stderr=subprocess.PIPE)
    while not load.stderr.readline().startswith("progress"):
        assert load.poll() is None

    def carries_on():
        load.send_signal(signal.SIGALRM)  # as at the end of -T
        load.communicate()
        run(*prefix, tools / "psql", *address, "-c", "select 1", "postgres")
        server.send_signal(signal.SIGINT)
        return (load.returncode, server.wait()) == (0, 0) and "ERROR" not in Path("log").read_text()

    yield server.pid, prefix, carries_on


@contextlib.contextmanager
def nginx():
    """Yields the same. Under root its workers belong to another user than its master."""
    need("/usr/sbin/nginx")
    port = free_port()
    Path("page").write_text(" ".join(map(str, range(30000))))
    paths = "".join(f"{kind}_temp_path temporary;"
                    for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("nginx.conf").write_text(
        "daemon off; worker_processes 4; pid pid; events {} "
        f"http {{ access_log off; gzip on; gzip_types *; {paths}"
        f"server {{ listen 127.0.0.1:{port} reuseport; root .; }} }}")
    server = background("/usr/sbin/nginx", "-p", os.getcwd(), "-c", "nginx.conf", "-e", "log")
    wait_until(lambda: len(children(server.pid)) == 4)
    workers, statuses, done = children(server.pid), [], threading.Event()

    def fetch():
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/page", headers={"Accept-Encoding": "gzip"})
            response = connection.getresponse()
            return response.read() and response.status

    def fetch_until_done():
        while not done.is_set():
            try:
                statuses.append(fetch())
            except (OSError, http.client.HTTPException) as error:
                statuses.append(error)

    client = threading.Thread(target=fetch_until_done)
    client.start()

    def carries_on():
        done.set()
        client.join()
        is_serving = fetch() == 200 and children(server.pid) == workers
        server.send_signal(signal.SIGQUIT)
        return (is_serving and server.wait() == 0 and set(statuses) == {200} and
                not Path("log").read_text())

    try:
        yield server.pid, (), carries_on
    finally:
        done.set()


def cpu_seconds(pid):
    """The figures of /proc/PID/stat are rounded to 10 ms, too coarse for a busy machine."""
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def role(title):
    """A PostgreSQL backend's title goes on with the statement of the moment."""
    return title.replace("\0", " ").split()[:4]


def check(serve, engine, show):
    with serve() as (master, prefix, carries_on):
        pids = [master, *children(master)]
        start = time.monotonic()
        collector = attach("-P", master, "-y", "USR1", "--engine", engine, prefix=prefix,
                           env={**os.environ, "HOME": os.getcwd(), "XDG_CACHE_HOME": os.getcwd()})
        attach_s = time.monotonic() - start
        collector.send_signal(signal.SIGUSR1)
        used_s = -sum(map(cpu_seconds, pids))
        time.sleep(LOAD_S)
        collector.send_signal(signal.SIGUSR1)
        used_s += sum(map(cpu_seconds, pids))
        roles = {pid: role(Path(f"/proc/{pid}/cmdline").read_text()) for pid in pids}
        user = Path(f"/proc/{master}").owner()
        warnings = interrupt(collector)
        is_well = carries_on()
    rows = {row["pid"]: row for row in processes()}
    titled = sum(pid in rows and role(rows[pid]["name"]) == roles[pid] for pid in pids)
    recorded_s = sum(rows[pid]["e.totalcpu"] for pid in pids if pid in rows)
    percent = 100 * (recorded_s / used_s - 1)
    passes = (titled == len(pids) and abs(percent) <= MOST_PERCENT_FROM_PROC and is_well and
              "recorded" not in warnings)
    show(serve.__name__, user, engine, f"{titled} of {len(pids)}", f"{recorded_s:.2f}",
         f"{used_s:.2f}", f"{percent:+.1f}%", f"{attach_s:.2f}", "yes" if is_well else "NO",
         "pass" if passes else "FAIL")
    return passes


def check_both_engines(serve, show):
    """Prints a row for each engine, and returns whether both passed."""
    verdicts = []
    for engine in "signal", "ring":
        os.mkdir(engine)
        with contextlib.chdir(engine):
            verdicts.append(check(serve, engine, show))
        harness.end_background_processes()
    return all(verdicts)


ALL = [postgresql, nginx]
