"""cdbx-trace and `collector ktrace`. protoc reads the traces and judges the text parser."""
import os
import re
import signal
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import pytest

from browser import page_description
from harness import API_FLAGS, SOURCE, background, build, need, run, wait_until
from privileges import as_ordinary_user, need_perf, with_tracefs, without_perf
from traces import decode, read_trace

CONFIG_PROTO = "collector/trace/config.proto"


def encode_config(text):
    need("protoc")
    return subprocess.run(["protoc", "--encode=perfetto.config.TraceConfig", f"-I{SOURCE}",
                           CONFIG_PROTO], input=text.encode(), capture_output=True)


def by_field(message, found=None):
    """Every message inside `message`, at any depth, by the name of its field."""
    found = defaultdict(list) if found is None else found
    for name, inner in ((name, value) for name in message for value in message[name]):
        if isinstance(inner, dict):
            found[name].append(inner)
            by_field(inner, found)
    return found


def read(path="out"):
    return by_field(read_trace(path))


def values(messages, field):
    return [value for message in messages for value in message[field]]


def target():
    return build("kernel/traced.c", *API_FLAGS)


def waiting_target():
    process = background(target(), 0)
    assert process.stdout.readline() == "ready\n"
    return process


def trace_config(text, *command, prefix=(), **options):
    return run(*prefix, "cdbx-trace", "-o", "out", "--txt", "-c", "-", "--", *command, stdin=text,
               **options)


def source(name, settings=""):
    return f'data_sources {{ config {{ name: "{name}" {settings} }} }}\n'


def naps(trace):
    return [switch for switch in trace["sched_switch"] if switch["prev_comm"] == ["napper"]]


def test_sched_shows_switches_wakeups_and_the_life_of_processes():
    run(*with_tracefs(), "cdbx-trace", "-o", "out", "sched", "--", target())
    trace = read()
    assert values(naps(trace), "prev_state").count(1) in range(15, 22)
    assert "traced" in values(trace["sched_wakeup_new"], "comm")
    assert len(trace["sched_process_fork"]) == 2 and len(trace["sched_process_exit"]) == 3
    assert values(trace["sched_process_exec"], "filename")[-1].endswith("/true")
    assert {"traced", "napper", "true"} <= set(values(trace["threads"], "name"))


def test_any_tracepoint_is_a_generic_event():
    run(*with_tracefs(), "cdbx-trace", "-o", "out", "syscalls/*enter_clock_nano*", "--", target())
    assert values(read()["generic"], "event_name") == ["sys_enter_clock_nanosleep"] * 20


def test_without_privilege_it_says_what_is_needed_and_records_switches():
    result = run(*as_ordinary_user(), "cdbx-trace", "-o", "out", "sched", "irq", "--", target())
    assert len(re.findall("tracepoints need", result.err)) == 1
    assert len(naps(read())) >= 15


def test_switches_named_without_their_group_need_no_privilege():
    trace_config(source("linux.ftrace", 'ftrace_config { ftrace_events: "sched_switch" }'),
                 target(), prefix=as_ordinary_user())
    assert len(naps(read())) >= 15


def test_every_wakeup_within_the_target_is_kept_and_no_strangers():
    run(*with_tracefs(), "cdbx-trace", "-o", "out", "sched/sched_waking", "--",
        build("kernel/relay.c"))
    names = values(read()["sched_waking"], "comm")
    assert names.count("receiver") in range(50, 55)  # a page fault may make it wait too
    assert set(names) <= {"relay", "receiver"}


def test_listed_system_calls_have_the_type_that_makes_slices():
    trace_config(source("linux.ftrace", 'ftrace_config { syscall_events: "sys_clock_nanosleep" }'),
                 target(), prefix=with_tracefs())
    trace = read()
    assert values(trace["sys_enter"], "id") == values(trace["sys_exit"], "id") == [230] * 20


