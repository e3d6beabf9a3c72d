"""Libraries that are deleted, replaced or never files, and more of them than may be open."""
import os
import resource
import shutil

import pytest
from harness import background, build, cdbx, collect, cpu, functions, report, run
from privileges import as_ordinary_user, with_kernel

ONLY_EXPORTS = "only its exported functions have names"


def build_plugin(*flags, output="plugin.so"):
    build("loading/plugin.c", "-shared", "-fPIC", *flags, output=output)


def share(name):
    rows = functions()
    return cpu(rows, name) / cpu(rows, "<Total>")


def warnings():
    return str(report("-functions", "test.1.er").get("warnings"))


@pytest.mark.parametrize("how, engine, build_id", [
    ("unlink", "signal", "sha1"), ("unlink", "ring", "none"), ("atexit", "signal", "none"),
    ("atexit", "ring", "sha1"), ("closed", "signal", "none"), ("memfd", "ring", "sha1"),
    ("child", "signal", "sha1")])
def test_root_has_every_name_of_a_library_that_is_gone(how, engine, build_id):
    with_kernel()
    build_plugin(f"-Wl,--build-id={build_id}")
    collect("--engine", engine, build("loading/unpacker.c"), how)
    assert share("hidden_work") > 0.8 and share("main") > 0.8
    assert ONLY_EXPORTS not in warnings()


@pytest.mark.parametrize("how, engine, has_file", [
    ("memfd", "signal", True), ("atexit", "signal", True), ("unlink", "signal", False),
    ("closed", "ring", False)])
def test_an_ordinary_user_has_at_least_the_exported_names(how, engine, has_file):
    prefix = as_ordinary_user()
    build_plugin()
    run(*prefix, "cdbx-collect", "--engine", engine, build("loading/unpacker.c"), how)
    assert share("exported_work") > 0.8 and share("main") > 0.8
    assert (share("hidden_work") > 0.8) == has_file
    assert (ONLY_EXPORTS in warnings()) != has_file


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("is_ordinary", [False, True])
def test_attaching_after_an_upgrade_names_the_library_that_runs(is_ordinary, build_id):
    prefix = as_ordinary_user() if is_ordinary else with_kernel()
    build_plugin(f"-Wl,--build-id={build_id}")
    service = background(*prefix, build("loading/unpacker.c"), "waits")
    assert service.stdout.readline() == "ok\n"
    build_plugin(f"-Wl,--build-id={build_id}", "-Dexported_work=newer", "-Dhidden_work=newer_too",
                 output="upgrade.so")
    os.rename("upgrade.so", "unpacked.so")
    run(*prefix, "cdbx-collect", "-t", "0.5", "-P", service.pid)
    assert share("exported_work") > 0.8 and "newer" not in str(functions().keys())
    assert is_ordinary or share("hidden_work") > 0.8
    session = run(*prefix, "cdbx", "-q", "--batch", "-c", "where; detach", "-p", service.pid)
    assert "exported_work" in session.out and "newer" not in session.out
    assert (ONLY_EXPORTS in session.err) == is_ordinary


@pytest.mark.parametrize("how, engine, build_id, is_ordinary", [
    ("memfd", "signal", "none", False), ("replaced", "signal", "none", False),
    ("replaced", "ring", "none", False), ("unlinked", "signal", "sha1", True),
    ("unlinked", "ring", "sha1", True), ("unlinked", "ring", "none", True)])
def test_libraries_that_follow_each_other_under_one_name(how, engine, build_id, is_ordinary):
    prefix = as_ordinary_user() if is_ordinary else with_kernel()
    for name, function in ("first.so", "work_1"), ("second.so", "work_2"):
        build_plugin(f"-Wl,--build-id={build_id}", f"-Dexported_work={function}", output=name)
    run(*prefix, "cdbx-collect", "--engine", engine, build("loading/reloader.c"), how)
    assert 0.3 < share("work_1") < 0.6 and 0.3 < share("work_2") < 0.6


def test_an_upgrade_with_no_build_id_is_not_taken_for_the_library_that_runs():
    build_plugin("-Wl,--build-id=none")
    service = background(build("loading/unpacker.c"), "waits")
    assert service.stdout.readline() == "ok\n"
    build_plugin("-Wl,--build-id=none", "-Dexported_work=newer", output="unpacked.so")
    collect("-A", "off", "-t", "0.3", "-P", service.pid)
    assert "newer" not in functions()


def test_the_debugger_stops_in_a_library_that_was_never_a_file():
    build_plugin()
    session = cdbx(build("loading/unpacker.c"), "stop in hidden_work; run closed; print seconds")
    assert "stopped in hidden_work" in session.out and "seconds = 0.6" in session.out


def test_more_libraries_than_the_soft_limit_on_descriptors():
    count, limit = 100, 40
    build_plugin()
    for number in range(count):
        shutil.copy("plugin.so", f"lib{number}.so")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    session = cdbx(build("loading/many.c"),
                   f"stop in exported_work -count infinity; run {count}; handler -count 2",
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard)))
    assert f"limit {limit}\n" in session.out and f"{count}/infinity" in session.out


def test_a_plugin_with_its_own_c_library_is_said_to_be_untraced():
    build_plugin()
    result = collect("-H", "on", build("loading/namespace.c"))
    assert "ok" in result.out and "1 of the plug-ins came from dlmopen" in warnings()
