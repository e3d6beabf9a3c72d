"""Gives each test a scratch folder and home of its own, and prints the closing line."""
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "scenarios"))
pytest.register_assert_rewrite("harness")
import harness  # noqa: E402


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        store = tempfile.TemporaryDirectory(prefix="cdbx-store-")
        config.add_cleanup(store.cleanup)
        os.environ["CDBX_TEST_STORE"] = store.name  # see harness.made_once
    # `nohup` and `&` leave these ignored, which programs would inherit. A handler they do not.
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


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        def count(*outcomes):
            return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)
        print(f"{count('passed')} passed, {count('failed', 'error')} failed, "
              f"{count('skipped')} skipped")