def test_without_perf_events_the_other_sources_run():
    result = trace_config(
        source("linux.ftrace", 'ftrace_config { ftrace_events: "sched/sched_switch" }') +
        source("linux.perf", "perf_event_config { timebase { frequency: 100 } }") +
        source("track_event"), target(), prefix=without_perf())
    assert "perf_event_open is refused" in result.err
    trace = read()
    assert "crunch" in values(trace["track_event"], "name")
    assert len(trace["perf_sample"]) >= 10


def test_a_wrapped_ring_keeps_the_newest_events_and_the_names():
    need_perf()
    run("cdbx-trace", "-o", "out", "-b", "32kb", "sched/sched_switch", "--", target(), 2000)
    trace = read()
    assert Path("out").stat().st_size < 34 * 1024
    assert trace["buffer_stats"][0]["chunks_overwritten"][0] > 0
    assert "true" in values(trace["sched_switch"], "prev_comm")
    assert "traced" in values(trace["threads"], "name")


def test_a_discarding_buffer_keeps_the_oldest_events():
    need_perf()
    trace_config("buffers { size_kb: 32 fill_policy: DISCARD }" +
                 source("linux.ftrace", 'ftrace_config { ftrace_events: "sched/sched_switch" }'),
                 target(), 2000)
    trace = read()
    assert trace["buffer_stats"][0]["chunks_discarded"][0] > 0
    assert naps(trace) and "true" not in values(trace["sched_switch"], "prev_comm")


def test_streaming_stops_at_the_size():
    need_perf()
    process = waiting_target()
    result = run("cdbx-trace", "-o", "out", "-t", "1h", "-b", "8kb", "-s", "32kb",
                 "sched/sched_switch", "--pid", process.pid)
    assert "limit of 32 KB" in result.err
    assert 24 * 1024 < Path("out").stat().st_size <= 32 * 1024
    assert read()["buffer_stats"][0]["chunks_overwritten"] == [0]


def test_lost_events_are_recorded_as_lost():
    script = "kill -STOP $PPID; dd if=/dev/zero of=/dev/null bs=1 count=5000; kill -CONT $PPID"
    result = trace_config(
        source("linux.ftrace", 'ftrace_config { buffer_size_kb: 16 syscall_events: "sys_write" }'),
        "sh", "-c", script, prefix=with_tracefs())
    trace = read()
    lost = sum(values(trace["cpu_stats"], "overrun"))
    assert f"{lost} events were lost" in result.err
    kept = len(trace["sys_enter"]) + len(trace["sys_exit"])
    assert kept >= 100 and lost + kept >= 10000
    assert "true" in values(trace["ftrace_events"], "lost_events")


def test_a_category_selects_markers():
    result = run("cdbx-trace", "-o", "out", "work", "wrok", "--", target())
    assert values(read()["track_event"], "name") == ["crunch"]
    assert "`wrok` is no kernel category" in result.err


def test_track_event_follows_its_lists_of_categories():
    trace_config(source("track_event", 'track_event_config { disabled_categories: "*" '
                        'enabled_categories: "mem*" }'), target())
    assert values(read()["track_event"], "name") == ["hoard"]


def test_heap_profiles_are_dumped_continuously():
    trace_config(source("android.heapprofd", "heapprofd_config { sampling_interval_bytes: 1 "
                        "continuous_dump_config { dump_interval_ms: 50 } }"), target())
    trace = read()
    assert len(set(values(trace["process_dumps"], "timestamp"))) >= 2
    assert values(trace["samples"], "self_allocated").count(1000000) == 2
    assert "hoard" in values(trace["function_names"], "str")


def test_a_running_process_is_entered_for_its_heap_and_runs_on():
    process = waiting_target()
    result = run("cdbx-trace", "-o", "out", "--txt", "-c", "-", "--pid", process.pid,
                 stdin="duration_ms: 100 " + source("android.heapprofd"))
    assert not result.err
    assert values(read()["threads"], "name") == ["traced"]
    process.stdin.close()
    assert process.wait() == 0


def test_perf_samples_have_stacks():
    need_perf()
    trace_config(source("linux.perf", "perf_event_config { timebase { frequency: 500 } "
                        "callstack_sampling {} }"), target())
    trace = read()
    assert len(trace["perf_sample"]) in range(70, 160)
    assert {"crunch", "main"} <= set(values(trace["function_names"], "str"))


