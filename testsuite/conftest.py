"""Gives each test a scratch folder and home of its own, holds the fixtures that several files use,
fails unexpected skips in CI, and prints the closing line."""
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "scenarios"))
pytest.register_assert_rewrite("harness")
import control  # noqa: E402
import harness  # noqa: E402
import privileges  # noqa: E402

# With CDBX_STRICT_SKIPS=1, which .ci/run sets, a skip is a failure unless its reason is listed here
# and the condition beside it holds. A condition is a fact about the machine, and never runs cdbx.
EXPECTED_SKIPS = {
    "needs the perf event instructions:u": lambda: not privileges.perf_counts("instructions:u"),
    "needs a build folder that any user can read":
        lambda: not privileges.succeeds(*privileges.AS_NOBODY, "test", "-x", harness.BUILD),
    # Other tests may have freed some space since the skip.
    "needs 2 GB of free disk space":
        lambda: shutil.disk_usage(tempfile.gettempdir()).free < 3 << 30,
    "needs the right to mount btrfs":
        lambda: "btrfs" not in Path("/proc/filesystems").read_text()
        or not privileges.succeeds("losetup", "--find"),
    "needs vm.max_map_count of at most 2 million":
        lambda: int(Path("/proc/sys/vm/max_map_count").read_text()) > 2 << 20,
    "needs AVX": lambda: "avx" not in Path("/proc/cpuinfo").read_text().split(),
    "needs a program that testsuite/conda-tools installs": lambda: not shutil.which("micromamba"),
}


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        store = tempfile.TemporaryDirectory(prefix="cdbx-store-")
        config.add_cleanup(store.cleanup)
        os.environ["CDBX_TEST_STORE"] = store.name  # see harness.made_once
    # rustup finds its compilers through HOME, which each test changes.
    os.environ.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
    # `nohup` and `&` start pytest with these signals ignored, and the tested programs would inherit
    # that. A signal that has a handler goes back to its default action in a new program.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    folder = Path(tempfile.mkdtemp(prefix="cdbx-test-")).resolve()
    folder.chmod(0o755)  # some tests run programs as an ordinary user
    (folder / "home").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(folder / "home"))
    monkeypatch.setenv("PATH", f"{harness.BUILD}:{os.environ['PATH']}")
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
                 "DEBUGINFOD_URLS", "NO_COLOR", "LD_PRELOAD"):
        monkeypatch.delenv(name, raising=False)
    yield folder
    harness.end_background_processes()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def basics():
    return harness.build(control.BASICS, "-O0")


@pytest.fixture(params=["on", "off"], ids="probes-{}".format)
def probes_on_and_off(request, scratch):
    """Runs a test once with each strategy for conditions, counts and spans."""
    (Path(os.environ["HOME"]) / ".dbxrc").write_text(f"dbxenv probes {request.param}\n")


@pytest.fixture
def family():
    return harness.build("control/family.c", "-O0")


def fail_if_skipped_unexpectedly(report):
    is_strict = os.environ.get("CDBX_STRICT_SKIPS") == "1"
    if is_strict and report.skipped and not hasattr(report, "wasxfail"):
        path, line, message = report.longrepr
        reason = message.removeprefix("Skipped: ")
        if not (reason in EXPECTED_SKIPS and EXPECTED_SKIPS[reason]()):
            report.outcome = "failed"
            report.longrepr = (f"unexpected skip at {path}:{line}: {reason}\nInstall what it needs "
                               "in quickstart, or add it to EXPECTED_SKIPS in conftest.py.")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped_unexpectedly((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    """Covers a file that skips as a whole."""
    fail_if_skipped_unexpectedly((yield).get_result())


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        def count(*outcomes):
            return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)
        print(f"{count('passed')} passed, {count('failed', 'error')} failed, "
              f"{count('skipped')} skipped")
