"""MPI tracing, under both libraries."""
import os
import time
from pathlib import Path

import pytest

from harness import (background, build, cdbx, collect, functions, need, need_root, report, run,
                     truths, wait_until)
from mpi_jobs import LIBRARIES, build_for, environment, launch, trace

both_libraries = pytest.mark.parametrize("library", LIBRARIES)


def by_name(rows):
    return {row["name"]: (row["calls"], row["mpibytessent"], row["mpibytesrcvd"]) for row in rows}


def matrix(job):
    return {(row["from_rank"], row["to_rank"]): (row["messages"], row["bytes"])
            for row in job["matrix"]}


def mpi_warnings(job):
    return [text for text in job.get("warnings", []) if "partner" in text or "arrive" in text]


@both_libraries
def test_a_ring_and_a_collective_are_counted_exactly_and_the_slow_rank_is_named(library):
    assert trace(library, 4, build_for(library, "ring.c"), 10, 2).out == "total 40\n"
    job = report("-mpi", "job.erg")
    calls = by_name(job["rows"])
    assert calls["MPI_Isend"] == (40, 32000, 0)
    assert calls["MPI_Waitall"] == (40, 0, 32000)
    assert calls["MPI_Allreduce"] == (40, 480, 480)
    assert matrix(job) == {(rank, (rank + 1) % 4): (10, 8000) for rank in range(4)}
    assert {row["function"] for row in job["callers"] if row["name"] == "MPI_Isend"} == {"exchange"}
    assert job["summary"][0]["cause_rank"] == 2
    assert max(job["ranks"], key=lambda row: row["late_sender_seconds"])["rank"] == 3
    assert not mpi_warnings(job)
    assert "Rank 2 is the cause" in run("cdbx-print", "-mpi", "job.erg").out

    assert functions("job.erg")["exchange"]["i.mpibytessent"] == 32000
    assert functions("job.erg", "-rank_select", 1)["exchange"]["i.mpibytessent"] == 8000
    assert matrix(report("-rank_select", 1, "-mpi", "job.erg")) == {(1, 2): (10, 8000)}


def test_a_message_lost_for_lack_of_memory_is_warned_of():
    assert "received 8\n" in trace("openmpi", 1, build_for("openmpi", "no_memory.c")).out
    assert any("ran out of memory" in text for text in report("-mpi", "job.erg")["warnings"])


@both_libraries
def test_every_way_to_send_and_complete_counts_once(library):
    truth = truths(trace(library, 2, build_for(library, "every_way.c")).out)
    job = report("-mpi", "job.erg")
    assert matrix(job) == {(0, 1): (truth["messages"], truth["bytes"])}
    assert not mpi_warnings(job)
    calls = by_name(job["rows"])
    assert calls.pop("MPI_Bcast") == (2, 20, 20)
    assert calls.pop("MPI_Gatherv") == (2, 16, 16)
    assert calls.pop("MPI_Ialltoall") == (2, 32, 32)
    assert sum(received for _, _, received in calls.values()) == truth["bytes"]


@both_libraries
@pytest.mark.parametrize("module", ["mpi", "mpi_f08"])
def test_fortran_callers_are_traced_once(library, module):
    need("gfortran")
    trace(library, 2, build_for(library, "relay.F90", f"-DMODULE={module}", compiler="mpif90"))
    job = report("-mpi", "job.erg")
    assert matrix(job) == {(0, 1): (10, 1000)}
    assert by_name(job["rows"])["MPI_Recv"] == (10, 0, 1000)
    assert [row["function"] for row in job["callers"] if row["name"] == "MPI_Send"] == ["pass_on"]


@both_libraries
def test_each_rank_runs_under_the_debugger_with_a_command_file(library):
    Path("commands").write_text("collector mpitrace on\ncollector store group job.erg\n"
                                "collector enable\nrun 3\n")
    launch(library, 2, "cdbx", "-q", "--batch", "-x", "commands", build_for(library, "ring.c"))
    assert matrix(report("-mpi", "job.erg")) == {(0, 1): (3, 2400), (1, 0): (3, 2400)}


