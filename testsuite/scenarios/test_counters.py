"""Profiles on hardware and software counters and on tracepoints, and package energy."""
import signal
from pathlib import Path

import pytest
from pytest import approx

from browser import page_description
from harness import (API_FLAGS, background, build, cdbx, collect, functions, report, run, truths,
                     wait_until)
from privileges import as_ordinary_user, need_perf, with_kernel, with_tracefs, without_perf

PAGES = {"touch_many": 6000, "touch_few": 2000, "touch_in_thread": 1000, "touch_in_child": 1500}


def perf_stat(event, *command):
    return int(run("perf", "stat", "-x,", "-e", event, *command).err.split(",")[0])


@pytest.mark.parametrize("user", [with_kernel, as_ordinary_user])
def test_page_faults_of_each_function_thread_and_child(user):
    run(*user(), "cdbx-collect", "-h", "page-faults", build("kernel/events.c"))
    rows = functions()
    for name, pages in PAGES.items():
        assert rows[name]["i.page-faults"] == approx(pages, rel=0.05)


def test_the_total_agrees_with_perf_stat():
    need_perf()
    program = build("kernel/events.c", "-static")
    collect("-h", "page-faults,1000", program)
    total = functions()["<Total>"]["i.page-faults"]
    assert total == approx(perf_stat("page-faults", program), rel=0.01)
    assert sum(row["page-faults"] for row in report("-samples", "test.1.er")["rows"]) == total


def test_a_tracepoint_counts_every_call_beside_another_counter():
    run(*with_tracefs(), "cdbx-collect", "-h", "syscalls:sys_enter_read,on,minor-faults,10",
        build("kernel/events.c"))
    rows = functions()
    assert rows["read_often"]["i.syscalls:sys_enter_read"] == 3000
    assert rows["_start"]["i.syscalls:sys_enter_read"] >= 3000
    assert rows["touch_many"]["i.minor-faults"] == approx(6000, rel=0.05)


def test_counts_are_divided_at_breakpoints():
    need_perf()
    cdbx(build("kernel/events.c"), "collector hwprofile counter page-faults 7 sample manual "
         "enable; stop in touch_few; stop in touch_in_thread; run; cont; kill")
    rows = functions("test.1.er", "-sample_select", "3")
    assert "touch_many" not in rows
    assert rows["<Total>"]["i.page-faults"] == approx(2000, rel=0.05)


def test_nothing_is_counted_in_an_experiment_that_starts_paused():
    need_perf()
    collect("-y", "USR1", "-h", "page-faults", build("kernel/events.c"))
    assert sum(row["page-faults"] for row in report("-samples", "test.1.er")["rows"]) == 0


def test_the_programs_own_pauses_apply_at_their_times():
    need_perf()
    collect("-h", "page-faults,1", "-p", "1", "--engine", "ring", "--offcpu",
            build("kernel/pauses.c", *API_FLAGS))
    rows = functions()
    assert "unwanted" not in rows
    assert rows["wanted"]["i.page-faults"] == approx(1000, abs=10)
    assert rows["<Total>"]["i.page-faults"] < 1400
    paused = [row for row in report("-samples", "test.1.er")["rows"] if row["reason"] == "pause"]
    assert sum(row["page-faults"] for row in paused[1:]) in range(790, 950)


def test_hardware_counters_agree_with_perf_stat():
    need_perf("instructions:u")
    program = build("kernel/events.c", "-static")
    collect("-h", "instructions:u,10000", program)
    assert functions()["<Total>"]["i.instructions:u"] == approx(
        perf_stat("instructions:u", program), rel=0.05)


