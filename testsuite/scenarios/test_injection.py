"""Collection in a process that never had the library."""
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (BUILD, NOBODY, background, build, cdbx, experiments, functions, need_root,
                     report, run, wait_until)

SERVER = "collector/server.c"
RESTLESS = "collector/restless.c"


def start(*command, **options):
    target = background(*command, **options)
    assert target.stdout.readline() == "ready\n"
    return target


def assert_unharmed(target):
    assert target.communicate("")[0].splitlines()[-1:] == ["ok"] and target.returncode == 0


def install(mode):
    """A copy of the build in which the library has these permissions."""
    os.makedirs("copy/.libs")
    os.chmod(shutil.copy(BUILD / ".libs/libcollector.so", "copy/.libs"), mode)
    return Path(shutil.copy(BUILD / "cdbx-collect", "copy")).resolve()


def record_one_request(collector, target, prefix=()):
    """Returns the collector, still running, once the target has served a request under it."""
    recorder = background(*prefix, collector, "-H", "on", "-p", "hi", "-g", "job.erg", "-P",
                          target.pid, stderr=subprocess.PIPE)
    wait_until(lambda: Path("job.erg").exists() or recorder.poll() is not None)
    assert recorder.poll() is None, recorder.stderr.read()
    print(7, file=target.stdin, flush=True)
    assert target.stdout.readline() == "served\n"
    return recorder


def test_enable_at_a_stop_gives_clock_and_heap_data():
    Path("input").write_text("1\n20\n300\n")
    session = cdbx(build(SERVER), "stop in served; run < input; collector heaptrace on "
                   "synctrace on profile timer hi enable; cont; collector disable; cont; cont")
    assert "ok" in session.out.splitlines()
    serve = functions()["serve"]
    assert serve["i.heapalloccnt"] == 20
    assert serve["i.totalcpu"] == pytest.approx(0.05, abs=0.025)


def test_enable_inside_the_allocator_is_deferred_to_its_return():
    Path("input").write_text("20\n")
    session = cdbx(build(SERVER), "stop in serve -temp; run < input; stop in malloc -temp; cont; "
                   "stepi; collector heaptrace on enable; cont")
    assert "inside the memory allocator" in session.err and "deferred" in session.err
    assert functions()["serve"]["i.heapalloccnt"] == 19


def test_detach_closes_the_experiment_and_the_target_runs_on():
    target = start(build(SERVER))
    cdbx(None, f"attach {target.pid}; collector heaptrace on enable; detach")
    assert os.listdir("test.1.er") == ["records"]
    print(7, file=target.stdin, flush=True)
    assert_unharmed(target)


def test_200_rounds_on_threads_that_allocate_and_dlopen():
    target = start(build(RESTLESS))
    one_round = (f"attach {target.pid}; collector enable; stop in lap -temp; cont; "
                 "collector disable; detach\n")
    Path("rounds").write_text("collector heaptrace on synctrace on archive off\n" + one_round * 200)
    done = run("cdbx", "-q", "--batch", "-x", "rounds")
    assert_unharmed(target)
    assert "cannot" not in done.err
    assert len(experiments()) == 200


@pytest.mark.parametrize("ending", ["interrupt", "exit"])
def test_collect_from_a_running_process(ending):
    target = start(build(SERVER))
    recorder = record_one_request("cdbx-collect", target)
    if ending == "interrupt":
        recorder.send_signal(signal.SIGINT)
        recorder.wait()
    assert_unharmed(target)
    assert recorder.wait() == 0
    assert functions("job.1.er")["serve"]["i.heapalloccnt"] == 7


def test_a_hang_up_does_not_end_a_recording_under_nohup():
    target = start(build(SERVER))
    recorder = record_one_request("cdbx-collect", target, prefix=["nohup"])
    recorder.send_signal(signal.SIGHUP)
    print(7, file=target.stdin, flush=True)
    assert_unharmed(target)
    assert recorder.wait() == 0
    assert functions("job.1.er")["serve"]["i.heapalloccnt"] == 14


@pytest.mark.parametrize("ending, outcome", [
    (lambda target, _: assert_unharmed(target), "exit 0"),
    (lambda target, _: target.kill(), "ended, status unknown"),
    (lambda _, recorder: recorder.terminate(), "not seen to end"),
])
def test_collect_reports_how_a_running_process_ended(ending, outcome):
    target = start(build(SERVER))
    recorder = record_one_request("cdbx-collect", target)
    ending(target, recorder)
    assert recorder.wait() == 0
    assert report("-processes", "job.1.er")["rows"][-1]["outcome"] == outcome


