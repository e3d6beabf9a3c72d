"""The `collector` command, in a program that cdbx starts."""
import math
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import (TARGETS, background, build, cdbx, collect, cpu, experiments, functions,
                     line_of, need, report, run, truths)

PHASES = "collector/phases.c"


def phases_in(*settings, experiment="test.1.er"):
    """The phases that have any CPU time. Each of them must have the 0.1 s that it uses. The upper
    limit is wider because the ring engine also counts time that a hypervisor steals."""
    rows = functions(experiment, *settings)
    found = [name for name in ("first", "second", "third") if cpu(rows, name) > 0]
    assert all(0.08 < cpu(rows, name) < 0.145 for name in found), rows
    return found


def labels():
    return [row.get("label", "") for row in report("-samples", "test.1.er")["rows"]]


@pytest.mark.parametrize("via", ["cdbx", "cdbx-collect"])
@pytest.mark.parametrize("interval_ms", [10, 1])
@pytest.mark.parametrize("threads", [1, 8])
def test_profile_of_split_is_what_it_measures_itself(via, interval_ms, threads):
    program = build("workloads/split.c")
    seconds = 1 / threads
    if via == "cdbx":
        done = cdbx(program, f"collector profile timer {interval_ms}m enable; "
                    f"run {seconds} {threads}")
    else:
        done = collect("-p", interval_ms, program, seconds, threads)
    truth, rows = truths(done.out), functions()
    total = sum(truth.values())
    assert cpu(rows, "<Total>") == pytest.approx(total, rel=0.02)
    samples = total / (max(interval_ms, 4) / 1000)
    attributed = sum(cpu(rows, name) for name in truth)
    assert attributed > 0.75 * total
    for name, time in truth.items():
        share = time / total
        error = math.sqrt(share * (1 - share) / samples)
        assert cpu(rows, name) / attributed == pytest.approx(share, abs=5 * error)


@pytest.mark.parametrize("waits", ["sleeps", "breakpoints", "none"])
def test_the_signal_engine_says_when_threads_start_on_its_tick(waits):
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    for _ in range(2):
        background(*one_cpu, "sh", "-c", "while :; do :; done")
    program = build("collector/rounds.c")
    if waits == "sleeps":
        collect(*one_cpu, program, "sleep")
    else:
        handler = "stop in mark -if round < 0; " if waits == "breakpoints" else ""
        run(*one_cpu, "cdbx", "-q", "--batch", "-c", f"collector enable; {handler}run", program)
    warnings = report("-functions", "test.1.er").get("warnings", [])
    assert any("too small a share" in text for text in warnings) == (waits != "none")


def test_stripped_python_has_whole_stacks():
    need("/usr/bin/python3")
    session = cdbx("/usr/bin/python3",
                   "collector profile timer 1m; collector enable; stop in Py_FinalizeEx; "
                   f"run {TARGETS}/workloads/interpreter.py 20; where; collector status; cont")
    assert re.search(r"clock events: +[1-9]", session.out)
    rows = functions()
    sampled = cpu(rows, "<Total>") - cpu(rows, "<Unattributed>")
    assert sampled > 0.75 * cpu(rows, "<Total>")
    assert cpu(rows, "<Truncated-stack>") <= 0.005 * sampled
    assert cpu(rows, "_start") > 0.98 * sampled


def test_breakpoints_divide_a_run_into_samples():
    cdbx(build(PHASES), "collector profile timer hi sample manual enable; stop in checkpoint; "
         "run; cont; cont")
    assert [label.split(" ")[0] for label in labels()[1:3]] == ["checkpoint", "checkpoint"]
    assert phases_in("-sample_select", 2) == ["first"]
    assert phases_in("-sample_select", 3) == ["second"]
    assert phases_in("-sample_select", 4) == ["third"]


def test_samples_at_stops_can_be_turned_off_and_taken_by_hand():
    cdbx(build(PHASES), "collector dbxsample off sample manual enable; stop in checkpoint; "
         "run; cont; collector sample record 'two done'; cont")
    assert len(labels()) == 3 and labels()[1] == "two done"


def test_periodic_samples_count_resource_use():
    collect("-S", "20ms", build(PHASES))
    samples = report("-samples", "test.1.er")["rows"]
    assert len(samples) > 5
    used_s = sum(row["user_seconds"] + row["system_seconds"] for row in samples)
    assert used_s == pytest.approx(cpu(functions(), "<Total>"), abs=0.03)


def test_work_done_while_paused_is_absent():
    cdbx(build(PHASES), "collector profile timer hi enable; stop in checkpoint; "
         "run; collector pause; cont; collector resume; cont")
    assert phases_in() == ["first", "third"]
    assert cpu(functions(), "<Total>") == pytest.approx(0.2, abs=0.03)