def test_a_unit_named_by_terms_is_sampled_by_frequency_as_hardware_is():
    need_perf()
    clock = "software/config=0/"
    result = collect("-h", f"{clock},hi", build("workloads/split.c"), 0.1, 3)
    rows = functions()
    total = sum(truths(result.out).values())
    assert 0.98 * total < rows["<Total>"][f"i.{clock}"] / 1e9 < 1.15 * total + 0.05
    assert rows["worker"][f"i.{clock}"] > 0.8 * rows["<Total>"][f"i.{clock}"]
    assert "estimates" not in run("cdbx-print", "-header", "test.1.er").out


def test_samples_lost_before_a_stop_take_none_from_the_next_stretch():
    need_perf()
    clock = "software/config=0/"
    script = f"kill -STOP $PPID; {build('workloads/split.c')} 0.6; kill -CONT $PPID"
    Path("commands").write_text(f"{script}\nkill -USR1 $PPID\nread line\n./split 0.3\n")
    target = background("cdbx-collect", "-h", f"{clock},hi", "-y", "USR1,r", "-S", "off", "sh",
                        "commands")

    def reasons():
        return [row["reason"] for row in report("-samples", "test.1.er")["rows"]]

    assert target.stdout.readline().startswith("truth")
    wait_until(lambda: "pause" in reasons())
    target.send_signal(signal.SIGUSR1)
    wait_until(lambda: "resume" in reasons())
    target.communicate("\n")
    rows = functions("test.1.er", "-sample_select", len(reasons()))
    assert rows["worker"][f"i.{clock}"] > 0.2e9


def test_list_shows_what_opens():
    listed = run(*with_tracefs(), "cdbx", "-q", "--batch", "-c", "collector hwprofile list").out
    assert "page-faults" in listed and "sched:sched_switch" in listed
    counts = run("perf", "stat", "-x,", "-e", "cycles", "true", status=None).err[:1].isdigit()
    assert ("no hardware counters" in listed) != counts


def test_list_leaves_out_what_an_ordinary_user_cannot_open():
    listed = run(*as_ordinary_user(), "cdbx", "-q", "--batch", "-c", "collector hwprofile list").out
    assert "page-faults" in listed and "context-switches" not in listed


@pytest.mark.parametrize("user, counter, remedy", [
    (with_kernel, "page-fualts", "did you mean page-faults"),
    (with_kernel, "cycles:pp", "only :u or :k may follow cycles"),
    (with_tracefs, "sched:no_such_event", "no tracepoint"),
    (as_ordinary_user, "context-switches", "kernel.perf_event_paranoid"),
    (without_perf, "page-faults", "perf_event_open is refused")])
def test_a_counter_that_cannot_open_says_why_and_leaves_nothing(user, counter, remedy):
    assert remedy in run(*user(), "cdbx-collect", "-h", counter, "true", status=1).err
    assert not Path("test.1.er").exists()


def test_a_counter_is_refused_before_the_engine_is():
    result = run(*without_perf(), "cdbx-collect", "-p", "on", "--engine", "ring",
                 "-h", "page-faults", "true", status=1)
    assert "cannot use page-faults" in result.err


def make_zone(folder, name, microjoules):
    zone = Path("powercap") / folder
    zone.mkdir(parents=True)
    for file, text in (("name", name), ("energy_uj", microjoules), ("max_energy_range_uj", 10**7)):
        (zone / file).write_text(f"{text}\n")
    return zone / "energy_uj"


def test_energy_adds_up_the_packages_across_a_wrap():
    wrapping = make_zone("intel-rapl:0", "package-0", 9000000)
    plain = make_zone("intel-rapl:1", "package-1", 1000000)
    cores = make_zone("intel-rapl:0:0", "core", 0)
    collect("-S", "off", "sh", "-c",
            f"echo 500000 > {wrapping}; echo 3000000 > {plain}; echo 7000000 > {cores}",
            env={"CDBX_POWERCAP": "powercap"})
    assert report("-samples", "test.1.er")["rows"][-1]["energy_joules"] == approx(3.5)
    [stretch] = page_description()["power"]
    assert stretch["watts"] * (stretch["toUs"] - stretch["fromUs"]) == approx(3.5e6)