@both_libraries
def test_a_program_started_without_a_launcher_is_traced(library):
    assert "total 5" in collect("-M", "on", build_for(library, "ring.c"), 5, env=environment()).out
    assert matrix(report("-mpi", "test.1.er")) == {(0, 0): (5, 4000)}


def test_a_stop_in_the_debugger_is_not_time_outside_mpi():
    started = time.monotonic()
    cdbx(build_for("mpich", "ring.c"), "collector mpitrace on enable; stop in add_up -temp; run 2; "
         "sh sleep 2; cont", env=environment())
    unstopped_s = time.monotonic() - started - 2
    assert report("-mpi", "test.1.er")["ranks"][0]["outside_seconds"] < unstopped_s


def test_a_job_in_which_only_one_rank_is_traced_runs_and_says_what_is_missing():
    program = build_for("mpich", "ring.c")
    assert "total 6" in trace("mpich", 1, program, 3, ":", "-np", 1, program, 3).out
    assert "6 sends and receives have no partner" in mpi_warnings(report("-mpi", "job.erg"))[0]


def test_calls_that_are_not_recorded_get_a_warning():
    program = build_for("mpich", "ring.c", "-Wl,--undefined=MPI_File_open")
    collect("-M", "on", program, 1, env=environment())
    assert any("uses MPI_File_open" in text for text in report("-mpi", "test.1.er")["warnings"])


def test_a_program_without_mpi_is_refused_before_it_runs():
    build_for("mpich", "ring.c")
    result = collect("-M", "on", build("workloads/ticks.c"), status=None)
    assert result.status != 0 and "links to neither Open MPI nor MPICH" in result.err
    assert not result.out and not Path("test.1.er").exists()


def make_host(name, clock_offset_s):
    """Returns a process that holds a host's network, name and clock."""
    host = background("unshare", "--net", "--uts", "--time", f"--monotonic={clock_offset_s}", "sh",
                      "-c", f"hostname {name} && ip link set lo up && echo ready && exec cat")
    if host.stdout.readline() != "ready\n":
        pytest.skip("needs network and time namespaces")
    return host.pid


def on_host(pid):
    return ["nsenter", "-t", str(pid), "--net", "--uts", "--time"]


def test_no_message_arrives_before_it_was_sent_on_hosts_with_different_clocks():
    need_root()
    need("ip", "nsenter", "unshare")
    program = build_for("openmpi", "ring.c")
    hosts = {"10.0.0.1": make_host("first", 0), "10.0.0.2": make_host("second", 86400)}
    first, second = hosts.values()
    run(*on_host(first), "ip", "link", "add", "wire", "type", "veth", "peer", "wire", "netns",
        second)
    for address, pid in hosts.items():
        run(*on_host(pid), "sh", "-c", f"ip address add {address}/24 dev wire; ip link set wire up")
    wait_until(lambda: all("state UP" in run(*on_host(pid), "ip", "link", "show", "wire").out
                           for pid in hosts.values()))
    Path("remote-shell").write_text(f'#!/bin/sh\nshift\n{" ".join(on_host(second))} sh -c "$*"\n')
    os.chmod("remote-shell", 0o755)
    shell = str(Path("remote-shell").resolve())

    run(*on_host(first), "mpirun.openmpi", "--host", "10.0.0.1:2,10.0.0.2:2", "-np", 4,
        "--map-by", "ppr:2:node", "cdbx-collect", "-M", "on", "-g", "job.erg", program, 10, 2,
        env={**environment(), "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_oob_tcp_if_include": "wire",
             "OMPI_MCA_btl_tcp_if_include": "wire", "OMPI_MCA_mpi_yield_when_idle": "1",
             "OMPI_MCA_rtc": "^hwloc", "OMPI_MCA_plm_rsh_agent": shell,
             "PRTE_MCA_prte_if_include": "wire", "PRTE_MCA_plm_ssh_agent": shell,
             "PRTE_MCA_hwloc_default_binding_policy": "none"})
    job = report("-mpi", "job.erg")
    assert [row["host"] for row in job["ranks"]] == ["first", "first", "second", "second"]
    assert sum(messages for messages, _ in matrix(job).values()) == 40
    assert not mpi_warnings(job)
    assert job["summary"][0]["cause_rank"] == 2