def test_statistics_are_polled():
    trace_config(source("linux.process_stats", "process_stats_config { proc_stats_poll_ms: 20 }") +
                 source("linux.sys_stats", "sys_stats_config { meminfo_period_ms: 50 "
                        "meminfo_counters: [MEMINFO_MEM_TOTAL] stat_period_ms: 50 }"), "sleep", 0.5)
    trace = read()
    total_kb = int(Path("/proc/meminfo").read_text().split()[1])
    assert set(values(trace["meminfo"], "value")) == {total_kb}
    assert trace["cpu_stat"] and max(values(trace["processes"], "vm_rss_kb")) > 100


def test_the_trace_goes_to_standard_output_and_the_programs_does_not():
    result = subprocess.run(["cdbx-trace", "-o", "-", "--", "echo", "hello"], capture_output=True)
    assert b"hello\n" in result.stderr
    Path("out").write_bytes(result.stdout)
    assert "echo" in values(read()["threads"], "name")


def test_a_background_trace_is_listed_and_ends_cleanly_on_sigterm():
    process = waiting_target()
    pid = int(run("cdbx-trace", "-d", "-o", "out", "-t", "5m", "--pid", process.pid).out)
    assert re.search(rf"{pid} .* 32 MB", run("cdbx-trace", "--query").out)
    state = by_field(decode(subprocess.check_output(["cdbx-trace", "--query-raw"]),
                            "perfetto.config.TracingServiceState", CONFIG_PROTO))
    assert values(state["tracing_sessions"], "id") == [pid]
    assert "linux.ftrace" in values(state["ds_descriptor"], "name")
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: "traces: none" in run("cdbx-trace", "--query").out)
    assert process.pid in values(read()["processes"], "pid")


def test_a_background_trace_that_cannot_start_fails_in_the_foreground():
    result = run("cdbx-trace", "-d", "-o", "out", "--", "no-such-program", status=1)
    assert "no-such-program" in result.err and not result.out and not Path("out").exists()


def test_the_dropbox_has_a_daily_quota():
    command = ("cdbx-trace", "--dropbox", "nightly", "--", "true")
    run(*command)
    state = Path.home() / ".local/state/cdbx"
    [trace] = (state / "dropbox/nightly").iterdir()
    assert read(trace)["clock_snapshot"]
    (state / "dropbox-ledger").write_text(f"{int(time.time())} {100 << 20}\n")
    assert "quota" in run(*command, status=1).err
    run(command[0], "--no-guardrails", *command[1:])
    run("cdbx-trace", "--reset-guardrails")
    run(*command)


GOOD_CONFIG = r"""# every form that the text format has
duration_ms: 0x7fffffff; buffers: [{size_kb: 02000}, <size_kb: 64, fill_policy: 2>]
unique_session_name: "a\t\"\101\x42\u00e9" 'c\'' write_into_file: t
data_sources < config: { name: 'linux.sys_stats' target_buffer: 1
  sys_stats_config { stat_period_ms: 1000 stat_counters: [] stat_counters: STAT_FORK_COUNT }
  perf_event_config { target_pid: [-2147483648, - 1] all_cpus: False } } >"""


@pytest.mark.parametrize("saved", [GOOD_CONFIG, "\ufeff" + GOOD_CONFIG.replace("\n", "\r\n"),
                                   GOOD_CONFIG.replace("\n", "\r").replace("#", "//")],
                         ids=["plain", "windows", "slashes"])
def test_text_and_binary_configurations_mean_what_they_do_to_protoc(saved):
    binary = encode_config(GOOD_CONFIG)
    assert binary.returncode == 0
    trace_config(saved, "true")
    assert binary.stdout in Path("out").read_bytes()
    run("cdbx-trace", "-o", "again", "-c", "-", "--", "true", stdin=binary.stdout)
    assert read("again")["sys_stats"]


