"""The collector leaves the target its signals, memory and stacks, and ends when it should."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from control import read_until
from harness import background, build, collect, functions, need, need_root, run, wait_until
from privileges import as_ordinary_user, need_perf

ROUNDS = 3000  # of the fibre in limited.c


@pytest.fixture
def limited():
    return build("harm/limited.c", "-Wl,-z,now")


def as_unused_user():
    """Queued signals are counted for each user, so no other test may share this one."""
    need_root()
    as_ordinary_user()
    user = 3000000 + os.getpid()
    return "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"


def attach(target, *flags, name="test.1.er"):
    recorder = background("cdbx-collect", *flags, "-g", f"{name}g", "-o", name, "-P", target.pid,
                          stderr=subprocess.PIPE)
    wait_until(lambda: Path(f"{name}g").exists() or recorder.poll() is not None)
    return recorder


@pytest.mark.parametrize("mode", ["signals", "timers"])
def test_the_target_gets_every_queued_signal(limited, mode):
    done = run(*as_unused_user(), "prlimit", "--sigpending=80", "cdbx-collect", "--engine",
               "signal", limited, mode)
    assert done.out == "80\nok\n" and "ulimit -i" in done.err


def test_timers_are_given_up_when_the_target_lowers_its_limit(limited):
    assert run(*as_unused_user(), "cdbx-collect", limited, "lower").out == "ok\n"


@pytest.mark.parametrize("limit", ["--as", "--data"])
def test_the_target_gets_nearly_all_of_its_address_space(limited, limit):
    done = collect("-H", "on", "-r", "deadlock", "prlimit", f"{limit}={200 << 20}", limited,
                   "memory", 165, env={"MALLOC_ARENA_MAX": "1"})
    assert done.out == "ok\n" and "to leave the target its address space" in done.err
    assert functions()["wait_twice"]["i.heapalloccnt"] >= 5


def test_the_target_gets_the_mappings_that_it_has_left(limited):
    if int(Path("/proc/sys/vm/max_map_count").read_text()) > 2 << 20:
        pytest.skip("needs vm.max_map_count of at most 2 million")
    done = collect("-H", "on", limited, "mappings")
    assert done.out == "ok\n" and "vm.max_map_count" in done.err


def test_the_librarys_memory_is_not_locked_with_the_targets(limited):
    done = run(*as_ordinary_user(), "prlimit", f"--memlock={8 << 20}", "cdbx-collect", "-H", "on",
               limited, "locked", env={"MALLOC_ARENA_MAX": "1"})
    assert done.out == "ok\n"


def ring_kilobytes(*prefix, **variables):
    """What a collector's rings take, and how much of that is charged to the process alone."""
    need_perf()
    out = run(*prefix, "cdbx-collect", "-h", "page-faults", "sh", "-c",
              "cat /proc/$PPID/maps /proc/$PPID/status", env=variables).out
    rings = re.findall(r"^(\w+)-(\w+) .*perf_event", out, re.M)
    pinned = int(re.search(r"VmPin:\s+(\d+)", out)[1])
    return sum(int(end, 16) - int(start, 16) for start, end in rings) // 1024, pinned


def test_rings_leave_half_of_the_users_locked_memory_to_io_uring():
    limit = 500 * os.cpu_count()
    total, pinned = ring_kilobytes(*as_unused_user(), "prlimit", f"--memlock={limit * 1024}")
    assert total > 0 and total - pinned <= limit / 2


def test_the_ranks_on_one_machine_share_the_cap_on_rings():
    total, _ = ring_kilobytes(OMPI_COMM_WORLD_LOCAL_SIZE="64")
    assert 0 < total <= max(512 * 1024 / 64, 304 * os.cpu_count()) + 12 * os.cpu_count()


@pytest.mark.parametrize("mode", ["fibre", "fibre-in-frame"])
@pytest.mark.parametrize("flags", [("-H", "on", "-s", "all"), ("-r", "deadlock")])
def test_tracing_fits_a_coroutine_of_one_kilobyte(limited, mode, flags):
    assert collect(*flags, limited, mode, 1024).out == "ok\n"
    rows = functions()
    assert "<Truncated-stack>" not in rows
    assert "-H" not in flags or rows["in_fibre"]["i.heapalloccnt"] == ROUNDS


def test_a_thread_that_was_running_is_not_sampled_on_its_coroutines_stack(limited):
    target = background(limited, "fibre-later", 1024)
    read_until(target.stdout, "ready")
    recorder = attach(target, "--engine", "signal")
    assert target.communicate("\n")[0] == "ok\n" and recorder.wait() == 0
    assert functions()["in_fibre"]["i.totalcpu"] > 0


@pytest.mark.parametrize("size", [0, 2048], ids=["room for one signal", "room for none"])
def test_a_small_signal_stack_does_not_overflow(limited, size):
    done = collect("-H", "on", "-p", "hi", "--engine", "signal", limited, "signal-stack", size)
    assert done.out == "ok\n" and functions()["spin"]["i.totalcpu"] > 0


