"""`make install`, and the installed files at work once they have moved to a path with a blank."""
import os
import shlex
import shutil
from pathlib import Path

import pytest

from harness import BUILD, build, cdbx, collect, functions, need, report, run


def make(target):
    run("make", "-C", BUILD, "-s", target, f"DESTDIR={Path.cwd()}/staged here",
        env={"MAKEFLAGS": ""})


def installed(name):
    [path] = Path("moved here").resolve().rglob(name)
    return path


@pytest.fixture
def installation(monkeypatch):
    make("install")
    shutil.move("staged here", "moved here")
    monkeypatch.setenv("PATH", f"{installed('bin/cdbx').parent}:{os.defpath}")


def test_uninstall_leaves_no_file():
    make("install")
    assert any(Path("staged here").rglob("collector_pause.3"))
    make("uninstall")
    assert [path for path in Path("staged here").rglob("*") if not path.is_dir()] == []


def test_the_debugger_uses_the_installed_library(installation):
    session = cdbx(build("workloads/split.c"), "collector version enable; run 0.2")
    assert str(installed("libcollector.so")) in session.out
    assert functions()["heavy"]["i.totalcpu"] > 0


def test_descendants_find_the_library_whatever_their_environment(installation):
    result = collect("sh", "-c", "env -i /bin/true; LD_LIBRARY_PATH=/mine printenv LD_LIBRARY_PATH")
    assert result.err == "" and result.out.startswith("/mine:")
    commands = [row["name"] for row in report("-processes", "test.1.er")["rows"]]
    assert "/bin/true" in commands and "printenv LD_LIBRARY_PATH" in commands


def test_a_program_links_to_the_api_through_pkg_config(installation):
    need("pkg-config", "cc")
    folders = {"libdir": "libcollectorAPI.so", "includedir": "collectorAPI.h"}
    for variable, name in folders.items():
        Path(variable).symlink_to(installed(name).parent)
    flags = run("pkg-config", "--cflags", "--libs", installed("collectorAPI.pc").name,
                *[f"--define-variable={name}={Path.cwd() / name}" for name in folders],
                cwd=installed("collectorAPI.pc").parent).out
    run("cc", "-x", "c", "-", *shlex.split(flags),
        stdin='#include <collectorAPI.h>\nint main(void) { collector_sample("hello"); }')
    collect("./a.out", env={} if "-rpath" in flags else {"LD_LIBRARY_PATH": "libdir"})
    assert "hello" in run("cdbx-print", "-samples", "test.1.er").out
