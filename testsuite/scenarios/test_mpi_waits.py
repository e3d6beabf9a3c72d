"""Who made whom wait, in made-up MPI jobs."""
import pytest

from forge import MPI, MS, Story
from harness import report, run
from traces import find, read_trace

INIT, SEND, ISEND, RECV, BARRIER = 0, 3, 7, 11, 37


def save_job(*ranks, name="rank"):
    """Each rank is a list of calls: function, start and end in ms, and peer."""
    for rank, calls in enumerate(ranks):
        story = Story(MPI, start_ns=MS)
        story.add("mpi_rank", rank=rank, rank_count=len(ranks))
        for function, start, end, peer in [(INIT, 0, 0, 0), *calls]:
            story.now = (1000 + end) * MS - 1
            more = {RECV: {"source": peer + 1}, BARRIER: {"sequence": 1}, INIT: {}}
            story.add("mpi_call", function=function, start_ns=(1000 + start) * MS,
                      **more.get(function, {"destination": peer + 1, "bytes_sent": 8}))
        yield story.save(f"{name}.{rank}.er")


def milliseconds(job, key):
    return [round(row[f"{key}_seconds"] * 1000) for row in job["ranks"]]


def test_a_rank_that_waits_passes_the_blame_on():
    job = report("-mpi", *save_job([(SEND, 50, 51, 1), (BARRIER, 51, 91, 0)],
                                   [(RECV, 10, 52, 0), (SEND, 60, 61, 2), (BARRIER, 61, 91, 0)],
                                   [(RECV, 0, 62, 1), (BARRIER, 90, 91, 0)]))
    assert milliseconds(job, "late_sender") == [0, 40, 60]
    assert milliseconds(job, "collective_wait") == [39, 29, 0]
    assert milliseconds(job, "caused") == [40 + 40, 20 + 9, 30 + 29]


@pytest.mark.parametrize("send, lost", [((SEND, 10, 41, 1), 30), ((SEND, 10, 11, 1), 0),
                                        ((ISEND, 10, 41, 1), 0)])
def test_a_send_that_blocks_waits_for_a_late_receiver(send, lost):
    job = report("-mpi", *save_job([send], [(RECV, 40, 42, 0)]))
    assert milliseconds(job, "late_receiver") == [lost, 0]
    assert milliseconds(job, "caused") == [0, lost]


def test_two_jobs_at_once_get_a_warning():
    ranks = list(save_job([(SEND, 1, 2, 1)], [(RECV, 1, 2, 0)]))
    assert "one job at a time" in report("-mpi", *ranks, *ranks)["warnings"][0]


def test_perfetto_has_an_arrow_for_each_message():
    run("cdbx-print", "-export", "perfetto", "job.trace",
        *save_job([(SEND, 5, 6, 1), (SEND, 7, 8, 1)], [(RECV, 0, 9, 0), (RECV, 10, 11, 0)]))
    packets = read_trace("job.trace")["packet"]
    starts, ends = ({number: packet["timestamp"][0] // MS - 1000 for packet in packets
                     for number in find(packet, f"track_event.{field}")}
                    for field in ("flow_ids", "terminating_flow_ids"))
    assert sorted((starts[number], ends[number]) for number in starts) == [(5, 9), (7, 11)]


def test_more_messages_than_memory_holds_are_matched_on_disk():
    count = 70_000
    ranks = list(save_job([(SEND, 4 * i + 2, 4 * i + 3, 1) for i in range(count)],
                          [(RECV, 4 * i + 1, 4 * i + 3, 0) for i in range(count)]))
    job = report("-mpi", *ranks)
    assert job["matrix"][0]["messages"] == count and "warnings" not in job
    assert milliseconds(job, "late_sender") == [0, count]
    assert milliseconds(job, "caused") == [count, 0]
    refusal = run("cdbx-print", "-mpi", *ranks, env={"TMPDIR": "/absent"}, status=1)
    assert "set TMPDIR" in refusal.err and refusal.out == ""
