"""User and system time by function."""
import pytest

from harness import build, functions, run
from privileges import with_kernel

TEST = "test.1.er"


@pytest.mark.parametrize("engine", ["signal", "ring"])
def test_cpu_time_splits_into_user_and_system(engine):
    prefix = with_kernel() if engine == "ring" else ()
    run(*prefix, "cdbx-collect", "--engine", engine, "-p", "hi", build("io/modes.c"))
    rows = functions()
    assert rows["compute"]["i.user"] > 0.8 * rows["compute"]["i.totalcpu"]
    assert rows["call_kernel"]["i.system"] > 0.8 * rows["call_kernel"]["i.totalcpu"]
    assert rows["touch"]["i.system"] > 0.25 * rows["touch"]["i.totalcpu"]
    assert "System" not in run("cdbx-print", "-functions", TEST).out