def serve(target):
    print(file=target.stdin, flush=True)
    read_until(target.stdout, "done")


def start_writer(*prefix, **options):
    target = background(*prefix, build("harm/writer.c"), **options)
    read_until(target.stdout, "ready")
    return target


def work_allocations(name="test.1.er"):
    return functions(name).get("work", {}).get("i.heapalloccnt", 0)


@pytest.mark.parametrize("flags", [("-p", "off", "-H", "on"), ("--engine", "signal")])
def test_recording_ends_with_a_killed_collector_and_can_begin_again(flags):
    target = start_writer()
    recorder = attach(target, *flags)
    serve(target)
    recorder.kill()
    recorder.wait()
    before = functions()
    serve(target)
    assert functions() == before
    assert "test.1.er" not in Path(f"/proc/{target.pid}/maps").read_text()
    recorder = attach(target, "-H", "on", name="again.er")
    serve(target)
    assert target.communicate()[0] == "ok\n" and recorder.wait() == 0
    assert work_allocations("again.er") == 1000


def test_a_collector_that_is_killed_as_it_loads_the_library_does_no_harm():
    for number in range(5):
        target = start_writer()
        recorder = background("cdbx-collect", "-H", "on", "-o", f"{number}.er", "-P", target.pid,
                              stderr=subprocess.PIPE)
        while "libcollector" not in Path(f"/proc/{target.pid}/maps").read_text():
            assert recorder.poll() is None
        os.killpg(recorder.pid, signal.SIGKILL)
        recorder.communicate()
        serve(target)
        assert target.communicate()[0] == "ok\n"


def test_the_collector_enters_its_own_child():
    script = 'mkfifo in out; "$0" <in >out & exec 3>in 4<out; read ready <&4; ' \
             'exec cdbx-collect -H on -t 10ms -P $!'
    assert run("sh", "-c", script, build("harm/writer.c")).err == ""


def test_a_second_collector_is_refused_or_profiles_from_outside():
    target = start_writer()
    first = attach(target, "-H", "on")
    second = collect("-H", "on", "-o", "second.er", "-P", target.pid, status=1)
    assert re.search(r"another collector is recording it into \S*test.1.er", second.err)
    collect("-o", "third.er", "-t", "10ms", "-P", target.pid, status=None)
    serve(target)
    assert target.communicate()[0] == "ok\n" and first.wait() == 0
    assert work_allocations() == 1000


@pytest.fixture
def btrfs():
    """Mounts a small btrfs on `disk`, and gives the prefix that runs a command beside it."""
    need("mkfs.btrfs", "unshare", "nsenter")
    need_root()
    run("sh", "-c", "truncate -s 16M image && mkfs.btrfs -q --mixed image && mkdir disk")
    keeper = background("unshare", "--mount", "sh", "-c",
                        "mount -o loop image disk && echo ok && cat")
    if keeper.stdout.readline() != "ok\n":
        pytest.skip("needs the right to mount btrfs")
    return "nsenter", f"--mount=/proc/{keeper.pid}/ns/mnt", f"--wdns={os.getcwd()}"


@pytest.mark.parametrize("way", ["launch", "attach", "debugger"])
def test_a_full_disk_with_a_snapshot_kills_neither_target_nor_collector(btrfs, way):
    flags = "-H", "on", "-d", "disk"
    if way == "launch":
        target = recorder = start_writer(*btrfs, "cdbx-collect", *flags, stderr=subprocess.PIPE)
    elif way == "debugger":
        commands = "collector heaptrace on store directory disk enable; ignore ABRT; run; cont"
        target = recorder = start_writer(*btrfs, "cdbx", "-q", "--batch", "-c", commands,
                                         stderr=subprocess.PIPE)
    else:
        target = start_writer(*btrfs)
        recorder = background(*btrfs, "cdbx-collect", *flags, "-g", "job.erg", "-o", "test.1.er",
                              "-P", target.pid, stderr=subprocess.PIPE)
        wait_until(lambda: run(*btrfs, "test", "-e", "disk/job.erg", status=None).status == 0)
    serve(target)
    # A btrfs that has refused a write still finds up to 200 KB later, whereas a quota is exact.
    run(*btrfs, "sh", "-ec", "cd disk; btrfs quota enable .; btrfs quota rescan -w .; "
        "btrfs subvolume snapshot . old; btrfs qgroup limit 4K .")
    serve(target)
    run(*btrfs, "btrfs", "qgroup", "limit", "none", "disk")
    serve(target)
    out, err = target.communicate()
    err = err if recorder is target else recorder.communicate()[1]
    assert recorder.returncode == 0 and "ok" in out.splitlines(), err
    assert "has filled the disk" in err


def test_the_targets_own_bus_error_still_ends_it(btrfs):
    done = run(*btrfs, "cdbx-collect", "-d", "disk", build("harm/writer.c"), "die", status=None)
    assert done.status in (128 + signal.SIGBUS, -signal.SIGBUS)
