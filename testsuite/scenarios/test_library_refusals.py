"""When the kernel refuses what libcollector.so asks, the target runs on and no loss is silent."""
import pytest

from harness import build, collect, functions, run

MADV_WIPEONFORK = 18
CLOCK_SIGNAL = 60


def collect_refusing(refusal, *flags):
    done = run(build("refusing.c"), *refusal, "cdbx-collect", *flags,
               build("tracing/forked_pair.c"))
    assert done.out == "ok\n"
    return done


def test_a_child_has_its_own_streams_without_wipe_on_fork():
    collect_refusing(["madvise", 2, MADV_WIPEONFORK], "-H", "on")
    rows = functions()
    assert rows["in_parent"]["i.heapalloccnt"] == 20000
    assert rows["in_child"]["i.heapalloccnt"] == 30000


@pytest.mark.parametrize("refusal", [["rt_sigaction", 0, CLOCK_SIGNAL], ["timer_settime", 1, 0]],
                         ids=["handler", "timer"])
def test_a_clock_that_cannot_be_started_is_reported(refusal):
    done = collect_refusing(refusal, "-p", "on", "--engine", "signal")
    assert "had no clock profile" in done.err


def test_a_child_without_memory_does_not_close_its_parents_experiment():
    done = collect("-H", "on", "-F", "off", build("tracing/forked_pair.c"), "without-memory")
    assert done.out == "ok\n"
    assert functions()["in_parent"]["i.heapalloccnt"] == 20000
