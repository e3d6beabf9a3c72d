"""Prefixes that run a command with tracefs, as an ordinary user, or without perf_event_open."""
import functools
import os
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, build, need, need_root

MOUNT_TRACEFS = ("[ -d /sys/kernel/tracing/events ] || mount -t tracefs nodev /sys/kernel/tracing")
WITH_TRACEFS = ("unshare", "--mount", "sh", "-c", f'{MOUNT_TRACEFS} && exec "$@"', "sh")
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


@functools.cache
def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def perf_counts(event, prefix=()):
    result = subprocess.run([*prefix, "perf", "stat", "-x,", "-e", event, "true"],
                            capture_output=True, text=True)
    return result.returncode == 0 and result.stderr[:1].isdigit()


def need_perf(event="cpu-clock:u", prefix=()):
    """Skips the test unless perf can count `event` here."""
    need("perf")
    if not perf_counts(event, prefix):
        pytest.skip(f"needs the perf event {event}")


def with_kernel():
    need_perf("context-switches:k")
    need_root()
    return ()


def with_tracefs():
    """Mounts tracefs in a private mount namespace, so that the machine's mounts do not change."""
    need("unshare")
    if not succeeds(*WITH_TRACEFS, "true"):
        pytest.skip("needs the right to mount tracefs")
    need_perf("sched:sched_switch", WITH_TRACEFS)
    return WITH_TRACEFS


def as_ordinary_user():
    prefix = ()
    if os.geteuid() == 0:
        need("setpriv")
        prefix = AS_NOBODY
        if not succeeds(*prefix, str(BUILD / "cdbx-collect"), "--version"):
            pytest.skip("needs a build folder that any user can read")
        for folder in (".", os.environ["HOME"]):
            Path(folder).chmod(0o777)
    need_perf("cpu-clock:u", prefix)
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs kernel.perf_event_paranoid at its default of 2")
    return prefix


def without_perf():
    return (build("without-perf.c"),)