def test_collect_for_a_time_from_busy_threads():
    target = start(build(RESTLESS))
    run("cdbx-collect", "-H", "on", "-P", target.pid, "-t", "0.3")
    assert_unharmed(target)
    assert functions()["churn"]["i.heapalloccnt"] > 0
    assert len(report("-threads", "test.1.er")["rows"]) >= 4


def test_a_suspended_process_stays_suspended():
    target = start(build(SERVER))
    target.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, target.pid, os.WSTOPPED)
    run("cdbx-collect", "-H", "on", "-P", target.pid, "-t", "10ms")
    while "T (stopped)" not in Path(f"/proc/{target.pid}/status").read_text():
        assert "S (sleeping)" not in Path(f"/proc/{target.pid}/status").read_text()
    target.send_signal(signal.SIGCONT)
    assert_unharmed(target)


def test_root_collects_from_another_user_and_opens_nothing_to_the_world():
    need_root()
    collector = install(0o755)
    target = start(build(SERVER), **NOBODY)
    os.mkdir("private", 0o700)
    os.chdir("private")
    recorder = record_one_request(collector, target)
    assert not [path for path in Path().rglob("*") if path.stat().st_mode & 0o002]
    assert sorted(os.listdir(f"/proc/{target.pid}/fd")) == ["0", "1", "2"]
    assert_unharmed(target)
    assert recorder.wait() == 0
    assert functions("job.1.er")["serve"]["i.heapalloccnt"] == 7


def test_a_target_under_a_root_of_its_own_mount_namespace_is_entered():
    os.mkdir("jail")
    jailed = ["unshare", "--mount", "sh", "-c", 'mount --rbind / jail && exec chroot jail "$0"']
    if run(*jailed, "true", status=None).status != 0:
        pytest.skip("needs the right to mount")
    target = start(*jailed, Path(build(SERVER)).resolve())
    recorder = record_one_request("cdbx-collect", target)
    assert_unharmed(target)
    assert recorder.wait() == 0
    assert functions("job.1.er")["serve"]["i.heapalloccnt"] == 7


def test_unreadable_library_is_named_and_the_target_is_unharmed():
    need_root()
    target = start(build(SERVER), **NOBODY)
    done = run(install(0o700), "-H", "on", "-P", target.pid, status=1)
    assert "libcollector.so" in done.err and "Permission denied" in done.err
    assert_unharmed(target)
    assert not experiments()


def test_static_target_is_refused_and_unharmed():
    target = start(build(SERVER, "-static"))
    done = cdbx(None, f"attach {target.pid}; collector heaptrace on enable", status=1)
    assert "statically linked" in done.err
    assert_unharmed(target)
    assert not experiments()


def test_no_safe_point_in_time_is_reported_and_the_target_is_unharmed():
    target = start(build(RESTLESS), "inside")
    done = run("cdbx-collect", "-H", "on", "-P", target.pid, status=1)
    assert "no thread reached a safe point" in done.err and "dynamic loader" in done.err
    assert_unharmed(target)


def test_a_process_that_a_signal_has_stopped_is_not_run_to_a_safe_point():
    target = background("sh", "-c", "kill -STOP $$; echo ok")

    def is_stopped():
        return ") T " in Path(f"/proc/{target.pid}/stat").read_text()

    wait_until(is_stopped)
    done = run("cdbx-collect", "-H", "on", "-P", target.pid, status=1)
    assert "a signal has stopped it" in done.err
    wait_until(is_stopped)
    target.send_signal(signal.SIGCONT)
    assert_unharmed(target)


def test_injection_does_not_begin_a_timed_wait_again():
    restart_syscall = "219"
    target = background("sleep", "600")

    def waits_in():
        while (words := Path(f"/proc/{target.pid}/syscall").read_text().split())[0] == "running":
            continue
        return words[0]

    need_root()
    wait_until(lambda: waits_in() in ("35", "230"))  # nanosleep, clock_nanosleep
    run("cdbx-collect", "-p", "lo", "-t", "1ms", "-P", target.pid)
    assert waits_in() == restart_syscall
