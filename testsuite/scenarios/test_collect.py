"""cdbx-collect as the target's parent: its flags, and where experiments go."""
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from control import read_terminal_until
from harness import (NOBODY, background, build, collect, experiments, functions, need, need_root,
                     report, run, wait_until)

SERVER = "collector/server.c"


def start_server(*flags):
    server = background("cdbx-collect", *flags, build(SERVER), stderr=subprocess.PIPE)
    assert server.stdout.readline() == "ready\n"
    return server


def ask(server, allocations):
    print(allocations, file=server.stdin, flush=True)
    assert server.stdout.readline() == "served\n"


def finish(server):
    out, err = server.communicate("")
    assert (out, server.returncode) == ("ok\n", 0)
    return err


def wait_for_samples(count):
    wait_until(lambda: len(report("-samples", "test.1.er")["rows"]) >= count)


def test_target_keeps_its_streams_and_exit_status():
    done = collect("sh", "-c", "cat; echo oops >&2; exit 7", stdin="text", status=7)
    assert (done.out, done.err) == ("text", "oops\n")


def test_death_by_a_signal_is_passed_on():
    collect("sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)


def test_signals_reach_the_target():
    server = start_server()
    server.terminate()
    assert server.wait() == -signal.SIGTERM
    assert report("-samples", "test.1.er")["rows"]


def test_target_inherits_the_signal_state_and_no_descriptor():
    def state():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    for command in (["grep", "-E", "SigBlk|SigIgn", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        assert collect(*command, preexec_fn=state).out == run(*command, preexec_fn=state).out


def test_own_preload_is_kept():
    done = collect("grep", "-c", "libutil", "/proc/self/maps",
                   env={"LD_PRELOAD": "libutil.so.1", "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert int(done.out) > 0


def test_script_runs_in_another_folder():
    os.mkdir("there")
    Path("script").write_text("#!/bin/sh\npwd -P\n")
    Path("script").chmod(0o755)
    assert collect("-C", "there", "./script").out == f"{Path('there').resolve()}\n"
    assert experiments() == ["test.1.er"]


def test_summary_follows_on_a_terminal():
    screen, terminal = pty.openpty()
    subprocess.run(["cdbx-collect", build("collector/phases.c")], stdout=terminal, check=True)
    shown = read_terminal_until(screen, "For more")
    os.close(screen)
    os.close(terminal)
    assert "burn" in shown


def test_names_count_up_past_the_highest():
    os.mkdir("test.7.er")
    for _ in range(2):
        collect("true")
    assert experiments() == ["test.1.er", "test.7.er", "test.8.er"]


def test_only_an_experiment_is_replaced():
    collect("-o", "run.er", "true")
    assert "exists already" in collect("-o", "run.er", "false", status=1).err
    collect("-O", "run.er", "echo", "again")
    assert "echo again" in run("cdbx-print", "-header", "run.er").out
    os.mkdir("notes.er")
    Path("notes.er/thesis").write_text("years of work")
    assert "not an experiment" in collect("-O", "notes.er", "true", status=1).err
    assert Path("notes.er/thesis").exists()


def test_nothing_is_replaced_if_the_program_cannot_run():
    collect("-o", "run.er", "echo", "first")
    program = build(SERVER)
    program.chmod(0o644)
    collect("-O", "run.er", program, status=1)
    assert "echo first" in run("cdbx-print", "-header", "run.er").out
    assert [path.name for path in Path().glob("run*")] == ["run.er"]


def test_an_open_experiment_is_not_replaced():
    server = start_server("-o", "run.er")
    assert "still being recorded" in collect("-O", "run.er", "true", status=1).err
    finish(server)


def test_programs_started_together_share_a_group_and_no_name():
    racers = [background("cdbx-collect", "-g", "job.erg", "true") for _ in range(6)]
    assert [racer.wait() for racer in racers] == [0] * 6
    heading, *members = Path("job.erg").read_text().splitlines()
    assert heading == "#analyzer experiment group"
    assert sorted(members) == experiments() and len(members) == 6


def test_ranks_take_their_own_numbers():
    for rank in (1, 0, 1, 0):
        collect("-o", "run.er", "true", env={"PMI_RANK": str(rank), "PMI_SIZE": "2"})
    assert experiments() == [f"run.{number}.er" for number in range(4)]


def test_group_saved_by_an_editor_is_appended_to():
    collect("-o", "old.er", "true")
    Path("job.erg").write_bytes(b"\xef\xbb\xbf#analyzer experiment group\r\nold.er")
    collect("-g", "job.erg", "true")
    assert Path("job.erg").read_text().splitlines()[1:] == ["old.er", "job.1.er"]


@pytest.mark.parametrize("arguments, message", [
    ([], "name a program"),
    (["./absent"], "absent"),
    (["./notes.erg"], "notes.erg"),
    (["-z", "true"], "-z is not an option"),
    (["-p"], "needs a value"),
    (["-p", "fast", "true"], "fast"),
    (["-y", "KILL", "true"], "cannot be used"),
    (["-d", "absent", "true"], "no folder absent"),
    (["-C", "absent", "true"], "absent"),
    (["-g", "notes.erg", "true"], "not an experiment group"),
    (["-P", "1", "true"], "takes no program"),
])
def test_bad_input_gets_one_message_and_changes_nothing(arguments, message):
    Path("notes.erg").write_text("some notes\n")
    Path("notes.erg").chmod(0o755)
    done = collect(*arguments, status=1)
    assert message in done.err and len(done.err.splitlines()) == 1
    assert sorted(os.listdir()) == ["home", "notes.erg"]
    assert Path("notes.erg").read_text() == "some notes\n"


def test_unwritable_folder_is_named():
    os.mkdir("closed", 0o555)
    copy = shutil.copy(shutil.which("cdbx-collect"), ".")
    done = run(copy, "-d", "closed", "true", status=1, **(NOBODY if os.geteuid() == 0 else {}))
    assert "cannot write in the folder closed" in done.err


def test_signal_pauses_and_resumes():
    server = start_server("-H", "on", "-S", "off", "-y", "USR1")
    for samples, allocations in ((2, 1), (3, 20)):
        ask(server, allocations)
        server.send_signal(signal.SIGUSR1)
        wait_for_samples(samples)
    ask(server, 300)
    finish(server)
    assert functions()["serve"]["i.heapalloccnt"] == 20


def test_time_limit_closes_the_experiment_and_the_target_runs_on():
    server = start_server("-H", "on", "-t", "10ms")
    wait_until(Path("test.1.er/records").exists)
    ask(server, 5)
    finish(server)
    assert "serve" not in functions()


def test_time_limit_that_passes_while_the_library_starts_does_no_harm():
    for microseconds in range(100, 1000, 15):
        collect("-O", "run.er", "-A", "off", "-H", "on", "-t", f"{microseconds}us", "true")


def test_descendants_that_outlive_the_target_go_on_recording():
    server = background("cdbx-collect", "-H", "on", "sh", "-c",
                        f"exec 3<&0; {build(SERVER)} <&3 &", stderr=subprocess.PIPE)
    assert server.stdout.readline() == "ready\n"
    server.wait()
    ask(server, 5)
    assert "go on recording" in server.communicate("")[1]
    assert functions()["serve"]["i.heapalloccnt"] == 5


def test_what_a_descendant_held_goes_with_it_however_it_ends():
    def outcomes():
        rows = report("-processes", "test.1.er")["rows"][1:]
        return sorted(row["outcome"] for row in rows if row["lineage"] != "founder")

    parent = background("cdbx-collect", "-H", "on", build("collector/workers.c"))
    assert parent.stdout.readline() == "killed\n"
    wait_until(lambda: outcomes() == ["ended, status unknown"])
    parent.communicate("")
    assert outcomes() == ["ended, status unknown", "exit 1", "exit 2", "exit 3"]
    assert 8 << 20 <= report("-heap", "test.1.er")["rows"][0]["peak_bytes"] < 9 << 20
    rows = functions()
    assert (rows["hoard"]["i.heapleakcnt"], rows["borrow"]["i.heapleakcnt"]) == (4, 0)


def test_the_resident_size_of_a_descendant_is_followed():
    parent = background("cdbx-collect", "-H", "on", "sh", "-c", f"{build(SERVER)}; true",
                        stderr=subprocess.PIPE)
    assert parent.stdout.readline() == "ready\n"
    wait_until(lambda: report("-process_select", "server", "-heap",
                              "test.1.er")["rows"][0].get("peak_resident_bytes"))
    finish(parent)


def test_deleted_experiment_is_reported_and_the_target_finishes():
    server = start_server("-H", "on")
    shutil.rmtree("test.1.er")
    ask(server, 100000)
    assert "test.1.er was deleted" in finish(server)
    assert not experiments()


def test_full_disk_is_reported_and_the_target_finishes():
    need("unshare")
    os.mkdir("small")
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=512k tmpfs small"
    if run(*private, mount, status=None).status != 0:
        pytest.skip("needs a mount namespace")
    done = run(*private, f"{mount} && cdbx-collect -d small -H on {build(SERVER)} && "
               "cdbx-print -functions small/test.1.er 2>&1", stdin="500000\n")
    assert done.out.startswith("ready\nserved\nok\n")
    assert "has filled the disk" in done.err and "lacks the last" in done.err
    assert "serve" in done.out.split("ok\n", 1)[1] and "disk" in done.out


def test_static_program_cannot_be_traced():
    done = collect("-H", "on", build(SERVER, "-static"), status=1)
    assert "statically linked" in done.err and "from outside" in done.err
    assert not experiments()


def test_set_user_id_program_cannot_be_traced():
    need_root()
    program = build(SERVER)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("needs a file system that honours set-user-ID")
    os.chown(program, NOBODY["user"], -1)
    program.chmod(0o4700)
    assert "set-user-ID" in collect("-H", "on", program, status=1).err


def test_own_malloc_is_reported_now_and_later():
    assert "its own malloc" in collect("-H", "on", build(SERVER, "-DOWN_MALLOC")).err
    assert "its own malloc" in str(report("-functions", "test.1.er")["warnings"])


def test_perf_map_is_kept():
    pid = collect("sh", "-c", "echo 1000 10 jitted > /tmp/perf-$$.map; echo $$").out.strip()
    os.unlink(f"/tmp/perf-{pid}.map")
    assert Path(f"test.1.er/perf-{pid}.map").read_text() == "1000 10 jitted\n"


@pytest.mark.parametrize("launcher", ["exec", ""], ids=["after_exec", "in_a_child"])
def test_signal_sent_to_the_target_resumes(launcher):
    server = background("cdbx-collect", "-H", "on", "-S", "off", "-y", "USR1", "sh", "-c",
                        f"{launcher} sh -c 'echo $$; exec {build(SERVER)}'; true",
                        stderr=subprocess.PIPE)
    pid = int(server.stdout.readline())
    assert server.stdout.readline() == "ready\n"
    ask(server, 1)
    os.kill(pid, signal.SIGUSR1)
    wait_for_samples(2)
    ask(server, 20)
    finish(server)
    assert functions()["serve"]["i.heapalloccnt"] == 20


def test_time_of_threads_that_libc_starts_is_explained():
    done = collect(build("awkward/libc_threads.c"))
    assert "not started by pthread_create" in done.err
    assert "not started by pthread_create" in run("cdbx-print", "-functions", "test.1.er").err


def test_program_without_the_c_library_is_profiled_from_outside():
    program = build("collector/no_libc_x86_64.c", "-nostdlib", "-pie", "-fPIE")
    assert "does not use the C library" in collect("-H", "on", program, status=1).err
    assert "went unrecorded" in collect("--engine", "signal", "sh", "-c", f"{program} && true").err


def test_process_in_another_namespace_is_not_taken_for_one_of_ours():
    need("unshare")
    if run("unshare", "-pf", "true", status=None).status:
        pytest.skip("needs the right to make a namespace")
    assert collect("unshare", "-pf", "true").err == ""
    assert functions()["<Total>"]["i.totalcpu"] < 0.1