def test_handlers_can_resume_and_pause():
    cdbx(build(PHASES), "collector profile timer hi enable -paused; "
         "when in second { collector resume; }; when in third { collector pause; }; run")
    assert phases_in() == ["second"]


def test_each_enable_makes_an_experiment():
    cdbx(build(PHASES), "collector profile timer hi enable; stop in checkpoint; run; "
         "collector disable; cont; collector enable; cont")
    assert phases_in() == ["first"]
    assert phases_in(experiment="test.2.er") == ["third"]


def test_each_run_makes_an_experiment_until_disabled():
    cdbx(shutil.which("true"), "collector enable; run; run; collector disable; run")
    assert experiments() == ["test.1.er", "test.2.er"]


def test_past_the_limit_events_stop_and_samples_go_on():
    Path("input").write_text("200000\n200000\n")
    session = cdbx(build("collector/server.c"),
                   "collector heaptrace on limit 256KB sample manual enable; stop in served; "
                   "run < input; cont; collector status; cont")
    assert "reached its limit of 256 KB" in session.err
    assert "recording samples only" in session.out
    assert 0 < functions()["serve"]["i.heapalloccnt"] < 200000
    assert len(labels()) == 4


@pytest.mark.parametrize("via", ["cdbx", "cdbx-collect"])
def test_sigkill_leaves_a_whole_experiment(via):
    program = build(PHASES)
    if via == "cdbx":
        cdbx(program, "collector profile timer hi enable; run kill", status=None)
    else:
        collect("-p", "hi", program, "kill", status=-9)
    assert phases_in() == ["first", "second", "third"]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_archive_on_survives_a_rebuild(build_id):
    collect("-p", "hi", build(PHASES, f"-Wl,--build-id={build_id}"))
    build(PHASES, "-DFIRST=renamed", "-O0", f"-Wl,--build-id={build_id}")
    assert phases_in() == ["first", "second", "third"]


def test_archive_copy_survives_a_move_without_program_cache_or_source():
    source = Path(shutil.copy(TARGETS / PHASES, ".")).resolve()
    program = build(source)
    cdbx(program, "collector profile timer hi archive copy enable; run")
    os.mkdir("elsewhere")
    os.rename("test.1.er", "elsewhere/moved.er")
    program.unlink()
    source.unlink()
    shutil.rmtree("home")
    assert phases_in(experiment="elsewhere/moved.er") == ["first", "second", "third"]
    [copy] = Path("elsewhere/moved.er").rglob("phases.c")
    assert "burning" in copy.read_text().splitlines()[line_of(PHASES, "burning") - 1]


def test_archive_off_after_a_rebuild_warns_and_gives_no_wrong_names():
    collect("-A", "off", build(PHASES))
    build(PHASES, "-DFIRST=renamed", "-O0")
    listing = report("-functions", "test.1.er")
    assert any("phases" in warning for warning in listing["warnings"])
    assert not {"renamed", "first", "second", "burn"} & {row["name"] for row in listing["rows"]}
    assert not Path("home/.cache").exists()


def test_show_says_how_values_were_understood():
    session = cdbx(None, "collector profile timer 0.5 limit 1gb synctrace threshold 2MS; "
                   "collector show profile show limit show synctrace; collector version")
    for line in ("profile timer 500 us", "limit 1 GB", "synctrace threshold 2 ms"):
        assert line in session.out.splitlines()
    assert "libcollector.so" in session.out


@pytest.mark.parametrize("bad, message", [
    ("heaptrce on", "did you mean `heaptrace`"),
    ("profile timer 5u", "100u to 1000m"),
    ("profile timer", "missing"),
    ("limit 0", "unlimited"),
    ("archive maybe", "off, on or copy"),
    ("store filename results", "results.er"),
    ("store directory absent", "no folder absent"),
    ("store filename taken.er enable", "taken.er exists"),
    ("pause", "no experiment is open"),
])
def test_a_bad_subcommand_spoils_its_line_and_changes_nothing(bad, message):
    os.mkdir("taken.er")
    session = run("cdbx", "-q", status=None,
                  stdin=f"collector show\ncollector follow off {bad}\ncollector show\n")
    assert message in session.err and len(session.err.splitlines()) == 1
    lines = session.out.splitlines()
    assert "follow on" in lines and lines[:len(lines) // 2] == lines[len(lines) // 2:]
    assert experiments() == ["taken.er"] and not os.listdir("taken.er")


def test_only_store_can_change_while_an_experiment_is_open():
    session = run("cdbx", "-q", build(PHASES), status=None,
                  stdin="collector enable; stop in main; run\ncollector heaptrace on\n"
                  "collector store filename next.er disable enable show heaptrace\n")
    assert "while an experiment is open" in session.err
    assert "heaptrace off" in session.out
    assert experiments() == ["next.er", "test.1.er"]