@pytest.mark.parametrize("text, place", [
    ("buffers {\n  size_kb 5 }", "2:11"), ("buffers {\n", "1:9"), ("duration_ms: -1", "1:14"),
    ("duration_ms: 4294967296", "1:14"), ("duration_ms: 1.5", "1:14"), ("buffers: 3", "1:10"),
    ('output_path: "a\nb"', "1:14"), (r'output_path: "\q"', "1:15"), ("output_path: x", "1:14"),
    ("duration_ms: 1 duration_ms: 2", "1:16"), ("duration_ms: [1]", "1:14"), ("}", "1:1"),
    ("write_into_file: yes", "1:18"), ("buffers < size_kb: 1 }", "1:22"), ("x{" * 9999, "1:130")],
    ids=lambda value: value[:20])
def test_a_syntax_error_names_line_and_column(text, place):
    assert encode_config(text).returncode
    assert f"<stdin>:{place}: " in trace_config(text, "true", status=1).err
    assert not Path("out").exists()


@pytest.mark.parametrize("saved, cause", [
    ("duration_ms:\u00a01".encode(), "not ASCII"),
    ("output_path: \u201cx\u201d".encode(), "not ASCII"),
    ("duration_ms: 1".encode("utf-16"), "not UTF-8")], ids=["space", "quotes", "utf-16"])
def test_an_error_names_a_cause_that_an_editor_hides(saved, cause):
    assert cause in trace_config(saved, "true", status=1).err


@pytest.mark.parametrize("text, limit", [
    ("x:1 " * 200000, "more than 1000 fields"), (" " * (2 << 20), "larger than"),
    ("buffers { size_kb: 1 }" * 65 + source("track_event"), "at most 64 buffers"),
    (source("track_event") * 65, "at most 64 data sources")],
    ids=["unknown", "size", "buffers", "sources"])
def test_a_configuration_past_a_limit_is_refused(text, limit):
    Path("config").write_text(text)
    assert limit in run("cdbx-trace", "-o", "out", "--txt", "-c", "config", "--", "true",
                        status=1).err
    assert not Path("out").exists()


def test_what_means_nothing_here_gets_one_warning():
    android = source("android.power", "android_power_config { rails: [A, 1.5e-3] poll { x: 'y' } }")
    stats = source("linux.sys_stats", "sys_stats_config { stat_period_ms: 10 "
                   "stat_counters: [STAT_NEW, STAT_FORK_COUNT] }")
    result = trace_config("notify_traceur: true\n" + android + stats, "true")
    for name in ("notify_traceur", "android_power_config", "android.power", "STAT_NEW"):
        assert len(re.findall(rf" {re.escape(name)} means nothing here", result.err)) == 1
    assert values(read()["sys_stats"], "num_forks")


def test_an_unknown_event_that_is_repeated_gets_one_warning():
    result = run("cdbx-trace", "-o", "out", "a/b/c", "a/b/c", "--", "true")
    assert result.err.count("names no kernel event") == 1


@pytest.mark.parametrize("arguments, cause", [
    ("-t 5parsecs", "5parsecs"), ("-b 0", "size"), ("-c out -t 1s", "cannot be mixed"),
    ("--txt", "-c"), ("-c out", "--txt"), ("--dropbox x", "not both"), ("--frob", "--frob"),
    ("--no-clobber", "exists")])
def test_a_bad_command_line_leaves_the_old_trace_alone(arguments, cause):
    Path("out").write_text("precious\n")
    assert cause in run("cdbx-trace", "-o", "out", *arguments.split(), "--", "true", status=1).err
    assert Path("out").read_text() == "precious\n"


def test_ktrace_puts_kernel_events_on_an_experiments_timeline():
    run(*with_tracefs(), "cdbx", "-q", "--batch", "-c",
        "collector ktrace sched syscalls/sys_enter_clock_nanosleep enable; run", target())
    run("cdbx-print", "-export", "perfetto", "out", "test.1.er")
    trace = read()
    assert len(naps(trace)) >= 15
    assert values(trace["generic"], "event_name").count("sys_enter_clock_nanosleep") == 20
    lanes = {lane["name"]: lane["hits"] for lane in page_description()["tracepoints"]}
    assert sum(count for _, count in lanes["syscalls/sys_enter_clock_nanosleep"]) == 20
